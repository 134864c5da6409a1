// Package catalog is Serac's view of an Iceberg catalog. Each kind of catalog is a subpackage.
package catalog

import (
	"context"
	"iter"
	"maps"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/serac-lakehouse/serac/services/internal/lake/storage"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// ErrNoTable is the fault.NotFound of every catalog for a name that it does not hold.
var ErrNoTable = fault.New(fault.NotFound, "the catalog has no such table")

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
	// Direct says that Serac read the metadata file itself, and will swap the catalog's pointer itself.
	// So no snapshot is left out, and a commit can be tied to this very file.
	Direct bool
	// Limits are the catalog's, and any that it sets for this table.
	Limits Limits
	served table.Metadata
}

// Complete returns the table with every snapshot of its metadata file. A catalog may give only those that refs reach.
func (t *Table) Complete(ctx context.Context) (*Table, error) {
	if t.Direct || t.served != nil {
		return t, nil
	}
	if t.MetadataLocation == "" {
		return nil, fault.New(fault.Unsupported, "the catalog does not say where the table's metadata file is")
	}
	file, err := ReadMetadata(ctx, t.Store, t.Name, t.MetadataLocation)
	if err != nil {
		return nil, err
	}
	// The other way round, the file would be the one that leaves something out.
	for _, snapshot := range t.Metadata.Snapshots() {
		if file.Metadata.SnapshotByID(snapshot.SnapshotID) == nil {
			return nil, fault.New(fault.Unsupported, "the catalog has snapshot %d, and its metadata file %s does not", snapshot.SnapshotID, t.MetadataLocation)
		}
	}
	if file.Metadata.TableUUID() != t.Metadata.TableUUID() {
		return nil, fault.New(fault.Unsupported, "the catalog's metadata file %s is another table's", t.MetadataLocation)
	}
	complete := *t
	complete.Metadata, complete.served = file.Metadata, t.Metadata
	return &complete, nil
}

// Properties returns the table's properties. Where the catalog and the file differ, the catalog's hold.
func (t *Table) Properties() iceberg.Properties {
	properties := t.Metadata.Properties()
	if t.served != nil {
		maps.Copy(properties, t.served.Properties())
	}
	return properties
}

// Unchanged is a requirement that a Direct table's metadata file is still this one. Iceberg's own requirements cannot
// say that no ref has been added.
type Unchanged struct{ MetadataLocation string }

// Validate implements table.Requirement. MetadataFile.WriteNext does the work.
func (Unchanged) Validate(table.Metadata) error { return nil }

// GetType implements table.Requirement.
func (Unchanged) GetType() string { return "assert-metadata-location" }

// Catalog lists, loads and commits to tables. A missing table is a fault.NotFound, and an outage a fault.Transient.
type Catalog interface {
	// Tables lists the tables of every namespace that want accepts. It goes on after an error where it can,
	// so a listing is complete only if it had none.
	Tables(ctx context.Context, want func(namespace []string) bool) iter.Seq2[Name, error]
	// Load reads the current metadata, with every snapshot.
	Load(ctx context.Context, name Name) (*Table, error)
	// LoadIfMoved is Load, but returns nil if the catalog says that the table's metadata is still at location.
	// It then reads no file and parses no metadata. An empty location always loads.
	LoadIfMoved(ctx context.Context, name Name, location string) (*Table, error)
	// Commit sends one request, once, and never creates a table. An error that wraps table.ErrCommitFailed says that
	// a requirement failed, but no error proves that the commit did not land: a proxy may have sent it twice.
	Commit(ctx context.Context, name Name, requirements []table.Requirement, updates []table.Update) error
	// Store reaches files with the catalog's own credentials, for those of a table that it no longer has.
	Store() storage.Store
	// Limits says what the catalog cannot do for any table.
	Limits() Limits
	Close() error
}

// Pinger is a Catalog that opens without a request.
type Pinger interface {
	// Ping sends a small one.
	Ping(ctx context.Context) error
}
