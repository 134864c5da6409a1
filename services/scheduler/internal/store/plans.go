package store

import (
	"cmp"
	"database/sql"
	"errors"
	"slices"

	"google.golang.org/protobuf/proto"

	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/sqldb"
)

// UnitState says how far a unit has got.
type UnitState string

// The states of a unit.
const (
	// Writing units have work left.
	Writing UnitState = "writing"
	// Written units await a commit task.
	Written UnitState = "written"
	// Committing units belong to the run's one commit task.
	Committing UnitState = "committing"
	Committed  UnitState = "committed"
	// Stale units await a new plan.
	Stale  UnitState = "stale"
	Failed UnitState = "failed"
)

// Unit is a set of groups that land together or not at all.
type Unit struct {
	Number int32
	State  UnitState
	Groups int32
}

// Group is a file group, with the report of its work once that is done.
type Group struct {
	Ordinal int32
	Body    *workerv1.Group
	Report  *workerv1.WorkReport
}

// SavePlan replaces a run's plan, and returns the number of its units. A group's ordinal is its index.
func (tx Tx) SavePlan(runID string, header []byte, groups []*workerv1.Group) (units int, err error) {
	sizes := map[int32]int{}
	groupRows := make([][]any, len(groups))
	for ordinal, group := range groups {
		body, err := proto.Marshal(group)
		if err != nil {
			return 0, err
		}
		sizes[group.GetUnit()]++
		groupRows[ordinal] = []any{runID, group.GetUnit(), ordinal, body}
	}
	var unitRows [][]any
	for unit, size := range sizes {
		unitRows = append(unitRows, []any{runID, unit, Writing, size, size})
	}
	if err := tx.DeletePlan(runID); err != nil {
		return 0, err
	}
	if err := tx.exec(`INSERT INTO plans (run_id, header) VALUES ($1, $2)`, runID, header); err != nil {
		return 0, err
	}
	if err := tx.insert(`INSERT INTO units (run_id, unit, state, group_count, unwritten) VALUES %s`, unitRows); err != nil {
		return 0, err
	}
	return len(sizes), tx.insert(`INSERT INTO file_groups (run_id, unit, ordinal, body) VALUES %s`, groupRows)
}

// DeletePlan drops a run's header, units, payloads and results.
func (tx Tx) DeletePlan(runID string) error {
	return tx.exec(`DELETE FROM plans WHERE run_id = $1`, runID)
}

// Header returns the header of a run's plan.
func (r Reader) Header(runID string) ([]byte, error) {
	return first(r, sqldb.Column[[]byte], `SELECT header FROM plans WHERE run_id = $1`, runID)
}

func scanGroup(rows *sql.Rows) (Group, error) {
	group := Group{Body: &workerv1.Group{}, Report: &workerv1.WorkReport{}}
	var body, report []byte
	if err := rows.Scan(&group.Ordinal, &body, &report); err != nil {
		return Group{}, err
	}
	return group, errors.Join(proto.Unmarshal(body, group.Body), proto.Unmarshal(report, group.Report))
}

// GroupOf returns the one group of a work task.
func (r Reader) GroupOf(task *Task) ([]Group, error) {
	return all(r, scanGroup, `SELECT ordinal, body, report FROM file_groups WHERE run_id = $1 AND unit = $2 AND ordinal = $3`,
		task.RunID, task.Unit, task.Ordinal)
}

// GroupsIn returns the groups of the units in one state, in the plan's order.
func (r Reader) GroupsIn(runID string, state UnitState) ([]Group, error) {
	groups, err := all(r, scanGroup, `SELECT ordinal, body, report FROM file_groups
		WHERE run_id = $1 AND unit IN (SELECT unit FROM units WHERE run_id = $1 AND state = $2)`, runID, state)
	slices.SortFunc(groups, func(a, b Group) int { return cmp.Compare(a.Ordinal, b.Ordinal) })
	return groups, err
}

// SaveWork records the report of a work task, and says whether its unit is now written.
func (tx Tx) SaveWork(task *Task, report *workerv1.WorkReport) (unitWritten bool, err error) {
	encoded, err := proto.Marshal(report)
	if err != nil {
		return false, err
	}
	err = tx.exec(`UPDATE file_groups SET report = $4 WHERE run_id = $1 AND unit = $2 AND ordinal = $3`,
		task.RunID, task.Unit, task.Ordinal, encoded)
	if err != nil {
		return false, err
	}
	state, err := first(tx.Reader, sqldb.Column[UnitState], `UPDATE units
		SET unwritten = unwritten - 1, state = CASE WHEN unwritten = 1 THEN 'written' ELSE state END
		WHERE run_id = $1 AND unit = $2 RETURNING state`, task.RunID, task.Unit)
	return state == Written, err
}

func scanUnit(rows *sql.Rows) (unit Unit, err error) {
	err = rows.Scan(&unit.Number, &unit.State, &unit.Groups)
	return unit, err
}

// UnitOf returns the one unit of a work task.
func (r Reader) UnitOf(task *Task) ([]Unit, error) {
	return all(r, scanUnit, `SELECT unit, state, group_count FROM units WHERE run_id = $1 AND unit = $2`, task.RunID, task.Unit)
}

// UnitsIn returns a run's units in one state.
func (r Reader) UnitsIn(runID string, state UnitState) ([]Unit, error) {
	return all(r, scanUnit, `SELECT unit, state, group_count FROM units WHERE run_id = $1 AND state = $2 ORDER BY unit`, runID, state)
}

// MoveUnit changes the state of one unit.
func (tx Tx) MoveUnit(runID string, unit int32, to UnitState) error {
	return tx.exec(`UPDATE units SET state = $3 WHERE run_id = $1 AND unit = $2`, runID, unit, to)
}

// MoveUnits changes the state of all of a run's units in one state.
func (tx Tx) MoveUnits(runID string, from, to UnitState) error {
	return tx.exec(`UPDATE units SET state = $3 WHERE run_id = $1 AND state = $2`, runID, from, to)
}
