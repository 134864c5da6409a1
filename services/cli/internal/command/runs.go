package command

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/cli/internal/render"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

const maxRunsPage = 500

func (a *app) runsCommand() *cobra.Command {
	return group("runs", "List, show, watch, cancel and approve runs", a.listRunsCommand(),
		&cobra.Command{Use: "show RUN", Short: "Show all that a run did, or the plan that it waits with", Args: asUsed, RunE: a.calling(showRun)},
		&cobra.Command{Use: "watch RUN", Short: "Follow a run to its end; Ctrl-C leaves it running", Args: asUsed, RunE: a.calling(watchRun)},
		&cobra.Command{Use: "cancel RUN", Short: "Stop a run; what it has committed stays", Args: asUsed, RunE: a.calling(cancelRun)},
		a.approveCommand(), a.rejectCommand())
}

func (a *app) listRunsCommand() *cobra.Command {
	var limit int
	var states []string
	var trigger string
	knownStates := choices[seracv1.RunState]{"--state", "state", "RUN_STATE_", seracv1.RunState_name}
	knownTriggers := choices[seracv1.Trigger]{"--trigger", "trigger", "TRIGGER_", seracv1.Trigger_name}
	cmd := &cobra.Command{
		Use:     "list [MATCH]",
		Short:   "List runs, the newest first",
		Example: "  serac runs list --state awaiting-approval",
		Args:    asUsed,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if limit < 1 {
				return fault.New(fault.Usage, "--limit must be above zero")
			}
			request := &seracv1.ListRunsRequest{Match: matchOf(args)}
			if request.States, err = knownStates.parseAll(states); err == nil && trigger != "" {
				request.Trigger, err = knownTriggers.parse(trigger)
			}
			if err != nil {
				return err
			}
			return a.withSession(cmd.Context(), func(s *session) error { return s.listRuns(cmd.Context(), request, limit) })
		},
	}
	cmd.Flags().IntVar(&limit, "limit", 50, "list at most `N` runs")
	cmd.Flags().StringSliceVar(&states, "state", nil, "list only runs in these `STATES`, of: "+knownStates.String())
	cmd.Flags().StringVar(&trigger, "trigger", "", "list only runs with this `TRIGGER`, of: "+knownTriggers.String())
	return cmd
}

func (s *session) listRuns(ctx context.Context, request *seracv1.ListRunsRequest, limit int) error {
	all := &seracv1.ListRunsResponse{}
	for more := true; more; more = all.NextPageToken != "" && len(all.Runs) < limit {
		request.PageSize, request.PageToken = int32(min(limit-len(all.Runs), maxRunsPage)), all.NextPageToken
		page, err := s.api.Runs.ListRuns(ctx, request)
		if err != nil {
			return err
		}
		all.Runs, all.NextPageToken = append(all.Runs, page.GetRuns()...), page.GetNextPageToken()
	}
	text := s.stdout.Runs(all.Runs)
	switch {
	case len(all.Runs) == 0 && (len(request.GetStates()) > 0 || request.GetTrigger() != seracv1.Trigger_TRIGGER_UNSPECIFIED):
		text = s.stdout.Note("No such runs.")
	case len(all.Runs) == 0:
		if err := s.checkKnown(ctx, request.GetMatch()); err != nil {
			return err
		}
		text = s.stdout.Note("No runs yet.")
	case all.NextPageToken != "":
		text += s.stdout.Note("There are older runs: raise --limit to see them.")
	}
	return s.print(all, text)
}

func showRun(ctx context.Context, s *session, args []string) error {
	response, err := s.api.Runs.GetRun(ctx, &seracv1.GetRunRequest{Id: args[0]})
	if err != nil {
		return err
	}
	run := response.GetRun()
	if s.wantsJSON() {
		return s.print(run, "")
	}
	return s.writeRun(ctx, s.stdout.file, run, s.stdout.RunInFull(run), false)
}

func watchRun(ctx context.Context, s *session, args []string) error {
	response, err := s.api.Runs.GetRun(ctx, &seracv1.GetRunRequest{Id: args[0]})
	if err != nil {
		return err
	}
	if response.GetRun().GetState() == seracv1.RunState_RUN_STATE_AWAITING_APPROVAL && !s.hosted {
		s.stderr.note("The run is waiting for serac runs approve %s.", response.GetRun().GetId())
	}
	run, err := s.follow(ctx, response.GetRun())
	if err != nil {
		return err
	}
	return errors.Join(s.print(run, s.stdout.Run(run)), runFailed(ctx, run))
}

func cancelRun(ctx context.Context, s *session, args []string) error {
	response, err := s.api.Runs.CancelRun(ctx, &seracv1.CancelRunRequest{Id: args[0]})
	if err != nil {
		return err
	}
	if response.GetRun().GetEndTime() == nil {
		s.stderr.note("Cancelling; a commit that is under way finishes first.")
	}
	run, err := s.follow(ctx, response.GetRun())
	if err != nil {
		return err
	}
	if run.GetState() != seracv1.RunState_RUN_STATE_CANCELLED {
		s.stderr.note("The run had already ended.")
	}
	return s.print(run, s.stdout.Run(run))
}

func (s *session) follow(ctx context.Context, run *seracv1.Run) (*seracv1.Run, error) {
	progress := render.NewProgress(s.stderr.file)
	defer progress.Close()
	update, done := progress.Track(run.GetTable())
	defer done()
	if s.hosted { // Nobody can approve anything while this command holds the state directory.
		return s.api.WatchToApproval(ctx, run.GetId(), update)
	}
	return s.api.Watch(ctx, run.GetId(), update)
}
