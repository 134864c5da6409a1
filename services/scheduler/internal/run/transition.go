package run

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"go.opentelemetry.io/otel/propagation"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

// transition is one event's change to one locked run.
type transition struct {
	runner *Runner
	tx     store.Tx
	now    time.Time
	run    *store.Run
	position
	// amended has the run saved even though it had ended.
	wasEnded, amended bool

	// These are sent once the transaction has committed.
	ready []*store.Task
	scans []*workerv1.ScanRequest
	// superseded is the end of the plan whose place this run has taken.
	superseded *transition
}

// change applies an event to a run. A run that has ended stays as it is, but the event may still look at it.
func (r *Runner) change(ctx context.Context, runID string, event func(*transition) error) error {
	return r.transact(ctx, func(tx store.Tx) (*store.Run, error) {
		run, err := tx.LockRun(runID)
		if run == nil && err == nil {
			err = noSuchRun(runID)
		}
		return run, err
	}, event)
}

func (r *Runner) transact(ctx context.Context, lock func(store.Tx) (*store.Run, error), event func(*transition) error) error {
	var t *transition
	err := r.Store.Write(ctx, func(tx store.Tx) error {
		run, err := lock(tx)
		if err == nil {
			t, err = r.apply(tx, run, event)
		}
		return err
	})
	for ; err == nil && t != nil && !t.wasEnded; t = t.superseded {
		t.publish(ctx)
	}
	return err
}

// apply takes a locked run through an event, and saves it.
func (r *Runner) apply(tx store.Tx, run *store.Run, event func(*transition) error) (t *transition, err error) {
	t = &transition{runner: r, tx: tx, now: r.Now(), run: run, wasEnded: run.Ended()}
	if t.position, err = positionOf(run); err != nil {
		return nil, err
	}
	if err := event(t); err != nil || t.wasEnded && !t.amended {
		return t, err
	}
	if err := t.advanceAndSave(); err != nil || t.wasEnded || !run.Ended() {
		return t, err
	}
	return t, t.tellEnded()
}

func (t *transition) advanceAndSave() (err error) {
	if err := t.advance(); err != nil {
		return err
	}
	if t.run.Due = t.nextDue(); len(t.ready) > 0 {
		t.Queued = t.now
	}
	if t.Stalled {
		t.run.StalledPool = t.pool()
	}
	if t.run.Position, err = json.Marshal(t.position); err != nil {
		return err
	}
	return t.tx.SaveRun(t.run)
}

// advance does whatever the run's position now allows.
func (t *transition) advance() error {
	switch {
	case t.run.Ended():
		return nil
	case t.Stopping != seracv1.RunState_RUN_STATE_UNSPECIFIED:
		return t.advanceStop()
	case t.Phase == working:
		return t.advanceWork()
	case t.Phase == measuring:
		return t.advanceMeasuring()
	default:
		return nil
	}
}

// publish may fail, or never happen: everything that it sends falls due again in the database.
func (t *transition) publish(ctx context.Context) {
	r := t.runner
	ctx = inTraceOf(context.WithoutCancel(ctx), t.run)
	var err error
	for _, task := range t.ready {
		err = errors.Join(err, r.Announcer.Announce(ctx, task))
	}
	for _, scan := range t.scans {
		err = errors.Join(err, r.Scans.Send(ctx, scan))
	}
	if err != nil {
		r.Log.Warn("a run's messages will be sent again", "run", t.id(), "error", err)
	}
	if view := t.run.View; t.run.Ended() && !view.DryRun {
		r.Metrics.countRun(ctx, view)
		r.Log.Info("run ended", "run", view.Id, "table", view.Table, "state", words.Enum(view.State), "problem", view.Problem.GetMessage())
	}
	r.Board.Notify(t.id())
}

func (t *transition) id() string { return t.run.View.Id }

func (t *transition) step() *seracv1.RunStep { return t.run.View.Steps[t.Step] }

// repeatTime is when a message that is sent now falls due again.
func (t *transition) repeatTime() time.Time { return t.now.Add(t.runner.RepeatInterval()) }

// addTask queues a task that is not a group's work, and returns its id.
func (t *transition) addTask(kind workerv1.TaskKind) (string, error) {
	task := &store.Task{ID: store.NewID(), RunID: t.id(), Kind: kind, State: store.Ready, Due: t.repeatTime(), Pool: t.pool()}
	t.ready = append(t.ready, task)
	return task.ID, t.tx.AddTasks(task)
}

func noSuchRun(id string) error {
	return fault.New(fault.NotFound, "there is no run %q", id).WithRemedy("`serac runs list` lists the runs.")
}

const traceHeader = "traceparent"

func traceOf(ctx context.Context) string {
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier[traceHeader]
}

func inTraceOf(ctx context.Context, run *store.Run) context.Context {
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{traceHeader: run.Trace})
}
