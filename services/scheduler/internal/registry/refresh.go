package registry

import (
	"context"
	"slices"
	"sync"
	"time"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

// scansKey is notified on the board after every scan result.
const scansKey = "scans"

// Refresh lists the catalogs within a match and, unless it is only to discover, waits for a scan of each table listed.
func (r *Registry) Refresh(ctx context.Context, match string, discoverOnly bool) (*seracv1.RefreshTablesResponse, error) {
	listings, err := r.discover(ctx, match)
	if err != nil {
		return nil, err
	}
	response := &seracv1.RefreshTablesResponse{}
	var names []string
	for _, listed := range listings {
		names = append(names, listed.names...)
		if listed.problem != nil {
			response.CatalogProblems = append(response.CatalogProblems, &seracv1.CatalogProblem{Catalog: listed.catalog, Problem: listed.problem})
		}
	}
	response.Tables = int32(len(names))
	if discoverOnly {
		return response, nil
	}
	return response, r.Scan(ctx, names...)
}

// Scan measures the named tables as they are now, and waits for the results.
func (r *Registry) Scan(ctx context.Context, names ...string) error {
	slices.Sort(names)
	tickets, err := r.request(ctx, names, func(table *store.Table) bool {
		table.ScanRequested++
		return true
	})
	if err != nil {
		return err
	}
	// Looking only at the first open ticket keeps the work linear in the number of tables.
	deadline := r.Now().Add(r.Patience)
	return r.Board.Until(ctx, scansKey, func() (bool, error) {
		for ; len(tickets) > 0; tickets, deadline = tickets[1:], r.Now().Add(r.Patience) {
			if answered, err := r.answered(ctx, tickets[0], deadline); !answered {
				return false, err
			}
		}
		return true, nil
	})
}

func (r *Registry) answered(ctx context.Context, awaited ticket, deadline time.Time) (bool, error) {
	table, err := r.Store.Read(ctx).Table(awaited.table)
	switch {
	case err != nil:
		return false, err
	case table == nil || table.ID != awaited.tableID || table.ScanAnswered >= awaited.sequence:
		return true, nil
	case r.Now().After(deadline):
		return false, fault.New(fault.Transient, "no scanner has measured %s in %s", awaited.table, r.Patience).
			WithRemedy("Check that a scanner is running and can reach NATS, and read its log.")
	default:
		return false, nil
	}
}

// Watch refreshes every table now and at each interval, until ctx ends. A slow catalog delays only itself.
func (r *Registry) Watch(ctx context.Context, interval time.Duration) {
	var sweeps sync.WaitGroup
	defer sweeps.Wait()
	var sweeping sync.Map
	for warned := false; ctx.Err() == nil; {
		pause := interval
		catalogs, err := r.catalogs(ctx)
		if err != nil {
			// The services of a fleet start in any order.
			pause, catalogs = min(interval, time.Second), nil
			if !warned && ctx.Err() == nil {
				r.Log.Warn("cannot look for tables", "error", err)
			}
		}
		warned = err != nil
		for _, catalog := range catalogs {
			if _, busy := sweeping.LoadOrStore(catalog, true); !busy {
				sweeps.Go(func() {
					defer sweeping.Delete(catalog)
					r.sweep(ctx, catalog, interval)
				})
			}
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

// sweep leaves out the tables that await a scan, and those that another replica has just had scanned.
func (r *Registry) sweep(ctx context.Context, catalog string, interval time.Duration) {
	listed, err := r.list(ctx, catalog, "")
	if listed.problem != nil {
		r.Log.Warn("cannot list a catalog", "catalog", catalog, "error", listed.problem.Message)
	}
	if err == nil {
		_, err = r.request(ctx, listed.names, func(table *store.Table) bool {
			due := table.ScanAnswered >= table.ScanRequested && r.Now().Sub(table.ScanSendTime) >= interval/2
			table.ScanRequested++
			return due
		})
	}
	if err != nil && ctx.Err() == nil {
		r.Log.Warn("cannot scan a catalog", "catalog", catalog, "error", err)
	}
}
