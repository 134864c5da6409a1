// Package demo writes a small neglected lake and reads it back. It does both with iceberg-go and none of Serac's
// own lake code, so that its reading is a fair check on what Serac does in between.
package demo

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/catalog"
	sqlcatalog "github.com/apache/iceberg-go/catalog/sql"
	"golang.org/x/sync/errgroup"
	_ "modernc.org/sqlite" // The catalog's driver.

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

const (
	// Catalog is the name of the lake's catalog.
	Catalog = "demo"
	// StreamingTable is the table that the demo looks at closely.
	StreamingTable = Catalog + ".web.clicks"
)

// Lake is a directory with a SQLite catalog, its warehouse, and Serac's configuration and state.
type Lake struct {
	Dir        string
	ConfigFile string
}

// Build writes a lake in a new directory under parent, or in a temporary one if parent is empty.
func Build(ctx context.Context, parent string) (*Lake, error) {
	dir, err := newDirectory(parent)
	if err != nil {
		return nil, fmt.Errorf("make the demo's directory: %w", err)
	}
	lake := &Lake{Dir: dir, ConfigFile: filepath.Join(dir, "serac.yaml")}
	if err := errors.Join(os.WriteFile(lake.ConfigFile, []byte(lake.config()), 0o600), lake.writeQueryLog(), lake.writeTables(ctx, recipes())); err != nil {
		return nil, errors.Join(fmt.Errorf("write the demo's lake: %w", err), os.RemoveAll(dir))
	}
	return lake, nil
}

func newDirectory(parent string) (string, error) {
	parent, err := filepath.Abs(cmp.Or(parent, os.TempDir()))
	if err != nil {
		return "", err
	}
	// iceberg-go percent-encodes table locations, which other readers take literally.
	if (&url.URL{Path: parent}).EscapedPath() != parent {
		return "", fault.New(fault.Usage, "%s holds a character that a URL would have to escape", parent).
			WithRemedy("Give --state-dir a plainer path, such as /tmp.")
	}
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return "", err
	}
	return os.MkdirTemp(parent, "serac-demo-")
}

func (l *Lake) database() string { return filepath.Join(l.Dir, "catalog.db") }

func (l *Lake) warehouseDir() string { return filepath.Join(l.Dir, "warehouse") }

func (l *Lake) warehouse() string { return "file://" + l.warehouseDir() }

func (l *Lake) config() string {
	return fmt.Sprintf("state-dir: %q\ncatalog:\n  %s:\n    uri: %q\n    warehouse: %q\n",
		filepath.Join(l.Dir, "state"), Catalog, "sqlite:///"+l.database(), l.warehouse())
}

func (l *Lake) writeTables(ctx context.Context, recipes []recipe) error {
	return l.eachTable(ctx, recipes, func(ctx context.Context, tables catalog.Catalog, _ int, recipe recipe) error {
		return recipe.write(ctx, tables)
	})
}

// eachTable works on all the tables at once.
func (l *Lake) eachTable(ctx context.Context, recipes []recipe, work func(context.Context, catalog.Catalog, int, recipe) error) error {
	return l.withCatalog(func(tables catalog.Catalog) error {
		workers, ctx := errgroup.WithContext(ctx)
		for index, recipe := range recipes {
			workers.Go(func() error { return work(ctx, tables, index, recipe) })
		}
		return workers.Wait()
	})
}

func (l *Lake) withCatalog(work func(catalog.Catalog) error) error {
	db, err := sql.Open("sqlite", "file:"+url.PathEscape(l.database())+"?_pragma=synchronous(off)&_pragma=busy_timeout(10000)&_txlock=immediate")
	if err != nil {
		return err
	}
	defer db.Close()
	db.SetMaxOpenConns(1) // SQLite has one writer at a time, and this queues them.
	tables, err := sqlcatalog.NewCatalog(Catalog, db, sqlcatalog.SQLite, iceberg.Properties{"warehouse": l.warehouse()})
	if err != nil {
		return err
	}
	return work(tables)
}
