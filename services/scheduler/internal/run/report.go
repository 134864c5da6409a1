package run

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

const (
	// maxAttempts is low because someone may be waiting to hear that the catalog is down.
	maxAttempts = 4
	// maxCommitAttempts is higher because a commit that is given up wastes work, and leaves its outcome unknown.
	maxCommitAttempts = 6
	// firstBackoff doubles with each failure.
	firstBackoff = 500 * time.Millisecond
)

// Report ends a lease with an outcome. A report that was accepted is accepted again, to no effect, so that an
// executor whose answer was lost never takes its files for unwanted. A lost lease is a fault.Stale.
func (r *Runner) Report(ctx context.Context, report *workerv1.Report, groups []*workerv1.Group) error {
	lease := report.GetLease()
	return r.changeTask(ctx, lease.GetTaskId(), func(t *transition, task *store.Task) error {
		if lease.Epoch > 0 && task.ReportedEpoch == lease.Epoch {
			return nil
		}
		if task.State != store.Leased || task.Epoch != lease.Epoch {
			return leaseLost(task.ID)
		}
		task.State, task.ReportedEpoch = store.Ended, lease.Epoch
		if err := t.tx.SaveTask(task); err != nil {
			return err
		}
		r.Metrics.countAttempt(ctx, task.Kind, words.Enum(report.Outcome))
		if used := report.CpuSeconds; used > 0 && !math.IsInf(used, 0) {
			t.step().CpuSeconds += used
		}
		return t.settle(task, proto.CloneOf(report), groups)
	})
}

func (t *transition) settle(task *store.Task, report *workerv1.Report, groups []*workerv1.Group) error {
	problem := report.Problem
	if problem.GetMessage() == "" {
		problem = &seracv1.Problem{Message: fmt.Sprintf("%s: a %s task ended as %q", t.run.View.Table, words.Enum(task.Kind), words.Enum(report.Outcome))}
	}
	switch report.Outcome {
	case workerv1.Outcome_OUTCOME_DONE:
		return t.done(task, report, groups)
	case workerv1.Outcome_OUTCOME_HANDED_BACK:
		return t.requeue(task, 0)
	case workerv1.Outcome_OUTCOME_RETRY:
		return t.retry(task, backoff(task.Failures), problem)
	case workerv1.Outcome_OUTCOME_REPLAN:
		return t.stale(task, problem)
	case workerv1.Outcome_OUTCOME_FAILED:
		return t.failed(task, problem)
	case workerv1.Outcome_OUTCOME_SET_ASIDE:
		return t.setAside(task, problem)
	default:
		return fault.New(fault.Usage, "the report of task %s has no known outcome", task.ID)
	}
}

func (t *transition) done(task *store.Task, report *workerv1.Report, groups []*workerv1.Group) error {
	switch {
	case task.Kind == workerv1.TaskKind_TASK_KIND_PLAN && report.GetPlan() != nil:
		return t.planDone(task, report.GetPlan(), groups)
	case task.Kind == workerv1.TaskKind_TASK_KIND_WORK && report.GetWork() != nil:
		return t.workDone(task, report.GetWork())
	case task.Kind == workerv1.TaskKind_TASK_KIND_COMMIT && report.GetCommit() != nil:
		return t.commitDone(report.GetCommit(), report.Problem)
	case task.Kind == workerv1.TaskKind_TASK_KIND_PURGE && report.GetPurge() != nil:
		return t.purgeDone(report.GetPurge().Halt)
	default:
		return fault.New(fault.Usage, "the report of task %s has no %s result", task.ID, words.Enum(task.Kind))
	}
}

func (t *transition) stale(task *store.Task, problem *seracv1.Problem) error {
	switch task.Kind {
	case workerv1.TaskKind_TASK_KIND_WORK:
		return t.workLost(task, store.Stale, problem)
	case workerv1.TaskKind_TASK_KIND_COMMIT:
		return t.commitLost(store.Stale, problem)
	default:
		return t.retry(task, backoff(task.Failures), problem)
	}
}

func (t *transition) failed(task *store.Task, problem *seracv1.Problem) error {
	switch {
	case task.Kind == workerv1.TaskKind_TASK_KIND_PLAN:
		return t.planFailed(problem)
	case task.Kind == workerv1.TaskKind_TASK_KIND_WORK:
		return t.workLost(task, store.Failed, problem)
	case task.Kind == workerv1.TaskKind_TASK_KIND_PURGE:
		t.fail(problem)
		return t.purgeDone(nil)
	case task.Epoch > 1:
		// This attempt speaks only for itself, and an earlier one may have landed.
		return t.commitUnknown(problem)
	default:
		return t.commitLost(store.Failed, problem)
	}
}

// retry counts a failed attempt, and queues another after the pause unless that was the last.
func (t *transition) retry(task *store.Task, pause time.Duration, problem *seracv1.Problem) error {
	if t.Purge.Progressed {
		// A purge of millions may be interrupted any number of times, so long as each attempt gets somewhere.
		task.Failures, task.Losses, t.Purge.Progressed = 0, 0, false
	}
	isCommit := task.Kind == workerv1.TaskKind_TASK_KIND_COMMIT
	if task.Failures++; task.Failures < maxAttempts || isCommit && task.Failures < maxCommitAttempts {
		return t.requeue(task, pause)
	}
	task.State = store.Ended
	if err := t.tx.SaveTask(task); err != nil {
		return err
	}
	problem = &seracv1.Problem{Message: fmt.Sprintf("%s (after %d attempts)", problem.Message, task.Failures), Remedy: problem.Remedy}
	if isCommit {
		return t.commitUnknown(problem)
	}
	return t.failed(task, problem)
}

func (t *transition) requeue(task *store.Task, pause time.Duration) error {
	if t.Halt != nil {
		// Only a commit outlives a stop, and a run that was halted must not see another attempt at one.
		return t.commitUnknown(t.Halt)
	}
	task.State, task.Due, t.Queued = store.Ready, t.now.Add(pause), t.now
	if pause == 0 {
		task.Due = t.repeatTime()
		t.ready = append(t.ready, task)
	}
	return t.tx.SaveTask(task)
}

// backoff is drawn from the upper half of its range, so that tasks that failed together do not return together.
func backoff(failures int) time.Duration {
	limit := firstBackoff << failures
	return limit/2 + rand.N(limit/2)
}

func joinSentences(first, second string) string { return strings.TrimSpace(first + " " + second) }
