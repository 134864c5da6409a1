// Package manifest writes manifests.
package manifest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash"
	"hash/fnv"
	"io"
	"maps"

	"github.com/apache/iceberg-go"
	"github.com/google/uuid"

	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
	"github.com/serac-lakehouse/serac/services/internal/lake/partition"
	"github.com/serac-lakehouse/serac/services/internal/lake/storage"
	"github.com/serac-lakehouse/serac/services/internal/plan"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// Writer writes entries of one family into as many manifests as they need.
type Writer struct {
	inv        *inventory.Inventory
	store      storage.Store
	family     plan.Family
	snapshotID int64
	limit      int64

	buffer   bytes.Buffer
	spec     *partition.Spec
	current  *iceberg.ManifestWriter
	intended digest
	written  []iceberg.ManifestFile
}

// NewWriter starts manifests that the given snapshot will add. Each ends once it reaches limit bytes.
func NewWriter(inv *inventory.Inventory, store storage.Store, family plan.Family, snapshotID, limit int64) *Writer {
	return &Writer{inv: inv, store: store, family: family, snapshotID: snapshotID, limit: limit}
}

// Write adds an entry with the given status, keeping its data sequence number. An existing one keeps all else too.
func (w *Writer) Write(ctx context.Context, status iceberg.ManifestEntryStatus, entry iceberg.ManifestEntry) error {
	if int64(w.buffer.Len()) >= w.limit && w.current != nil {
		if err := w.flush(ctx); err != nil {
			return err
		}
	}
	var err error
	if w.current == nil {
		if w.current, err = w.start(); err != nil {
			return err
		}
	}
	if err := w.intended.add(w.spec, entry.DataFile()); err != nil {
		return err
	}
	switch status {
	case iceberg.EntryStatusADDED:
		err = w.current.Add(entry)
	case iceberg.EntryStatusDELETED:
		err = w.current.Delete(entry)
	default:
		err = w.current.Existing(entry)
	}
	if err != nil {
		return fmt.Errorf("write the manifest entry of %s: %w", entry.DataFile().FilePath(), err)
	}
	return nil
}

func (w *Writer) start() (*iceberg.ManifestWriter, error) {
	spec, err := w.inv.Specs.Get(w.family.SpecID)
	if err != nil {
		return nil, err
	}
	w.spec, w.intended = spec, newDigest()
	return iceberg.NewManifestWriter(w.inv.Table.Metadata.Version(), &w.buffer, spec.ForManifests, spec.Schema, w.snapshotID,
		iceberg.WithManifestWriterContent(w.family.Content))
}

func (w *Writer) flush(ctx context.Context) error {
	if err := w.current.Close(); err != nil {
		return err
	}
	location := w.inv.Table.NewMetadataLocation(uuid.NewString() + "-m0.avro")
	counted, err := w.current.ToManifestFile(location, int64(w.buffer.Len()))
	if err != nil {
		return err
	}
	summaries, err := w.spec.Summarize(maps.Keys(w.intended.partitions))
	if err != nil {
		return err
	}
	manifest := withSummaries(counted, summaries)
	if err := w.verify(manifest); err != nil {
		return fault.New(fault.Unsafe, "a new manifest does not read back as it was written: %w", err).WithRemedy("The table was not changed. Please report this.")
	}
	if err := storage.WriteAll(ctx, w.store, location, w.buffer.Bytes()); err != nil {
		return err
	}
	w.written, w.current = append(w.written, manifest), nil
	w.buffer.Reset()
	return nil
}

func withSummaries(m iceberg.ManifestFile, summaries []iceberg.FieldSummary) iceberg.ManifestFile {
	return iceberg.NewManifestFile(m.Version(), m.FilePath(), m.Length(), m.PartitionSpecID(), m.SnapshotID()).
		Content(m.ManifestContent()).SequenceNum(m.SequenceNum(), m.MinSequenceNum()).Partitions(summaries).
		AddedFiles(m.AddedDataFiles()).ExistingFiles(m.ExistingDataFiles()).DeletedFiles(m.DeletedDataFiles()).
		AddedRows(m.AddedRows()).ExistingRows(m.ExistingRows()).DeletedRows(m.DeletedRows()).Build()
}

// verify reads the manifest back, because a partition value that is encoded wrongly hides a file's rows from
// filters and from their deletes, and nothing else would notice.
func (w *Writer) verify(manifest iceberg.ManifestFile) error {
	reader, err := iceberg.NewManifestReaderWithProjection(manifest, bytes.NewReader(w.buffer.Bytes()), iceberg.ManifestEntryProjection{})
	if err != nil {
		return err
	}
	defer reader.Close()
	found := newDigest()
	for err == nil {
		var entry iceberg.ManifestEntry
		if entry, err = reader.ReadEntry(); err == nil {
			err = found.add(w.spec, entry.DataFile())
		}
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	if found.hash.Sum64() != w.intended.hash.Sum64() {
		return errors.New("its files or their partitions differ")
	}
	return nil
}

// digest sums up which files a manifest lists, and in which partitions.
type digest struct {
	hash       hash.Hash64
	partitions map[partition.Key]bool
}

func newDigest() digest { return digest{hash: fnv.New64a(), partitions: map[partition.Key]bool{}} }

func (d digest) add(spec *partition.Spec, file iceberg.DataFile) error {
	key, err := spec.KeyOf(file.Partition())
	if err == nil {
		d.partitions[key] = true
		_, err = fmt.Fprintln(d.hash, file.FilePath(), file.Count(), key.Tuple)
	}
	return err
}

// Close returns the manifests, which are none if there was no entry.
func (w *Writer) Close(ctx context.Context) ([]iceberg.ManifestFile, error) {
	if w.current != nil {
		if err := w.flush(ctx); err != nil {
			return nil, err
		}
	}
	return w.written, nil
}
