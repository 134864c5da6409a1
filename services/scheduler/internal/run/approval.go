package run

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/auth"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

const maxCommentBytes = 1024

// changesNothing is true of a dry run, and of a run that is still drafting the plan for its approval.
func (t *transition) changesNothing() bool { return t.run.View.DryRun || t.Draft.Open }

func (t *transition) isApproved() bool { return t.run.View.Approval.GetApproved() }

// keepDraft stores what the current step would do, if that is anything.
func (t *transition) keepDraft(groups []*workerv1.Group) error {
	if len(groups) == 0 && t.Lot == "" {
		return nil
	}
	if t.Draft.Lots == nil {
		t.Draft.Lots = map[int]string{}
	}
	t.Draft.Lots[t.Step] = t.Lot
	predicted := t.step().Plan.GetPredicted()
	t.Draft.Deletes = t.Draft.Deletes || t.Lot != "" || predicted.GetSnapshotsExpired()+predicted.GetRefsRemoved() > 0
	return t.tx.SaveDraft(t.id(), t.Step, groups)
}

// awaitApproval lets go of the table, and takes the place of any plan that was waiting for it.
func (t *transition) awaitApproval() error {
	if err := t.supersede(); err != nil {
		return err
	}
	view := t.run.View
	for index, step := range view.Steps {
		if _, hasWork := t.Draft.Lots[index]; hasWork || step.Step == seracv1.Step_STEP_PURGE {
			step.State, step.StartTime, step.EndTime, step.Remainder = seracv1.RunState_RUN_STATE_PENDING, nil, nil, nil
		}
	}
	view.State = seracv1.RunState_RUN_STATE_AWAITING_APPROVAL
	view.Approval = &seracv1.Approval{Deletes: t.Draft.Deletes, ExpireTime: timestamppb.New(t.now.Add(t.Bounds.ApprovalTimeout))}
	// Leave to delete was for the command that has now done its part.
	t.Phase, t.AllowDelete, t.Spent = awaiting, false, t.now.Sub(t.Began)
	return t.tellAwaiting()
}

func (t *transition) supersede() error {
	older, err := t.tx.RunAwaiting(t.run.Lock())
	if older == nil {
		return err
	}
	if older, err = t.tx.LockRun(older.View.Id); older == nil || !older.Awaiting() {
		return err
	}
	t.superseded, err = t.runner.apply(t.tx, older, func(old *transition) error {
		return old.turnDown(&seracv1.Problem{
			Message: fmt.Sprintf("%s: the plan was superseded by that of run %s", older.View.Table, t.id()),
			Remedy:  fmt.Sprintf("`serac runs show %s` shows the new one.", t.id()),
		})
	})
	return err
}

// turnDown ends a run that awaits approval.
func (t *transition) turnDown(why *seracv1.Problem) error {
	t.Halt = why
	return t.end(seracv1.RunState_RUN_STATE_CANCELLED)
}

func (t *transition) lapseIfDue() error {
	if !t.run.Awaiting() || t.now.Before(t.run.View.Approval.ExpireTime.AsTime()) {
		return nil
	}
	table := t.run.View.Table
	return t.turnDown(&seracv1.Problem{
		Message: table + ": the plan lapsed, because nobody approved it within run.approval-timeout",
		Remedy:  fmt.Sprintf("`serac run %s` makes a new one.", words.Argument(table)),
	})
}

// Approve has a waiting run take its table and go ahead, in this host. A run that has been approved stays as it is.
func (r *Runner) Approve(ctx context.Context, id, comment string) error {
	if err := checkComment(comment); err != nil {
		return err
	}
	var waiting *store.Run
	err := r.change(ctx, id, func(t *transition) error {
		waiting = t.run
		return t.lapseIfDue()
	})
	if err == nil && waiting.Awaiting() && r.OneShot {
		err = r.cancelLeftover(ctx, waiting.Lock())
	}
	if err != nil {
		return err
	}
	err = r.change(ctx, id, func(t *transition) error { return t.approve(auth.From(ctx), comment) })
	if fault.Is(err, fault.Failed) {
		// A run that took the table at the same moment shows only as a broken constraint.
		if holder, _ := r.Store.Read(ctx).RunHolding(waiting.Lock()); holder != nil && holder.View.Id != id {
			return underWay(waiting.View.Table, holder)
		}
	}
	return err
}

