// Package registry keeps the list of tables and their health current, by asking scanners.
package registry

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"time"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/bus"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/wake"
)

// suggestionWait bounds the listing whose only purpose is to correct a mistyped name.
const suggestionWait = 3 * time.Second

// Registry is safe for concurrent use, also by several replicas.
type Registry struct {
	Store    *store.Store
	Bus      *bus.Bus
	Scanner  workerv1.ScannerServiceClient
	Board    *wake.Board
	Policies []policy.Rule
	// Patience is how long a refresh waits without its next table being answered.
	Patience time.Duration
	Now      func() time.Time
	Log      *slog.Logger
}

// Find returns the table of a name, and asks its catalog before it says that there is none.
func (r *Registry) Find(ctx context.Context, name string) (*store.Table, error) {
	if name = strings.TrimSpace(name); name == "" {
		return nil, fault.New(fault.Usage, "no table is named").WithRemedy("Name one as catalog.namespace.table.")
	}
	if table, err := r.Store.Read(ctx).Table(name); table != nil || err != nil {
		return table, err
	}
	listings, err := r.discover(ctx, name)
	if err != nil {
		return nil, err
	}
	if table, err := r.Store.Read(ctx).Table(name); table != nil || err != nil {
		return table, err
	}
	for _, listed := range listings {
		if listed.problem != nil {
			return nil, fault.New(fault.Transient, "cannot look for %s: %s", name, listed.problem.Message).
				WithRemedy("%s", listed.problem.Remedy)
		}
	}
	return nil, r.notFound(ctx, name, listings[0].catalog)
}

func (r *Registry) notFound(ctx context.Context, name, catalog string) error {
	missing := fault.New(fault.NotFound, "there is no table %s", name)
	ctx, cancel := context.WithTimeout(ctx, suggestionWait)
	defer cancel()
	// What arrives before a failure is good enough for a suggestion.
	tables, _ := r.fetch(ctx, catalog, catalog)
	if len(tables) == 0 {
		return missing.WithRemedy("`serac tables` lists the tables.")
	}
	return missing.WithRemedy("The nearest name is %s; `serac tables` lists them all.", policy.Nearest(name, sortedNames(tables)))
}

// Problems returns the catalogs within a match whose last listing failed.
func (r *Registry) Problems(ctx context.Context, match policy.Match) ([]*seracv1.CatalogProblem, error) {
	catalogs, err := r.Store.Read(ctx).Catalogs()
	return slices.DeleteFunc(catalogs, func(catalog *seracv1.CatalogProblem) bool {
		return catalog.Problem == nil || !match.MaySelectUnder(catalog.Catalog)
	}), err
}

// Resume releases the matching tables that were set aside, and returns their names.
func (r *Registry) Resume(ctx context.Context, match policy.Match) (names []string, err error) {
	for table, err := range r.Store.Read(ctx).Tables(match, "") {
		if err != nil {
			return nil, err
		}
		if table.View.SetAside == nil {
			continue
		}
		if err := r.Store.Write(ctx, func(tx store.Tx) error { return tx.Resume(table.View.Identity) }); err != nil {
			return nil, err
		}
		r.Log.Info("table resumed", "table", table.View.Name)
		names = append(names, table.View.Name)
	}
	return names, nil
}
