package command

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
)

func (a *app) tablesCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "tables [MATCH]",
		Short: "List tables with their health",
		Args:  asUsed,
		RunE: a.calling(func(ctx context.Context, s *session, args []string) error {
			return s.tables(ctx, matchOf(args))
		}),
	}
}

func (s *session) tables(ctx context.Context, match string) error {
	listing, err := s.find(ctx, &seracv1.RefreshTablesRequest{Match: match})
	if err != nil {
		return err
	}
	errs := catalogsFailed(listing.GetCatalogProblems())
	text := ""
	if len(listing.GetTables()) > 0 {
		text = s.stdout.Tables(listing.GetTables())
	} else if len(errs) == 0 {
		text = s.stdout.Note(noTables)
	}
	for _, table := range listing.GetTables() {
		if table.GetProblem() != nil {
			errs = append(errs, tableFailed(table.GetName(), table.GetProblem()))
		}
	}
	return errors.Join(append(errs, s.print(listing, text))...)
}

const noTables = "The catalogs hold no tables."
