// Package sqlcatalog reads and commits to the iceberg_tables table that PyIceberg's SqlCatalog and Java's JdbcCatalog share.
//
// It stands in for iceberg-go's, which creates tables when it connects, treats a commit to a missing table as a create,
// and loses parts of the metadata that it does not know.
package sqlcatalog

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/apache/iceberg-go/table"

	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/storage"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// Catalog implements catalog.Catalog.
type Catalog struct {
	name   string
	db     *database
	store  storage.Store
	limits catalog.Limits
	// noViews is the condition that leaves views out, where the database can hold them.
	noViews string
	recent  catalog.Recent
}

// Open connects to the database at a SQLAlchemy or JDBC URI, and changes nothing in it.
func Open(ctx context.Context, name string, properties map[string]string, store storage.Store) (*Catalog, error) {
	db, err := connect(ctx, properties)
	if err != nil {
		return nil, err
	}
	opened := &Catalog{name: name, db: db, store: store, limits: catalog.Limits{}.Under(properties)}
	if err := opened.readSchema(ctx); err != nil {
		return nil, errors.Join(err, db.pool.Close())
	}
	return opened, nil
}

func (c *Catalog) readSchema(ctx context.Context) error {
	ctx, cancel, err := c.db.turn(ctx)
	if err != nil {
		return err
	}
	defer cancel()
	rows, err := c.db.pool.QueryContext(ctx, `SELECT * FROM iceberg_tables WHERE 1 = 0`)
	if err != nil {
		return fault.New(fault.Failed, "the database is not an Iceberg catalog: %w", err).WithRemedy("Check the catalog's uri.")
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if slices.ContainsFunc(columns, func(column string) bool { return strings.EqualFold(column, "iceberg_type") }) {
		c.noViews = ` AND (iceberg_type IS NULL OR iceberg_type = 'TABLE')`
	}
	return errors.Join(err, rows.Err())
}

// Store implements catalog.Catalog.
func (c *Catalog) Store() storage.Store { return c.store }

// Limits implements catalog.Catalog.
func (c *Catalog) Limits() catalog.Limits { return c.limits }

// Close implements catalog.Catalog.
func (c *Catalog) Close() error { return c.db.pool.Close() }

// Tables implements catalog.Catalog.
func (c *Catalog) Tables(ctx context.Context, want func(namespace []string) bool) iter.Seq2[catalog.Name, error] {
	return func(yield func(catalog.Name, error) bool) {
		// Read to the end first: an open SQLite cursor would hold writers off for as long as our caller takes.
		// The catalog's name is compared as the database compares it, so that we see every table that its writers do.
		rows, err := c.db.texts(ctx, `SELECT table_namespace, table_name FROM iceberg_tables WHERE catalog_name = ?`+c.noViews, c.name)
		if err == nil && len(rows) == 0 {
			err = c.explainEmpty(ctx)
		}
		if err != nil {
			yield(catalog.Name{}, err)
		}
		for _, row := range rows {
			name := catalog.Name{Namespace: strings.Split(row[0], "."), Table: row[1]}
			if want(name.Namespace) && !yield(name, nil) {
				return
			}
		}
	}
}

// explainEmpty catches the usual reason for an empty catalog: it was given another name than its writers use.
func (c *Catalog) explainEmpty(ctx context.Context) error {
	rows, err := c.db.texts(ctx, `SELECT catalog_name FROM iceberg_tables UNION SELECT catalog_name FROM iceberg_namespace_properties ORDER BY 1`)
	var names []string
	for _, row := range rows {
		names = append(names, row[0])
	}
	if err != nil || len(names) == 0 || slices.Contains(names, c.name) {
		return err
	}
	return fault.New(fault.Usage, "the database holds no catalog named %q; it holds %q", c.name, names).
		WithRemedy("Give the catalog one of those names, in the configuration or as --catalog-uri NAME=URI.")
}

const oneTable = ` WHERE catalog_name = ? AND table_namespace = ? AND table_name = ?`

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
	namespace := strings.Join(name.Namespace, ".")
	rows, err := c.db.texts(ctx, `SELECT table_namespace, table_name, metadata_location FROM iceberg_tables`+oneTable+c.noViews,
		c.name, namespace, name.Table)
	if err != nil {
		return nil, err
	}
	// MySQL ignores case, accents or trailing spaces. Under a second name, a table would escape its policy.
	rows = slices.DeleteFunc(rows, func(row []string) bool { return row[0] != namespace || row[1] != name.Table })
	if len(rows) == 0 {
		return nil, catalog.ErrNoTable
	}
	switch location := rows[0][2]; location {
	case "":
		return nil, errors.New("the catalog has no metadata location for the table")
	case unless:
		return nil, nil
	default:
		file, err := c.recent.ReadMetadata(ctx, c.store, name, location)
		if err == nil {
			file.Limits = c.limits
		}
		return file, err
	}
}

// Commit implements catalog.Catalog.
func (c *Catalog) Commit(ctx context.Context, name catalog.Name, requirements []table.Requirement, updates []table.Update) error {
	current, err := c.load(ctx, name, "")
	if err != nil {
		return err
	}
	next, err := current.WriteNext(ctx, requirements, updates)
	if err != nil {
		return err
	}
	swapped, err := c.db.update(ctx,
		`UPDATE iceberg_tables SET metadata_location = ?, previous_metadata_location = ?`+oneTable+` AND `+c.db.sameLocation,
		next.MetadataLocation, current.MetadataLocation, c.name, strings.Join(name.Namespace, "."), name.Table, current.MetadataLocation)
	if err == nil && swapped == 0 {
		return catalog.ErrOvertaken
	}
	return err
}
