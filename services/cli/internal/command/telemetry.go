package command

import (
	"context"

	"github.com/spf13/cobra"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
)

func (a *app) telemetryCommand() *cobra.Command {
	return group("telemetry", "Take in query logs, and see how engines read tables", a.importCommand(), &cobra.Command{
		Use:   "workload TABLE",
		Short: "Sum up the queries that have read a table",
		Args:  asUsed,
		RunE:  a.calling(showWorkload),
	})
}

func showWorkload(ctx context.Context, s *session, args []string) error {
	if err := s.discover(ctx, matchOf(args)); err != nil {
		return err
	}
	response, err := s.api.Telemetry.GetWorkload(ctx, &seracv1.GetWorkloadRequest{Table: matchOf(args)})
	if err != nil {
		return err
	}
	return s.print(response.GetWorkload(), s.stdout.Workload(response.GetWorkload()))
}
