package command

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/cli/internal/render"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

const (
	ledgerPage = 1000
	stateNames = "proposed, waiting, trashed, deleted, kept, restored"
)

func (a *app) ledgerCommand() *cobra.Command {
	var states []string
	var runID string
	list := &cobra.Command{
		Use:     "list [MATCH]",
		Short:   "List files in the order in which they came onto the ledger",
		Example: "  serac ledger list lake.sales --state waiting,trashed",
		Args:    asUsed,
		RunE: func(cmd *cobra.Command, args []string) error {
			request := &seracv1.ListLedgerRequest{Match: matchOf(args), RunId: runID}
			for _, name := range states {
				state := seracv1.LedgerState_value["LEDGER_STATE_"+strings.ToUpper(strings.TrimSpace(name))]
				if state == 0 {
					return fault.New(fault.Usage, "--state: there is no state %q", name).WithRemedy("The states are %s.", stateNames)
				}
				request.States = append(request.States, seracv1.LedgerState(state))
			}
			return a.withSession(cmd.Context(), func(s *session) error { return s.listFiles(cmd.Context(), request, s.stdout.Ledger()) })
		},
	}
	list.Flags().StringSliceVar(&states, "state", nil, "list only files in these `STATES`, of: "+stateNames)
	list.Flags().StringVar(&runID, "run", "", "list only the files that the run or plan with this `ID` proposed")
	return group("ledger", "List the files that Serac means to delete, or has deleted", list)
}

// fileListing turns the pages of a ledger into text.
type fileListing interface {
	Page([]*seracv1.LedgerEntry) (string, error)
	End() string
}

func (s *session) listFiles(ctx context.Context, request *seracv1.ListLedgerRequest, listing fileListing) error {
	if s.wantsJSON() {
		listing = &render.LedgerJSON{}
	}
	request.PageSize = ledgerPage
	isEmpty := true
	for entries, err := range s.api.LedgerPages(ctx, request) {
		if err != nil || s.stdout.failure != nil {
			return err
		}
		text, err := listing.Page(entries)
		if err != nil {
			return err
		}
		s.stdout.write(text)
		isEmpty = isEmpty && len(entries) == 0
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
	_, missing := s.find(ctx, &seracv1.RefreshTablesRequest{Match: match, DiscoverOnly: true})
	if !fault.Is(missing, fault.NotFound) {
		return missing
	}
	dropped, err := s.api.Ledger.ListDroppedTables(ctx, &seracv1.ListDroppedTablesRequest{Match: match, PageSize: 1})
	if err != nil || len(dropped.GetTables()) > 0 {
		return err
	}
	return missing
}
