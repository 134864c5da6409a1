package command

import (
	"context"

	"github.com/spf13/cobra"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/cli/internal/render"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

const ledgerPage = 1000

func (a *app) ledgerCommand() *cobra.Command {
	var states []string
	var runID string
	known := choices[seracv1.LedgerState]{"--state", "state", "LEDGER_STATE_", seracv1.LedgerState_name}
	list := &cobra.Command{
		Use:     "list [MATCH]",
		Short:   "List files in the order in which they came onto the ledger",
		Example: "  serac ledger list lake.sales --state waiting,trashed",
		Args:    asUsed,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			request := &seracv1.ListLedgerRequest{Match: matchOf(args), RunId: runID}
			if request.States, err = known.parseAll(states); err != nil {
				return err
			}
			return a.withSession(cmd.Context(), func(s *session) error { return s.listFiles(cmd.Context(), request, s.stdout.Ledger()) })
		},
	}
	list.Flags().StringSliceVar(&states, "state", nil, "list only files in these `STATES`, of: "+known.String())
	list.Flags().StringVar(&runID, "run", "", "list only the files that the run or plan with this `ID` proposed")
	return group("ledger", "List the files that Serac means to delete, or has deleted", list)
}

func (s *session) listFiles(ctx context.Context, request *seracv1.ListLedgerRequest, listing pagedListing[*seracv1.LedgerEntry]) error {
	if s.wantsJSON() {
		listing = &render.EntriesJSON[*seracv1.LedgerEntry]{}
	}
	request.PageSize = ledgerPage
	isEmpty, err := writePages(s.stdout, s.api.LedgerPages(ctx, request), listing)
	if err != nil {
		return err
	}
	if isEmpty {
		if err := s.checkKnown(ctx, request.GetMatch()); err != nil {
			return err
		}
	}
	s.stdout.write(listing.End())
	return nil
}

// checkKnown tells a mistyped match from tables that have nothing to list. Those may have been dropped.
func (s *session) checkKnown(ctx context.Context, match string) error {
	if match == "" {
		return nil
	}
	onLedger, err := s.api.Ledger.ListLedger(ctx, &seracv1.ListLedgerRequest{Match: match, PageSize: 1})
	if err != nil || len(onLedger.GetEntries()) > 0 {
		return err
	}
	missing := s.checkMatch(ctx, match)
	if !fault.Is(missing, fault.NotFound) {
		return missing
	}
	dropped, err := s.api.Ledger.ListDroppedTables(ctx, &seracv1.ListDroppedTablesRequest{Match: match, PageSize: 1})
	if err != nil || len(dropped.GetTables()) > 0 {
		return err
	}
	return missing
}
