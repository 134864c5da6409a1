package ledger

import (
	"time"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

// Overrides are the periods that a run sets for itself, and so for earlier lots too. Nil leaves a lot its own.
type Overrides struct {
	delay, trash, droppedWait *time.Duration
}

// OverridesOf picks the periods out of a run's overrides.
func OverridesOf(settings policy.Settings) (Overrides, error) {
	parsed, err := policy.Parse(settings)
	ifSet := func(key string, period *time.Duration) *time.Duration {
		if _, isSet := settings[key]; isSet {
			return period
		}
		return nil
	}
	return Overrides{
		delay:       ifSet("delete.delay", &parsed.Delete.Delay),
		trash:       ifSet("orphans.trash", &parsed.Orphans.Trash),
		droppedWait: ifSet("delete.dropped-wait", &parsed.Delete.DroppedWait),
	}, err
}

func (o Overrides) waitEnd(lot *store.Lot) time.Time {
	override := o.delay
	if lot.Reason == dropped {
		override = o.droppedWait
	}
	if override != nil {
		return lot.ReleaseTime.Add(*override)
	}
	return lot.ReleaseTime.Add(lot.Wait)
}

func (o Overrides) trashPeriod(lot *store.Lot) time.Duration {
	if o.trash != nil {
		return *o.trash
	}
	return lot.Trash
}

// trashEnd makes a dropped table's trash wait with the rest of it, since the table may yet be kept.
func (o Overrides) trashEnd(lot *store.Lot, trashTime time.Time) time.Time {
	if lot.Reason == dropped {
		return o.waitEnd(lot)
	}
	return trashTime.Add(o.trashPeriod(lot))
}

// dueTime is zero for a file that is neither waiting nor trashed.
func (o Overrides) dueTime(lot *store.Lot, entry *seracv1.LedgerEntry) time.Time {
	switch entry.State {
	case waiting:
		return o.waitEnd(lot)
	case trashed:
		return o.trashEnd(lot, entry.StateTime.AsTime())
	default:
		return time.Time{}
	}
}

// firstDue is zero for a lot with no file to fall due.
func (o Overrides) firstDue(lot *store.Lot) (due time.Time) {
	if lot.State == store.Open && lot.Waiting.Files > 0 {
		due = o.waitEnd(lot)
	}
	if lot.State == store.Open && lot.Trashed.Files > 0 {
		due = earlier(due, o.trashEnd(lot, lot.FirstTrashTime))
	}
	return due
}

// earlier takes the zero time for never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func reached(due, now time.Time) bool { return !due.IsZero() && !due.After(now) }

// Due selects the files that are due at a time.
type Due struct {
	Overrides
	Now time.Time
}

// Concerns reports whether a lot has a file that is due.
func (d Due) Concerns(lot *store.Lot) bool { return reached(d.firstDue(lot), d.Now) }

func (d Due) pages(lot *store.Lot) (filter store.PageFilter) {
	if reached(d.waitEnd(lot), d.Now) {
		filter.States = store.StatesOf(waiting)
	}
	if lot.Reason != dropped {
		filter.TrashedBy = d.Now.Add(-d.trashPeriod(lot))
	} else if filter.States != 0 {
		filter.States = store.StatesOf(waiting, trashed)
	}
	return filter
}

func (d Due) selects(lot *store.Lot, _ int64, entry *seracv1.LedgerEntry) bool {
	return reached(d.dueTime(lot, entry), d.Now)
}

// UsesTrash reports whether a lot's waiting files go to the trash, and not straight to deletion.
func UsesTrash(lot *store.Lot) bool { return lot.Reason == orphan && lot.Trash > 0 }

// Predict returns what purging the lots would do.
func (d Due) Predict(state store.Reader, lots []*store.Lot) (*seracv1.Effect, error) {
	var toTrash, toDelete store.Amount
	for _, lot := range lots {
		if !d.Concerns(lot) {
			continue
		}
		if waitIsOver := reached(d.waitEnd(lot), d.Now); waitIsOver && UsesTrash(lot) {
			toTrash.Add(lot.Waiting)
		} else if waitIsOver {
			toDelete.Add(lot.Waiting)
		}
		emptied, err := d.trashOf(state, lot)
		if err != nil {
			return nil, err
		}
		toDelete.Add(emptied)
	}
	return &seracv1.Effect{
		FilesTrashed: toTrash.Files, BytesTrashed: toTrash.Bytes, FilesDeleted: toDelete.Files, BytesDeleted: toDelete.Bytes,
	}, nil
}

// trashOf reads files only when some of a lot's trash may be due and some not.
func (d Due) trashOf(state store.Reader, lot *store.Lot) (due store.Amount, err error) {
	if lot.Trashed.Files == 0 || reached(d.trashEnd(lot, lot.LastTrashTime), d.Now) {
		return lot.Trashed, nil
	}
	for page, err := range state.Pages(lot.ID, 0, store.PageFilter{TrashedBy: d.pages(lot).TrashedBy}) {
		if err != nil {
			return due, err
		}
		for _, entry := range page.Entries {
			if entry.State == trashed && reached(d.dueTime(lot, entry), d.Now) {
				due.Add(amountOf(entry))
			}
		}
	}
	return due, nil
}

// Balance sums live lots.
type Balance struct {
	// Orphans are among the waiting files.
	Waiting, Orphans, Trashed, Unconfirmed store.Amount
	// Due is when the first waiting or trashed file falls due.
	Due time.Time
}

// Balance sums live lots.
func (o Overrides) Balance(lots []*store.Lot) Balance { return balanceOf(lots, o.firstDue) }

func balanceOf(lots []*store.Lot, firstDue func(*store.Lot) time.Time) (sum Balance) {
	for _, lot := range lots {
		if lot.State == store.Unconfirmed {
			sum.Unconfirmed.Add(lot.Waiting)
			continue
		}
		sum.Waiting.Add(lot.Waiting)
		sum.Trashed.Add(lot.Trashed)
		if lot.Reason == orphan {
			sum.Orphans.Add(lot.Waiting)
		}
		sum.Due = earlier(sum.Due, firstDue(lot))
	}
	return sum
}
