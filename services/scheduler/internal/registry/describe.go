package registry

import (
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/ledger"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/pauses"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/policies"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

// Describe adds to each table's view what is never stored with it, such as its storage, its mode and its pause.
func (r *Registry) Describe(state store.Reader, tables ...*store.Table) error {
	rules, err := r.Policies.Read(state)
	if err != nil {
		return err
	}
	paused, err := pauses.Read(state)
	if err != nil {
		return err
	}
	views := make([]*seracv1.Table, len(tables))
	parsed := map[string]policy.Policy{}
	for i, table := range tables {
		view := table.View
		key := fmt.Sprintf("%q %q %q", rules.Signature(view.Name), view.CatalogSettings, view.PropertySettings)
		current, isParsed := parsed[key]
		if !isParsed {
			current = PolicyUnder(rules, view)
			parsed[key] = current
		}
		view.Mode, view.Owner, view.Pause = string(current.Mode), current.Owner, paused.Covering(view.Name)
		if why := view.SetAside; why != nil && view.Health != nil {
			view.Health = proto.CloneOf(view.Health)
			view.Health.Findings = slices.Insert(view.Health.Findings, 0, &seracv1.Finding{
				Code: "set-aside", Severity: seracv1.Severity_SEVERITY_CRITICAL, Summary: "Set aside: " + why.Message,
				Remedy: strings.TrimSpace(fmt.Sprintf("%s `serac resume %s` allows runs again.", why.Remedy, words.Argument(view.Name))),
			})
		}
		views[i] = view
	}
	if err := ledger.ShowStorage(state, r.Now(), views...); err != nil || r.Explain == nil {
		return err
	}
	return r.Explain(state, tables)
}

// PolicyUnder returns a table's policy. One that does not parse is the scan's problem to report, and starts no run.
func PolicyUnder(rules *policies.Rules, table *seracv1.Table) policy.Policy {
	if parsed, err := rules.Policy(table); err == nil {
		return parsed
	}
	return policy.Default()
}

func (r *Registry) policyOf(state store.Reader, table *seracv1.Table) (policy.Policy, error) {
	rules, err := r.Policies.Read(state)
	if err != nil {
		return policy.Policy{}, err
	}
	return PolicyUnder(rules, table), nil
}
