// Package purge is the only code that deletes a table's files. The linter holds every other package to that.
//
// A file goes only if it is on the ledger and due, the scheduler has just given leave, and a proof that is as fresh
// as the table shows that it is this table's alone and that nothing reaches it. Every act can be repeated, so a purge
// that dies is finished by the next.
package purge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/executor/internal/gate"
	"github.com/serac-lakehouse/serac/services/internal/lake/storage"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/wait"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
)

// S3 allows 3,500 writes a second under a prefix, and the table's writers need some.
const objectStoreRate = 3000

// Procedure decides what becomes of the files of one kind of task.
type Procedure interface {
	// prepare does all that is slow or harmless: proofs, copies. It dooms the files that may then be deleted.
	prepare(ctx context.Context, lot *workerv1.Lot, batch []*item) error
	// confirm looks at the table once more, just before the deletion, and spares any file that it must.
	confirm(ctx context.Context, batch []*item) error
	store() storage.Store
}

// item is one file of a batch on its way to an outcome.
type item struct {
	*workerv1.LedgerFile
	outcome *workerv1.FileOutcome
	// doomed is the location to delete, if any, and reached is the file's state once that is done.
	doomed  string
	reached seracv1.LedgerState
	// last makes the deletion wait for all others of the batch.
	last bool
	err  error
}

func (i *item) doom(location string, reached seracv1.LedgerState) {
	i.doomed, i.reached = location, reached
}

func (i *item) settle(state seracv1.LedgerState, note string) {
	i.doomed, i.outcome.State, i.outcome.Note = "", state, note
}

func (i *item) keep(note string) { i.settle(seracv1.LedgerState_LEDGER_STATE_KEPT, note) }

// halt ends a purge that may not go on. It is no failure.
type halt struct{ *seracv1.Problem }

func (h halt) Error() string { return h.GetMessage() }

// Task is one purge or restore.
type Task struct {
	Gate      gate.Gate
	Procedure Procedure
	// Rate is in files a second, and 0 leaves it to the storage.
	Rate     int
	OnDisk   bool
	Progress *atomic.Int64

	failures int
	// firstFailure stands for all of them.
	firstFailure error
}

// Run deals with every file that the scheduler gives. One that cannot be deleted holds up no other.
func (t *Task) Run(ctx context.Context) (*workerv1.PurgeReport, error) {
	if t.Rate == 0 && !t.OnDisk {
		t.Rate = objectStoreRate
	}
	lots, err := t.Gate.Lots(ctx)
	// Expired files come first, since they need no sweep and must not wait for one that is refused.
	rank := map[seracv1.LedgerReason]int{seracv1.LedgerReason_LEDGER_REASON_EXPIRED: -1}
	slices.SortStableFunc(lots, func(a, b *workerv1.Lot) int { return rank[a.GetReason()] - rank[b.GetReason()] })
	for i := 0; i < len(lots) && err == nil; i++ {
		if !lots[i].GetUnconfirmed() {
			err = t.runLot(ctx, lots[i])
		}
	}
	if halted, isHalt := errors.AsType[halt](err); isHalt {
		return &workerv1.PurgeReport{Halt: halted.Problem}, nil
	}
	if err == nil && t.failures > 0 {
		err = fmt.Errorf("%s left on the ledger: %w", words.Count(t.failures, "file"), t.firstFailure)
	}
	return &workerv1.PurgeReport{}, err
}

func (t *Task) runLot(ctx context.Context, lot *workerv1.Lot) error {
	for {
		leave, err := t.take(ctx, lot, min(gate.MaxBatch, cmp.Or(t.Rate, gate.MaxBatch)))
		if err != nil || len(leave.Files) == 0 {
			return err
		}
		began, batch := time.Now(), make([]*item, len(leave.Files))
		for i, file := range leave.Files {
			batch[i] = &item{LedgerFile: file, outcome: &workerv1.FileOutcome{Ordinal: file.GetOrdinal()}}
		}
		err = t.runBatch(ctx, lot, batch, leave.Deadline)
		if err := cmp.Or(t.record(ctx, lot, batch, err), err); err != nil {
			return err
		}
		if t.Rate > 0 {
			_ = wait.For(ctx, time.Until(began.Add(time.Duration(len(batch))*time.Second/time.Duration(t.Rate))))
		}
	}
}

func (t *Task) take(ctx context.Context, lot *workerv1.Lot, limit int) (gate.Leave, error) {
	leave, err := t.Gate.Take(ctx, lot, limit)
	if leave.Refusal != nil {
		return leave, halt{leave.Refusal}
	}
	return leave, err
}

func (t *Task) runBatch(ctx context.Context, lot *workerv1.Lot, batch []*item, deadline time.Time) error {
	// A leave that is older than this is asked for again, so that a switch is obeyed at once.
	const freshLeave = 50 * time.Millisecond
	began := time.Now()
	if err := t.Procedure.prepare(ctx, lot, batch); err != nil {
		return err
	}
	if time.Since(began) > freshLeave {
		leave, err := t.take(ctx, lot, 0)
		if deadline = leave.Deadline; err != nil {
			return err
		}
	}
	// The proof is the last thing before the deletion, and both are within the leave. An executor that is paused
	// anywhere in between wakes to a deadline that has passed.
	allowed, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	err := t.Procedure.confirm(allowed, batch)
	if err == nil && t.delete(allowed, batch, false) {
		t.delete(allowed, batch, true)
	}
	if ctx.Err() == nil && !time.Now().Before(deadline) && slices.ContainsFunc(batch, func(i *item) bool { return i.doomed != "" }) {
		return fault.New(fault.Transient, "the scheduler's leave ran out before a batch was deleted").WithRemedy("Lower delete.rate, which makes batches smaller.")
	}
	return cmp.Or(err, ctx.Err())
}

// delete removes the doomed files that are last, or those that are not, and reports whether nothing has failed so far.
func (t *Task) delete(ctx context.Context, batch []*item, last bool) (clean bool) {
	var locations []string
	doomed := slices.DeleteFunc(slices.Clone(batch), func(i *item) bool { return i.doomed == "" || i.last != last })
	for _, file := range doomed {
		locations = append(locations, file.doomed)
	}
	var errs []error
	if len(locations) > 0 {
		errs = t.Procedure.store().Delete(ctx, locations)
	}
	for i, file := range doomed {
		if errs != nil && errs[i] != nil {
			file.err = errs[i]
		} else {
			file.settle(file.reached, file.outcome.GetNote())
		}
	}
	return errs == nil && t.failures == 0
}

func (t *Task) record(ctx context.Context, lot *workerv1.Lot, batch []*item, batchErr error) error {
	outcomes, failed := make([]*workerv1.FileOutcome, len(batch)), 0
	for i, file := range batch {
		outcomes[i] = file.outcome
		t.Progress.Add(file.GetSize())
		if file.err != nil {
			failed, t.firstFailure = failed+1, cmp.Or(t.firstFailure, file.err)
		}
		if file.outcome.GetState() != seracv1.LedgerState_LEDGER_STATE_UNSPECIFIED {
			continue
		}
		if file.outcome.TrashLocation = ""; cmp.Or(file.err, batchErr) != nil {
			file.outcome.Note = fault.Message(cmp.Or(file.err, batchErr))
		}
	}
	if err := t.Gate.Record(ctx, lot, outcomes); err != nil {
		return fmt.Errorf("record a batch on the ledger: %w", err)
	}
	// Storage that fails a whole batch would fail the rest as well.
	if t.failures += failed; failed == gate.MaxBatch {
		return t.firstFailure
	}
	return nil
}
