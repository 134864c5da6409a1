package ledger

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

const maxRestoreLocations = 10_000

// Restoration selects the files that were asked back. It is stored as JSON.
type Restoration struct {
	// Ordinals has those of each lot, in order. Nil selects the whole trash.
	Ordinals map[string][]int64
	// Files is how many that is.
	Files int64
	// InHand counts the orphans that a purge may have moved without saying so. Its executor may yet delete their
	// originals, so to restore them now could cost both copies.
	InHand int64
}

// Concerns reports whether a lot's trash may hold one of the files.
func (r *Restoration) Concerns(lot *store.Lot) bool {
	return lot.State == store.Open && lot.Trashed.Files > 0 && (r.Ordinals == nil || len(r.Ordinals[lot.ID]) > 0)
}

func (*Restoration) pages(*store.Lot) store.PageFilter {
	return store.PageFilter{States: store.StatesOf(trashed)}
}

func (r *Restoration) selects(lot *store.Lot, ordinal int64, entry *seracv1.LedgerEntry) bool {
	_, isNamed := slices.BinarySearch(r.Ordinals[lot.ID], ordinal)
	return entry.State == trashed && (r.Ordinals == nil || isNamed)
}

// FindRestoration looks up the files of a request, which must all be in the trash or on their way to it.
func FindRestoration(state store.Reader, table *seracv1.Table, request *seracv1.RestoreTrashRequest) (*Restoration, error) {
	if request.All == (len(request.Locations) > 0) {
		return nil, fault.New(fault.Usage, "%s: name the files to restore, or else ask for all", table.Name)
	}
	if len(request.Locations) > maxRestoreLocations {
		return nil, fault.New(fault.Usage, "%s: %s are named, and the most is %s", table.Name,
			words.Count(len(request.Locations), "file"), words.Count(maxRestoreLocations, "file")).WithRemedy("Restore them in parts, or all at once.")
	}
	lots, err := ScopeOf(table.Identity, false).Live(state)
	if err != nil {
		return nil, err
	}
	if !request.All {
		return findNamed(state, table.Name, lots, request.Locations)
	}
	inHand, err := countInHand(state, lots)
	return &Restoration{Files: Overrides{}.Balance(lots).Trashed.Files, InHand: inHand}, err
}

func countInHand(state store.Reader, lots []*store.Lot) (files int64, err error) {
	for _, lot := range lots {
		if !UsesTrash(lot) || !lot.Touched {
			continue
		}
		for page, err := range state.Pages(lot.ID, 0, store.PageFilter{States: store.StatesOf(waiting)}) {
			if err != nil {
				return 0, err
			}
			for _, entry := range page.Entries {
				if entry.State == waiting && entry.InHand {
					files++
				}
			}
		}
	}
	return files, nil
}

func findNamed(state store.Reader, table string, lots []*store.Lot, locations []string) (*Restoration, error) {
	found := map[string]bool{}
	for _, location := range locations {
		found[withoutFileScheme(location)] = false
	}
	restoration := &Restoration{Ordinals: map[string][]int64{}}
	for _, lot := range lots {
		restorable := store.StatesOf(trashed)
		if lot.Reason == orphan {
			restorable = store.StatesOf(trashed, waiting)
		}
		for page, err := range state.Pages(lot.ID, 0, store.PageFilter{States: restorable}) {
			if err != nil {
				return nil, err
			}
			for i, entry := range page.Entries {
				if _, isNamed := found[withoutFileScheme(entry.Location)]; !isNamed || !restorable.Has(entry.State) {
					continue
				}
				if entry.State == waiting && entry.InHand {
					return nil, fault.New(fault.Stale, "%s: a purge has %s in hand, and has not said where it is", table, entry.Location).
						WithRemedy("Restore it after the table's next purge.")
				}
				found[withoutFileScheme(entry.Location)] = true
				restoration.Ordinals[lot.ID] = append(restoration.Ordinals[lot.ID], page.First+int64(i))
				restoration.Files++
			}
		}
	}
	maps.DeleteFunc(found, func(_ string, isFound bool) bool { return isFound })
	if len(found) == 0 {
		return restoration, nil
	}
	missing := slices.Min(slices.Collect(maps.Keys(found))) + " is not in the trash"
	if len(found) > 1 {
		missing += fmt.Sprintf(", like %d more of those named", len(found)-1)
	}
	return nil, fault.New(fault.NotFound, "%s: %s", table, missing).WithRemedy("`serac trash list %s` gives the locations.", words.Argument(table))
}

// withoutFileScheme lets people name a file on disk by its path.
func withoutFileScheme(location string) string {
	if path, isOnDisk := strings.CutPrefix(location, "file:/"); isOnDisk {
		return "/" + strings.TrimPrefix(path, "//")
	}
	return location
}

// SpareWaiting marks as restored the named files that have not yet been moved.
func (r *Restoration) SpareWaiting(tx store.Tx, now time.Time) (*seracv1.Effect, error) {
	spared := &seracv1.Effect{}
	for _, id := range slices.Sorted(maps.Keys(r.Ordinals)) {
		lot, err := tx.LockLot(id)
		if err != nil {
			return nil, err
		}
		if lot == nil || lot.State != store.Open {
			continue
		}
		var outcomes []*workerv1.FileOutcome
		for _, ordinal := range r.Ordinals[id] {
			outcomes = append(outcomes, &workerv1.FileOutcome{Ordinal: ordinal, State: restored})
		}
		change := amendment{tx: tx, lot: lot, now: now, effect: spared}
		err = change.apply(outcomes, func(_ *store.Page, entry *seracv1.LedgerEntry, _ *workerv1.FileOutcome) bool {
			return entry.State == waiting && !entry.InHand
		})
		if err != nil {
			return nil, err
		}
	}
	return spared, nil
}
