package store

import (
	"database/sql"
	"time"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

// VisitRecentRuns visits the matching real runs that have not ended, or have since a time. It holds none of them,
// and visit must not use the store.
func (r Reader) VisitRecentRuns(match policy.Match, since time.Time, visit func(*Run)) error {
	const query = `SELECT ` + runColumns + `, 0 FROM runs WHERE NOT dry_run AND table_name || '' >= $1 AND table_name || '' < $2 AND `
	// The concatenations keep the database off the index of names, which has a year of runs.
	_, err := all(r, func(rows *sql.Rows) (none struct{}, err error) {
		run, err := scanRun(rows)
		if err == nil && match.Selects(run.View.Table) {
			visit(run)
		}
		return none, err
	}, query+`end_time IS NULL UNION ALL `+query+`end_time >= $3`, match.Prefix(), prefixEnd(match.Prefix()), instant(since))
	return err
}

// LastRunsFailed returns the failed runs that are the last of their tables to have ended, among names with a prefix.
func (r Reader) LastRunsFailed(prefix string) ([]*Run, error) {
	return all(r, scanRun, `SELECT `+runColumns+`, 0 FROM runs WHERE state + 0 = $3 AND id IN (
		SELECT (SELECT id FROM runs r WHERE r.table_name = t.name AND end_time IS NOT NULL AND NOT dry_run AND NOT departed
			AND r.table_uuid IN ('', t.uuid) ORDER BY end_time DESC LIMIT 1)
		FROM tables t WHERE name >= $1 AND name < $2)`, prefix, prefixEnd(prefix), int64(seracv1.RunState_RUN_STATE_FAILED))
}

// Arrears says since when a table has had files due on the ledger.
type Arrears struct {
	Catalog, Table string
	Since          time.Time
}

// Arrears returns the tables that had files due by a time, the longest overdue first.
func (r Reader) Arrears(due time.Time) ([]Arrears, error) {
	return all(r, func(rows *sql.Rows) (arrears Arrears, err error) {
		var since sql.NullInt64
		err = rows.Scan(&arrears.Catalog, &arrears.Table, &since)
		arrears.Since = timeOf(since)
		return arrears, err
	}, `SELECT catalog, table_name, MIN(due_time) FROM lots WHERE state = 'open' AND due_time <= $1
		GROUP BY catalog, table_name ORDER BY MIN(due_time), table_name`, instant(due))
}
