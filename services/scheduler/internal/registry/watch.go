package registry

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/wait"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

const (
	watchTick = 100 * time.Millisecond
	// scanWindow is how many scans may be outstanding before those that fall due wait in the database. Were a whole lake
	// on the queue, a run's scan would wait behind it, and most requests would seem lost and be sent again.
	scanWindow = 256
	// After a listing, a hint brings no other for this long, nor for hintedListingRest times as long as it took.
	hintedListingGap  = 5 * time.Second
	hintedListingRest = 4
)

// Watch lists every catalog now and at each interval, and sends each table's scan when it is due, until ctx ends.
func (r *Registry) Watch(ctx context.Context) {
	var loops sync.WaitGroup
	defer loops.Wait()
	loops.Go(func() { r.scanWhenDue(ctx) })
	watched := map[string]context.CancelFunc{}
	note := fault.FirstLogger(r.Log, "cannot look for tables")
	for ctx.Err() == nil {
		pause := r.Interval
		catalogs, err := r.catalogs(ctx)
		if err != nil {
			// The services of a fleet start in any order.
			pause = min(r.Interval, time.Second)
		} else {
			r.watchCatalogs(ctx, &loops, watched, catalogs)
		}
		note(ctx, err)
		_ = wait.For(ctx, pause)
	}
}

// watchCatalogs keeps a loop for each catalog, so that a slow one delays only itself.
func (r *Registry) watchCatalogs(ctx context.Context, loops *sync.WaitGroup, watched map[string]context.CancelFunc, catalogs []string) {
	for catalog, stop := range watched {
		if !slices.Contains(catalogs, catalog) {
			stop()
			delete(watched, catalog)
		}
	}
	for _, catalog := range catalogs {
		if watched[catalog] == nil {
			ctx, stop := context.WithCancel(ctx)
			watched[catalog] = stop
			loops.Go(func() { r.listWhenDue(ctx, catalog) })
		}
	}
}

func (r *Registry) listWhenDue(ctx context.Context, catalog string) {
	hinted := r.hints.listingsOf(catalog)
	for rest := time.Duration(0); ctx.Err() == nil; {
		began, next := time.Now(), time.After(r.Interval)
		listed, err := r.list(ctx, catalog, "")
		if listed.problem != nil {
			r.Log.Warn("cannot list a catalog", "catalog", catalog, "error", listed.problem.Message)
		}
		if err != nil && ctx.Err() == nil {
			r.Log.Warn("cannot record a catalog's tables", "catalog", catalog, "error", err)
		}
		rested := time.After(min(r.Interval, max(rest, hintedListingRest*time.Since(began))))
		select {
		case <-next:
			rest = 0
		case <-hinted:
			rest = hintedListingGap
			select {
			case <-rested:
			case <-ctx.Done():
			}
		case <-ctx.Done():
		}
	}
}

func (r *Registry) scanWhenDue(ctx context.Context) {
	// This host's policies may not be those that the tables were last scanned under.
	rescanAll := func(tx store.Tx) error { return tx.MakeScansDue(policy.Match{}, r.Now()) }
	started, note := false, fault.FirstLogger(r.Log, "cannot send scans, and will keep trying")
	wait.Repeat(ctx, watchTick, func() {
		var err error
		if started {
			err = r.scanDue(ctx)
		} else if err = r.Store.Write(ctx, rescanAll); err == nil {
			started, err = true, r.scanDue(ctx)
		}
		note(ctx, err)
	})
}

func (r *Registry) scanDue(ctx context.Context) error {
	waiting, err := r.Store.Read(ctx).CountUnansweredScans()
	if err != nil || waiting >= scanWindow {
		return err
	}
	names, err := r.Store.Read(ctx).TablesToScan(r.Now(), scanWindow-waiting)
	if err != nil {
		return err
	}
	slices.Sort(names)
	_, err = r.request(ctx, names, func(table *store.Table) bool {
		// Another replica may have come first.
		due := table.ScanAnswered >= table.ScanRequested && !table.ScanDue.IsZero() && !table.ScanDue.After(r.Now())
		table.ScanRequested++
		return due
	})
	return err
}
