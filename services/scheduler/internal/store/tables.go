package store

import (
	"database/sql"
	"iter"
	"time"

	"google.golang.org/protobuf/proto"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/sqldb"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

// Table is what is known of the table that has a name.
type Table struct {
	ID   string
	View *seracv1.Table
	// Fingerprint and Standstill belong to the view's health, and are opaque to the store.
	Fingerprint string
	Standstill  []byte
	// Scans are numbered. One is outstanding while ScanAnswered is below ScanRequested.
	ScanRequested, ScanAnswered int64
	ScanSendTime                time.Time
	// ScanDue, unless zero, is when the next scan is to be sent.
	ScanDue time.Time
	// ReviewDue, unless zero, is from when the table's triggers want looking at.
	ReviewDue time.Time
	// Record is what its triggers remember. It is opaque to the store.
	Record []byte
	// ToldStatus is the status that events last told of, and AlarmTime when they last told of a critical one.
	ToldStatus seracv1.HealthStatus
	AlarmTime  time.Time
	revision   int64
}

// ScanBy brings the next scan forward to a time.
func (t *Table) ScanBy(due time.Time) { t.ScanDue = sooner(t.ScanDue, due) }

// ReviewBy brings the next review forward to a time.
func (t *Table) ReviewBy(due time.Time) { t.ReviewDue = sooner(t.ReviewDue, due) }

func sooner(planned, due time.Time) time.Time {
	if planned.IsZero() || due.Before(planned) {
		return due
	}
	return planned
}

const selectTables = `SELECT id, view, fingerprint, scan_requested, scan_answered, scan_send_time,
	scan_due_time, review_time, record, told_status, alarm_time, revision, standstill,
	(SELECT problem FROM set_aside s WHERE s.catalog = t.catalog AND s.subject IN (t.uuid, t.name) LIMIT 1) FROM tables t `

func scanTable(rows *sql.Rows) (table *Table, err error) {
	table = &Table{View: &seracv1.Table{}}
	var view, setAside []byte
	var sent, scanDue, reviewDue, alarm sql.NullInt64
	if err := rows.Scan(&table.ID, &view, &table.Fingerprint, &table.ScanRequested, &table.ScanAnswered, &sent,
		&scanDue, &reviewDue, &table.Record, &table.ToldStatus, &alarm, &table.revision, &table.Standstill, &setAside); err != nil {
		return nil, err
	}
	if err := proto.Unmarshal(view, table.View); err != nil {
		return nil, err
	}
	table.ScanSendTime, table.ScanDue, table.ReviewDue, table.AlarmTime = timeOf(sent), timeOf(scanDue), timeOf(reviewDue), timeOf(alarm)
	table.View.SetAside, err = decode[seracv1.Problem](setAside)
	return table, err
}

// Table looks a table up by name.
func (r Reader) Table(name string) (*Table, error) {
	return first(r, scanTable, selectTables+`WHERE name = $1`, name)
}

// Tables yields the matching tables whose names come after the given one, in order.
func (r Reader) Tables(match policy.Match, after string) iter.Seq2[*Table, error] {
	const pageSize = 256
	return func(yield func(*Table, error) bool) {
		for {
			page, err := all(r, scanTable, selectTables+`WHERE name >= $1 AND name < $2 ORDER BY name LIMIT $3`,
				max(match.Prefix(), after), prefixEnd(match.Prefix()), pageSize)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, table := range page {
				if name := table.View.Name; name != after && match.Selects(name) && !yield(table, nil) {
					return
				}
			}
			if len(page) < pageSize {
				return
			}
			after = page[len(page)-1].View.Name
		}
	}
}

// TableNames returns the names of a catalog's tables that start with prefix, in order.
func (r Reader) TableNames(catalog, prefix string) ([]string, error) {
	// The concatenation keeps SQLite off the index of catalogs, and on the range of names.
	return all(r, sqldb.Column[string], `SELECT name FROM tables WHERE name >= $1 AND name < $2 AND catalog || '' = $3 ORDER BY name`,
		prefix, prefixEnd(prefix), catalog)
}

// UnansweredTables returns some of the tables whose outstanding scan was sent no later than the given time.
func (r Reader) UnansweredTables(sent time.Time) ([]string, error) {
	return all(r, sqldb.Column[string],
		`SELECT name FROM tables WHERE scan_answered < scan_requested AND scan_send_time <= $1 ORDER BY scan_send_time LIMIT 512`, instant(sent))
}

// CountTables counts tables by their health's status.
func (r Reader) CountTables() (map[seracv1.HealthStatus]int64, error) {
	return counts[seracv1.HealthStatus](r, `SELECT status, COUNT(*) FROM tables GROUP BY status`)
}

// AddTables records the tables whose names are new.
func (tx Tx) AddTables(tables []*seracv1.TableIdentity) error {
	rows := make([][]any, len(tables))
	for i, table := range tables {
		name := policy.NameOf(table)
		view, err := proto.Marshal(&seracv1.Table{Name: name, Identity: table})
		if err != nil {
			return err
		}
		rows[i] = []any{name, NewID(), table.GetCatalog(), view}
	}
	return tx.insert(`INSERT INTO tables (name, id, catalog, view) VALUES %s ON CONFLICT (name) DO NOTHING`, rows)
}

// LockTable looks a table up by name, and holds it until the transaction ends.
func (tx Tx) LockTable(name string) (*Table, error) {
	if err := tx.exec(`UPDATE tables SET fingerprint = fingerprint WHERE name = $1`, name); err != nil {
		return nil, err
	}
	return tx.Table(name)
}

// LockTableByID is LockTable for the id that a scan carries.
func (tx Tx) LockTableByID(id string) (*Table, error) {
	name, err := first(tx.Reader, sqldb.Column[string], `SELECT name FROM tables WHERE id = $1`, id)
	if err != nil {
		return nil, err
	}
	table, err := tx.LockTable(name)
	if table != nil && table.ID != id {
		return nil, err
	}
	return table, err
}

// SaveTable writes back a locked table.
func (tx Tx) SaveTable(table *Table) error {
	view, err := proto.Marshal(table.View)
	if err != nil {
		return err
	}
	own, err := ownSettingsOf(table.View)
	if err != nil {
		return err
	}
	return tx.exec(`UPDATE tables SET uuid = $2, status = $3, view = $4, fingerprint = $5, scan_requested = $6,
		scan_answered = $7, scan_send_time = $8, scan_due_time = $9, review_time = $10, record = $11, told_status = $12,
		alarm_time = $13, scan_failed = $14, standstill = $15, own_settings = $16, score = $17, data_bytes = $18, data_files = $19,
		small_files = $20, delete_files = $21, snapshots = $22, write_time = $23, revision = revision + 1 WHERE id = $1`, append([]any{
		table.ID, table.View.Identity.GetUuid(), int64(table.View.Health.GetStatus()), view, table.Fingerprint,
		table.ScanRequested, table.ScanAnswered, table.ScanSendTime.UnixMicro(), instant(table.ScanDue), instant(table.ReviewDue),
		table.Record, int64(table.ToldStatus), instant(table.AlarmTime), table.View.Problem != nil, table.Standstill, own,
	}, figuresOf(table.View.Health)...)...)
}
