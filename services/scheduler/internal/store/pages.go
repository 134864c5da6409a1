package store

import (
	"database/sql"
	"iter"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/sqldb"
)

// Page is a stretch of a lot's files. An entry holds only what its lot does not say, and has from the start
// the state that it takes on release.
type Page struct {
	// First is the ordinal of the first entry.
	First   int64
	Entries []*seracv1.LedgerEntry
	// Taker is the last attempt that was handed any of them.
	Taker string
}

// Last returns the ordinal of the last entry.
func (p *Page) Last() int64 { return p.First + int64(len(p.Entries)) - 1 }

// States is a set of the states of files.
type States int64

// AnyState holds every state.
const AnyState States = -1

// StatesOf makes a set.
func StatesOf(states ...seracv1.LedgerState) (set States) {
	for _, state := range states {
		set |= 1 << state
	}
	return set
}

// Has reports whether the set holds a state.
func (s States) Has(state seracv1.LedgerState) bool { return s&StatesOf(state) != 0 }

// PageFilter selects the pages that have a file in one of the states, or one that was in the trash by a time.
type PageFilter struct {
	States    States
	TrashedBy time.Time
}

func scanPage(rows *sql.Rows) (*Page, error) {
	page, list := &Page{}, &seracv1.ListLedgerResponse{}
	var last int64
	var body sql.RawBytes
	if err := rows.Scan(&last, &page.Taker, &body); err != nil {
		return nil, err
	}
	err := proto.Unmarshal(body, list)
	page.First, page.Entries = last-int64(len(list.Entries))+1, list.Entries
	return page, err
}

// NextPage returns the first of a lot's pages that passes the filter and reaches beyond an ordinal.
func (r Reader) NextPage(lotID string, after int64, filter PageFilter) (*Page, error) {
	return first(r, scanPage, `SELECT last_ordinal, taker, body FROM lot_pages
		WHERE lot_id = $1 AND last_ordinal > $2 AND ((states & $3) <> 0 OR first_trash_time + 0 <= $4) ORDER BY last_ordinal LIMIT 1`,
		lotID, after, int64(filter.States), instant(filter.TrashedBy))
}

// Pages yields what NextPage would, one page after another.
func (r Reader) Pages(lotID string, after int64, filter PageFilter) iter.Seq2[*Page, error] {
	return func(yield func(*Page, error) bool) {
		for {
			page, err := r.NextPage(lotID, after, filter)
			if page == nil && err == nil || !yield(page, err) || err != nil {
				return
			}
			after = page.Last()
		}
	}
}

// SavePage adds a page to a locked lot, or writes one back.
func (tx Tx) SavePage(lotID string, page *Page) error {
	var states States
	var firstTrashed time.Time
	for _, entry := range page.Entries {
		states |= StatesOf(entry.State)
		if entry.State == seracv1.LedgerState_LEDGER_STATE_TRASHED && (firstTrashed.IsZero() || entry.StateTime.AsTime().Before(firstTrashed)) {
			firstTrashed = entry.StateTime.AsTime()
		}
	}
	body, err := proto.Marshal(&seracv1.ListLedgerResponse{Entries: page.Entries})
	if err != nil {
		return err
	}
	return tx.exec(`INSERT INTO lot_pages (lot_id, last_ordinal, states, first_trash_time, taker, body, has_metadata)
		VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (lot_id, last_ordinal) DO UPDATE
		SET states = excluded.states, first_trash_time = excluded.first_trash_time, taker = excluded.taker, body = excluded.body`,
		lotID, page.Last(), int64(states), instant(firstTrashed), page.Taker, body, slices.ContainsFunc(page.Entries, isMetadata))
}

func isMetadata(entry *seracv1.LedgerEntry) bool {
	return strings.Contains(entry.Location, ".metadata.json")
}

// MetadataFiles returns the locations of the table's own metadata files that have one of the states in a live lot.
func (r Reader) MetadataFiles(catalog, owner string, states States) ([]string, error) {
	byPage, err := all(r, func(rows *sql.Rows) (locations []string, err error) {
		page, err := scanPage(rows)
		if err != nil {
			return nil, err
		}
		for _, entry := range page.Entries {
			if states.Has(entry.State) && isMetadata(entry) {
				locations = append(locations, entry.Location)
			}
		}
		return locations, nil
	}, `SELECT last_ordinal, taker, body FROM lots JOIN lot_pages ON lot_id = id
		WHERE owner = $1 AND state IN ('open', 'unconfirmed') AND catalog = $2 AND reason <> $3 AND has_metadata AND (states & $4) <> 0`,
		owner, catalog, int64(seracv1.LedgerReason_LEDGER_REASON_DROPPED), int64(states))
	return slices.Concat(byPage...), err
}

// FirstTrashTime returns when the oldest of a lot's files in the trash went there.
func (r Reader) FirstTrashTime(lotID string) (time.Time, error) {
	oldest, err := first(r, sqldb.Column[sql.NullInt64], `SELECT first_trash_time FROM lot_pages
		WHERE lot_id = $1 AND first_trash_time IS NOT NULL ORDER BY first_trash_time LIMIT 1`, lotID)
	return timeOf(oldest), err
}
