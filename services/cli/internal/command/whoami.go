package command

import (
	"context"

	"github.com/spf13/cobra"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
)

func (a *app) whoamiCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "whoami",
		Short: "Show who you are to Serac, and your roles",
		Args:  asUsed,
		RunE: a.calling(func(ctx context.Context, s *session, _ []string) error {
			caller, err := s.api.Admin.GetCaller(ctx, &seracv1.GetCallerRequest{})
			if err != nil {
				return err
			}
			return s.print(caller, s.stdout.Caller(caller))
		}),
	}
}
