package command

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
)

func (a *app) healthCommand() *cobra.Command {
	var history bool
	cmd := &cobra.Command{
		Use:   "health TABLE",
		Short: "Show a table's signals, findings and what to do",
		Args:  asUsed,
		RunE: a.calling(func(ctx context.Context, s *session, args []string) error {
			if history {
				return s.healthHistory(ctx, matchOf(args))
			}
			return s.health(ctx, matchOf(args))
		}),
	}
	cmd.Flags().BoolVar(&history, "history", false, "list the table's past health instead, the newest first")
	return cmd
}

func (s *session) healthHistory(ctx context.Context, name string) error {
	if _, _, err := s.findOne(ctx, &seracv1.RefreshTablesRequest{Match: name}); err != nil {
		return err
	}
	history, err := s.api.ListHealthHistory(ctx, name)
	if err != nil {
		return err
	}
	return s.print(history, s.stdout.History(name, history.GetPoints()))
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
