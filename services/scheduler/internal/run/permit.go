package run

import (
	"fmt"
	"maps"
	"slices"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/auth"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/pauses"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/switches"
)

// admit says why a real run may not start, if that is so. An override cannot lift a configured mode of off.
// Undoing is allowed where maintenance is not: a restore needs only the execute switch, and a rollback may
// repair a table that is paused or set aside.
func (r *Runner) admit(state store.Reader, asked order) error {
	table := asked.table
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
	refusal, err := refuseChange(state, table.Name, table.Identity, asked.undoes())
	switch {
	case err != nil || asked.Restore != nil:
	case configured.Mode == policy.ModeOff || overridden.Mode == policy.ModeOff:
		refusal = modeOffProblem(table.Name)
	case asked.Automatic && !configured.Mode.Triggered():
		refusal = untriggeredProblem(table.Name, configured.Mode)
	case refusal == nil && asked.Rollback == nil:
		refusal, err = refuseSetAside(state, table.Name, table.Identity)
	}
	if refusal != nil {
		return fault.New(fault.Unsafe, "%s", refusal.Message).WithRemedy("%s", refusal.Remedy).WithReason(fault.Reason(refusal.GetReason()))
	}
	return err
}

// refuseChange returns nil while the execute switch is on and no pause covers the table.
// People pause a table in order to undo things, so a pause does not stop that.
func refuseChange(state store.Reader, name string, table *seracv1.TableIdentity, undoes bool) (*seracv1.Problem, error) {
	// This is read first: once it is false, the switches that were turned off with it are seen too.
	if restored, err := state.FromBackup(); err != nil {
		return nil, err
	} else if restored {
		return backupProblem(name), nil
	}
	values, err := switches.Read(state)
	if err != nil {
		return nil, err
	}
	if on, _ := values.On(switches.Execute, table.Catalog); !on {
		return &seracv1.Problem{
			Message: name + ": the execute switch is off",
			Remedy:  fmt.Sprintf("Turn it on with %s; `serac plan` works without it.", switchCommand(values, switches.Execute, table.Catalog)),
		}, nil
	}
	if undoes {
		return nil, nil
	}
	names, err := state.NamesOf(table)
	if err != nil {
		return nil, err
	}
	paused, err := pauses.Read(state)
	pause := paused.Covering(append(names, name)...)
	if pause == nil {
		return nil, err
	}
	message := fmt.Sprintf("%s is paused by %s", name, pause.Author)
	if pause.Reason != "" {
		message += ": " + pause.Reason
	}
	return &seracv1.Problem{
		Message: message, Reason: new(string(fault.TablePaused)),
		Remedy: fmt.Sprintf("`serac resume %s` lifts the pause.", words.Argument(pause.Match)),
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
	// needs are the roles that the people behind the run must still have.
	needs []need
}

type need struct {
	who  auth.Identity
	role auth.Role
}

// refuseDeletion is the one place that says whether files may be deleted: it returns nil if they may.
// It judges by how things are now, never by how they were when a run began, and is asked before every batch.
func (r *Runner) refuseDeletion(state store.Reader, who deleter) (*seracv1.Problem, error) {
	if who.stopping {
		return &seracv1.Problem{Message: who.name + ": the run is stopping"}, nil
	}
	for _, need := range who.needs {
		if !r.Access.Principal(need.who).May(need.role, who.name) {
			return &seracv1.Problem{
				Message: fmt.Sprintf("%s: the run rests on %s having the %s role, which is no longer so", who.name, need.who.Name, need.role),
			}, nil
		}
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
		table, err := registered(state, name, who.table)
		if err != nil {
			return nil, err
		}
		switch current, err := rules.Policy(table); {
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
	if refusal, err := refuseChange(state, who.name, who.table, false); refusal != nil || err != nil {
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
		stopping: t.Stopping != seracv1.RunState_RUN_STATE_UNSPECIFIED, needs: t.needs(),
	}
}

// needs is empty for Serac's own runs.
func (t *transition) needs() []need {
	if t.Requester == nil {
		return nil
	}
	needs := []need{{who: *t.Requester, role: auth.Operator}}
	if t.Departure != nil || slices.ContainsFunc(slices.Collect(maps.Keys(t.run.View.Overrides)), policy.AffectsDeletion) {
		needs[0].role = auth.Admin
	}
	if t.Draft.Approver != nil && t.Draft.Deletes {
		needs = append(needs, need{who: *t.Draft.Approver, role: auth.Admin})
	}
	return needs
}

func (t *transition) refuseChange() (*seracv1.Problem, error) {
	return refuseChange(t.tx.Reader, t.run.View.Table, t.Table, t.undoes())
}

// refuseBatch notes whether it is the execute switch or a pause that refuses, since those cancel the run.
func (t *transition) refuseBatch() (_ *seracv1.Problem, err error) {
	if t.Purge.Barred, err = t.refuseChange(); t.Purge.Barred != nil || err != nil || t.Restore != nil {
		return t.Purge.Barred, err
	}
	return t.runner.refuseDeletion(t.tx.Reader, t.deleter())
}

// switchCommand turns on the value that governs a catalog.
func switchCommand(values switches.Values, name seracv1.SwitchName, catalog string) string {
	if _, own := values.On(name, catalog); own {
		return fmt.Sprintf("`serac switch %s on %s`", words.Enum(name), words.Argument(catalog))
	}
	return fmt.Sprintf("`serac switch %s on`", words.Enum(name))
}

func modeOffProblem(table string) *seracv1.Problem {
	return &seracv1.Problem{
		Message: table + ": its policy's mode is off",
		Remedy:  fmt.Sprintf("`serac policy explain %s` shows where the mode is set; `serac plan` works in any mode.", words.Argument(table)),
	}
}

func untriggeredProblem(table string, mode policy.Mode) *seracv1.Problem {
	return &seracv1.Problem{Message: fmt.Sprintf("%s: its policy's mode is %s, which allows no automatic run", table, mode)}
}

func returnedProblem(table, now string) *seracv1.Problem {
	return &seracv1.Problem{Message: fmt.Sprintf("%s is not dropped: it has been seen as %s", table, now)}
}
