package run

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/auth"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/ledger"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

const (
	// runIDLength gives 60 random bits, and an id that is short enough to type.
	runIDLength = 12
	// itself is the requester of the runs that nobody asked for.
	itself = "serac"
)

// order is what a new run is to do.
type order struct {
	table           *seracv1.Table
	steps           []seracv1.Step
	overrides       policy.Settings
	dryRun, unasked bool
	// trigger and reason are set when Serac starts the run by itself.
	trigger seracv1.Trigger
	reason  string
	// key is the store's, for a request that has an idempotency key.
	key string
	// admit, if set, has the last word, once the run holds its table.
	admit func(tx store.Tx, runID string) error
	errand
}

// Start records a run on a table and begins its first step.
func (r *Runner) Start(ctx context.Context, table *seracv1.Table, request *seracv1.StartRunRequest) (*seracv1.Run, error) {
	steps, err := chooseSteps(request.Steps)
	if err != nil {
		return nil, err
	}
	asked := order{
		table: table, steps: steps, overrides: request.Overrides, dryRun: request.DryRun,
		errand: errand{StepsNamed: len(request.Steps) > 0, AllowDelete: request.AllowDelete},
	}
	if request.IdempotencyKey != "" {
		return r.startOnce(ctx, asked, request.IdempotencyKey)
	}
	return r.start(ctx, asked)
}

// Rollback starts a run that makes another snapshot a branch's head.
func (r *Runner) Rollback(ctx context.Context, table *seracv1.Table, request *seracv1.RollbackTableRequest) (*seracv1.Run, error) {
	if request.SnapshotId == 0 {
		return nil, fault.New(fault.Usage, "%s: no snapshot is named", table.Name).
			WithRemedy("`serac check %s` names its newest intact snapshot.", words.Argument(table.Name))
	}
	return r.start(ctx, order{
		table: table, steps: []seracv1.Step{seracv1.Step_STEP_ROLLBACK}, dryRun: request.DryRun,
		errand: errand{StepsNamed: true, Rollback: request},
	})
}

// Restore starts a run that brings files back from a table's trash.
func (r *Runner) Restore(ctx context.Context, table *seracv1.Table, request *seracv1.RestoreTrashRequest) (*seracv1.Run, error) {
	files, err := ledger.FindRestoration(r.Store.Read(ctx), table, request)
	if err != nil {
		return nil, err
	}
	return r.start(ctx, order{table: table, steps: []seracv1.Step{seracv1.Step_STEP_RESTORE}, errand: errand{StepsNamed: true, Restore: files}})
}

// Reclaim starts a run that puts a dropped table's files on the ledger, and purges those that are due.
func (r *Runner) Reclaim(ctx context.Context, table *seracv1.DroppedTable, request *seracv1.ReclaimDroppedTableRequest) (*seracv1.Run, error) {
	asked := departedOrder(table, seracv1.Step_STEP_RECLAIM)
	asked.overrides, asked.dryRun, asked.StepsNamed, asked.AllowDelete = request.Overrides, request.DryRun, true, request.AllowDelete
	return r.start(ctx, asked)
}

func departedOrder(table *seracv1.DroppedTable, step seracv1.Step) order {
	return order{
		table: &seracv1.Table{Name: table.Name, Identity: table.Identity}, steps: []seracv1.Step{step},
		errand: errand{Departure: &workerv1.Departure{Location: table.Location, DropTime: table.DropTime}},
	}
}

// Keep takes a dropped table's files off the ledger, and counts them. It first stops a run that could put more on it.
func (r *Runner) Keep(ctx context.Context, table *seracv1.DroppedTable) (files int64, err error) {
	state := r.Store.Read(ctx)
	for _, find := range []func(string) (*store.Run, error){state.RunHolding, state.RunAwaiting} {
		run, err := find(table.Identity.Uuid)
		if run != nil {
			err = r.Cancel(ctx, run.View.Id)
		}
		if err != nil {
			return 0, err
		}
	}
	err = r.Store.Write(ctx, func(tx store.Tx) (err error) {
		files, err = ledger.ScopeOf(table.Identity, true).Withdraw(tx)
		return err
	})
	return files, err
}

