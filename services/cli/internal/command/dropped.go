package command

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
)

func (a *app) droppedCommand() *cobra.Command {
	return group("dropped", "List and reclaim the storage that dropped tables left behind",
		&cobra.Command{Use: "list [MATCH]", Short: "List dropped tables that left files behind", Args: asUsed, RunE: a.calling(listDropped)},
		a.reclaimCommand(),
		&cobra.Command{Use: "keep TABLE", Short: "Take a dropped table's files off the ledger again", Args: asUsed, RunE: a.calling(keepDropped)})
}

// noticeDrops lists every catalog, whatever the match, since a table may have moved to another.
func (s *session) noticeDrops(ctx context.Context) (problems []*seracv1.CatalogProblem, err error) {
	err = s.spin("Looking at tables", func() error {
		refreshed, err := s.refreshIfAllowed(ctx, &seracv1.RefreshTablesRequest{})
		problems = refreshed.GetCatalogProblems()
		return err
	})
	return problems, err
}

func listDropped(ctx context.Context, s *session, args []string) error {
	problems, err := s.noticeDrops(ctx)
	if err != nil {
		return err
	}
	var listing *seracv1.ListDroppedTablesResponse
	err = s.spin("Measuring what is left", func() (err error) {
		listing, err = s.api.ListDroppedTables(ctx, matchOf(args))
		return err
	})
	if err != nil {
		return err
	}
	errs, text := catalogsFailed(problems), ""
	if len(listing.GetTables()) > 0 {
		text = s.stdout.DroppedTables(listing.GetTables())
	} else if len(errs) == 0 {
		text = s.stdout.Note("No table that Serac has seen was dropped and left files behind.")
	}
	for _, table := range listing.GetTables() {
		if table.GetProblem() != nil {
			errs = append(errs, tableFailed(table.GetName(), table.GetProblem()))
		}
	}
	return errors.Join(append(errs, s.print(listing, text))...)
}

func (a *app) reclaimCommand() *cobra.Command {
	var set setFlag
	var yes, allowDelete bool
	cmd := &cobra.Command{
		Use:   "reclaim TABLE",
		Short: "Delete a dropped table's files, after a waiting period",
		Long: `Delete a dropped table's files, after a waiting period.

This puts them on the ledger for delete.dropped-wait, 7 days by default. Until they are due, serac dropped keep
takes them off again. After that, the same command deletes them, and so does a server whose delete switch is on.
TABLE is the name that the table last had, or its UUID.`,
		Args: asUsed,
		RunE: func(cmd *cobra.Command, args []string) error {
			overrides, err := set.overrides()
			if err != nil {
				return err
			}
			request := &seracv1.ReclaimDroppedTableRequest{Table: matchOf(args), Overrides: overrides, AllowDelete: allowDelete}
			return a.withSession(cmd.Context(), func(s *session) error { return s.reclaim(cmd.Context(), request, yes) })
		},
	}
	set.addTo(cmd)
	addAllowDelete(cmd, &allowDelete)
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask first")
	return cmd
}

func (s *session) reclaim(ctx context.Context, request *seracv1.ReclaimDroppedTableRequest, yes bool) error {
	if _, err := s.noticeDrops(ctx); err != nil {
		return err
	}
	asked := errand{table: request.GetTable(), start: func(ctx context.Context, dryRun bool, _ *seracv1.Run) (*seracv1.Run, error) {
		request.DryRun = dryRun
		response, err := s.api.Ledger.ReclaimDroppedTable(ctx, request)
		return response.GetRun(), err
	}}
	if !yes {
		asked.question = "Delete these files once they are due? That cannot be undone."
	}
	_, err := s.runErrand(ctx, asked)
	return err
}

func keepDropped(ctx context.Context, s *session, args []string) error {
	response, err := s.api.Ledger.KeepDroppedTable(ctx, &seracv1.KeepDroppedTableRequest{Table: matchOf(args)})
	if err != nil {
		return err
	}
	if response.GetFiles() == 0 {
		return s.print(response, s.stdout.Note("No file of %s was waiting on the ledger.", matchOf(args)))
	}
	return s.print(response, s.stdout.Note("Took %s of %s off the ledger.", words.Count(response.GetFiles(), "file"), matchOf(args)))
}
