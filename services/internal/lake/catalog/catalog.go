// Package catalog is Serac's view of an Iceberg catalog. Each kind of catalog is a subpackage.
package catalog

import (
	"context"
	"iter"

	"github.com/apache/iceberg-go/table"

	"github.com/serac-lakehouse/serac/services/internal/lake/storage"
)

// Name is a table's name within its catalog.
type Name struct {
	Namespace []string
	Table     string
}

// Table is a table at one moment.
type Table struct {
	Name             Name
	Metadata         table.Metadata
	MetadataLocation string
	// Store reaches the table's files with the catalog's credentials.
	Store storage.Store
}

// Catalog lists, loads and commits to tables. A missing table is a fault.NotFound, and an outage a fault.Transient.
type Catalog interface {
	// Tables lists the tables of every namespace that want accepts. It goes on after an error where it can,
	// so a listing is complete only if it had none.
	Tables(ctx context.Context, want func(namespace []string) bool) iter.Seq2[Name, error]
	// Load reads the current metadata, with every snapshot.
	Load(ctx context.Context, name Name) (*Table, error)
	// Commit sends one request, once, and never creates a table. An error that wraps table.ErrCommitFailed says that
	// a requirement failed, but no error proves that the commit did not land: a proxy may have sent it twice.
	Commit(ctx context.Context, name Name, requirements []table.Requirement, updates []table.Update) error
	Close() error
}
