package store

import (
	"database/sql"
	"iter"
	"time"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/sqldb"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

// LotState says how far a lot has got. It stands above the states of its files, so that changing it touches one row.
type LotState string

// The states of a lot.
const (
	// Draft lots belong to a plan attempt that has not reported.
	Draft LotState = "draft"
	// Preview lots belong to a dry run's plan, or to one that awaits approval.
	Preview LotState = "preview"
	// Approved lots bound what their run may propose.
	Approved LotState = "approved"
	// Planned lots await the first attempt at their commit.
	Planned LotState = "planned"
	// Unconfirmed lots await word of their commit.
	Unconfirmed LotState = "unconfirmed"
	// Open lots have been released, and have files that wait or are in the trash.
	Open    LotState = "open"
	Settled LotState = "settled"
	// Withdrawn lots stay only as the record of what was done to their files before.
	Withdrawn LotState = "withdrawn"
	// Discarded lots were withdrawn untouched, and await deletion.
	Discarded LotState = "discarded"
)

// Amount is some files.
type Amount struct{ Files, Bytes int64 }

// Add adds another amount.
func (a *Amount) Add(other Amount) {
	a.Files += other.Files
	a.Bytes += other.Bytes
}

// Lot is the files that one plan attempt proposed, in total.
type Lot struct {
	ID     string
	Number int64
	// Owner is the table's SubjectOf, and Table the name that it has or last had.
	Catalog, Owner, Table string
	RunID                 string
	Reason                seracv1.LedgerReason
	State                 LotState
	CommitTask            string
	CreateTime            time.Time
	ReleaseTime           time.Time
	// Wait runs from the release, and Trash from each file's trashing.
	Wait, Trash time.Duration
	// Files is the last ordinal.
	Files            int64
	Waiting, Trashed Amount
	Restored         int64
	// No file in the trash went there before the first time, or after the last.
	FirstTrashTime, LastTrashTime time.Time
	// Due is when a purge has something to do for the lot.
	Due time.Time
	// Touched says that a file has been handed out or has changed its state.
	Touched bool
}

const (
	lotColumns = `id, number, catalog, owner, table_name, run_id, reason, state, commit_task, create_time, release_time,
		wait_period, trash_period, files, waiting_files, waiting_bytes, trashed_files, trashed_bytes, restored_files,
		first_trash_time, last_trash_time, due_time, touched`
	withdrawLots = `UPDATE lots SET state = CASE WHEN touched THEN 'withdrawn' ELSE 'discarded' END `
)

func scanLot(rows *sql.Rows) (*Lot, error) {
	var lot Lot
	var created, released, firstTrashed, lastTrashed, due sql.NullInt64
	err := rows.Scan(&lot.ID, &lot.Number, &lot.Catalog, &lot.Owner, &lot.Table, &lot.RunID, &lot.Reason, &lot.State, &lot.CommitTask,
		&created, &released, &lot.Wait, &lot.Trash, &lot.Files, &lot.Waiting.Files, &lot.Waiting.Bytes, &lot.Trashed.Files,
		&lot.Trashed.Bytes, &lot.Restored, &firstTrashed, &lastTrashed, &due, &lot.Touched)
	lot.CreateTime, lot.ReleaseTime, lot.Due = timeOf(created), timeOf(released), timeOf(due)
	lot.FirstTrashTime, lot.LastTrashTime = timeOf(firstTrashed), timeOf(lastTrashed)
	lot.Wait, lot.Trash = lot.Wait*time.Microsecond, lot.Trash*time.Microsecond
	return &lot, err
}

// LiveLots returns the open and unconfirmed lots of some owners, in any catalog, the oldest first.
func (r Reader) LiveLots(owners ...string) ([]*Lot, error) {
	list, args := listOf(owners)
	return all(r, scanLot, `SELECT `+lotColumns+` FROM lots
		WHERE owner IN (`+list+`) AND state IN ('open', 'unconfirmed') ORDER BY number, id`, args...)
}

// LiveTotals is LiveLots with those of one owner, catalog, reason and state summed up. Only the amounts and Due are set
// besides, since a table whose files are never purged gains a lot with each run.
func (r Reader) LiveTotals(owners ...string) ([]*Lot, error) {
	list, args := listOf(owners)
	return all(r, func(rows *sql.Rows) (*Lot, error) {
		var sum Lot
		var due sql.NullInt64
		err := rows.Scan(&sum.Owner, &sum.Catalog, &sum.Reason, &sum.State, &sum.Waiting.Files, &sum.Waiting.Bytes, &sum.Trashed.Files, &sum.Trashed.Bytes, &due)
		sum.Due = timeOf(due)
		return &sum, err
	}, `SELECT owner, catalog, reason, state, CAST(SUM(waiting_files) AS BIGINT), CAST(SUM(waiting_bytes) AS BIGINT),
		CAST(SUM(trashed_files) AS BIGINT), CAST(SUM(trashed_bytes) AS BIGINT), MIN(due_time) FROM lots
		WHERE owner IN (`+list+`) AND state IN ('open', 'unconfirmed') GROUP BY owner, catalog, reason, state`, args...)
}

// HoldingLots returns an owner's open and unconfirmed lots, and those with restored files.
func (r Reader) HoldingLots(owner string) ([]*Lot, error) {
	return all(r, scanLot, `SELECT `+lotColumns+` FROM lots
		WHERE owner = $1 AND (state IN ('open', 'unconfirmed') OR restored_files > 0) ORDER BY number, id`, owner)
}

// LotKey is a place in the list of lots.
type LotKey struct {
	Number int64
	ID     string
}

// LotFilter narrows the list of lots.
type LotFilter struct {
	Match policy.Match
	// RunID, unless empty, is the run that proposed them. Without it, previews are left out.
	RunID  string
	Reason seracv1.LedgerReason
	// Unsettled leaves out the settled lots.
	Unsettled bool
}

// Lots yields the lots from a key on, the oldest first, without drafts, approved and discarded ones.
func (r Reader) Lots(filter LotFilter, from LotKey) iter.Seq2[*Lot, error] {
	const pageSize = 64
	query := `SELECT ` + lotColumns + ` FROM lots WHERE (number, id) >= ($1, $2) AND state NOT IN ('draft', 'approved', 'discarded')
		AND CAST($4 AS BIGINT) IN (0, reason)`
	var narrowing []any
	switch {
	case filter.RunID != "":
		query, narrowing = query+` AND run_id = $5`, []any{filter.RunID}
	case filter.Match.Prefix() != "":
		query += ` AND state <> 'preview' AND table_name >= $5 AND table_name < $6`
		narrowing = []any{filter.Match.Prefix(), prefixEnd(filter.Match.Prefix())}
	default:
		query += ` AND state <> 'preview'`
	}
	if filter.Unsettled {
		query += ` AND state <> 'settled'`
	}
	return func(yield func(*Lot, error) bool) {
		for {
			args := append([]any{from.Number, from.ID, pageSize + 1, int64(filter.Reason)}, narrowing...)
			page, err := all(r, scanLot, query+` ORDER BY number, id LIMIT $3`, args...)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, lot := range page[:min(len(page), pageSize)] {
				if filter.Match.Selects(lot.Table) && !yield(lot, nil) {
					return
				}
			}
			if len(page) <= pageSize {
				return
			}
			from = LotKey{Number: page[pageSize].Number, ID: page[pageSize].ID}
		}
	}
}

// AddLot records a lot without files, and numbers it.
func (tx Tx) AddLot(lot *Lot) error {
	return tx.exec(`INSERT INTO lots (id, number, catalog, owner, table_name, run_id, reason, state, create_time)
		VALUES ($1, (SELECT COALESCE(MAX(number), 0) + 1 FROM lots), $2, $3, $4, $5, $6, $7, $8)`,
		lot.ID, lot.Catalog, lot.Owner, lot.Table, lot.RunID, int64(lot.Reason), lot.State, instant(lot.CreateTime))
}

// LockLot looks a lot up, and holds it with its pages until the transaction ends.
func (tx Tx) LockLot(id string) (*Lot, error) {
	return first(tx.Reader, scanLot, `UPDATE lots SET files = files WHERE id = $1 RETURNING `+lotColumns, id)
}

// SaveLot writes back a locked lot.
func (tx Tx) SaveLot(lot *Lot) error {
	return tx.exec(`UPDATE lots SET state = $2, commit_task = $3, release_time = $4, wait_period = $5, trash_period = $6, files = $7,
		waiting_files = $8, waiting_bytes = $9, trashed_files = $10, trashed_bytes = $11, restored_files = $12,
		first_trash_time = $13, last_trash_time = $14, due_time = $15, touched = $16 WHERE id = $1`,
		lot.ID, lot.State, lot.CommitTask, instant(lot.ReleaseTime), lot.Wait.Microseconds(), lot.Trash.Microseconds(), lot.Files,
		lot.Waiting.Files, lot.Waiting.Bytes, lot.Trashed.Files, lot.Trashed.Bytes, lot.Restored,
		instant(lot.FirstTrashTime), instant(lot.LastTrashTime), instant(lot.Due), lot.Touched)
}

// WithdrawLot takes a lot off the ledger, unless it has nothing left to take off.
func (tx Tx) WithdrawLot(id string) error {
	return tx.exec(withdrawLots+`WHERE id = $1 AND state IN ('draft', 'planned', 'unconfirmed', 'open')`, id)
}

// WithdrawUnattempted withdraws a run's drafts and planned lots, but for the spared one.
func (tx Tx) WithdrawUnattempted(runID, spared string) error {
	return tx.exec(withdrawLots+`WHERE run_id = $1 AND id <> $2 AND state IN ('draft', 'planned')`, runID, spared)
}

// AddEvidence keeps what a lot's plan said of it.
func (tx Tx) AddEvidence(lotID string, evidence []byte) error {
	return tx.exec(`INSERT INTO lot_evidence (lot_id, body) VALUES ($1, $2)`, lotID, evidence)
}

// Evidence returns what AddEvidence kept.
func (r Reader) Evidence(lotID string) ([]byte, error) {
	return first(r, sqldb.Column[[]byte], `SELECT body FROM lot_evidence WHERE lot_id = $1`, lotID)
}

// DiscardedLots returns the ids of some of the lots that await deletion.
func (r Reader) DiscardedLots() ([]string, error) {
	return all(r, sqldb.Column[string], `SELECT id FROM lots WHERE state = 'discarded' LIMIT 16`)
}

// Shred deletes some of a discarded lot's pages, and the lot with the last of them.
func (tx Tx) Shred(lotID string) error {
	err := tx.exec(`DELETE FROM lot_pages WHERE lot_id = $1
		AND last_ordinal IN (SELECT last_ordinal FROM lot_pages WHERE lot_id = $1 LIMIT 64)`, lotID)
	if err != nil {
		return err
	}
	return tx.exec(`DELETE FROM lots WHERE id = $1 AND NOT EXISTS (SELECT 1 FROM lot_pages WHERE lot_id = $1)`, lotID)
}
