package ledger

import (
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

// pageSize weighs the rows that a full batch takes against the files that a small one rewrites needlessly.
const pageSize = 250

// Propose adds files to a draft, which it records first if it is new.
func Propose(tx store.Tx, draft *store.Lot, files []*workerv1.LedgerFile, now time.Time) error {
	if slices.ContainsFunc(files, func(file *workerv1.LedgerFile) bool { return file.Location == "" || file.Size < 0 }) {
		return fault.New(fault.Usage, "%s: a proposed file has no location, or a negative size", draft.Table)
	}
	if len(files) == 0 {
		return nil
	}
	lot, err := tx.LockLot(draft.ID)
	if lot == nil && err == nil {
		lot, draft.State, draft.CreateTime = draft, store.Draft, now
		err = tx.AddLot(lot)
	}
	if err != nil {
		return err
	}
	if lot.Owner != draft.Owner {
		return fault.New(fault.Usage, "%s: one plan proposed the files of two tables", draft.Table)
	}
	if repeated, err := endsWith(tx, lot, files); repeated || err != nil {
		return err
	}
	for stretch := range slices.Chunk(files, pageSize) {
		page := &store.Page{First: lot.Files + 1}
		for _, file := range stretch {
			page.Entries = append(page.Entries, enter(lot, file, now))
		}
		if err := tx.SavePage(lot.ID, page); err != nil {
			return err
		}
		lot.Files = page.Last()
	}
	return tx.SaveLot(lot)
}

// endsWith recognises a proposal that was sent again because its answer was lost.
func endsWith(tx store.Tx, lot *store.Lot, files []*workerv1.LedgerFile) (bool, error) {
	first := lot.Files - int64(len(files)) + 1
	if first < 1 {
		return false, nil
	}
	for page, err := range tx.Pages(lot.ID, first-1, store.PageFilter{States: store.AnyState}) {
		if err != nil || page.First < first {
			return false, err
		}
		same := slices.EqualFunc(page.Entries, files[page.First-first:page.Last()-first+1], func(entry *seracv1.LedgerEntry, file *workerv1.LedgerFile) bool {
			return entry.Location == file.Location && entry.TrashLocation == file.TrashLocation
		})
		if !same {
			return false, nil
		}
	}
	return true, nil
}

func enter(lot *store.Lot, file *workerv1.LedgerFile, now time.Time) *seracv1.LedgerEntry {
	entry := &seracv1.LedgerEntry{
		Location: file.Location, Size: file.Size, Kind: file.Kind, ModifyTime: file.ModifyTime, TrashLocation: file.TrashLocation, State: waiting,
	}
	if file.TrashLocation == "" {
		lot.Waiting.Add(amountOf(entry))
		return entry
	}
	// A file whose time in the trash is unknown starts it now.
	if file.ModifyTime.GetSeconds() > 0 {
		now = file.ModifyTime.AsTime()
	}
	putInTrash(lot, entry, now)
	return entry
}

func putInTrash(lot *store.Lot, entry *seracv1.LedgerEntry, when time.Time) {
	when = when.Truncate(time.Microsecond)
	entry.State, entry.StateTime = trashed, timestamppb.New(when)
	lot.Trashed.Add(amountOf(entry))
	lot.FirstTrashTime = earlier(lot.FirstTrashTime, when)
	if when.After(lot.LastTrashTime) {
		lot.LastTrashTime = when
	}
}

// Accept keeps a locked draft whose plan was reported, with the periods of its run.
func Accept(tx store.Tx, lot *store.Lot, evidence []byte, periods policy.Policy, dryRun bool) error {
	lot.State, lot.Wait, lot.Trash = store.Planned, periods.Delete.Delay, periods.Orphans.Trash
	if lot.Reason == dropped {
		lot.Wait = periods.Delete.DroppedWait
	}
	if dryRun {
		lot.State = store.Preview
	}
	if err := tx.AddEvidence(lot.ID, evidence); err != nil {
		return err
	}
	return tx.SaveLot(lot)
}

// Attempt records that a planned lot's commit is about to be tried. From then on, only word of that commit moves it.
func Attempt(tx store.Tx, lotID, commitTask string, now time.Time) error {
	lot, err := tx.LockLot(lotID)
	if lot == nil || lot.State != store.Planned && lot.State != store.Unconfirmed {
		return err
	}
	lot.State, lot.CommitTask, lot.Due = store.Unconfirmed, commitTask, now
	return tx.SaveLot(lot)
}

// InDoubt reports whether a lot is unconfirmed, and its own commit task will never say more.
func InDoubt(state store.Reader, lot *store.Lot) (bool, error) {
	if lot.State != store.Unconfirmed {
		return false, nil
	}
	commit, err := state.Task(lot.CommitTask)
	return err == nil && (commit == nil || commit.State == store.Ended), err
}

// Release starts the wait of a planned or unconfirmed lot, and returns what that frees.
func Release(tx store.Tx, lotID string, now time.Time) (*seracv1.Effect, error) {
	lot, err := tx.LockLot(lotID)
	if lot == nil || lot.State != store.Planned && lot.State != store.Unconfirmed {
		return nil, err
	}
	if lot.Reason == dropped {
		// Their files are under the table's location, and so in this lot.
		if _, err := (Scope{Catalog: lot.Catalog, Owner: lot.Owner}).Withdraw(tx); err != nil {
			return nil, err
		}
	}
	lot.State, lot.ReleaseTime = store.Open, now.Truncate(time.Microsecond)
	lot.Due = Overrides{}.firstDue(lot)
	return &seracv1.Effect{FilesFreed: lot.Waiting.Files, BytesFreed: lot.Waiting.Bytes}, tx.SaveLot(lot)
}

// Withdraw takes every live lot off the ledger, and counts the files that this spares.
func (s Scope) Withdraw(tx store.Tx) (files int64, err error) {
	lots, err := s.Live(tx.Reader)
	for _, lot := range lots {
		if err := tx.WithdrawLot(lot.ID); err != nil {
			return 0, err
		}
		files += lot.Waiting.Files + lot.Trashed.Files
	}
	return files, err
}

// Shred deletes a part of what was withdrawn untouched, in transactions that keep nobody waiting.
func Shred(ctx context.Context, state *store.Store) error {
	ids, err := state.Read(ctx).DiscardedLots()
	for _, id := range ids {
		if err := state.Write(ctx, func(tx store.Tx) error { return tx.Shred(id) }); err != nil {
			return err
		}
	}
	return err
}
