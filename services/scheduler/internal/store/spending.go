package store

import (
	"database/sql"
	"time"

	"github.com/serac-lakehouse/serac/services/internal/platform/sqldb"
)

// Spending is the bytes that runs in a catalog have rewritten, or are expected to.
type Spending struct {
	Catalog string
	Bytes   int64
}

// SpentSince sums each catalog's spending after a time.
func (r Reader) SpentSince(since time.Time) ([]Spending, error) {
	return all(r, func(rows *sql.Rows) (spent Spending, err error) {
		err = rows.Scan(&spent.Catalog, &spent.Bytes)
		return spent, err
	}, `SELECT catalog, CAST(SUM(bytes) AS BIGINT) FROM spending WHERE spend_time > $1 GROUP BY catalog`, instant(since))
}

// Spend replaces what a run has spent.
func (tx Tx) Spend(runID string, spent Spending, now time.Time) error {
	if spent.Bytes == 0 {
		return tx.exec(`DELETE FROM spending WHERE run_id = $1`, runID)
	}
	return tx.exec(`INSERT INTO spending (run_id, catalog, bytes, spend_time) VALUES ($1, $2, $3, $4)
		ON CONFLICT (run_id) DO UPDATE SET bytes = excluded.bytes, spend_time = excluded.spend_time`, runID, spent.Catalog, spent.Bytes, instant(now))
}

// ForgetSpending forgets what was spent up to a time.
func (tx Tx) ForgetSpending(until time.Time) error {
	return tx.exec(`DELETE FROM spending WHERE spend_time <= $1`, instant(until))
}

// LockAdmission makes replicas take turns at weighing a run against the limits.
func (tx Tx) LockAdmission() error { return tx.exec(`UPDATE admission SET id = id`) }

// Occupant is a run that holds a table.
type Occupant struct{ RunID, Catalog, StalledPool string }

// Occupants returns the runs that hold a table, but for the purges that the scheduler started, which have their own limit.
func (r Reader) Occupants() ([]Occupant, error) {
	return all(r, func(rows *sql.Rows) (run Occupant, err error) {
		err = rows.Scan(&run.RunID, &run.Catalog, &run.StalledPool)
		return run, err
	}, `SELECT id, catalog, stalled_pool FROM runs WHERE end_time IS NULL AND locked_table IS NOT NULL AND NOT unasked`)
}

// CatalogOfRun returns the catalog of a run's table.
func (r Reader) CatalogOfRun(id string) (string, error) {
	return first(r, sqldb.Column[string], `SELECT catalog FROM runs WHERE id = $1`, id)
}
