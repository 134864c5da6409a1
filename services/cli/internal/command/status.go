package command

import (
	"context"

	"github.com/spf13/cobra"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
)

func (a *app) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "status [MATCH]",
		Short: "Sum up the lake, and list what needs attention",
		Args:  asUsed,
		RunE:  a.calling(showStatus),
	}
}

func showStatus(ctx context.Context, s *session, args []string) error {
	match := matchOf(args)
	if err := s.catchUp(ctx, &seracv1.RefreshTablesRequest{Match: match}); err != nil {
		return err
	}
	summary, err := s.api.Lake.GetLakeSummary(ctx, &seracv1.GetLakeSummaryRequest{Match: match})
	if err == nil && summary.GetTables() == 0 {
		err = s.checkMatch(ctx, match)
	}
	if err != nil {
		return err
	}
	return s.print(summary, s.stdout.Summary(summary))
}
