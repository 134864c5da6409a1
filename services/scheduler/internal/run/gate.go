package run

import (
	"cmp"
	"context"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/ledger"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

// Propose adds files to the lot of a plan task's attempt. In an approved run it drops those that were not approved.
func (r *Runner) Propose(ctx context.Context, request *workerv1.ProposeFilesRequest) error {
	if err := checkBatch(len(request.Files)); err != nil {
		return err
	}
	files, err := r.withinApproval(ctx, request.GetLease().GetTaskId(), request.Files)
	if err != nil {
		return err
	}
	return r.underLease(ctx, request.Lease, func(t *transition, task *store.Task) error {
		reason := reasonOf(t.step().Step)
		if task.Kind != workerv1.TaskKind_TASK_KIND_PLAN || reason == seracv1.LedgerReason_LEDGER_REASON_UNSPECIFIED {
			return t.misplaced(task, "propose files")
		}
		scope, err := t.scopeFor(request.TableUuid)
		if err != nil {
			return err
		}
		draft := &store.Lot{
			ID: attemptID(task.ID, task.Epoch), Catalog: scope.Catalog, Owner: scope.Owner, Table: t.run.View.Table, RunID: t.id(), Reason: reason,
		}
		return ledger.Propose(t.tx, draft, files, t.now)
	})
}

// withinApproval holds no lock, since it may read millions of files. If the lease then still holds, the run is at the same step.
func (r *Runner) withinApproval(ctx context.Context, taskID string, files []*workerv1.LedgerFile) ([]*workerv1.LedgerFile, error) {
	state := r.Store.Read(ctx)
	task, err := state.Task(taskID)
	if task == nil {
		return nil, cmp.Or(err, leaseLost(taskID))
	}
	run, err := state.Run(task.RunID)
	if run == nil || !run.View.Approval.GetApproved() {
		return files, err
	}
	at, err := positionOf(run)
	if err != nil || run.View.Steps[at.Step].Step == seracv1.Step_STEP_TRIAL {
		// A trial frees only the files that it has written since.
		return files, err
	}
	return r.approvals.Narrow(state, at.Draft.Lots[at.Step], files, r.Now())
}

// Held sends the locations that a plan leaves out. It holds no lock meanwhile, since there may be millions.
func (r *Runner) Held(ctx context.Context, request *workerv1.ListHeldFilesRequest, send func([]string) error) error {
	var scope ledger.Scope
	var expiring bool
	err := r.underLease(ctx, request.Lease, func(t *transition, _ *store.Task) (err error) {
		expiring = t.step().Step == seracv1.Step_STEP_EXPIRE
		scope, err = t.scopeFor(request.TableUuid)
		return err
	})
	if err != nil {
		return err
	}
	if expiring {
		return scope.HeldMetadata(r.Store.Read(ctx), send)
	}
	return scope.Held(r.Store.Read(ctx), send)
}

// Lots returns the lots that a task may resolve, and those that it has files to take from.
func (r *Runner) Lots(ctx context.Context, request *workerv1.ListLotsRequest) (listed []*workerv1.Lot, err error) {
	err = r.underLease(ctx, request.Lease, func(t *transition, task *store.Task) error {
		scope, err := t.scopeFor(request.TableUuid)
		if err != nil {
			return err
		}
		listed = nil
		lots, err := scope.Live(t.tx.Reader)
		if err == nil {
			lots, err = t.lotsFor(task, lots)
		}
		for _, lot := range lots {
			var evidence []byte
			if lot.State == store.Unconfirmed {
				if evidence, err = t.tx.Evidence(lot.ID); err != nil {
					return err
				}
			}
			listed = append(listed, &workerv1.Lot{
				Id: lot.ID, Reason: lot.Reason, Evidence: evidence, Unconfirmed: lot.State == store.Unconfirmed, Trash: ledger.UsesTrash(lot),
			})
		}
		return err
	})
	return listed, err
}

func (t *transition) lotsFor(task *store.Task, live []*store.Lot) (lots []*store.Lot, err error) {
	selection, err := t.selection()
	if err != nil {
		return nil, err
	}
	for _, lot := range live {
		resolvable, err := t.mayResolve(task, lot)
		if err != nil {
			return nil, err
		}
		if resolvable || task.Kind == workerv1.TaskKind_TASK_KIND_PURGE && t.Purge.Through[lot.ID] < lot.Files && selection.Concerns(lot) {
			lots = append(lots, lot)
		}
	}
	return lots, nil
}

// mayResolve keeps other tasks from judging a commit that may yet be attempted.
func (t *transition) mayResolve(task *store.Task, lot *store.Lot) (bool, error) {
	if lot.State != store.Unconfirmed || t.Restore != nil {
		return false, nil
	}
	inDoubt, err := ledger.InDoubt(t.tx.Reader, lot)
	return inDoubt || lot.CommitTask == task.ID, err
}

// Resolve releases or withdraws an unconfirmed lot. One that has been resolved already stays as it is.
func (r *Runner) Resolve(ctx context.Context, request *workerv1.ResolveLotRequest) error {
	return r.underLease(ctx, request.Lease, func(t *transition, task *store.Task) error {
		if t.run.View.DryRun {
			return fault.New(fault.Usage, "%s: a dry run may not resolve a lot", t.run.View.Table)
		}
		lot, err := t.lockLot(request.LotId)
		if lot == nil || lot.State != store.Unconfirmed {
			return err
		}
		switch resolvable, err := t.mayResolve(task, lot); {
		case err != nil:
			return err
		case !resolvable:
			return t.misplaced(task, "resolve lot "+lot.ID)
		case request.Confirmed:
			return t.releaseLot(lot.ID)
		default:
			return t.tx.WithdrawLot(lot.ID)
		}
	})
}

// Take gives leave for a lot's next files, or says why not.
func (r *Runner) Take(ctx context.Context, request *workerv1.TakeBatchRequest) (*workerv1.TakeBatchResponse, error) {
	if err := checkBatch(int(request.Limit)); err != nil {
		return nil, err
	}
	response := &workerv1.TakeBatchResponse{}
	err := r.underLease(ctx, request.Lease, func(t *transition, task *store.Task) (err error) {
		if task.Kind != workerv1.TaskKind_TASK_KIND_PURGE {
			return t.misplaced(task, "take files")
		}
		response.Reset()
		if response.Refusal, err = t.refuseBatch(); response.Refusal != nil || err != nil {
			return err
		}
		// The leave must not outlast the lease, or the next attempt could be at work beside it.
		task.Due = t.now.Add(r.Lease)
		if err := t.tx.SaveTask(task); err != nil {
			return err
		}
		if response.Validity = durationpb.New(r.Lease); request.Limit > 0 {
			response.Files, err = t.take(task, request.LotId, int(request.Limit))
		}
		return err
	})
	return response, err
}

func (t *transition) take(task *store.Task, lotID string, limit int) ([]*workerv1.LedgerFile, error) {
	selection, err := t.selection()
	if err != nil {
		return nil, err
	}
	lot, err := t.lockLot(lotID)
	if lot == nil {
		return nil, err
	}
	files, through, err := ledger.Take(t.tx, lot, ledger.Taking{
		Selection: selection, Taker: attemptID(task.ID, task.Epoch), After: t.Purge.Through[lotID], Limit: limit,
	})
	t.Purge.Through[lotID] = through
	return files, err
}

// Record takes the outcomes of a batch, even from an attempt that has lost its lease or outlived its run.
func (r *Runner) Record(ctx context.Context, request *workerv1.RecordBatchRequest) error {
	if err := checkBatch(len(request.Outcomes)); err != nil {
		return err
	}
	lease := request.GetLease()
	return r.changeTask(ctx, lease.GetTaskId(), func(t *transition, task *store.Task) error {
		if task.Kind != workerv1.TaskKind_TASK_KIND_PURGE {
			return t.misplaced(task, "record a batch")
		}
		if lease.Epoch < 1 || lease.Epoch > task.Epoch {
			return leaseLost(task.ID)
		}
		lot, err := t.tx.LockLot(request.LotId)
		if err != nil {
			return err
		}
		// The catalog is not compared: the table may have moved since the batch was taken.
		if lot == nil || lot.Owner != t.scope().Owner || !lot.Touched {
			return fault.New(fault.Usage, "%s: no files were taken from lot %s", t.run.View.Table, request.LotId)
		}
		effect, err := ledger.Record(t.tx, lot, attemptID(task.ID, lease.Epoch), request.Outcomes, t.now)
		if err != nil || proto.Size(effect) == 0 {
			return err
		}
		if t.recordPurged(effect); t.run.Ended() {
			return t.audit("RunAmended", "ok", "its last batch: "+summariseEffect(effect))
		}
		return nil
	})
}

// underLease applies an event to a task whose lease still holds.
func (r *Runner) underLease(ctx context.Context, lease *workerv1.Lease, event func(*transition, *store.Task) error) error {
	return r.changeTask(ctx, lease.GetTaskId(), func(t *transition, task *store.Task) error {
		if task.State != store.Leased || task.Epoch != lease.Epoch {
			return leaseLost(task.ID)
		}
		return event(t, task)
	})
}

// scopeFor takes the task's word for the UUID only until a plan has pinned it.
func (t *transition) scopeFor(uuid string) (ledger.Scope, error) {
	if t.onFirstPlan() {
		table := proto.CloneOf(t.Table)
		table.Uuid = uuid
		t.Named = store.SubjectOf(table)
		return ledger.ScopeOf(table, false), nil
	}
	if uuid != t.Table.Uuid {
		return ledger.Scope{}, fault.New(fault.Usage, "%s: the run's table has the UUID %s, not %q", t.run.View.Table, t.Table.Uuid, uuid)
	}
	return t.scope(), nil
}

// lockLot returns nil for a lot that has been withdrawn and deleted.
func (t *transition) lockLot(id string) (*store.Lot, error) {
	lot, err := t.tx.LockLot(id)
	if lot == nil {
		return nil, err
	}
	scope := t.scope()
	if t.onFirstPlan() {
		scope.Owner = t.Named
	}
	if !scope.Has(lot) {
		return nil, fault.New(fault.Usage, "%s: lot %s is not this run's to deal with", t.run.View.Table, id)
	}
	return lot, nil
}

func (t *transition) misplaced(task *store.Task, deed string) error {
	return fault.New(fault.Usage, "%s: a %s task of the %s step may not %s", t.run.View.Table, words.Enum(task.Kind), words.Enum(t.step().Step), deed)
}

func checkBatch(files int) error {
	if files < 0 || files > ledger.MaxBatch {
		return fault.New(fault.Usage, "a batch of %d files is asked for, and the most is %d", files, ledger.MaxBatch)
	}
	return nil
}
