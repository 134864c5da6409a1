package run

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"time"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

// Attend looks after a run that has fallen due.
func (r *Runner) Attend(ctx context.Context, id string) error {
	return r.change(ctx, id, func(t *transition) error {
		switch {
		case t.run.Ended():
			return nil
		case t.Phase == awaiting:
			return t.lapseIfDue()
		case t.Phase == measuring:
			return t.repeatScans()
		case t.deadline().IsZero() || t.now.Before(t.deadline()):
			return nil
		}
		return t.halt(seracv1.RunState_RUN_STATE_FAILED, &seracv1.Problem{
			Message: joinClauses(fmt.Sprintf("%s: the run took longer than its run.timeout of %s", t.run.View.Table, policy.FormatDuration(t.Bounds.Timeout)),
				t.run.View.WaitReason),
			Remedy: "What it committed stays. Run again to do the rest, or raise run.timeout.",
		})
	})
}

// deadline is zero for a run that has been halted, which has only to hear of its commit.
func (t *transition) deadline() time.Time {
	if t.Halt != nil || t.Bounds.Timeout == 0 {
		return time.Time{}
	}
	return t.Began.Add(t.Bounds.Timeout - t.Spent)
}

// nextDue is when the run is to be attended to.
func (t *transition) nextDue() time.Time {
	switch room := t.Plan.CommitAfter; {
	case t.run.Ended():
		return time.Time{}
	case t.Phase == awaiting:
		return t.run.View.Approval.ExpireTime.AsTime()
	case t.Phase == measuring:
		return t.run.Due
	case !room.IsZero() && room.Before(t.deadline()):
		return room
	default:
		return t.deadline()
	}
}

// commitsLeft is how many commits the run may make now. If that is none, it also says when there is room for one.
func (t *transition) commitsLeft() (left int, room time.Time, err error) {
	if !t.Automatic {
		return math.MaxInt, room, nil
	}
	recent, err := t.tx.CommitsSince(t.Table, t.now.Add(-time.Hour))
	if left = t.Bounds.CommitsPerHour - len(recent); left > 0 || err != nil {
		return left, room, err
	}
	return 0, recent[-left].Add(time.Hour), nil
}

// commitWithinBudget starts a commit, or else leaves the written units to gather until there is room.
func (t *transition) commitWithinBudget() error {
	left, room, err := t.commitsLeft()
	if err != nil {
		return err
	}
	if t.Plan.CommitAfter, t.run.View.WaitReason = room, ""; left > 0 {
		return t.startCommit()
	}
	t.run.View.WaitReason = fmt.Sprintf("run.commits-per-hour is %d, which leaves no room until %s", t.Bounds.CommitsPerHour, words.Moment(room))
	return nil
}

// bytesLeft is 0 for a run without an allowance, and so at least 1 for any other.
func (t *transition) bytesLeft() int64 {
	if t.MaxBytes == 0 {
		return 0
	}
	return max(t.MaxBytes-t.Rewritten, 1)
}

func (t *transition) spend(group *workerv1.Group) { t.Rewritten += group.Action.GetInputBytes() }

func (p *position) pool() string { return cmp.Or(p.Bounds.Pool, policy.DefaultPool) }

// noteUnclaimed says why a run stands still, if its tasks have been on the queue for a lease duration with none in hand.
func (r *Runner) noteUnclaimed(ctx context.Context, run *store.Run) error {
	isOverdue := func(run *store.Run, at *position) bool {
		return run.View.WaitReason == "" && !r.Now().Before(at.Queued.Add(r.Lease))
	}
	if at, err := positionOf(run); err != nil || !isOverdue(run, &at) {
		return err
	}
	return r.change(ctx, run.View.Id, func(t *transition) error {
		leased, err := t.tx.TasksIn(t.id(), store.Leased)
		if err == nil && len(leased) == 0 && isOverdue(t.run, &t.position) {
			t.Stalled = true
			t.run.View.WaitReason = fmt.Sprintf("no executor of the pool %s has taken its tasks since %s", t.pool(), words.Moment(t.Queued))
		}
		return err
	})
}
