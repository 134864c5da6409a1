// Package laketest builds real Iceberg tables for tests, and reads them back.
//
// It writes and reads through iceberg-go's own catalog, writers and scanner, and imports none of Serac's lake code,
// so that Serac's output is judged by a reader that Serac did not write.
package laketest

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/catalog"
	sqlcatalog "github.com/apache/iceberg-go/catalog/sql"
	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite" // The catalog's driver.
)

// CatalogName is the name of every test lake's catalog.
const CatalogName = "lake"

// Lake is a SQLite catalog and a warehouse in a temporary directory.
type Lake struct {
	Dir     string
	Catalog catalog.Catalog
	t       testing.TB
}

// New creates an empty lake that lasts as long as the test.
func New(t testing.TB) *Lake {
	t.Helper()
	return NewIn(t, t.TempDir())
}

// NewIn creates an empty lake in the given directory.
func NewIn(t testing.TB, dir string) *Lake {
	t.Helper()
	lake := &Lake{Dir: dir, t: t}
	db, err := sql.Open("sqlite", filepath.Join(dir, "catalog.db")+"?_pragma=busy_timeout(20000)&_pragma=synchronous(off)")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	lake.Catalog, err = sqlcatalog.NewCatalog(CatalogName, db, sqlcatalog.SQLite, lake.Properties())
	require.NoError(t, err)
	return lake
}

// Properties are the catalog's, as PyIceberg and Serac take them.
func (l *Lake) Properties() map[string]string {
	return map[string]string{
		"type":      "sql",
		"uri":       "sqlite:///" + filepath.Join(l.Dir, "catalog.db"),
		"warehouse": "file://" + filepath.Join(l.Dir, "warehouse"),
	}
}

// ConfigFile writes a Serac configuration for the lake, followed by any further lines, and returns its path.
func (l *Lake) ConfigFile(lines ...string) string {
	l.t.Helper()
	content := fmt.Sprintf("catalog:\n  %s:\n    uri: %q\n%s\n", CatalogName, l.Properties()["uri"], strings.Join(lines, "\n"))
	path := filepath.Join(l.t.TempDir(), "serac.yaml")
	require.NoError(l.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// Options shape a new table. The zero value is an unpartitioned table of format version 2.
type Options struct {
	Version int
	// Partitioned partitions the table by region.
	Partitioned bool
	Properties  map[string]string
	// BarePaths leaves "file:" off locations, which keeps iceberg-go from percent-decoding partition directories.
	BarePaths bool
}

// The field ids of a new table's columns.
const (
	FieldID = iota + 1
	FieldRegion
	FieldNote
	FieldAmount
)

// CreateTable creates "namespace.table" with the columns id, region, note and amount.
func (l *Lake) CreateTable(name string, options Options) *Table {
	l.t.Helper()
	ctx, identifier := l.t.Context(), strings.Split(name, ".")
	if err := l.Catalog.CreateNamespace(ctx, identifier[:len(identifier)-1], nil); !errors.Is(err, catalog.ErrNamespaceAlreadyExists) {
		require.NoError(l.t, err)
	}
	schema := iceberg.NewSchema(0,
		iceberg.NestedField{ID: FieldID, Name: "id", Type: iceberg.PrimitiveTypes.Int64},
		iceberg.NestedField{ID: FieldRegion, Name: "region", Type: iceberg.PrimitiveTypes.String},
		iceberg.NestedField{ID: FieldNote, Name: "note", Type: iceberg.PrimitiveTypes.String},
		iceberg.NestedField{ID: FieldAmount, Name: "amount", Type: iceberg.PrimitiveTypes.Float64},
	)
	spec := iceberg.NewPartitionSpec()
	if options.Partitioned {
		spec = iceberg.NewPartitionSpec(iceberg.PartitionField{
			SourceIDs: []int{FieldRegion}, FieldID: 1000, Name: "region", Transform: iceberg.IdentityTransform{},
		})
	}
	properties := iceberg.Properties{"format-version": "2"}
	if options.Version != 0 {
		properties["format-version"] = strconv.Itoa(options.Version)
	}
	for key, value := range options.Properties {
		properties[key] = value
	}
	creation := []catalog.CreateTableOpt{catalog.WithPartitionSpec(&spec), catalog.WithProperties(properties)}
	if options.BarePaths {
		creation = append(creation, catalog.WithLocation(filepath.Join(l.Dir, "warehouse", name)))
	}
	_, err := l.Catalog.CreateTable(ctx, identifier, schema, creation...)
	require.NoError(l.t, err)
	return &Table{Name: CatalogName + "." + name, Identifier: identifier, lake: l, t: l.t}
}
