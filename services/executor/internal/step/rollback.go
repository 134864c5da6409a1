package step

import (
	"context"
	"fmt"

	"github.com/apache/iceberg-go/table"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/executor/internal/commit"
	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/check"
	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
	"github.com/serac-lakehouse/serac/services/internal/lake/reach"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
)

func (r *run) planRollback(ctx context.Context, source *catalog.Table, made *proposal) error {
	asked, metadata := r.GetRollback(), source.Metadata
	head, err := inventory.Head(metadata, r.rules.Branch)
	if err != nil {
		return fault.New(fault.Failed, "%w", err).WithRemedy("Name one of the table's branches; a tag cannot be rolled back.")
	}
	target := metadata.SnapshotByID(asked.GetSnapshotId())
	switch {
	case target == nil || head == nil:
		return fault.New(fault.Failed, "the table has no snapshot %d", asked.GetSnapshotId()).
			WithRemedy("It may have expired. The table's snapshots metadata table lists those that it has.")
	case head.SnapshotID == target.SnapshotID:
		made.Plan.Summary = fmt.Sprintf("%s is at snapshot %d already", r.rules.Branch, head.SnapshotID)
		return nil
	case asked.GetHeadSnapshotId() != 0 && asked.GetHeadSnapshotId() != head.SnapshotID:
		return commit.Moved(r.rules.Branch)
	}
	damage, err := check.Snapshot(ctx, source, target)
	if err != nil {
		return err
	}
	if len(damage) > 0 {
		return fault.New(fault.Failed, "snapshot %d is damaged: %s: %s", target.SnapshotID, damage[0].GetLocation(), damage[0].GetFault()).
			WithRemedy("`serac check` names the newest snapshot that is intact.")
	}
	kept, undone := map[int64]bool{}, int64(0)
	for _, snapshot := range table.AncestorsOf(target.SnapshotID, metadata.SnapshotByID) {
		kept[snapshot.SnapshotID] = true
	}
	for _, snapshot := range table.AncestorsOf(head.SnapshotID, metadata.SnapshotByID) {
		if kept[snapshot.SnapshotID] {
			break
		}
		if undone++; undone <= maxListed {
			made.Plan.Snapshots = append(made.Plan.Snapshots, reach.Describe(&snapshot))
		}
	}
	made.Plan.HeadSnapshotId, made.Plan.Predicted.SnapshotsUndone = head.SnapshotID, undone
	made.Plan.Summary = fmt.Sprintf("move %s from snapshot %d to %d, which undoes %s", r.rules.Branch, head.SnapshotID, target.SnapshotID, words.Count(undone, "commit"))
	made.commit = &workerv1.Rollback{From: head.SnapshotID, To: target.SnapshotID, Undone: undone}
	made.action = &seracv1.Action{Reason: made.Plan.GetSummary()}
	return nil
}

func (r *run) commitRollback(ctx context.Context) (*workerv1.Report, error) {
	planned := &workerv1.Rollback{}
	if err := r.commitPayload(planned); err != nil {
		return nil, err
	}
	return r.commitAmendment(ctx, commit.Rollback{Branch: r.rules.Branch, From: planned.GetFrom(), To: planned.GetTo(), Undone: planned.GetUndone()})
}
