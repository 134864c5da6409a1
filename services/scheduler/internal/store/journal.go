package store

import (
	"context"
	"fmt"
	"strings"

	"github.com/serac-lakehouse/serac/services/internal/platform/sqldb"
)

// Journal is a table whose rows are read in order. Writers only insert, and take no lock. Order gives a row its
// place once it is committed, so no row ever appears behind one that a reader has seen.
type Journal string

// The journals.
const (
	AuditJournal Journal = "audit"
	EventJournal Journal = "events"
)

// Order gives a place to each of a journal's rows that was committed before the call.
func (s *Store) Order(ctx context.Context, journal Journal) error {
	const batch = 1000
	waiting, err := first(s.Read(ctx), sqldb.Column[int], fmt.Sprintf(`SELECT 1 FROM %s WHERE place IS NULL LIMIT 1`, journal))
	for more := waiting > 0; more && err == nil; {
		err = s.Write(ctx, func(tx Tx) error {
			last, err := tx.LockMark(string(journal))
			if err != nil {
				return err
			}
			placed, err := all(tx.Reader, sqldb.Column[int64], fmt.Sprintf(`UPDATE %[1]s SET place = $1 + next.number
				FROM (SELECT arrival, ROW_NUMBER() OVER (ORDER BY arrival) AS number
					FROM (SELECT arrival FROM %[1]s WHERE place IS NULL ORDER BY arrival LIMIT $2) unplaced) next
				WHERE %[1]s.arrival = next.arrival RETURNING place`, journal), last, batch)
			if err != nil {
				return err
			}
			more = len(placed) == batch
			return tx.RaiseMark(string(journal), last+int64(len(placed)))
		})
	}
	return err
}

// LastPlace is 0 for a journal that never had a row.
func (r Reader) LastPlace(journal Journal) (int64, error) { return r.Mark(string(journal)) }

// PlaceOf is 0 for an id that has no place.
func (r Reader) PlaceOf(journal Journal, id string) (int64, error) {
	return first(r, sqldb.Column[int64], fmt.Sprintf(`SELECT COALESCE(place, 0) FROM %s WHERE id = $1`, journal), storable(id, maxNameBytes))
}

// Mark returns a number that starts at 0 and only rises.
func (r Reader) Mark(name string) (int64, error) {
	return first(r, sqldb.Column[int64], `SELECT value FROM marks WHERE name = $1`, name)
}

// LockMark returns a mark, and holds it until the transaction ends.
func (tx Tx) LockMark(name string) (int64, error) {
	return first(tx.Reader, sqldb.Column[int64],
		`INSERT INTO marks (name, value) VALUES ($1, 0) ON CONFLICT (name) DO UPDATE SET value = marks.value RETURNING value`, name)
}

// RaiseMark leaves a mark that is higher already as it is.
func (tx Tx) RaiseMark(name string, value int64) error {
	return tx.exec(`INSERT INTO marks (name, value) VALUES ($1, $2)
		ON CONFLICT (name) DO UPDATE SET value = excluded.value WHERE marks.value < excluded.value`, name, value)
}

// SharedKey returns random text that is the same on every replica.
func (s *Store) SharedKey(ctx context.Context, name string) (key string, err error) {
	const query = `SELECT value FROM shared_keys WHERE name = $1`
	if key, err = first(s.Read(ctx), sqldb.Column[string], query, name); key != "" || err != nil {
		return key, err
	}
	err = s.Write(ctx, func(tx Tx) error {
		if err = tx.exec(`INSERT INTO shared_keys (name, value) VALUES ($1, $2) ON CONFLICT DO NOTHING`, name, NewID()+NewID()); err == nil {
			key, err = first(tx.Reader, sqldb.Column[string], query, name)
		}
		return err
	})
	return key, err
}

// The most that a journal keeps of a name, and of other text.
const (
	maxNameBytes = 1024
	maxTextBytes = 4096
)

// storable shortens text, and replaces what PostgreSQL or protobuf would refuse.
func storable(text string, limit int) string {
	if len(text) > limit {
		text = strings.ToValidUTF8(text[:limit], "") + "…"
	}
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}
