package step

import (
	"context"
	"fmt"

	"google.golang.org/protobuf/proto"

	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/executor/internal/commit"
	"github.com/serac-lakehouse/serac/services/executor/internal/gate"
	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/reach"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

func (r *run) commitExpiry(ctx context.Context) (*workerv1.Report, error) {
	planned := &workerv1.Expiry{}
	if err := r.commitPayload(planned); err != nil {
		return nil, err
	}
	report, err := r.commitAmendment(ctx, commit.Expiry{Planned: planned, Rules: r.completePolicy, Now: r.now, Uses: reach.Uses{}})
	if fault.Is(err, fault.Failed) && fault.RemedyOf(err) == "" && len(planned.GetSchemaIds())+len(planned.GetSpecIds()) > 0 {
		err = fault.New(fault.Failed, "%w", err).WithRemedy("An older catalog cannot remove schemas or specs. Set expire.clean-metadata to false.")
	}
	if err == nil && len(report.GetCommit().GetStaleUnits()) == 0 {
		err = r.confirmExpiry(ctx, planned)
	}
	return report, err
}

// confirmExpiry withdraws the task's lot unless the expiry is known to have cost no ref. The report releases it.
func (r *run) confirmExpiry(ctx context.Context, planned *workerv1.Expiry) error {
	table, err := r.load(ctx)
	if err != nil {
		return err
	}
	confirmed, err := commit.ConfirmExpiry(ctx, table, planned)
	if confirmed || err != nil {
		return err
	}
	return resolveLots(ctx, r.gate(r.GetTable().GetUuid()), table)
}

// resolveLots finds out what became of the expiries whose executors never said. The files of one that cannot be
// confirmed come off the ledger, and are orphans if it did land.
func resolveLots(ctx context.Context, ledger gate.Gate, table *catalog.Table) error {
	lots, err := ledger.Lots(ctx)
	if err != nil {
		return err
	}
	for _, lot := range lots {
		if !lot.GetUnconfirmed() {
			continue
		}
		planned := &workerv1.Expiry{}
		if err := proto.Unmarshal(lot.GetEvidence(), planned); err != nil {
			return fmt.Errorf("read the evidence of lot %s: %w", lot.GetId(), err)
		}
		confirmed, err := commit.ConfirmExpiry(ctx, table, planned)
		if err == nil {
			err = ledger.Resolve(ctx, lot, confirmed)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
