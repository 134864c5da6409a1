package command

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/cli/internal/render"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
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
	listing, err := s.find(ctx, &seracv1.RefreshTablesRequest{Match: name})
	if err != nil {
		return err
	}
	tables := listing.GetTables()
	index := slices.IndexFunc(tables, func(table *seracv1.Table) bool { return table.GetName() == name })
	switch {
	case index < 0 && len(listing.GetCatalogProblems()) > 0:
		return errors.Join(catalogsFailed(listing.GetCatalogProblems())...)
	case index < 0:
		return fault.New(fault.Usage, "%q is not a table's name, though it matches %s", name, render.Count(len(tables), "table")).
			WithRemedy("Name one, such as %s.", render.Argument(tables[0].GetName()))
	case tables[index].GetProblem() != nil:
		return errors.Join(s.print(tables[index], ""), tableFailed(name, tables[index].GetProblem()))
	}
	return errors.Join(append(catalogsFailed(listing.GetCatalogProblems()), s.print(tables[index], s.stdout.Health(tables[index])))...)
}
