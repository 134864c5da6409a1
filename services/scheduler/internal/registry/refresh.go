package registry

import (
	"context"
	"slices"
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
