package command

import (
	"context"
	"io"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/cli/internal/render"
)

// fewOrphans are listed for each of many tables.
const fewOrphans = 3

// writeRun writes the text of a run, with the orphans that its plan found in their place.
func (s *session) writeRun(ctx context.Context, out io.Writer, run *seracv1.Run, text render.Parts, amongMany bool) (err error) {
	s.stdout.writeVia(out, text.Before)
	if text.HasOrphans && ctx.Err() == nil {
		err = s.listOrphans(ctx, out, run, amongMany)
	}
	s.stdout.writeVia(out, text.After)
	return err
}

// listOrphans lists every candidate of a plan, or a few of them among many tables.
func (s *session) listOrphans(ctx context.Context, out io.Writer, run *seracv1.Run, amongMany bool) error {
	request := &seracv1.ListLedgerRequest{RunId: run.GetId(), Reason: seracv1.LedgerReason_LEDGER_REASON_ORPHAN, PageSize: ledgerPage}
	if amongMany {
		request.PageSize = fewOrphans
		page, err := s.api.Ledger.ListLedger(ctx, request)
		s.stdout.writeVia(out, s.stdout.FewOrphans(run, page.GetEntries()))
		return err
	}
	for entries, err := range s.api.LedgerPages(ctx, request) {
		if err != nil || s.stdout.failure != nil {
			return err
		}
		s.stdout.writeVia(out, s.stdout.Orphans(entries))
	}
	return nil
}
