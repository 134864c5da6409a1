// Package registry keeps the list of tables and their health current, by asking scanners.
package registry

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"strings"
	"time"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/bus"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/policies"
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
	Policies *policies.Book
	// Resumed, if set, is told of each table that is resumed, in the transaction that resumes it.
	Resumed func(tx store.Tx, table *seracv1.Table) error
	// Explain, if set, gives the tables that the API returns their standing.
	Explain func(state store.Reader, tables []*store.Table) error
	// Interval is scan.interval.
	Interval time.Duration
	// Patience is how long a refresh waits without its next table being answered.
	Patience time.Duration
	Now      func() time.Time
	Log      *slog.Logger

	hints hints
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

// FindScanned is Find after a new scan, since the name may have passed to another table.
func (r *Registry) FindScanned(ctx context.Context, name string) (*store.Table, error) {
	table, err := r.Find(ctx, name)
	if err == nil {
		err = r.Scan(ctx, table.View.Name)
	}
	if err != nil {
		return nil, err
	}
	return r.Find(ctx, name)
}

// FindIdentified is FindScanned for a caller that needs the UUID. If the scan fails, the last known one serves.
func (r *Registry) FindIdentified(ctx context.Context, name string) (*store.Table, error) {
	table, err := r.FindScanned(ctx, name)
	if err == nil && table.View.Identity.Uuid == "" && table.View.Problem != nil {
		return nil, fault.New(fault.Failed, "cannot load %s: %s", table.View.Name, table.View.Problem.Message).
			WithRemedy("%s", table.View.Problem.Remedy)
	}
	return table, err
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
	return missing.WithRemedy("The nearest name is %s; `serac tables` lists them all.", words.Nearest(name, sortedNames(tables)))
}

// Problems returns the catalogs within a match whose last listing failed.
func (r *Registry) Problems(ctx context.Context, match policy.Match) ([]*seracv1.CatalogProblem, error) {
	catalogs, err := r.Store.Read(ctx).Catalogs()
	return slices.DeleteFunc(catalogs, func(catalog *seracv1.CatalogProblem) bool {
		return catalog.Problem == nil || !match.MaySelectUnder(catalog.Catalog)
	}), err
}

// CheckCatalog fails unless a catalog is configured.
func (r *Registry) CheckCatalog(ctx context.Context, name string) error {
	// A switch must work while the scanners are down.
	known, err := r.Store.Read(ctx).Catalogs()
	if err != nil || slices.ContainsFunc(known, func(catalog *seracv1.CatalogProblem) bool { return catalog.Catalog == name }) {
		return err
	}
	configured, err := r.catalogs(ctx)
	if err != nil || slices.Contains(configured, name) {
		return err
	}
	return fault.New(fault.NotFound, "there is no catalog %q", name).
		WithRemedy("The configured catalogs are: %s.", cmp.Or(strings.Join(configured, ", "), "none"))
}
