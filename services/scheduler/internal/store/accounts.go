package store

import (
	"database/sql"
	"time"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/sqldb"
)

// Account is what is known of an owner's storage beyond its live lots.
type Account struct {
	Owner     string
	SweepTime time.Time
	// Orphans are those of the last sweep that are not on the ledger.
	Orphans, Deleted Amount
}

// Accounts returns the accounts of those owners that have one.
func (r Reader) Accounts(owners ...string) ([]Account, error) {
	list, args := listOf(owners)
	return all(r, func(rows *sql.Rows) (account Account, err error) {
		var swept sql.NullInt64
		err = rows.Scan(&account.Owner, &swept, &account.Orphans.Files, &account.Orphans.Bytes, &account.Deleted.Files, &account.Deleted.Bytes)
		account.SweepTime = timeOf(swept)
		return account, err
	}, `SELECT owner, sweep_time, orphan_files, orphan_bytes, deleted_files, deleted_bytes FROM accounts WHERE owner IN (`+list+`)`, args...)
}

// SaveSweep replaces what the last sweep found.
func (tx Tx) SaveSweep(owner string, now time.Time, orphans Amount) error {
	return tx.exec(`INSERT INTO accounts (owner, sweep_time, orphan_files, orphan_bytes) VALUES ($1, $2, $3, $4) ON CONFLICT (owner)
		DO UPDATE SET sweep_time = excluded.sweep_time, orphan_files = excluded.orphan_files, orphan_bytes = excluded.orphan_bytes`,
		owner, instant(now), orphans.Files, orphans.Bytes)
}

// AddDeleted adds to all that has ever been deleted.
func (tx Tx) AddDeleted(owner string, deleted Amount) error {
	return tx.exec(`INSERT INTO accounts (owner, deleted_files, deleted_bytes) VALUES ($1, $2, $3) ON CONFLICT (owner) DO UPDATE
		SET deleted_files = accounts.deleted_files + excluded.deleted_files, deleted_bytes = accounts.deleted_bytes + excluded.deleted_bytes`,
		owner, deleted.Files, deleted.Bytes)
}

// Rest keeps an owner out of DueLots until a time. The zero time ends that.
func (tx Tx) Rest(owner string, until time.Time) error {
	return tx.exec(`INSERT INTO accounts (owner, rest_time) VALUES ($1, $2)
		ON CONFLICT (owner) DO UPDATE SET rest_time = excluded.rest_time`, owner, instant(until))
}

// RestOf returns the time that Rest last set.
func (r Reader) RestOf(owner string) (time.Time, error) {
	until, err := first(r, sqldb.Column[sql.NullInt64], `SELECT rest_time FROM accounts WHERE owner = $1`, owner)
	return timeOf(until), err
}

// DueTable is a table for which a purge has something to do.
type DueTable struct {
	Name, Owner string
	Dropped     bool
}

// DueLots returns the tables of a catalog that have lots due, are not resting and have no run under way,
// the longest overdue first.
func (r Reader) DueLots(catalog string, now time.Time) ([]DueTable, error) {
	return all(r, func(rows *sql.Rows) (table DueTable, err error) {
		err = rows.Scan(&table.Name, &table.Owner, &table.Dropped)
		return table, err
	}, `SELECT table_name, owner, dropped FROM (
			SELECT table_name, owner, reason = $3 AS dropped, due_time FROM lots l
			WHERE state IN ('open', 'unconfirmed') AND due_time <= $2 AND catalog = $1
			AND NOT EXISTS (SELECT 1 FROM accounts a WHERE a.owner = l.owner AND a.rest_time > $2)
			AND NOT EXISTS (SELECT 1 FROM runs WHERE locked_table = CASE WHEN l.reason = $3 THEN l.owner ELSE l.table_name END)
			AND (reason = $3 OR EXISTS (SELECT 1 FROM tables t WHERE t.name = l.table_name AND l.owner IN (t.uuid, t.name)))
		) due GROUP BY table_name, owner, dropped ORDER BY MIN(due_time), table_name`,
		catalog, instant(now), int64(seracv1.LedgerReason_LEDGER_REASON_DROPPED))
}

// LedgerTotals sums the whole ledger.
type LedgerTotals struct{ Waiting, Trashed, Deleted Amount }

// CountLedger sums the whole ledger.
func (r Reader) CountLedger() (LedgerTotals, error) {
	sum := func(column string) string { return `CAST(COALESCE(SUM(` + column + `), 0) AS BIGINT) AS ` + column }
	return first(r, func(rows *sql.Rows) (t LedgerTotals, err error) {
		err = rows.Scan(&t.Waiting.Files, &t.Waiting.Bytes, &t.Trashed.Files, &t.Trashed.Bytes, &t.Deleted.Files, &t.Deleted.Bytes)
		return t, err
	}, `SELECT * FROM (SELECT `+sum("waiting_files")+`, `+sum("waiting_bytes")+`, `+sum("trashed_files")+`, `+sum("trashed_bytes")+`
		FROM lots WHERE state = 'open') held, (SELECT `+sum("deleted_files")+`, `+sum("deleted_bytes")+` FROM accounts) deleted`)
}
