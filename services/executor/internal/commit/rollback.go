package commit

import (
	"context"

	"github.com/apache/iceberg-go/table"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// Rollback moves a branch from one snapshot to another. It never undoes a commit that its plan did not show.
type Rollback struct {
	Branch   string
	From, To int64
	Undone   int64
}

func (r Rollback) amend(_ context.Context, current *catalog.Table) (change, error) {
	head, err := inventory.Head(current.Metadata, r.Branch)
	if err != nil {
		return change{}, err
	}
	amended := change{report: &workerv1.CommitReport{Effect: &seracv1.Effect{SnapshotsUndone: r.Undone}}}
	switch {
	case head != nil && head.SnapshotID == r.To:
		return amended, nil
	case head == nil || head.SnapshotID != r.From:
		return change{}, Moved(r.Branch)
	}
	amended.requirements = []table.Requirement{table.AssertTableUUID(current.Metadata.TableUUID()), table.AssertRefSnapshotID(r.Branch, &r.From)}
	amended.updates = []table.Update{moveBranch(current.Metadata, r.Branch, r.To)}
	return amended, nil
}

// Moved is the refusal of a rollback whose branch has had another commit.
func Moved(branch string) error {
	return fault.New(fault.Failed, "%s has had another commit since the rollback was planned", branch).
		WithRemedy("Stop the table's writers, and ask again to see what a rollback would undo now.")
}
