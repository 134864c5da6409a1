package reach

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/lake/container"
	"github.com/serac-lakehouse/serac/services/internal/lake/storage"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// ErrCorrupt marks a manifest or a manifest list that is there and cannot be read.
var ErrCorrupt = errors.New("is corrupt")

// IsDamage reports whether an error is a missing or corrupt file, as opposed to a failure to reach storage.
func IsDamage(err error) bool { return errors.Is(err, ErrCorrupt) || errors.Is(err, fs.ErrNotExist) }

// File is a file that metadata names. Size is 0 where the metadata gives none.
type File struct {
	Location   string
	Size, Rows int64
	Kind       seracv1.FileKind
	Format     string
}

// Manifest is an entry of a manifest list.
type Manifest struct {
	File
	SpecID int
	// Deletes says that it holds live delete files.
	Deletes   bool
	counts    Counts
	encrypted bool
}

// Reader reads manifest lists and manifests. It is safe for concurrent use.
type Reader struct {
	store   storage.Store
	history table.Metadata
	// soundAncestry has the ids of the snapshots that are known to descend from no cut list.
	soundAncestry sync.Map
}

// NewReader returns a reader of a table's files.
func NewReader(store storage.Store, history table.Metadata) *Reader {
	return &Reader{store: store, history: history}
}

// Entries visits a manifest's live files. A Puffin file is visited once for each vector in it.
func (r *Reader) Entries(ctx context.Context, manifest Manifest, visit func(File)) error {
	if manifest.encrypted {
		return fault.New(fault.Unsupported, "the table's manifests are encrypted")
	}
	content, err := r.store.ReadAll(ctx, manifest.Location)
	if err != nil {
		return fmt.Errorf("read a manifest: %w", err)
	}
	entries, err := container.Open(content)
	if err != nil {
		return corrupt(manifest.Location, err)
	}
	field := entries.Schema.Field
	status, kind, path := field("status"), field("data_file.content"), field("data_file.file_path")
	formatName, rows, size := field("data_file.file_format"), field("data_file.record_count"), field("data_file.file_size_in_bytes")
	var live, all int64
	var format string
	err = entries.Each(func(record *container.Record) error {
		location := record.Get(path).Bytes()
		if len(location) == 0 {
			return errors.New("it is not a manifest")
		}
		if name := record.Get(formatName).Bytes(); !strings.EqualFold(format, string(name)) {
			format = strings.ToUpper(string(name))
		}
		if all++; record.Get(status).Long() != int64(iceberg.EntryStatusDELETED) {
			live++
			visit(File{
				Location: string(location), Size: record.Get(size).Long(), Rows: record.Get(rows).Long(),
				Kind: kindOf(iceberg.ManifestEntryContent(record.Get(kind).Long())), Format: format,
			})
		}
		return nil
	})
	if err == nil {
		err = manifest.counts.CheckManifest(manifest.Size, live, all, len(content))
	}
	return corrupt(manifest.Location, err)
}

func kindOf(content iceberg.ManifestEntryContent) seracv1.FileKind {
	switch content {
	case iceberg.EntryContentPosDeletes:
		return seracv1.FileKind_FILE_KIND_POSITION_DELETES
	case iceberg.EntryContentEqDeletes:
		return seracv1.FileKind_FILE_KIND_EQUALITY_DELETES
	default:
		return seracv1.FileKind_FILE_KIND_DATA
	}
}

func corrupt(location string, cause error) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("%s %w: %s", location, ErrCorrupt, cause.Error())
}
