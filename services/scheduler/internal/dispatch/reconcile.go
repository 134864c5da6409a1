package dispatch

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/ledger"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/registry"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/run"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

const (
	tick          = 100 * time.Millisecond
	pruneInterval = time.Minute
	purgeInterval = 2 * time.Second
)

// Reconcile acts on whatever falls due in the database, until ctx ends. Every replica does so: each action checks
// again under a lock, or is harmless when done twice. No lease is taken away before graceUntil.
//
// A server outlasts a fault such as a full disk. A one-shot host returns it, since someone is waiting for an answer.
func Reconcile(ctx context.Context, tables *registry.Registry, runs *run.Runner, graceUntil time.Time) error {
	r, leases := reconciler{tables: tables, runs: runs}, leaseWatch{runs: runs, lastLook: time.Now(), graceUntil: graceUntil}
	loops, ctx := errgroup.WithContext(ctx)
	// Leases have a loop to themselves, which a slow bus or a long pass does not hold up.
	for _, pass := range []func(context.Context) error{leases.expire, r.pass} {
		loops.Go(func() error { return repeat(ctx, runs, pass) })
	}
	return loops.Wait()
}

func repeat(ctx context.Context, runs *run.Runner, pass func(context.Context) error) error {
	note := fault.FirstLogger(runs.Log, "cannot reconcile, and will keep trying")
	for ticks := time.Tick(tick); ; {
		select {
		case <-ticks:
		case <-ctx.Done():
			return nil
		}
		err := pass(ctx)
		if err != nil && runs.OneShot && ctx.Err() == nil {
			return fmt.Errorf("keep track of runs in the state directory: %w", err)
		}
		note(ctx, err)
	}
}

type reconciler struct {
	tables    *registry.Registry
	runs      *run.Runner
	nextPrune time.Time
	nextPurge time.Time
}

func (r *reconciler) pass(ctx context.Context) error {
	now := r.runs.Now()
	return cmp.Or(r.announceTasks(ctx, now), r.attendRuns(ctx, now), r.resendScans(ctx, now),
		r.purge(ctx, now), r.prune(ctx, now), ledger.Shred(ctx, r.runs.Store))
}

func (r *reconciler) announceTasks(ctx context.Context, now time.Time) error {
	tasks, err := r.runs.Store.Read(ctx).DueTasks(store.Ready, now, r.runs.OneShot)
	for _, task := range tasks {
		// What stops one message stops them all, and each would wait for its own timeout.
		if err := r.runs.Remind(ctx, task); err != nil {
			return err
		}
	}
	return err
}

func (r *reconciler) attendRuns(ctx context.Context, now time.Time) error {
	ids, err := r.runs.Store.Read(ctx).DueRuns(now, r.runs.OneShot)
	for _, id := range ids {
		err = cmp.Or(r.runs.Attend(ctx, id), err)
	}
	return err
}

// resendScans does nothing for a one-shot host, whose queue loses nothing and which must not finish another's scans.
func (r *reconciler) resendScans(ctx context.Context, now time.Time) error {
	if r.runs.OneShot {
		return nil
	}
	return r.tables.Resend(ctx, now.Add(-r.runs.Lease))
}

func (r *reconciler) purge(ctx context.Context, now time.Time) error {
	if now.Before(r.nextPurge) {
		return nil
	}
	r.nextPurge = now.Add(purgeInterval)
	// A database may be restored under a scheduler that is running.
	return cmp.Or(r.runs.DistrustBackup(ctx), r.runs.PurgeDue(ctx))
}

func (r *reconciler) prune(ctx context.Context, now time.Time) error {
	if now.Before(r.nextPrune) {
		return nil
	}
	r.nextPrune = now.Add(pruneInterval)
	return r.runs.Prune(ctx)
}
