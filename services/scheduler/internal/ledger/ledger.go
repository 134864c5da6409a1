// Package ledger keeps the record of every file that Serac means to delete, has put in the trash, or has deleted.
// It knows the life of a lot and when a file is due. Whether deletion is allowed is for package run to say.
//
// No change costs more than its batch: a lot is released or withdrawn by changing one row.
package ledger

import (
	"slices"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

// MaxBatch is the most files that one call may carry.
const MaxBatch = 1000

const (
	unchanged = seracv1.LedgerState_LEDGER_STATE_UNSPECIFIED
	proposed  = seracv1.LedgerState_LEDGER_STATE_PROPOSED
	waiting   = seracv1.LedgerState_LEDGER_STATE_WAITING
	trashed   = seracv1.LedgerState_LEDGER_STATE_TRASHED
	deleted   = seracv1.LedgerState_LEDGER_STATE_DELETED
	kept      = seracv1.LedgerState_LEDGER_STATE_KEPT
	restored  = seracv1.LedgerState_LEDGER_STATE_RESTORED

	orphan  = seracv1.LedgerReason_LEDGER_REASON_ORPHAN
	dropped = seracv1.LedgerReason_LEDGER_REASON_DROPPED
)

// Scope is the lots that a run deals with.
type Scope struct {
	Catalog, Owner string
	// Dropped selects the lots that reclaim a dropped table, which are kept apart from all others.
	Dropped bool
}

// ScopeOf returns the scope of a table that is in its catalog, or else has left it.
func ScopeOf(table *seracv1.TableIdentity, departed bool) Scope {
	return Scope{Catalog: table.GetCatalog(), Owner: store.SubjectOf(table), Dropped: departed}
}

// Has reports whether a lot is within the scope.
func (s Scope) Has(lot *store.Lot) bool {
	return lot.Catalog == s.Catalog && lot.Owner == s.Owner && (lot.Reason == dropped) == s.Dropped
}

// Live returns the open and unconfirmed lots, the oldest first.
func (s Scope) Live(state store.Reader) ([]*store.Lot, error) {
	lots, err := state.LiveLots(s.Owner)
	return slices.DeleteFunc(lots, func(lot *store.Lot) bool { return !s.Has(lot) }), err
}

// Held sends, in batches, the locations that a sweep must leave out: those on the ledger, and those that were restored.
func (s Scope) Held(state store.Reader, send func(locations []string) error) error {
	lots, err := state.HoldingLots(s.Owner)
	if err != nil {
		return err
	}
	for _, lot := range slices.DeleteFunc(lots, func(lot *store.Lot) bool { return !s.Has(lot) }) {
		held := store.StatesOf(restored)
		if lot.State != store.Withdrawn {
			held |= store.StatesOf(waiting, trashed)
		}
		for page, err := range state.Pages(lot.ID, 0, store.PageFilter{States: held}) {
			if err != nil {
				return err
			}
			var locations []string
			for _, entry := range page.Entries {
				if held.Has(entry.State) {
					locations = append(locations, entry.Location)
				}
			}
			if err := send(locations); err != nil {
				return err
			}
		}
	}
	return nil
}

// HeldMetadata sends the metadata files on the ledger. They are all that an expiry could free twice, since it finds
// any other file through a snapshot that it removes.
func (s Scope) HeldMetadata(state store.Reader, send func(locations []string) error) error {
	locations, err := state.MetadataFiles(s.Catalog, s.Owner, store.StatesOf(waiting, trashed))
	for batch := range slices.Chunk(locations, MaxBatch) {
		if err == nil {
			err = send(batch)
		}
	}
	return err
}

func amountOf(entry *seracv1.LedgerEntry) store.Amount {
	return store.Amount{Files: 1, Bytes: entry.Size}
}
