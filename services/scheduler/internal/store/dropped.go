package store

import (
	"database/sql"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/sqldb"
)

// Dropped is a table that has left its catalog, and has been seen in no other.
type Dropped struct {
	View *seracv1.DroppedTable
	// MeasureTime, unless zero, is when the view's files were counted.
	MeasureTime time.Time
}

// The tables of a catalog that is no longer configured are out of reach, and stay out of sight.
const selectDropped = `SELECT view, measure_time FROM dropped_tables d
	WHERE catalog IN (SELECT name FROM catalogs) AND NOT EXISTS (SELECT 1 FROM tables t WHERE t.uuid = d.uuid) `

func scanDropped(rows *sql.Rows) (*Dropped, error) {
	dropped := &Dropped{View: &seracv1.DroppedTable{}}
	var view []byte
	var measured sql.NullInt64
	if err := rows.Scan(&view, &measured); err != nil {
		return nil, err
	}
	dropped.MeasureTime = timeOf(measured)
	return dropped, proto.Unmarshal(view, dropped.View)
}

// Dropped looks a dropped table up by its UUID.
func (r Reader) Dropped(uuid string) (*Dropped, error) {
	return first(r, scanDropped, selectDropped+`AND uuid = $1`, uuid)
}

// DroppedAs returns the dropped tables that have the text as their name or their UUID, in the order of their dropping.
func (r Reader) DroppedAs(text string) ([]*Dropped, error) {
	return all(r, scanDropped, selectDropped+`AND (name = $1 OR uuid = LOWER($1)) ORDER BY drop_time, uuid`, text)
}

// DroppedKey is a place in the list of dropped tables.
type DroppedKey struct{ Name, UUID string }

// DroppedTables returns up to limit of the dropped tables whose names start with prefix, after a key.
func (r Reader) DroppedTables(prefix string, after DroppedKey, limit int) ([]*Dropped, error) {
	return all(r, scanDropped, selectDropped+`AND name >= $1 AND name < $2 AND (name, uuid) > ($3, $4) ORDER BY name, uuid LIMIT $5`,
		prefix, prefixEnd(prefix), after.Name, after.UUID, limit)
}

// LastDropTime is zero when no table is on record as dropped.
func (r Reader) LastDropTime() (time.Time, error) {
	last, err := first(r, sqldb.Column[sql.NullInt64], `SELECT MAX(drop_time) FROM dropped_tables`)
	return timeOf(last), err
}

// SaveMeasure writes back a dropped table's count of files.
func (tx Tx) SaveMeasure(dropped *Dropped) error {
	view, err := proto.Marshal(dropped.View)
	if err != nil {
		return err
	}
	return tx.exec(`UPDATE dropped_tables SET view = $3, measure_time = $4 WHERE uuid = $1 AND drop_time = $2`,
		dropped.View.Identity.Uuid, instant(dropped.View.DropTime.AsTime()), view, instant(dropped.MeasureTime))
}

// ForgetMeasure has a dropped table's files counted again.
func (tx Tx) ForgetMeasure(uuid string) error {
	return tx.exec(`UPDATE dropped_tables SET measure_time = NULL WHERE uuid = $1`, uuid)
}

// ForgetDropped forgets a dropped table, and withdraws whatever it still has on the ledger.
func (tx Tx) ForgetDropped(uuid string) error {
	forgotten, err := first(tx.Reader, sqldb.Column[string], `DELETE FROM dropped_tables WHERE uuid = $1 RETURNING uuid`, uuid)
	if forgotten == "" {
		return err
	}
	return tx.exec(withdrawLots+`WHERE owner = $1 AND state IN ('open', 'unconfirmed')`, uuid)
}

func (tx Tx) addDropped(table *seracv1.Table, now time.Time) error {
	now = now.Truncate(time.Microsecond)
	view, err := proto.Marshal(&seracv1.DroppedTable{
		Name: table.Name, Identity: table.Identity, Location: table.Location, DropTime: timestamppb.New(now),
	})
	if err != nil {
		return err
	}
	return tx.exec(`INSERT INTO dropped_tables (uuid, catalog, name, drop_time, view) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (uuid) DO UPDATE SET catalog = excluded.catalog, name = excluded.name, drop_time = excluded.drop_time,
		view = excluded.view, measure_time = NULL`, table.Identity.Uuid, table.Identity.Catalog, table.Name, instant(now), view)
}
