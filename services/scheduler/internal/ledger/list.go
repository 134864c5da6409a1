package ledger

import (
	"iter"

	"google.golang.org/protobuf/types/known/timestamppb"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

// Key is a place in the list of files.
type Key struct {
	Lot     store.LotKey
	Ordinal int64
}

// Listed is a file as users see it, at its place.
type Listed struct {
	Key   Key
	Entry *seracv1.LedgerEntry
}

// List yields the files in some states that come after a key, in the order in which they came onto the ledger.
func List(state store.Reader, filter store.LotFilter, wanted store.States, after Key) iter.Seq2[Listed, error] {
	filter.Unsettled = wanted&store.StatesOf(deleted, kept, restored) == 0
	return func(yield func(Listed, error) bool) {
		for lot, err := range state.Lots(filter, after.Lot) {
			if err != nil {
				yield(Listed{}, err)
				return
			}
			var through int64
			if lot.ID == after.Lot.ID {
				through = after.Ordinal
			}
			if !listLot(state, lot, wanted, through, yield) {
				return
			}
		}
	}
}

func listLot(state store.Reader, lot *store.Lot, wanted store.States, after int64, yield func(Listed, error) bool) bool {
	stored := wanted
	switch {
	case lot.ReleaseTime.IsZero() && !wanted.Has(proposed):
		return true
	case lot.ReleaseTime.IsZero(), lot.State == store.Withdrawn && wanted.Has(kept):
		stored = store.AnyState
	}
	for page, err := range state.Pages(lot.ID, after, store.PageFilter{States: stored}) {
		if err != nil {
			yield(Listed{}, err)
			return false
		}
		for i, entry := range page.Entries {
			key := Key{Lot: store.LotKey{Number: lot.Number, ID: lot.ID}, Ordinal: page.First + int64(i)}
			if key.Ordinal > after && present(lot, entry) && wanted.Has(entry.State) && !yield(Listed{Key: key, Entry: entry}, nil) {
				return false
			}
		}
	}
	return true
}

// present completes an entry with what its lot says, and reports whether it is still on the ledger.
func present(lot *store.Lot, entry *seracv1.LedgerEntry) bool {
	entry.Table, entry.Reason, entry.RunId = lot.Table, lot.Reason, lot.RunID
	if lot.ReleaseTime.IsZero() {
		entry.State, entry.StateTime = proposed, timestamppb.New(lot.CreateTime)
		return true
	}
	if entry.State == waiting {
		entry.StateTime = timestamppb.New(lot.ReleaseTime)
	}
	due := Overrides{}.dueTime(lot, entry)
	switch {
	case due.IsZero():
		return true
	case lot.State == store.Withdrawn:
		// A file that may be gone already must stay on record.
		entry.State, entry.Note = kept, "withdrawn while a purge had it in hand"
		return entry.InHand
	default:
		entry.DueTime = timestamppb.New(due)
		return true
	}
}
