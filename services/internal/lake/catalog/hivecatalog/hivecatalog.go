// Package hivecatalog reads and commits to the Iceberg tables of a Hive Metastore, over Thrift.
package hivecatalog

import (
	"context"
	"iter"
	"slices"

	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/storage"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

const (
	// batchSize is how many entries one call fetches. Only an entry says whether a name is an Iceberg table's.
	batchSize   = 100
	maxListings = 4
)

// Catalog implements catalog.Catalog.
type Catalog struct {
	settings settings
	client   client
	store    storage.Store
	limits   catalog.Limits
	recent   catalog.Recent
}

// Open does not connect yet.
func Open(properties map[string]string, store storage.Store) (*Catalog, error) {
	settings, err := readSettings(properties)
	if err != nil {
		return nil, err
	}
	pace, err := catalog.NewPace(properties)
	if err != nil {
		return nil, err
	}
	limits := catalog.Limits{Product: "Hive Metastore", FlatNamespaces: true}.Under(properties)
	return &Catalog{settings: settings, client: client{pool: &pool{settings: settings}, pace: pace}, store: store, limits: limits}, nil
}

// Ping implements catalog.Pinger.
func (c *Catalog) Ping(ctx context.Context) error {
	_, err := c.databases(ctx)
	return err
}

// Store implements catalog.Catalog.
func (c *Catalog) Store() storage.Store { return c.store }

// Limits implements catalog.Catalog.
func (c *Catalog) Limits() catalog.Limits { return c.limits }

// Close implements catalog.Catalog.
func (c *Catalog) Close() error {
	c.client.pool.close()
	return nil
}

// Tables implements catalog.Catalog.
func (c *Catalog) Tables(ctx context.Context, want func(namespace []string) bool) iter.Seq2[catalog.Name, error] {
	return catalog.FlatTables(ctx, want, c.databases, c.tablesIn)
}

func (c *Catalog) databases(ctx context.Context) ([]string, error) {
	names, err := ask[list](ctx, c.client, "get_all_databases", record{})
	return itemsOf[string](names), err
}

// tablesIn lists again while a name has no entry. Its table may have been renamed, and Hive tells of some outages as of
// a database that is not there.
func (c *Catalog) tablesIn(ctx context.Context, database string) (tables []string, err error) {
	seen := map[string]bool{}
	isSeen := func(name string) bool { return seen[name] }
	var unseen []string
	for range maxListings {
		names, err := ask[list](ctx, c.client, "get_all_tables", record{1: database})
		if err != nil {
			return tables, err
		}
		unseen = slices.DeleteFunc(itemsOf[string](names), isSeen)
		for batch := range slices.Chunk(unseen, batchSize) {
			entries, err := c.client.entries(ctx, database, batch)
			if err != nil {
				return tables, err
			}
			for _, found := range entries {
				if seen[found.name()] = true; found.isIceberg() {
					tables = append(tables, found.name())
				}
			}
		}
		if unseen = slices.DeleteFunc(unseen, isSeen); len(unseen) == 0 {
			return tables, nil
		}
	}
	return tables, fault.New(fault.Transient, "the metastore lists %s, and gives no entry for it", unseen[0]).
		WithRemedy("Check the metastore's log, and that Serac's user may read every table.")
}

// Load implements catalog.Catalog.
func (c *Catalog) Load(ctx context.Context, name catalog.Name) (*catalog.Table, error) {
	return c.LoadIfMoved(ctx, name, "")
}

// LoadIfMoved implements catalog.Catalog.
func (c *Catalog) LoadIfMoved(ctx context.Context, name catalog.Name, location string) (*catalog.Table, error) {
	file, err := c.load(ctx, name, location)
	if file == nil {
		return nil, err
	}
	return new(file.Table), nil
}

// load returns nil if the table's metadata is at unless.
func (c *Catalog) load(ctx context.Context, name catalog.Name, unless string) (*catalog.MetadataFile, error) {
	found, err := c.client.entry(ctx, name)
	parameters := found.parameters()
	if err != nil || parameters.Location() == unless {
		return nil, err
	}
	file, err := c.recent.ReadMetadata(ctx, c.store, name, parameters.Location())
	if err != nil {
		return nil, err
	}
	file.Limits = c.Limits()
	return file, nil
}
