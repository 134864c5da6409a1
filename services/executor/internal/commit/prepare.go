package commit

import (
	"cmp"
	"context"

	"github.com/apache/iceberg-go/table"

	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// change is a request to the catalog, and what to report if it lands.
type change struct {
	requirements []table.Requirement
	updates      []table.Update
	report       *workerv1.CommitReport
}

func (l *loop) prepare(ctx context.Context, current *catalog.Table) (change, error) {
	if l.Amendment != nil {
		return l.amend(ctx, current)
	}
	var err error
	if l.lostOutputs == nil {
		if l.lostOutputs, err = checkOutputs(ctx, current.Store, l.Units); err != nil {
			return change{}, err
		}
	}
	inv, err := inventory.Load(ctx, current, l.Branch, l.Manifests)
	if err != nil {
		return change{}, err
	}
	l.previous = inv
	head, edit := &Head{Inventory: inv, plan: l.Plan}, newEdit()
	report, err := l.validate(ctx, head, edit)
	if err != nil {
		return change{}, err
	}
	prepared := change{
		requirements: []table.Requirement{table.AssertTableUUID(current.Metadata.TableUUID())},
		report:       report,
	}
	if edit.statistics != nil {
		prepared.updates, prepared.report.Effect = statisticsUpdate(current.Metadata, edit.statistics)
	}
	if edit.needsSnapshot() {
		if err := l.addSnapshot(ctx, head, edit, &prepared); err != nil {
			return change{}, err
		}
	}
	return prepared, nil
}

// amend reports a stale amendment as unit 0, which is all of its plan.
func (l *loop) amend(ctx context.Context, current *catalog.Table) (change, error) {
	amended, err := l.Amendment.amend(ctx, current)
	if fault.Is(err, fault.Stale) {
		return change{report: &workerv1.CommitReport{StaleUnits: []int32{0}, StaleCause: fault.Message(err)}}, nil
	}
	return amended, err
}

func (l *loop) validate(ctx context.Context, head *Head, edit *Edit) (*workerv1.CommitReport, error) {
	report := &workerv1.CommitReport{}
	holds := planHolds(head.Inventory, l.Plan)
	for _, unit := range l.Units {
		err := l.lostOutputs[unit.ID]
		switch {
		case !holds && head.Table.Limits.Branches:
			err = staleBecause("the table has moved, and its catalog shows too little history to prove the plan against")
		case !holds:
			err = staleBecause("the table was rolled back or upgraded, or the planned snapshot has expired")
		case err == nil:
			err = l.Validator.Validate(ctx, head, unit, edit)
		}
		if fault.Is(err, fault.Stale) {
			l.Log.InfoContext(ctx, "a unit needs a new plan", "unit", unit.ID, "reason", err)
			report.StaleUnits, report.StaleCause = append(report.StaleUnits, unit.ID), cmp.Or(report.GetStaleCause(), fault.Message(err))
		} else if err != nil {
			return nil, err
		}
	}
	return report, nil
}

func staleBecause(format string, args ...any) error { return fault.New(fault.Stale, format, args...) }

func (l *loop) addSnapshot(ctx context.Context, head *Head, edit *Edit, prepared *change) error {
	manifestSize, err := l.ManifestSize(head.Inventory)
	if err != nil {
		return err
	}
	edit.retireDeletes(head)
	snapshot, err := l.producer.produce(ctx, head, edit, manifestSize)
	if err != nil {
		return err
	}
	stamp(snapshot, l.RunID, l.TaskID, prepared.report.GetStaleUnits())
	prepared.requirements = append(prepared.requirements, table.AssertRefSnapshotID(l.Branch, &head.Snapshot.SnapshotID))
	prepared.updates = append(prepared.updates, table.NewAddSnapshotUpdate(snapshot), moveBranch(head.Table.Metadata, l.Branch, snapshot.SnapshotID))
	prepared.report.SnapshotId, prepared.report.Effect = snapshot.SnapshotID, reportOf(snapshot).GetEffect()
	return nil
}

// planHolds proves that the planned snapshot is an ancestor of the head, so that the table was not rolled back
// past it, and that the format version is the one that the work was written for.
func planHolds(head *inventory.Inventory, plan *workerv1.PlanHeader) bool {
	metadata := head.Table.Metadata
	if head.Snapshot == nil || metadata.Version() != int(plan.GetFormatVersion()) {
		return false
	}
	// A parent's id is proof enough, even when that snapshot has been expired since.
	id := &head.Snapshot.SnapshotID
	for range len(metadata.Snapshots()) + 1 {
		if id == nil || *id == plan.GetSnapshotId() {
			return id != nil
		}
		snapshot := metadata.SnapshotByID(*id)
		if snapshot == nil {
			return false
		}
		id = snapshot.ParentSnapshotID
	}
	return false
}

// moveBranch repeats the branch's retention, which an update without it would erase.
func moveBranch(metadata table.Metadata, branch string, snapshotID int64) table.Update {
	update := table.NewSetSnapshotRefUpdate(branch, snapshotID, table.BranchRef, 0, 0, 0)
	for name, ref := range metadata.Refs() {
		if name != branch {
			continue
		}
		if ref.MaxRefAgeMs != nil {
			update.MaxRefAgeMs = *ref.MaxRefAgeMs
		}
		if ref.MaxSnapshotAgeMs != nil {
			update.MaxSnapshotAgeMs = *ref.MaxSnapshotAgeMs
		}
		if ref.MinSnapshotsToKeep != nil {
			update.MinSnapshotsToKeep = *ref.MinSnapshotsToKeep
		}
	}
	return update
}
