// Package summary sums up the part of the lake that a caller may view: its health, coverage and backlog, the last
// day's runs, and what needs a person. It only reads.
package summary

import (
	"context"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/auth"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/policies"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/switches"
)

// tally is a summary in the making.
type tally struct {
	sum      *seracv1.GetLakeSummaryResponse
	state    store.Reader
	rules    *policies.Rules
	switches switches.Values
	caller   auth.Principal
	match    policy.Match
	now      time.Time
	// names has the tables that were counted.
	names []string
	// catalogs has those of these tables, and says whether triggers start runs on any.
	catalogs map[string]bool
}

// Of sums up the matching tables, as they were last scanned.
func Of(ctx context.Context, desk *policies.Desk, match policy.Match) (sum *seracv1.GetLakeSummaryResponse, err error) {
	t := &tally{
		sum:   &seracv1.GetLakeSummaryResponse{Modes: map[string]int32{}, Effect: &seracv1.Effect{}},
		state: desk.Store.Read(ctx), caller: auth.From(ctx), match: match, now: desk.Now(), catalogs: map[string]bool{},
	}
	if t.rules, err = desk.Book.Read(t.state); err != nil {
		return nil, err
	}
	if t.switches, err = switches.Read(t.state); err != nil {
		return nil, err
	}
	for _, add := range []func() error{t.addTables, t.addRuns, t.noteFailures, t.noteCatalogs, t.notePauses, t.noteArrears} {
		if err := add(); err != nil {
			return nil, err
		}
	}
	misfits, err := desk.Misfits(ctx, t.rules, match)
	for _, misfit := range misfits {
		t.note(policyFitsNothing, misfit.Place, misfit.Warnings[0])
	}
	t.rankAttention()
	return t.sum, err
}

func (t *tally) counts(table string) bool {
	return t.match.Selects(table) && t.caller.May(auth.Viewer, table)
}

func (t *tally) addTables() error {
	for table, err := range t.state.Tables(t.match, "") {
		if err != nil {
			return err
		}
		if !t.caller.May(auth.Viewer, table.View.Name) {
			continue
		}
		settings, warnings := t.rules.Complete(table.View)
		// Only these two keys matter here, and parsing all would take most of the summary's time.
		rules, err := policy.ParseKeys(settings, "mode", "trigger.manual")
		if err != nil {
			return err
		}
		t.addTable(table.View, rules)
		t.noteTable(table.View, rules, warnings)
	}
	return nil
}

func (t *tally) addTable(table *seracv1.Table, rules policy.Policy) {
	catalog, health := table.Identity.GetCatalog(), table.Health
	t.names, t.catalogs[catalog] = append(t.names, table.Name), t.catalogs[catalog] || rules.Mode.Triggered()
	t.sum.Tables++
	t.sum.Modes[string(rules.Mode)]++
	t.sum.DataBytes += health.GetSignals().GetDataBytes()
	switch health.GetStatus() {
	case seracv1.HealthStatus_HEALTH_STATUS_HEALTHY:
		t.sum.Healthy++
		return
	case seracv1.HealthStatus_HEALTH_STATUS_WARNING:
		t.sum.Warning++
	case seracv1.HealthStatus_HEALTH_STATUS_CRITICAL:
		t.sum.Critical++
	default:
		t.sum.Unmeasured++
		return
	}
	if !isBeyondRuns(health) {
		t.sum.BacklogTables++
		t.sum.BacklogBytes += health.Work.GetBytes()
	}
}

// isBeyondRuns reports whether an automatic run was planned, and would do nothing, now or later.
func isBeyondRuns(health *seracv1.Health) bool {
	return health.Work != nil && len(health.Work.Steps) == 0 && health.Work.WaitReason == ""
}

func (t *tally) addRuns() error {
	return t.state.VisitRecentRuns(t.match, t.now.Add(-policy.Day), func(run *store.Run) {
		switch {
		case !t.counts(run.View.Table):
			return
		case run.Awaiting():
			t.noteApproval(run.View)
			return
		case !run.Ended():
			t.sum.ActiveRuns++
			return
		case run.View.State == seracv1.RunState_RUN_STATE_SUCCEEDED:
			t.sum.RunsSucceeded++
		case run.View.State == seracv1.RunState_RUN_STATE_FAILED:
			t.sum.RunsFailed++
		}
		total := t.sum.Effect.ProtoReflect()
		for _, step := range run.View.Steps {
			t.sum.CpuSeconds += step.CpuSeconds
			step.Effect.ProtoReflect().Range(func(field protoreflect.FieldDescriptor, count protoreflect.Value) bool {
				total.Set(field, protoreflect.ValueOfInt64(total.Get(field).Int()+count.Int()))
				return true
			})
		}
	})
}
