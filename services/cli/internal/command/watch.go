package command

import (
	"context"
	"errors"
	"slices"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/cli/internal/render"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// seeThrough follows a run that this command has set going, and cancels it if ctx ends.
func (s *session) seeThrough(ctx context.Context, run *seracv1.Run) (*seracv1.Run, error) {
	progress := render.NewProgress(s.stderr.file)
	defer progress.Close()
	defer s.announceCancelling(ctx, progress)()
	update, done := progress.Track(run.GetTable())
	defer done()
	return s.watchOrCancel(ctx, run.GetId(), update)
}

// watchOrCancel follows a run to its end, or until it waits for approval. When ctx ends it cancels the run, and still follows it.
func (s *session) watchOrCancel(ctx context.Context, id string, update func(*seracv1.Run)) (*seracv1.Run, error) {
	watching, abandon := context.WithCancelCause(context.WithoutCancel(ctx))
	defer abandon(nil)
	defer context.AfterFunc(ctx, func() {
		if _, err := s.api.Runs.CancelRun(watching, &seracv1.CancelRunRequest{Id: id}); err != nil {
			abandon(fault.New(fault.Failed, "run %s was not cancelled: %w", id, fault.FromStatus(err)).WithRemedy("Try serac runs cancel %s.", id))
		}
	})()
	run, err := s.api.WatchToApproval(watching, id, update)
	if err != nil && watching.Err() != nil {
		return nil, context.Cause(watching)
	}
	return run, err
}

func (s *session) announceCancelling(ctx context.Context, progress *render.Progress) (stop func() bool) {
	return context.AfterFunc(ctx, func() {
		progress.Announce(s.stderr.Note("Cancelling; a commit that is under way finishes first. Ctrl-C again quits."))
	})
}

// refusedRun gives a run that was refused as a failed one without an id, so that every table has its place in the result.
func refusedRun(table string, dryRun bool, err error) (*seracv1.Run, error) {
	refusal := fault.FromStatus(err)
	if slices.Contains([]fault.Class{fault.Usage, fault.Transient, fault.Unauthenticated, fault.Denied}, fault.ClassOf(refusal)) {
		return nil, err
	}
	return &seracv1.Run{
		Table: table, State: seracv1.RunState_RUN_STATE_FAILED, DryRun: dryRun,
		Problem: &seracv1.Problem{Message: refusal.Error(), Remedy: fault.RemedyOf(refusal)},
	}, nil
}

func (s *session) conclude(ctx context.Context, run *seracv1.Run) error {
	return errors.Join(s.print(run, s.stdout.Run(run)), runFailed(ctx, run), ctx.Err())
}

// runFailed returns an error for each thing that kept a run from succeeding, other than this command's own Ctrl-C.
func runFailed(ctx context.Context, run *seracv1.Run) error {
	var errs []error
	for _, problem := range render.Problems(run) {
		errs = append(errs, tableFailed(run.GetTable(), problem))
	}
	if run.GetState() == seracv1.RunState_RUN_STATE_CANCELLED && len(errs) == 0 && ctx.Err() == nil {
		errs = append(errs, fault.New(fault.Failed, "%s: the run was cancelled", run.GetTable()))
	}
	return errors.Join(errs...)
}
