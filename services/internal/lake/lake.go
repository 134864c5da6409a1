// Package lake opens the configured catalogs. Its subpackages hold all that touches catalogs and storage.
// The scheduler imports none of them, and telemetry only storage, for query logs.
package lake

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/catalog/gluecatalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/catalog/hivecatalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/catalog/restcatalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/catalog/sqlcatalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/storage/route"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// Lake connects to each catalog on first use, so one that is down holds up no other.
type Lake struct {
	backends    *route.Backends
	connections map[string]*connection
}

type connection struct {
	properties map[string]string
	mutex      sync.Mutex
	catalog    catalog.Catalog
}

// New takes each catalog's properties by its name.
func New(catalogs map[string]map[string]string) *Lake {
	lake := &Lake{backends: route.New(), connections: map[string]*connection{}}
	for name, properties := range catalogs {
		lake.connections[name] = &connection{properties: properties}
	}
	return lake
}

// Names lists the catalogs, sorted.
func (l *Lake) Names() []string { return slices.Sorted(maps.Keys(l.connections)) }

// Catalog returns a connected catalog.
func (l *Lake) Catalog(ctx context.Context, name string) (catalog.Catalog, error) {
	connection, configured := l.connections[name]
	if !configured {
		return nil, fault.New(fault.Usage, "no catalog named %q is configured here", name).
			WithRemedy("Give every scanner and executor the same catalogs.")
	}
	connection.mutex.Lock()
	defer connection.mutex.Unlock()
	if connection.catalog == nil {
		opened, err := l.open(ctx, name, connection.properties)
		if err != nil {
			return nil, err
		}
		connection.catalog = opened
	}
	return connection.catalog, nil
}

func (l *Lake) open(ctx context.Context, name string, properties map[string]string) (catalog.Catalog, error) {
	switch kind := properties["type"]; kind {
	case "sql":
		return sqlcatalog.Open(ctx, name, properties, l.backends.Store(properties))
	case "rest":
		return restcatalog.Open(ctx, properties, l.backends)
	case "glue":
		return gluecatalog.Open(ctx, properties, l.backends.Store(properties))
	case "hive":
		return hivecatalog.Open(properties, l.backends.Store(properties))
	default:
		return nil, fault.New(fault.Usage, "the catalog's type is %q, and Serac supports rest, glue, hive and sql", kind)
	}
}

// Close closes the catalogs that were opened.
func (l *Lake) Close() error {
	var err error
	for _, connection := range l.connections {
		connection.mutex.Lock()
		if connection.catalog != nil {
			err = errors.Join(err, connection.catalog.Close())
			connection.catalog = nil
		}
		connection.mutex.Unlock()
	}
	return err
}
