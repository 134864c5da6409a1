package command

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
)

func (a *app) healthCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "health TABLE",
		Short: "Show a table's signals, findings and what to do",
		Args:  asUsed,
		RunE: a.calling(func(ctx context.Context, s *session, args []string) error {
			return s.health(ctx, matchOf(args))
		}),
	}
}

func (s *session) health(ctx context.Context, name string) error {
	table, problems, err := s.findOne(ctx, &seracv1.RefreshTablesRequest{Match: name})
	switch {
	case err != nil:
		return err
	case table.GetProblem() != nil:
		return errors.Join(s.print(table, ""), tableFailed(name, table.GetProblem()))
	}
	return errors.Join(append(catalogsFailed(problems), s.print(table, s.stdout.Health(table)))...)
}
