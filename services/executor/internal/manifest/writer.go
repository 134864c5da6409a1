// Package manifest writes manifests.
package manifest

import (
	"bytes"
	"context"
	"fmt"

	"github.com/apache/iceberg-go"
	"github.com/google/uuid"

	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
	"github.com/serac-lakehouse/serac/services/internal/lake/storage"
	"github.com/serac-lakehouse/serac/services/internal/plan"
)

// Writer writes entries of one family into as many manifests as they need.
type Writer struct {
	inv        *inventory.Inventory
	store      storage.Store
	family     plan.Family
	snapshotID int64
	limit      int64

	buffer  bytes.Buffer
	current *iceberg.ManifestWriter
	written []iceberg.ManifestFile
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
	return iceberg.NewManifestWriter(w.inv.Table.Metadata.Version(), &w.buffer, spec.ForManifests, spec.Schema, w.snapshotID,
		iceberg.WithManifestWriterContent(w.family.Content))
}

func (w *Writer) flush(ctx context.Context) error {
	if err := w.current.Close(); err != nil {
		return err
	}
	location := w.inv.Table.NewMetadataLocation(uuid.NewString() + "-m0.avro")
	manifest, err := w.current.ToManifestFile(location, int64(w.buffer.Len()))
	if err != nil {
		return err
	}
	if err := storage.WriteAll(ctx, w.store, location, w.buffer.Bytes()); err != nil {
		return err
	}
	w.written, w.current = append(w.written, keepEmptyBounds(manifest)), nil
	w.buffer.Reset()
	return nil
}

// keepEmptyBounds works around iceberg-go, which holds the bound "" as a nil slice and so writes it as null.
// Readers would then skip the manifest in every scan that filters on that partition field.
func keepEmptyBounds(m iceberg.ManifestFile) iceberg.ManifestFile {
	summaries := m.Partitions()
	for _, summary := range summaries {
		for _, bound := range []*[]byte{summary.LowerBound, summary.UpperBound} {
			if bound != nil && *bound == nil {
				*bound = []byte{}
			}
		}
	}
	return iceberg.NewManifestFile(m.Version(), m.FilePath(), m.Length(), m.PartitionSpecID(), m.SnapshotID()).
		Content(m.ManifestContent()).SequenceNum(m.SequenceNum(), m.MinSequenceNum()).Partitions(summaries).
		AddedFiles(m.AddedDataFiles()).ExistingFiles(m.ExistingDataFiles()).DeletedFiles(m.DeletedDataFiles()).
		AddedRows(m.AddedRows()).ExistingRows(m.ExistingRows()).DeletedRows(m.DeletedRows()).Build()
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
