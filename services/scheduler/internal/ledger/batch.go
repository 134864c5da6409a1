package ledger

import (
	"cmp"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

// Selection is the files that a task is to be handed: Due for a purge, or a Restoration.
type Selection interface {
	// Concerns is false for a lot that has none of them.
	Concerns(lot *store.Lot) bool
	pages(lot *store.Lot) store.PageFilter
	selects(lot *store.Lot, ordinal int64, entry *seracv1.LedgerEntry) bool
}

// Taking is one attempt's request for a batch.
type Taking struct {
	Selection Selection
	Taker     string
	// After is the last ordinal that the attempt has been through.
	After int64
	Limit int
}

// Take marks the next files of a locked lot as in hand. It returns them, and the next request's After.
func Take(tx store.Tx, lot *store.Lot, taking Taking) (files []*workerv1.LedgerFile, through int64, err error) {
	if !taking.Selection.Concerns(lot) {
		return nil, taking.After, nil
	}
	through = lot.Files
	for page, err := range tx.Pages(lot.ID, taking.After, taking.Selection.pages(lot)) {
		if err != nil {
			return nil, 0, err
		}
		before := len(files)
		for i, entry := range page.Entries {
			ordinal := page.First + int64(i)
			if ordinal > taking.After && len(files) < taking.Limit && taking.Selection.selects(lot, ordinal, entry) {
				entry.InHand = true
				files = append(files, &workerv1.LedgerFile{
					Ordinal: ordinal, Location: entry.Location, Size: entry.Size, Kind: entry.Kind,
					ModifyTime: entry.ModifyTime, TrashLocation: entry.TrashLocation,
				})
			}
		}
		if len(files) > before {
			page.Taker, lot.Touched = taking.Taker, true
			if err := tx.SavePage(lot.ID, page); err != nil {
				return nil, 0, err
			}
		}
		if len(files) == taking.Limit {
			through = files[len(files)-1].Ordinal
			break
		}
	}
	return files, through, tx.SaveLot(lot)
}

// Record takes what an attempt did with the files of a locked lot, and returns what was news.
func Record(tx store.Tx, lot *store.Lot, taker string, outcomes []*workerv1.FileOutcome, now time.Time) (*seracv1.Effect, error) {
	for _, outcome := range outcomes {
		possible := slices.Contains([]seracv1.LedgerState{unchanged, trashed, deleted, kept, restored}, outcome.State)
		if !possible || outcome.State == trashed && outcome.TrashLocation == "" {
			return nil, fault.New(fault.Usage, "%s: file %d of lot %s has an impossible outcome", lot.Table, outcome.Ordinal, lot.ID)
		}
	}
	change := amendment{tx: tx, lot: lot, now: now, effect: &seracv1.Effect{}}
	return change.effect, change.apply(outcomes, func(page *store.Page, entry *seracv1.LedgerEntry, outcome *workerv1.FileOutcome) bool {
		// What was done to a file counts, whoever did it. That nothing was done is no news once a later attempt may
		// have the file in hand.
		nothingDone := outcome.State == unchanged || outcome.State == kept || outcome.State == entry.State
		return entry.InHand && (!nothingDone || page.Taker == taker)
	})
}

// amendment changes the states of some files of one locked lot, and keeps the totals true.
type amendment struct {
	tx     store.Tx
	lot    *store.Lot
	now    time.Time
	effect *seracv1.Effect
}

func (a amendment) apply(outcomes []*workerv1.FileOutcome, counts func(*store.Page, *seracv1.LedgerEntry, *workerv1.FileOutcome) bool) error {
	slices.SortStableFunc(outcomes, func(a, b *workerv1.FileOutcome) int { return cmp.Compare(a.Ordinal, b.Ordinal) })
	for len(outcomes) > 0 {
		page, err := a.tx.NextPage(a.lot.ID, outcomes[0].Ordinal-1, store.PageFilter{States: store.AnyState})
		if err != nil {
			return err
		}
		if page == nil || outcomes[0].Ordinal < 1 {
			return fault.New(fault.Usage, "%s: lot %s has no file %d", a.lot.Table, a.lot.ID, outcomes[0].Ordinal)
		}
		for ; len(outcomes) > 0 && outcomes[0].Ordinal <= page.Last(); outcomes = outcomes[1:] {
			if entry := page.Entries[outcomes[0].Ordinal-page.First]; counts(page, entry, outcomes[0]) {
				a.move(entry, outcomes[0])
			}
		}
		if err := a.tx.SavePage(a.lot.ID, page); err != nil {
			return err
		}
	}
	return a.saveTotals()
}

// move needs a file that is waiting or trashed.
func (a amendment) move(entry *seracv1.LedgerEntry, outcome *workerv1.FileOutcome) {
	entry.InHand, entry.Note, a.lot.Touched = false, outcome.Note, true
	if outcome.State == unchanged || outcome.State == entry.State {
		return
	}
	from := &a.lot.Waiting
	if entry.State == trashed {
		from = &a.lot.Trashed
	}
	from.Add(store.Amount{Files: -1, Bytes: -entry.Size})
	entry.State, entry.StateTime = outcome.State, timestamppb.New(a.now)
	switch outcome.State {
	case trashed:
		entry.TrashLocation = outcome.TrashLocation
		putInTrash(a.lot, entry, a.now)
		a.effect.FilesTrashed++
		a.effect.BytesTrashed += entry.Size
	case deleted:
		a.effect.FilesDeleted++
		a.effect.BytesDeleted += entry.Size
	case restored:
		a.lot.Restored++
		a.effect.FilesRestored++
	default:
		a.effect.FilesKept++
	}
}

func (a amendment) saveTotals() (err error) {
	lot := a.lot
	if lot.FirstTrashTime, err = a.tx.FirstTrashTime(lot.ID); err != nil {
		return err
	}
	if lot.State == store.Open && lot.Waiting.Files+lot.Trashed.Files == 0 {
		lot.State = store.Settled
	}
	lot.Due = Overrides{}.firstDue(lot)
	if err := a.tx.SaveLot(lot); err != nil {
		return err
	}
	return a.tx.AddDeleted(lot.Owner, store.Amount{Files: a.effect.FilesDeleted, Bytes: a.effect.BytesDeleted})
}
