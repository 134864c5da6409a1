package command

import (
	"context"
	"errors"
	"os"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/cli/internal/render"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// errand is a run on one table that is no part of maintenance, and has a call of its own to start it.
type errand struct {
	table string
	// start is given the dry run that was agreed to, if there was one.
	start func(ctx context.Context, dryRun bool, agreed *seracv1.Run) (*seracv1.Run, error)
	// question is asked after a dry run. Without one, the errand just runs.
	question string
}

// runErrand prints the last run that it started, and returns it.
func (s *session) runErrand(ctx context.Context, asked errand) (*seracv1.Run, error) {
	var preview *seracv1.Run
	if asked.question != "" {
		var err error
		if preview, err = s.see(ctx, asked, true, nil); err != nil {
			return nil, err
		}
		if !render.WouldAct(preview) {
			return preview, s.conclude(ctx, preview)
		}
		if !render.IsTerminal(os.Stdin) {
			return preview, errors.Join(s.conclude(ctx, preview),
				fault.New(fault.Usage, "nothing was changed, since there is no terminal to ask on").WithRemedy("Add --yes to go ahead."))
		}
		s.story().write(s.story().Run(preview))
		if err := s.confirm(ctx, asked.question); err != nil {
			return preview, err
		}
	}
	run, err := s.see(ctx, asked, false, preview)
	if err != nil {
		return nil, err
	}
	return run, s.conclude(ctx, run)
}

// see starts a run, and sees it to its end.
func (s *session) see(ctx context.Context, asked errand, dryRun bool, agreed *seracv1.Run) (*seracv1.Run, error) {
	// Breaking this call off could leave a run whose id we never learn.
	run, err := asked.start(context.WithoutCancel(ctx), dryRun, agreed)
	if fault.Is(fault.FromStatus(err), fault.NotFound) {
		return nil, err
	}
	if err != nil {
		return refusedRun(asked.table, dryRun, err)
	}
	return s.seeThrough(ctx, run)
}