func (t *transition) approve(approver auth.Principal, comment string) error {
	view := t.run.View
	switch {
	case t.isApproved():
		return nil
	case !t.run.Awaiting():
		return t.notAwaiting()
	case view.Approval.Deletes && !approver.May(auth.Admin, view.Table):
		// The plan may not have been finished when the call was let in.
		return fault.New(fault.Denied, "%s: the plan expires snapshots or frees files, so only an admin may approve it", view.Table)
	}
	switch holder, err := t.tx.RunHolding(t.run.Lock()); {
	case err != nil:
		return err
	case holder != nil:
		return underWay(view.Table, holder)
	}
	table, err := registered(t.tx.Reader, view.Table, t.Table)
	if err != nil {
		return err
	}
	if err := t.runner.admit(t.tx.Reader, order{table: table, errand: t.errand}); err != nil {
		return err
	}
	if err := t.catchUpPolicy(); err != nil {
		return err
	}
	if err := t.tx.ApproveLots(t.id()); err != nil {
		return err
	}
	t.decide(approver.Name, comment)
	view.State, view.Approval.Approved, t.run.OneShot = seracv1.RunState_RUN_STATE_PENDING, true, t.runner.OneShot
	t.Draft.Open, t.Draft.Approver, t.Began, t.Rewritten = false, &approver.Identity, t.now, 0
	t.Step = t.Draft.firstStep()
	return t.startStep()
}

func (d draft) firstStep() int { return slices.Min(slices.Collect(maps.Keys(d.Lots))) }

// onFirstApprovedPlan is when a run measures its table again, since it may have waited for days.
func (t *transition) onFirstApprovedPlan() bool {
	return t.isApproved() && t.Phase == planning && t.Replans == 0 && t.Step == t.Draft.firstStep()
}

// Reject ends a waiting run. One that has been rejected stays as it is.
func (r *Runner) Reject(ctx context.Context, id, comment string) error {
	if err := checkComment(comment); err != nil {
		return err
	}
	return r.change(ctx, id, func(t *transition) error {
		view, decider := t.run.View, auth.From(ctx).Name
		switch {
		case view.Approval.GetDecideTime() != nil && !t.isApproved():
			return nil
		case !t.run.Awaiting():
			return t.notAwaiting()
		}
		t.decide(decider, comment)
		return t.turnDown(&seracv1.Problem{Message: fmt.Sprintf("%s: the plan was rejected by %s", view.Table, decider)})
	})
}

func (t *transition) decide(decider, comment string) {
	approval := t.run.View.Approval
	approval.Decider, approval.DecideTime, approval.Comment = decider, timestamppb.New(t.now.Truncate(time.Microsecond)), comment
}

func (t *transition) notAwaiting() error {
	view := t.run.View
	switch {
	case t.run.Ended() && view.Problem != nil:
		return fault.New(fault.Stale, "run %s has ended: %s", view.Id, view.Problem.Message).WithRemedy("%s", view.Problem.Remedy)
	case t.run.Ended():
		return fault.New(fault.Stale, "%s: run %s has ended", view.Table, view.Id)
	case t.Draft.Open:
		return fault.New(fault.Stale, "%s: run %s is still planning", view.Table, view.Id).WithRemedy("`serac runs watch %s` waits for the plan.", view.Id)
	default:
		return fault.New(fault.Stale, "%s: run %s is under way, and awaits no approval", view.Table, view.Id).
			WithRemedy("`serac runs cancel %s` stops it.", view.Id)
	}
}

func checkComment(comment string) error {
	if len(comment) > maxCommentBytes {
		return fault.New(fault.Usage, "the comment is %d bytes long, and the most is %d", len(comment), maxCommentBytes)
	}
	return nil
}
