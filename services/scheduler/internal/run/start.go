package run

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

// runIDLength gives 60 random bits, and an id that is short enough to type.
const runIDLength = 12

// Start records a run on a table and queues its first plan.
func (r *Runner) Start(ctx context.Context, table *seracv1.Table, request *seracv1.StartRunRequest) (*seracv1.Run, error) {
	steps, err := chooseSteps(request.Steps)
	if err != nil {
		return nil, err
	}
	settings := policy.Resolve(r.Policies, table.Name)
	configuredMode := settings["mode"]
	maps.Copy(settings, request.Overrides)
	parsed, err := policy.Parse(settings)
	if err != nil {
		return nil, err
	}
	if !request.DryRun {
		if err := r.admit(ctx, table, parsed.Mode, configuredMode); err != nil {
			return nil, err
		}
	}
	run, err := r.newRun(ctx, table, request, steps, settings)
	if err != nil {
		return nil, err
	}
	add := func(tx store.Tx) (*store.Run, error) { return run, addRun(tx, run) }
	if err := r.transact(ctx, add, (*transition).startPlan); err != nil {
		return nil, err
	}
	if !request.DryRun {
		r.Log.Info("run started", "run", run.View.Id, "table", table.Name)
	}
	return run.View, nil
}

// admit says why a table may not be changed, if that is so. An override cannot lift a configured mode of off.
func (r *Runner) admit(ctx context.Context, table *seracv1.Table, mode policy.Mode, configuredMode string) error {
	configured, _ := policy.Parse(policy.Settings{"mode": configuredMode})
	switch {
	case mode == policy.ModeOff || configured.Mode == policy.ModeOff:
		return fault.New(fault.Unsafe, "%s: its policy's mode is off", table.Name).
			WithRemedy("Change the mode in the configuration; `serac plan` works in any mode.")
	case !r.Switches.Execute:
		return fault.New(fault.Unsafe, "%s: the execute switch is off", table.Name).
			WithRemedy("Set switches.execute to true; `serac plan` works without it.")
	case table.SetAside != nil:
		problem := setAsideProblem(table)
		return fault.New(fault.Unsafe, "%s", problem.Message).WithRemedy("%s", problem.Remedy)
	case r.OneShot:
		return r.cancelLeftover(ctx, table.Name)
	default:
		return nil
	}
}

func (r *Runner) newRun(
	ctx context.Context, table *seracv1.Table, request *seracv1.StartRunRequest, steps []seracv1.Step, settings policy.Settings,
) (*store.Run, error) {
	view := &seracv1.Run{
		Id:         store.NewID()[:runIDLength],
		Table:      table.Name,
		State:      seracv1.RunState_RUN_STATE_PENDING,
		DryRun:     request.DryRun,
		Overrides:  request.Overrides,
		CreateTime: timestamppb.New(r.Now().Truncate(time.Microsecond)),
	}
	for _, step := range steps {
		view.Steps = append(view.Steps, &seracv1.RunStep{
			Step: step, State: seracv1.RunState_RUN_STATE_PENDING, Progress: &seracv1.Progress{}, Effect: &seracv1.Effect{},
		})
	}
	// The registry's UUID may be that of a table that has since been dropped and created again.
	known := table.Identity
	unpinned := &seracv1.TableIdentity{Catalog: known.Catalog, Namespace: slices.Clone(known.Namespace), Name: known.Name}
	start, err := json.Marshal(position{Table: unpinned, Policy: settings})
	return &store.Run{View: view, Catalog: known.Catalog, TableUUID: known.Uuid, OneShot: r.OneShot, Trace: traceOf(ctx), Position: start}, err
}

func addRun(tx store.Tx, run *store.Run) error {
	for {
		if added, err := tx.AddRun(run); added || err != nil {
			return err
		}
		holder, err := tx.RunHolding(run.View.Table)
		if err != nil {
			return err
		}
		if holder != nil {
			return fault.New(fault.Stale, "%s: run %s is under way", run.View.Table, holder.View.Id).
				WithRemedy("Follow it with `serac runs watch %s`, or stop it with `serac runs cancel %[1]s`.", holder.View.Id)
		}
	}
}
