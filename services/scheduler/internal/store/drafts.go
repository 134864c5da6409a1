package store

import (
	"database/sql"

	"google.golang.org/protobuf/proto"

	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/sqldb"
)

// SaveDraft keeps the groups that a step plans for approval. The step is an index into the run's.
func (tx Tx) SaveDraft(runID string, step int, groups []*workerv1.Group) error {
	rows := make([][]any, len(groups))
	for ordinal, group := range groups {
		body, err := proto.Marshal(group)
		if err != nil {
			return err
		}
		rows[ordinal] = []any{runID, step, ordinal, body}
	}
	return tx.insert(`INSERT INTO drafted_groups (run_id, step, ordinal, body) VALUES %s`, rows)
}

// Draft returns what SaveDraft kept.
func (r Reader) Draft(runID string, step int) ([]*workerv1.Group, error) {
	return all(r, func(rows *sql.Rows) (*workerv1.Group, error) {
		body, err := sqldb.Column[[]byte](rows)
		if err != nil {
			return nil, err
		}
		group := &workerv1.Group{}
		return group, proto.Unmarshal(body, group)
	}, `SELECT body FROM drafted_groups WHERE run_id = $1 AND step = $2 ORDER BY ordinal`, runID, step)
}

// ApproveLots takes the files of a run's draft off the list, and keeps them as the bound on what it proposes next.
func (tx Tx) ApproveLots(runID string) error {
	return tx.exec(`UPDATE lots SET state = 'approved' WHERE run_id = $1 AND state = 'preview'`, runID)
}

// DeleteDraft drops a run's drafted groups and files.
func (tx Tx) DeleteDraft(runID string) error {
	if err := tx.exec(`UPDATE lots SET state = 'discarded' WHERE run_id = $1 AND state IN ('preview', 'approved')`, runID); err != nil {
		return err
	}
	return tx.exec(`DELETE FROM drafted_groups WHERE run_id = $1`, runID)
}
