package run

import (
	"context"
	"fmt"
	"slices"

	"google.golang.org/protobuf/reflect/protoreflect"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

// startCommit gives every written unit to a new commit task. The set never changes afterwards: an executor that
// finds the task's id in the table takes it that these very units were dealt with.
func (t *transition) startCommit() (err error) {
	if err := t.tx.MoveUnits(t.id(), store.Written, store.Committing); err != nil {
		return err
	}
	t.Plan.Written = 0
	t.Plan.CommitTask, err = t.addTask(workerv1.TaskKind_TASK_KIND_COMMIT)
	return err
}

// MayCommit returns nil if a commit task may send a request now. A refusal has stopped the run.
func (r *Runner) MayCommit(ctx context.Context, lease *workerv1.Lease) (refusal *seracv1.Problem, err error) {
	err = r.underLease(ctx, lease, func(t *transition, task *store.Task) (err error) {
		if task.Kind != workerv1.TaskKind_TASK_KIND_COMMIT {
			return t.misplaced(task, "commit")
		}
		refusal, err = t.refuseCommit()
		return err
	})
	return refusal, err
}

// refuseCommit halts the run if the execute switch has gone off, its table has been paused, or its policy has turned against it.
func (t *transition) refuseCommit() (*seracv1.Problem, error) {
	if t.Halt != nil {
		return t.Halt, nil
	}
	refusal, err := t.refuseChange()
	if refusal == nil && err == nil {
		refusal, err = t.refuseByPolicy()
	}
	if refusal == nil {
		return nil, err
	}
	return refusal, t.halt(seracv1.RunState_RUN_STATE_CANCELLED, refusal)
}

func (t *transition) commitDone(report *workerv1.CommitReport, whyStale *seracv1.Problem) error {
	t.Plan.CommitTask = ""
	if report.StaleCause != "" {
		whyStale = &seracv1.Problem{Message: report.StaleCause}
	}
	if report.SnapshotId != 0 {
		t.step().SnapshotIds = append(t.step().SnapshotIds, report.SnapshotId)
	}
	addEffect(t.step().Effect, report.Effect)

	units, err := t.tx.UnitsIn(t.id(), store.Committing)
	if err != nil {
		return err
	}
	slices.Sort(report.StaleUnits)
	stale := slices.DeleteFunc(units, func(unit store.Unit) bool {
		_, isStale := slices.BinarySearch(report.StaleUnits, unit.Number)
		return !isStale
	})
	if err := t.lose(stale, store.Stale, whyStale); err != nil {
		return err
	}
	landed, err := t.tx.GroupsIn(t.id(), store.Committing)
	if err != nil || len(landed) == 0 {
		return err
	}
	if err := t.tx.MoveUnits(t.id(), store.Committing, store.Committed); err != nil {
		return err
	}
	if t.Plan.Writing+t.Plan.Written == 0 && t.Plan.StaleGroups == 0 && t.step().Problem == nil {
		if err := t.releaseLot(t.Lot); err != nil {
			return err
		}
	}
	return t.recordLanded(landed)
}

func (t *transition) recordLanded(groups []store.Group) error {
	if err := t.markChanged(); err != nil {
		return err
	}
	t.step().Progress.GroupsCommitted += int32(len(groups))
	detail := &seracv1.RunStep{Step: t.step().Step}
	for _, group := range groups {
		t.spend(group.Body)
		detail.Skips = append(detail.Skips, group.Report.Skips...)
		if proof := group.Report.Verification; proof != nil && t.Verifications < maxListed {
			detail.Verifications = append(detail.Verifications, proof)
			t.Verifications++
		}
	}
	if detail.Skips = mergeSkips(detail.Skips); len(detail.Skips)+len(detail.Verifications) == 0 {
		return nil
	}
	return t.tx.AddDetail(t.id(), detail)
}

// markChanged counts a commit that has landed, or may have.
func (t *transition) markChanged() error {
	t.Changed = true
	return t.tx.AddCommit(t.Table, t.now)
}

func (t *transition) commitLost(fate store.UnitState, problem *seracv1.Problem) error {
	t.Plan.CommitTask = ""
	return t.loseAll(store.Committing, fate, problem)
}

// commitUnknown gives up on a commit that an attempt may have made. That outranks the step's earlier problems.
func (t *transition) commitUnknown(cause *seracv1.Problem) error {
	if err := t.markChanged(); err != nil {
		return err
	}
	t.step().Problem = &seracv1.Problem{
		Message: fmt.Sprintf("%s; the outcome of commit %s is unknown", cause.GetMessage(), t.Plan.CommitTask),
		Remedy:  joinSentences(cause.GetRemedy(), "The table has the same rows whether or not it landed, and it is safe to run again."),
	}
	if t.Halt != nil {
		t.Halt = t.step().Problem
	}
	return t.commitLost(store.Failed, t.step().Problem)
}

// addEffect relies on every field of an Effect being a count.
func addEffect(total, part *seracv1.Effect) {
	sum := total.ProtoReflect()
	part.ProtoReflect().Range(func(field protoreflect.FieldDescriptor, count protoreflect.Value) bool {
		sum.Set(field, protoreflect.ValueOfInt64(sum.Get(field).Int()+count.Int()))
		return true
	})
}
