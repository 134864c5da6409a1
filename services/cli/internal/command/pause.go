package command

import (
	"context"

	"github.com/spf13/cobra"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

func (a *app) pauseCommand() *cobra.Command {
	var reason string
	cmd := &cobra.Command{
		Use:   "pause [MATCH]",
		Short: "Stop commits and purges on part of the lake, or list the pauses",
		Long: `Stop commits and purges on the matching tables, present and future, before the next one.

Without a MATCH, list the pauses. The MATCH for the whole lake is '*'.`,
		Example: "  serac pause lake.sales --reason 'backfill until Monday'",
		Args: cobra.MatchAll(asUsed, func(cmd *cobra.Command, args []string) error {
			// An unset shell variable must not pass for a pause.
			if matchOf(args) == "" && (len(args) > 0 || cmd.Flags().Changed("reason")) {
				return misuse(cmd, "MATCH is missing; '*' is the whole lake")
			}
			return nil
		}),
		RunE: a.calling(func(ctx context.Context, s *session, args []string) error {
			if len(args) == 0 {
				return s.listPauses(ctx)
			}
			return s.pause(ctx, &seracv1.PauseTablesRequest{Match: matchOf(args), Reason: reason})
		}),
	}
	cmd.Flags().StringVar(&reason, "reason", "", "tell others why, in this `TEXT`")
	return cmd
}

func (s *session) listPauses(ctx context.Context) error {
	response, err := s.api.Tables.ListPauses(ctx, &seracv1.ListPausesRequest{})
	if err != nil {
		return err
	}
	return s.print(response, s.stdout.Pauses(response.GetPauses()))
}

func (s *session) pause(ctx context.Context, request *seracv1.PauseTablesRequest) error {
	if err := s.catchUp(ctx, &seracv1.RefreshTablesRequest{Match: request.GetMatch(), DiscoverOnly: true}); err != nil {
		return err
	}
	response, err := s.api.Tables.PauseTables(ctx, request)
	if err != nil {
		return err
	}
	hint := ""
	if response.GetTables() == 0 {
		hint = fault.RemedyOf(s.noSuchTable(ctx, request.GetMatch(), ""))
	}
	return s.print(response, s.stdout.Paused(response, hint))
}

func (a *app) resumeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "resume MATCH",
		Short: "Lift pauses, and release tables that were set aside",
		Args:  asUsed,
		RunE:  a.calling(resume),
	}
}

func resume(ctx context.Context, s *session, args []string) error {
	response, err := s.api.Tables.ResumeTables(ctx, &seracv1.ResumeTablesRequest{Match: matchOf(args)})
	if err != nil {
		return err
	}
	return s.print(response, s.stdout.Resumed(matchOf(args), response))
}
