package run

import (
	"context"
	"fmt"

	"google.golang.org/protobuf/types/known/durationpb"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/ledger"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

// Claim leases a ready task to an executor. Any other task is a fault.Stale.
func (r *Runner) Claim(ctx context.Context, request *workerv1.ClaimTaskRequest) (claimed *workerv1.Task, groups []*workerv1.Group, err error) {
	taskID := request.TaskId
	err = r.changeTask(ctx, taskID, func(t *transition, ready *store.Task) error {
		claimed, groups = nil, nil
		if ready.Kind == workerv1.TaskKind_TASK_KIND_COMMIT && ready.State == store.Ready {
			if refusal, err := t.refuseCommit(); refusal != nil || err != nil {
				return err
			}
		}
		task, err := t.tx.Claim(taskID, request.Executor, request.Repeated, t.now.Add(r.Lease))
		if err != nil {
			return err
		}
		if task == nil {
			return fault.New(fault.Stale, "task %s is not ready to be claimed", taskID)
		}
		t.run.View.State, t.step().State = seracv1.RunState_RUN_STATE_RUNNING, seracv1.RunState_RUN_STATE_RUNNING
		if t.Stalled = false; t.Plan.CommitAfter.IsZero() {
			t.run.View.WaitReason = ""
		}
		if err := t.beginAttempt(task); err != nil {
			return err
		}
		if claimed, err = t.describe(task); err != nil {
			return err
		}
		groups, err = t.groupsOf(task)
		return err
	})
	if claimed == nil && err == nil {
		err = leaseLost(taskID)
	}
	return claimed, groups, err
}

func (t *transition) beginAttempt(task *store.Task) error {
	switch task.Kind {
	case workerv1.TaskKind_TASK_KIND_COMMIT:
		return ledger.Attempt(t.tx, t.Lot, task.ID, t.now)
	case workerv1.TaskKind_TASK_KIND_WORK:
		return nil
	case workerv1.TaskKind_TASK_KIND_PURGE:
		t.Purge.Through = map[string]int64{}
	}
	return t.catchUpPolicy()
}

func (t *transition) describe(task *store.Task) (*workerv1.Task, error) {
	header, err := t.tx.Header(t.id())
	described := &workerv1.Task{
		Lease:          &workerv1.Lease{TaskId: task.ID, Epoch: task.Epoch},
		LeaseDuration:  durationpb.New(t.runner.Lease),
		RunId:          t.id(),
		Table:          t.Table,
		Step:           t.step().Step,
		Kind:           task.Kind,
		Policy:         t.Policy,
		Header:         header,
		MeasureHealth:  t.onFirstPlan() || t.onFirstApprovedPlan(),
		DryRun:         t.changesNothing(),
		OverriddenKeys: t.overriddenKeys(),
		StepNamed:      t.StepsNamed && (!t.PurgeAdded || task.Kind != workerv1.TaskKind_TASK_KIND_PURGE),
		Rollback:       t.Rollback,
		Departure:      t.Departure,
		Automatic:      t.Automatic,
		MaxBytes:       t.bytesLeft(),
		Approved:       t.isApproved(),
		Shrink:         ShrinkOf(task),
		StorageOnly:    t.storageOnly(),
	}
	t.describeLayout(described)
	return described, err
}

func (t *transition) groupsOf(task *store.Task) (groups []*workerv1.Group, err error) {
	var stored []store.Group
	switch task.Kind {
	case workerv1.TaskKind_TASK_KIND_WORK:
		stored, err = t.tx.GroupOf(task)
	case workerv1.TaskKind_TASK_KIND_COMMIT:
		stored, err = t.tx.GroupsIn(t.id(), store.Committing)
	default:
		stored, err = t.tx.GroupsIn(t.id(), store.Stale)
	}
	for _, group := range stored {
		group.Body.Result = group.Report.Result
		groups = append(groups, group.Body)
	}
	if err != nil || task.Kind != workerv1.TaskKind_TASK_KIND_PLAN || !t.isApproved() {
		return groups, err
	}
	approved, err := t.tx.Draft(t.id(), t.Step)
	for _, group := range approved {
		group.Approved = true
	}
	return append(groups, approved...), err
}

// Renew extends a lease, even an overdue one that nobody has yet taken away. A lost lease is a fault.Stale.
func (r *Runner) Renew(ctx context.Context, lease *workerv1.Lease, bytesDone int64) error {
	var runID string
	err := r.Store.Write(ctx, func(tx store.Tx) (err error) {
		runID, err = tx.Renew(lease, bytesDone, r.Now().Add(r.Lease))
		return err
	})
	if err != nil {
		return err
	}
	if runID == "" {
		return leaseLost(lease.GetTaskId())
	}
	r.Board.Notify(runID)
	return nil
}

// Remind announces a ready task that has fallen due: after a backoff, or because nobody has claimed it.
func (r *Runner) Remind(ctx context.Context, task *store.Task) error {
	run, err := r.Store.Read(ctx).Run(task.RunID)
	if run == nil {
		return err
	}
	if err := r.Announcer.Announce(inTraceOf(ctx, run), task); err != nil {
		return err
	}
	if err := r.noteUnclaimed(ctx, run); err != nil {
		return err
	}
	return r.Store.Write(ctx, func(tx store.Tx) error { return tx.Postpone(task, r.Now().Add(r.RepeatInterval())) })
}

// Expire takes away a lease that is still overdue, which counts as a failed attempt.
func (r *Runner) Expire(ctx context.Context, taskID string) error {
	return r.changeTask(ctx, taskID, func(t *transition, task *store.Task) error {
		if task.State != store.Leased || task.Due.After(t.now) {
			return nil
		}
		return t.expire(task)
	})
}

func (t *transition) expire(task *store.Task) error {
	t.runner.Log.Warn("a lease has expired", "run", t.id(), "task", task.ID, "kind", words.Enum(task.Kind), "executor", task.Executor)
	t.runner.Metrics.countAttempt(context.Background(), task.Kind, "expired")
	problem := &seracv1.Problem{
		Message: fmt.Sprintf("%s: the executor %s stopped answering during a %s task", t.run.View.Table, task.Executor, words.Enum(task.Kind)),
		Remedy:  "Read the executor's log. If it ran out of memory, lower executor.memory or executor.slots.",
	}
	if ShrinkOf(task) > 0 {
		problem.Message = fmt.Sprintf("%s: a task was set aside, since it seems to kill its executors: even running it alone and with a smaller "+
			"memory budget, %s stopped answering during a %s task", t.run.View.Table, task.Executor, words.Enum(task.Kind))
		problem.Remedy = "Read that executor's log. If it ran out of memory, send the table to larger executors with run.pool, " +
			"or leave the partition out with compact.where."
	}
	task.Losses++
	return t.retry(task, 0, problem)
}

// ShrinkOf says how often a task's budget is halved. One lost executor is chance. After two, the task runs alone, so
// that it takes no other with it, and one that was only a bystander gets through.
func ShrinkOf(task *store.Task) int32 { return int32(max(task.Losses-1, 0)) }

// changeTask applies an event to a task as it is once its run has been locked.
func (r *Runner) changeTask(ctx context.Context, taskID string, event func(*transition, *store.Task) error) error {
	task, err := r.Store.Read(ctx).Task(taskID)
	if err != nil {
		return err
	}
	if task == nil {
		return leaseLost(taskID)
	}
	return r.change(ctx, task.RunID, func(t *transition) error {
		if task, err = t.tx.Task(taskID); err != nil {
			return err
		}
		if task == nil {
			return leaseLost(taskID)
		}
		return event(t, task)
	})
}

func leaseLost(taskID string) error {
	return fault.New(fault.Stale, "task %s has ended or passed to another executor", taskID)
}
