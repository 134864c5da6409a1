package command

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
)

func (a *app) trashCommand() *cobra.Command {
	list := &cobra.Command{
		Use: "list [MATCH]", Short: "List the orphans that can be restored", Args: asUsed,
		RunE: a.calling(func(ctx context.Context, s *session, args []string) error {
			trashed := []seracv1.LedgerState{seracv1.LedgerState_LEDGER_STATE_TRASHED}
			return s.listFiles(ctx, &seracv1.ListLedgerRequest{Match: matchOf(args), States: trashed}, s.stdout.Trash())
		}),
	}
	var all bool
	restore := &cobra.Command{
		Use:   "restore TABLE [LOCATION...]",
		Short: "Bring files back to where they were; later sweeps leave them alone",
		Args: cobra.MatchAll(asUsed, func(cmd *cobra.Command, args []string) error {
			if all == (len(args) > 1) {
				return misuse(cmd, "give either locations, as serac trash list shows them, or --all")
			}
			return nil
		}),
		RunE: a.calling(func(ctx context.Context, s *session, args []string) error {
			return s.restore(ctx, &seracv1.RestoreTrashRequest{Table: strings.TrimSpace(args[0]), Locations: args[1:], All: all})
		}),
	}
	restore.Flags().BoolVar(&all, "all", false, "restore everything in the table's trash")
	return group("trash", "List and restore the orphans in the trash", list, restore)
}

func (s *session) restore(ctx context.Context, request *seracv1.RestoreTrashRequest) error {
	if err := s.discover(ctx, request.GetTable()); err != nil {
		return err
	}
	_, err := s.runErrand(ctx, errand{table: request.GetTable(), start: func(ctx context.Context, _ bool, _ *seracv1.Run) (*seracv1.Run, error) {
		response, err := s.api.Ledger.RestoreTrash(ctx, request)
		return response.GetRun(), err
	}})
	return err
}
