package command

import (
	"context"

	"github.com/spf13/cobra"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
)

func (a *app) telemetryCommand() *cobra.Command {
	return group("telemetry", "See how query engines read tables", &cobra.Command{
		Use:   "workload TABLE",
		Short: "Sum up the scans that engines have reported for a table",
		Args:  asUsed,
		RunE:  a.calling(showWorkload),
	})
}

func showWorkload(ctx context.Context, s *session, args []string) error {
	response, err := s.api.Telemetry.GetWorkload(ctx, &seracv1.GetWorkloadRequest{Table: args[0]})
	if err != nil {
		return err
	}
	return s.print(response.GetWorkload(), s.stdout.Workload(response.GetWorkload()))
}
