package run

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/policies"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

const modeKey = "mode"

// withoutMode returns the overrides that executors hear of. One of the mode would hide the table's own from them.
func withoutMode(overrides policy.Settings) policy.Settings {
	others := maps.Clone(overrides)
	delete(others, modeKey)
	return others
}

func (t *transition) overriddenKeys() []string {
	return slices.Sorted(maps.Keys(withoutMode(t.run.View.Overrides)))
}

// beginPolicy gives a new run its policy, and says whether it needs approval as far as is known.
func (p *position) beginPolicy(rules *policies.Rules, asked order) error {
	overrides := withoutMode(asked.overrides)
	known := merge(rules.Settings(asked.table), overrides)
	if asked.Rollback != nil {
		branch := cmp.Or(asked.Rollback.Branch, policy.Default().Branch)
		p.OwnPolicy = branch != cmp.Or(known["branch"], policy.Default().Branch)
		overrides = policy.Settings{"branch": branch}
	}
	if _, err := p.follow(known); err != nil {
		return err
	}
	if p.Stated = rules.Stated(asked.table.Name); !p.LedgerOnly {
		// The first plan adds what the catalog and the table say now.
		p.Policy = merge(p.Stated, overrides)
	}
	overridden, err := policy.Parse(asked.overrides)
	p.Draft.Open = !asked.dryRun && !asked.undoes() && !PurgesOnly(asked.steps) &&
		(rules.NeedsApproval(asked.table) || overridden.Mode == policy.ModeApprove)
	return err
}

func merge(base, over policy.Settings) policy.Settings {
	merged := policy.Settings{}
	maps.Copy(merged, base)
	maps.Copy(merged, over)
	return merged
}

// follow makes some settings the run's policy.
func (p *position) follow(settings policy.Settings) (policy.Policy, error) {
	parsed, err := policy.Parse(settings)
	if err == nil {
		p.Policy, p.Bounds, p.Owner = settings, parsed.Run, parsed.Owner
	}
	return parsed, err
}

// completePolicy takes the policy that a first plan found, and judges its mode. That may end the run.
func (t *transition) completePolicy(settings policy.Settings) error {
	if len(settings) == 0 {
		return nil
	}
	table := t.run.View.Table
	parsed, err := t.follow(settings)
	switch mode := parsed.Mode; {
	case err != nil:
		t.fail(&seracv1.Problem{Message: fmt.Sprintf("%s: its policy is not valid: %s", table, err), Remedy: "Run the same version of Serac in every service."})
		return t.end(seracv1.RunState_RUN_STATE_FAILED)
	case t.run.View.DryRun:
	case t.Automatic && !mode.Triggered():
		return t.halt(seracv1.RunState_RUN_STATE_CANCELLED, untriggeredProblem(table, mode))
	case mode == policy.ModeOff:
		return t.halt(seracv1.RunState_RUN_STATE_FAILED, modeOffProblem(table))
	case mode == policy.ModeApprove && !t.undoes():
		t.Draft.Open = true
	}
	return nil
}

// registered returns the registry's view of a table, or a bare one if its name is gone or is another table's.
func registered(state store.Reader, name string, identity *seracv1.TableIdentity) (*seracv1.Table, error) {
	table, err := state.Table(name)
	if table == nil || table.View.Identity.Uuid != identity.Uuid {
		return &seracv1.Table{Name: name, Identity: identity}, err
	}
	return table.View, nil
}