func (r *Runner) start(ctx context.Context, asked order) (*seracv1.Run, error) {
	if err := policy.CheckOverrides(asked.overrides); err != nil {
		return nil, err
	}
	run, err := r.newRun(ctx, asked)
	if err == nil && !asked.dryRun {
		err = r.admit(r.Store.Read(ctx), asked)
	}
	if err == nil && !asked.dryRun && r.OneShot {
		err = r.cancelLeftover(ctx, run.Lock())
	}
	if err != nil {
		return nil, err
	}
	fresh := *run
	add := func(tx store.Tx) (*store.Run, error) {
		*run = fresh
		run.View = proto.CloneOf(fresh.View)
		return run, addRun(tx, run)
	}
	err = r.transact(ctx, add, func(t *transition) error {
		if asked.admit != nil {
			if err := asked.admit(t.tx, t.id()); err != nil {
				return err
			}
		}
		if err := t.tellStarted(); err != nil {
			return err
		}
		return t.startStep()
	})
	if err != nil {
		return nil, err
	}
	if !asked.dryRun {
		r.Log.Info("run started", "run", run.View.Id, "table", run.View.Table)
	}
	return run.View, nil
}

func (r *Runner) newRun(ctx context.Context, asked order) (*store.Run, error) {
	view := &seracv1.Run{
		Id:         store.NewID()[:runIDLength],
		Table:      asked.table.Name,
		State:      seracv1.RunState_RUN_STATE_PENDING,
		DryRun:     asked.dryRun,
		Overrides:  asked.overrides,
		CreateTime: timestamppb.New(r.Now().Truncate(time.Microsecond)),
		Trigger:    asked.trigger,
		Reason:     asked.reason,
		Requester:  itself,
	}
	if !asked.Automatic && !asked.unasked {
		caller := auth.From(ctx).Identity
		view.Trigger, view.Requester, asked.Requester = seracv1.Trigger_TRIGGER_MANUAL, caller.Name, &caller
	}
	for _, step := range asked.steps {
		view.Steps = append(view.Steps, newStep(step))
	}
	if asked.Layout != nil {
		asked.Layout.show(view)
	}
	known := asked.table.Identity
	start := position{
		Table: proto.CloneOf(known), errand: asked.errand, OwnPolicy: len(asked.overrides) > 0, Began: r.Now(),
		LedgerOnly: asked.Departure != nil || asked.Restore != nil || PurgesOnly(asked.steps),
	}
	rules, err := r.Policies.Read(r.Store.Read(ctx))
	if err != nil {
		return nil, err
	}
	if err := start.beginPolicy(rules, asked); err != nil {
		return nil, err
	}
	if start.LedgerOnly {
		view.HealthBefore = asked.table.Health
	} else {
		// The registry's UUID may be that of a table that has since been dropped and created again.
		start.Table.Uuid = ""
	}
	encoded, err := json.Marshal(start)
	return &store.Run{
		View: view, Catalog: known.Catalog, TableUUID: known.Uuid, OneShot: r.OneShot, Departed: asked.Departure != nil,
		Unasked: asked.unasked, Key: asked.key, Trace: traceOf(ctx), Position: encoded,
	}, err
}

// PurgesOnly reports whether a run of these steps has no plan to pin the table's UUID, and so must be given it.
func PurgesOnly(steps []seracv1.Step) bool {
	return len(steps) > 0 && !slices.ContainsFunc(steps, func(step seracv1.Step) bool { return step != seracv1.Step_STEP_PURGE })
}

func addRun(tx store.Tx, run *store.Run) error {
	for {
		if added, err := tx.AddRun(run); added || err != nil {
			return err
		}
		// The run that stood in the way may have ended since.
		other, err := tx.RunHolding(run.Lock())
		if other == nil && err == nil && run.Key != "" {
			other, err = tx.RunByKey(run.Key)
		}
		if err != nil {
			return err
		}
		if other != nil {
			return underWay(run.View.Table, other)
		}
	}
}

func underWay(table string, holder *store.Run) error {
	return fault.New(fault.Stale, "%s: run %s is under way", table, holder.View.Id).WithReason(fault.TableBusy).
		WithRemedy("Follow it with `serac runs watch %s`, or stop it with `serac runs cancel %[1]s`.", holder.View.Id)
}
