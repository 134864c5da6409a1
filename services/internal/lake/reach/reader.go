package reach

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"google.golang.org/protobuf/types/known/timestamppb"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/lake/container"
	"github.com/serac-lakehouse/serac/services/internal/lake/storage"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// No writer ends a block of a manifest list after fewer entries, so a shorter list was not cut at a block's end.
const fewestInFullBlock = 50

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
	Deletes bool
	// liveFiles is 0 where the list gives no counts.
	liveFiles int64
	encrypted bool
}

// Reader reads manifest lists and manifests. It is safe for concurrent use.
type Reader struct {
	store storage.Store
}

// NewReader returns a reader of the files in a store.
func NewReader(store storage.Store) *Reader {
	return &Reader{store: store}
}

// List returns a snapshot's manifests.
func (r *Reader) List(ctx context.Context, snapshot *table.Snapshot) (manifests []Manifest, err error) {
	_, err = r.eachManifest(ctx, snapshot, func(manifest Manifest) { manifests = append(manifests, manifest) })
	return manifests, err
}

// eachManifest returns the list's own size.
func (r *Reader) eachManifest(ctx context.Context, snapshot *table.Snapshot, visit func(Manifest)) (int64, error) {
	if snapshot.ManifestList == "" {
		if snapshot.ManifestLocations == nil {
			return 0, fault.New(fault.Unsupported, "snapshot %d has no manifest list", snapshot.SnapshotID)
		}
		for _, location := range snapshot.ManifestLocations {
			visit(Manifest{File: File{Location: location, Kind: seracv1.FileKind_FILE_KIND_MANIFEST}})
		}
		return 0, nil
	}
	content, err := r.store.ReadAll(ctx, snapshot.ManifestList)
	if err != nil {
		return 0, fmt.Errorf("read a manifest list: %w", err)
	}
	list, err := container.Open(content)
	if err != nil {
		return int64(len(content)), corrupt(snapshot.ManifestList, err)
	}
	field := list.Schema.Field
	path, length, specID, kind, key := field("manifest_path"), field("manifest_length"), field("partition_spec_id"), field("content"), field("key_metadata")
	// Writers differ in the names of the counts.
	added := cmp.Or(field("added_files_count"), field("added_data_files_count"))
	existing := cmp.Or(field("existing_files_count"), field("existing_data_files_count"))
	var manifests, files int64
	counted := true
	err = list.Each(func(record *container.Record) error {
		location := record.Get(path).Bytes()
		if len(location) == 0 {
			return errors.New("it is not a manifest list")
		}
		live := max(0, record.Get(added).Long()) + max(0, record.Get(existing).Long())
		manifests, files, counted = manifests+1, files+live, counted && (live > 0 || snapshot.SequenceNumber > 0)
		visit(Manifest{
			File:   File{Location: string(location), Size: record.Get(length).Long(), Kind: seracv1.FileKind_FILE_KIND_MANIFEST},
			SpecID: int(record.Get(specID).Long()), Deletes: record.Get(kind).Long() != 0 && live > 0,
			liveFiles: live, encrypted: len(record.Get(key).Bytes()) > 0,
		})
		return nil
	})
	// An Avro file that is cut at the end of a block reads without an error. Only the summary can tell, and some
	// writers miscount that, so it is heeded only where such a cut is possible.
	mayBeCut := manifests == 0 || manifests >= fewestInFullBlock
	if total := summaryCount(snapshot, "total-data-files"); err == nil && mayBeCut && counted && files < total {
		err = fmt.Errorf("it lists %d files, and the snapshot's summary says %d", files, total)
	}
	return int64(len(content)), corrupt(snapshot.ManifestList, err)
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
	var live int64
	var format string
	err = entries.Each(func(record *container.Record) error {
		location := record.Get(path).Bytes()
		if len(location) == 0 {
			return errors.New("it is not a manifest")
		}
		if name := record.Get(formatName).Bytes(); !strings.EqualFold(format, string(name)) {
			format = strings.ToUpper(string(name))
		}
		if record.Get(status).Long() != int64(iceberg.EntryStatusDELETED) {
			live++
			visit(File{
				Location: string(location), Size: record.Get(size).Long(), Rows: record.Get(rows).Long(),
				Kind: kindOf(iceberg.ManifestEntryContent(record.Get(kind).Long())), Format: format,
			})
		}
		return nil
	})
	switch {
	case err == nil && live < manifest.liveFiles:
		err = fmt.Errorf("it holds %d live files, and the manifest list says %d", live, manifest.liveFiles)
	case err == nil && manifest.liveFiles == 0 && int64(len(content)) < manifest.Size:
		err = fmt.Errorf("it has %d bytes, and the manifest list says %d", len(content), manifest.Size)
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

// Describe returns a snapshot as the API shows it.
func Describe(snapshot *table.Snapshot) *seracv1.Snapshot {
	described := &seracv1.Snapshot{
		Id: snapshot.SnapshotID, CommitTime: timestamppb.New(time.UnixMilli(snapshot.TimestampMs)),
		RowsAdded: summaryCount(snapshot, "added-records"), RowsRemoved: summaryCount(snapshot, "deleted-records"),
	}
	if parent := snapshot.ParentSnapshotID; parent != nil {
		described.ParentId = *parent
	}
	if summary := snapshot.Summary; summary != nil {
		described.Operation, described.Engine = string(summary.Operation), summary.Properties["engine-name"]
	}
	return described
}

func summaryCount(snapshot *table.Snapshot, key string) (count int64) {
	if snapshot.Summary != nil {
		count, _ = strconv.ParseInt(snapshot.Summary.Properties[key], 10, 64) // An absent count is zero.
	}
	return count
}
