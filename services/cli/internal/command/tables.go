package command

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

// tableFilter narrows a listing here and not in the API, so that an empty result is told from a mistyped match.
type tableFilter struct {
	statuses []seracv1.HealthStatus
	mode     policy.Mode
	owner    string
}

func (f tableFilter) leavesOut(table *seracv1.Table) bool {
	return len(f.statuses) > 0 && !slices.Contains(f.statuses, table.GetHealth().GetStatus()) ||
		f.mode != "" && string(f.mode) != table.GetMode() || f.owner != "" && f.owner != table.GetOwner()
}

func (a *app) tablesCommand() *cobra.Command {
	var statuses []string
	var mode string
	var filter tableFilter
	known := choices[seracv1.HealthStatus]{"--status", "status", "HEALTH_STATUS_", seracv1.HealthStatus_name}
	cmd := &cobra.Command{
		Use:     "tables [MATCH]",
		Short:   "List tables with their health",
		Example: "  serac tables lake --status warning,critical --mode recommend",
		Args:    asUsed,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if filter.statuses, err = known.parseAll(statuses); err != nil {
				return err
			}
			if mode != "" {
				parsed, err := policy.Parse(policy.Settings{"mode": mode})
				if err != nil {
					return fault.New(fault.Usage, "--%w", err)
				}
				filter.mode = parsed.Mode
			}
			return a.withSession(cmd.Context(), func(s *session) error { return s.tables(cmd.Context(), matchOf(args), filter) })
		},
	}
	cmd.Flags().StringSliceVar(&statuses, "status", nil, "list only tables with these `STATUSES`, of: "+known.String())
	cmd.Flags().StringVar(&mode, "mode", "", "list only tables in this `MODE`: off, recommend, approve or auto")
	cmd.Flags().StringVar(&filter.owner, "owner", "", "list only tables whose policy names this `OWNER`")
	return cmd
}

func (s *session) tables(ctx context.Context, match string, filter tableFilter) error {
	listing, err := s.find(ctx, &seracv1.RefreshTablesRequest{Match: match})
	if err != nil {
		return err
	}
	errs, found, text := catalogsFailed(listing.GetCatalogProblems()), len(listing.GetTables()), ""
	switch listing.Tables = slices.DeleteFunc(listing.Tables, filter.leavesOut); {
	case len(listing.GetTables()) > 0:
		text = s.stdout.Tables(listing.GetTables())
	case found > 0:
		text = s.stdout.Note("Of %s, none passes the filters.", words.Count(found, "table"))
	case len(errs) == 0:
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
