package run

import (
	"cmp"
	"context"
	"errors"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

// EndOneShotRuns ends the runs of one-shot hosts. The caller must know that no executor is working on them.
func (r *Runner) EndOneShotRuns(ctx context.Context) error {
	return r.changeActive(ctx, true, func(t *transition) error {
		return t.abandon(cmp.Or(t.Stopping, seracv1.RunState_RUN_STATE_FAILED), t.interruption())
	})
}

// Resume picks up the runs of a host that has gone, with its executor and its queues, without waiting for time to pass.
func (r *Runner) Resume(ctx context.Context) error {
	return r.changeActive(ctx, false, func(t *transition) (err error) {
		if t.Phase == measuring {
			t.Closing.Deadline = t.measuringDeadline()
			return t.repeatScans()
		}
		if t.ready, err = t.tx.TasksIn(t.id(), store.Ready); err != nil {
			return err
		}
		return t.expireAll()
	})
}

func (t *transition) expireAll() error {
	// One expiry can end other tasks, so the list is read afresh each time.
	for {
		leased, err := t.tx.TasksIn(t.id(), store.Leased)
		if err != nil || len(leased) == 0 {
			return err
		}
		if err := t.expire(leased[0]); err != nil {
			return err
		}
	}
}

// cancelLeftover frees a table from a run that only the next lasting host would go on with.
func (r *Runner) cancelLeftover(ctx context.Context, lock string) error {
	holder, err := r.Store.Read(ctx).RunHolding(lock)
	if holder == nil || holder.OneShot {
		return err
	}
	return r.Cancel(ctx, holder.View.Id)
}

func (r *Runner) changeActive(ctx context.Context, oneShot bool, event func(*transition) error) error {
	ids, err := r.Store.Read(ctx).ActiveRuns(oneShot)
	for _, id := range ids {
		err = errors.Join(err, r.change(ctx, id, func(t *transition) error {
			if t.run.Ended() || t.run.Awaiting() {
				return nil
			}
			return event(t)
		}))
	}
	return err
}

func (t *transition) interruption() *seracv1.Problem {
	return &seracv1.Problem{
		Message: t.run.View.Table + ": the run was interrupted, because the process that hosted it ended",
		Remedy:  "What it committed stays. Run again to do the rest.",
	}
}

// abandon ends a run whose tasks nobody will report on.
func (t *transition) abandon(state seracv1.RunState, problem *seracv1.Problem) error {
	if t.Phase == measuring {
		return t.end(t.verdict())
	}
	commit, err := t.attemptedCommit()
	if commit != nil {
		err = t.commitUnknown(problem)
	}
	if err != nil {
		return err
	}
	t.fail(problem)
	return t.end(state)
}
