package run

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/ledger"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

const (
	// taskRetention is how long a repeated report is still recognised after its run has ended.
	taskRetention   = 24 * time.Hour
	dryRunRetention = 15 * time.Minute
)

// Cancel stops a run. A commit that has been attempted is seen through first, so that the run's record is true.
func (r *Runner) Cancel(ctx context.Context, id string) error {
	return r.change(ctx, id, func(t *transition) error {
		switch {
		case t.run.Ended():
			return nil
		case t.run.Awaiting():
			return t.turnDown(nil)
		case t.run.OneShot != r.OneShot:
			// This host's executor will never be given the run's commit.
			return t.abandon(seracv1.RunState_RUN_STATE_CANCELLED, t.interruption())
		case t.Phase == measuring:
			return t.end(t.verdict())
		default:
			return t.stop(cmp.Or(t.Stopping, seracv1.RunState_RUN_STATE_CANCELLED))
		}
	})
}

func (t *transition) setAside(task *store.Task, problem *seracv1.Problem) error {
	if t.run.View.DryRun {
		return t.planFailed(problem)
	}
	if err := t.tx.SetAside(t.Table, problem); err != nil {
		return err
	}
	if err := t.tellSetAside(problem); err != nil {
		return err
	}
	t.step().Problem = setAsideProblem(&seracv1.Table{Name: t.run.View.Table, SetAside: problem})
	if task.Kind == workerv1.TaskKind_TASK_KIND_WORK || task.Kind == workerv1.TaskKind_TASK_KIND_COMMIT {
		if err := t.failed(task, t.step().Problem); err != nil {
			return err
		}
	}
	t.Halt = t.step().Problem
	return t.stop(seracv1.RunState_RUN_STATE_FAILED)
}

func setAsideProblem(table *seracv1.Table) *seracv1.Problem {
	return &seracv1.Problem{
		Message: fmt.Sprintf("%s is set aside: %s", table.Name, table.SetAside.Message),
		Remedy:  joinSentences(table.SetAside.Remedy, fmt.Sprintf("`serac resume %s` allows runs again.", words.Argument(table.Name))),
	}
}

// halt stops a run, and allows it no further request to the catalog.
func (t *transition) halt(state seracv1.RunState, why *seracv1.Problem) error {
	t.fail(why)
	t.Halt = why
	return t.stop(cmp.Or(t.Stopping, state))
}

// stop ends every task but a commit that has been attempted. The run ends in the given state after that one.
func (t *transition) stop(state seracv1.RunState) error {
	t.Stopping, t.Plan.CommitAfter = state, time.Time{}
	commit, err := t.attemptedCommit()
	switch {
	case err != nil:
		return err
	case commit == nil:
		t.Plan.CommitTask = ""
	case commit.State == store.Ready && t.Halt != nil:
		if err := t.commitUnknown(t.Halt); err != nil {
			return err
		}
	}
	return t.tx.EndTasks(t.id(), t.Plan.CommitTask)
}

func (t *transition) attemptedCommit() (*store.Task, error) {
	task, err := t.tx.Task(t.Plan.CommitTask)
	if task == nil || task.Epoch == 0 {
		return nil, err
	}
	return task, nil
}

func (t *transition) advanceStop() error {
	if t.Plan.CommitTask != "" {
		return nil
	}
	return t.end(t.Stopping)
}

// end is the only way in which a run ends.
func (t *transition) end(state seracv1.RunState) error {
	view := t.run.View
	if step := t.step(); step.Step == seracv1.Step_STEP_PURGE && step.State == seracv1.RunState_RUN_STATE_RUNNING {
		// The purge was cut short. Its remainder should say what else stands in the way, and not that.
		t.Stopping, t.Purge.Through = seracv1.RunState_RUN_STATE_UNSPECIFIED, nil
		if err := t.accountForPurge(nil); err != nil {
			return err
		}
	}
	view.State, view.EndTime, view.Problem, view.WaitReason = state, timestamppb.New(t.now), t.Halt, ""
	for _, step := range view.Steps {
		if step.StartTime != nil && step.EndTime == nil {
			step.EndTime = view.EndTime
		}
		view.Problem = cmp.Or(view.Problem, step.Problem)
		switch {
		case step.Problem != nil && (state == seracv1.RunState_RUN_STATE_FAILED || step != t.step()):
			step.State = seracv1.RunState_RUN_STATE_FAILED
		case step.State == seracv1.RunState_RUN_STATE_PENDING || step.State == seracv1.RunState_RUN_STATE_RUNNING:
			step.State = seracv1.RunState_RUN_STATE_CANCELLED
		}
	}
	t.ready, t.run.PruneTime = nil, t.now.Add(taskRetention)
	switch {
	case view.DryRun:
		t.run.PruneTime = t.now.Add(dryRunRetention)
	case !t.Changed:
		view.HealthAfter = view.HealthBefore
	case t.Phase != measuring:
		// A run that was cut short does not wait for the table's new health.
		if err := t.requestTableScan(); err != nil {
			return err
		}
	}
	after := &seracv1.Table{Name: view.Table, Identity: t.Table, Health: view.HealthAfter}
	if err := ledger.ShowStorage(t.tx.Reader, t.now, after); err != nil {
		return err
	}
	view.HealthAfter = after.Health
	if err := t.tx.EndTasks(t.id(), ""); err != nil {
		return err
	}
	if len(t.Draft.Lots) > 0 {
		if err := t.tx.DeleteDraft(t.id()); err != nil {
			return err
		}
	}
	return t.dropPlan()
}
