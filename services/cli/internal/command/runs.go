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
	var limit int
	list := &cobra.Command{
		Use: "list [MATCH]", Short: "List runs, the newest first", Args: asUsed,
		RunE: a.calling(func(ctx context.Context, s *session, args []string) error {
			return s.listRuns(ctx, matchOf(args), limit)
		}),
	}
	list.Flags().IntVar(&limit, "limit", 50, "list at most `N` runs")
	return group("runs", "List, show, watch and cancel runs", list,
		&cobra.Command{Use: "show RUN", Short: "Show all that a run did", Args: asUsed, RunE: a.calling(showRun)},
		&cobra.Command{Use: "watch RUN", Short: "Follow a run to its end; Ctrl-C leaves it running", Args: asUsed, RunE: a.calling(watchRun)},
		&cobra.Command{Use: "cancel RUN", Short: "Stop a run; what it has committed stays", Args: asUsed, RunE: a.calling(cancelRun)})
}

func (s *session) listRuns(ctx context.Context, match string, limit int) error {
	if limit < 1 {
		return fault.New(fault.Usage, "--limit must be above zero")
	}
	all := &seracv1.ListRunsResponse{}
	for more := true; more; more = all.NextPageToken != "" && len(all.Runs) < limit {
		page, err := s.api.Runs.ListRuns(ctx, &seracv1.ListRunsRequest{
			Match: match, PageSize: int32(min(limit-len(all.Runs), maxRunsPage)), PageToken: all.NextPageToken,
		})
		if err != nil {
			return err
		}
		all.Runs, all.NextPageToken = append(all.Runs, page.GetRuns()...), page.GetNextPageToken()
	}
	text := s.stdout.Runs(all.Runs)
	if len(all.Runs) == 0 {
		text = s.stdout.Note("No runs yet.")
	} else if all.NextPageToken != "" {
		text += s.stdout.Note("There are older runs: raise --limit to see them.")
	}
	return s.print(all, text)
}

func showRun(ctx context.Context, s *session, args []string) error {
	response, err := s.api.Runs.GetRun(ctx, &seracv1.GetRunRequest{Id: args[0]})
	if err != nil {
		return err
	}
	return s.print(response.GetRun(), s.stdout.RunInFull(response.GetRun()))
}

func watchRun(ctx context.Context, s *session, args []string) error {
	response, err := s.api.Runs.GetRun(ctx, &seracv1.GetRunRequest{Id: args[0]})
	if err != nil {
		return err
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
	return s.api.Watch(ctx, run.GetId(), update)
}
