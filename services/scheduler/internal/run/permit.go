package run

import (
	"context"
	"fmt"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/switches"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/words"
)

// admit says why a real run may not start, if that is so. An override cannot lift a configured mode of off.
// Undoing is allowed where maintenance is not: a restore needs only the execute switch, and a rollback may
// repair a table that is set aside.
func (r *Runner) admit(ctx context.Context, asked order) error {
	table, state := asked.table, r.Store.Read(ctx)
	rules, err := r.Policies.Read(state)
	if err != nil {
		return err
	}
	configured, err := rules.Policy(table)
	if err != nil {
		return err
	}
	overridden, err := policy.Parse(asked.overrides)
	if err != nil {
		return err
	}
	refusal, err := refuseChange(state, table.Name, table.Identity.Catalog)
	switch {
	case err != nil || asked.Restore != nil:
	case configured.Mode == policy.ModeOff || overridden.Mode == policy.ModeOff:
		refusal = modeOffProblem(table.Name)
	case refusal == nil && asked.Rollback == nil:
		refusal, err = refuseSetAside(state, table.Name, table.Identity)
	}
	if refusal != nil {
		return fault.New(fault.Unsafe, "%s", refusal.Message).WithRemedy("%s", refusal.Remedy)
	}
	return err
}

// refuseChange returns nil while the execute switch is on.
func refuseChange(state store.Reader, table, catalog string) (*seracv1.Problem, error) {
	values, err := switches.Read(state)
	if on, _ := values.On(switches.Execute, catalog); on || err != nil {
		return nil, err
	}
	return &seracv1.Problem{
		Message: table + ": the execute switch is off",
		Remedy:  fmt.Sprintf("Turn it on with %s; `serac plan` works without it.", switchCommand(values, switches.Execute, catalog)),
	}, nil
}

func refuseSetAside(state store.Reader, name string, table *seracv1.TableIdentity) (*seracv1.Problem, error) {
	why, err := state.WhySetAside(table)
	if why == nil {
		return nil, err
	}
	return setAsideProblem(&seracv1.Table{Name: name, SetAside: why}), err
}

// deleter is who asks leave to delete a table's files.
type deleter struct {
	name  string
	table *seracv1.TableIdentity
	// departed says that the table has left its catalog.
	departed bool
	// allowDelete stands in for the delete switch, in a one-shot host.
	allowDelete bool
	stopping    bool
}

// refuseDeletion is the one place that says whether files may be deleted: it returns nil if they may.
// It judges by how things are now, never by how they were when a run began, and is asked before every batch.
func (r *Runner) refuseDeletion(state store.Reader, who deleter) (*seracv1.Problem, error) {
	if who.stopping {
		return &seracv1.Problem{Message: who.name + ": the run is stopping"}, nil
	}
	// A table that was renamed in mid-run comes under the policies of both names.
	names, err := state.NamesOf(who.table)
	if err != nil {
		return nil, err
	}
	if who.departed && len(names) > 0 {
		return returnedProblem(who.name, names[0]), nil
	}
	rules, err := r.Policies.Read(state)
	if err != nil {
		return nil, err
	}
	for _, name := range append(names, who.name) {
		switch current, err := policy.Parse(rules.Stated(name)); {
		case err != nil:
			return nil, err
		case current.Hold:
			return &seracv1.Problem{Message: name + ": its policy puts it on hold", Remedy: "Nothing is deleted until hold is taken out of the policy."}, nil
		case current.Mode == policy.ModeOff:
			return modeOffProblem(name), nil
		}
	}
	if refusal, err := refuseSetAside(state, who.name, who.table); refusal != nil || err != nil {
		return refusal, err
	}
	if refusal, err := refuseChange(state, who.name, who.table.Catalog); refusal != nil || err != nil {
		return refusal, err
	}
	values, err := switches.Read(state)
	if on, _ := values.On(switches.Delete, who.table.Catalog); on || r.OneShot && who.allowDelete || err != nil {
		return nil, err
	}
	refusal := &seracv1.Problem{Message: who.name + ": the delete switch is off"}
	if !r.OneShot {
		refusal.Remedy = fmt.Sprintf("After %s, the server purges them as they fall due.", switchCommand(values, switches.Delete, who.table.Catalog))
	}
	return refusal, nil
}

func (t *transition) deleter() deleter {
	return deleter{
		name: t.run.View.Table, table: t.Table, departed: t.Departure != nil, allowDelete: t.AllowDelete,
		stopping: t.Stopping != seracv1.RunState_RUN_STATE_UNSPECIFIED,
	}
}

// switchCommand turns on the value that governs a catalog.
func switchCommand(values switches.Values, name seracv1.SwitchName, catalog string) string {
	if _, own := values.On(name, catalog); own {
		return fmt.Sprintf("`serac switch %s on %s`", label(name), words.Argument(catalog))
	}
	return fmt.Sprintf("`serac switch %s on`", label(name))
}

func modeOffProblem(table string) *seracv1.Problem {
	return &seracv1.Problem{
		Message: table + ": its policy's mode is off",
		Remedy:  "Change the mode in the configuration; `serac plan` works in any mode.",
	}
}

func returnedProblem(table, now string) *seracv1.Problem {
	return &seracv1.Problem{Message: fmt.Sprintf("%s is not dropped: it has been seen as %s", table, now)}
}
