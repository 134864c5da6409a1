package command

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
)

func (a *app) checkCommand() *cobra.Command {
	var deep bool
	cmd := &cobra.Command{
		Use:   "check TABLE",
		Short: "Check that every file that a snapshot names is there",
		Args:  asUsed,
		RunE: a.calling(func(ctx context.Context, s *session, args []string) error {
			return s.check(ctx, &seracv1.CheckTableRequest{Name: matchOf(args), Deep: deep})
		}),
	}
	cmd.Flags().BoolVar(&deep, "deep", false, "also read each file's footer, and compare its row count with the manifest's")
	return cmd
}

func (s *session) check(ctx context.Context, request *seracv1.CheckTableRequest) error {
	if err := s.discover(ctx, request.GetName()); err != nil {
		return err
	}
	var result *seracv1.CheckTableResponse
	err := s.spin("Checking every file", func() (err error) {
		result, err = s.api.Tables.CheckTable(ctx, request)
		return err
	})
	switch cause := fault.FromStatus(err); {
	case err != nil && (ctx.Err() != nil || fault.Is(cause, fault.Transient) || fault.Is(cause, fault.Denied)):
		return err
	case err != nil:
		return tableFailed(request.GetName(), &seracv1.Problem{Message: cause.Error(), Remedy: fault.RemedyOf(cause)})
	case result.GetDamagedFiles() > 0:
		err = tableFailed(result.GetTable(), &seracv1.Problem{Message: words.Count(result.GetDamagedFiles(), "file") + " missing or damaged"})
	}
	return errors.Join(s.print(result, s.stdout.Check(result, request.GetDeep())), err)
}
