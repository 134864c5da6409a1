// Package manifest writes manifests.
package manifest

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"

	"github.com/apache/iceberg-go"
	"github.com/google/uuid"
	"github.com/zeebo/xxh3"

	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/executor/internal/payload"
	"github.com/serac-lakehouse/serac/services/internal/lake/container"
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

	current  *encoder
	intended *digest
	written  []iceberg.ManifestFile
}

// NewWriter starts manifests that the given snapshot will add. Each ends once it reaches limit bytes.
func NewWriter(inv *inventory.Inventory, store storage.Store, family plan.Family, snapshotID, limit int64) *Writer {
	return &Writer{inv: inv, store: store, family: family, snapshotID: snapshotID, limit: limit}
}

// Add writes new files. One without a data sequence number takes the commit's.
func (w *Writer) Add(ctx context.Context, files []*workerv1.File) error {
	for i, file := range payload.ToFiles(files) {
		if file.SnapshotID, file.FileSequence = w.snapshotID, inventory.Inherited; files[i].Sequence == nil {
			file.Sequence = inventory.Inherited
		}
		if err := w.write(ctx, &entry{File: *file, status: iceberg.EntryStatusADDED, added: files[i]}); err != nil {
			return err
		}
	}
	return nil
}

// Keep carries an entry over with all that it has and inherits.
func (w *Writer) Keep(ctx context.Context, live inventory.Entry) error { return w.keepIn(ctx, 0, live) }

func (w *Writer) keepIn(ctx context.Context, section int, live inventory.Entry) error {
	kept := entry{File: *live.File, status: iceberg.EntryStatusEXISTING, source: live.Record, section: section}
	if live.NoFileSequence {
		kept.FileSequence = inventory.Inherited
	}
	return w.write(ctx, &kept)
}

// Remove writes tombstones, which have no metrics.
func (w *Writer) Remove(ctx context.Context, files []*inventory.File) error {
	for _, file := range files {
		tombstone := entry{File: *file, status: iceberg.EntryStatusDELETED}
		tombstone.SnapshotID = w.snapshotID
		if err := w.write(ctx, &tombstone); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) write(ctx context.Context, next *entry) error {
	if !next.isSound() || next.Partition.SpecID != w.family.SpecID {
		return fmt.Errorf("%q (format %q, %d rows, %d bytes, sequence number %d, spec %d) cannot go in a manifest of spec %d",
			next.Location, next.Format, next.Rows, next.Size, next.Sequence, next.Partition.SpecID, w.family.SpecID)
	}
	if w.current != nil && w.current.Len() >= w.limit {
		if err := w.flush(ctx); err != nil {
			return err
		}
	}
	if w.current == nil {
		if err := w.start(); err != nil {
			return err
		}
	}
	w.intended.add(next.status, &next.File)
	if err := w.current.encode(next); err != nil {
		return fmt.Errorf("write the manifest entry of %s: %w", next.Location, err)
	}
	return nil
}

// start takes the header, and so the schema, from iceberg-go.
func (w *Writer) start() error {
	spec, err := w.inv.Specs.Get(w.family.SpecID)
	if err != nil {
		return err
	}
	var header bytes.Buffer
	version := w.inv.Table.Metadata.Version()
	_, err = iceberg.NewManifestWriter(version, &header, spec.ForManifests, spec.Schema, w.snapshotID, iceberg.WithManifestWriterContent(w.family.Content))
	if err != nil {
		return err
	}
	start := header.Bytes()
	if version == 2 && w.family.Content == iceberg.ManifestContentDeletes {
		if start, err = container.AddField(start, "data_file", targetField); err != nil {
			return err
		}
	}
	w.intended = newDigest(version)
	w.current, err = newEncoder(start, spec)
	return err
}

func (w *Writer) flush(ctx context.Context) error {
	summaries, err := w.current.spec.Summarize(maps.Keys(w.intended.partitions))
	if err != nil {
		return err
	}
	content, location := w.current.Content(), w.inv.Table.NewMetadataLocation(uuid.NewString()+"-m0.avro")
	tallies := w.intended.tallies
	added, existing, deleted := tallies[iceberg.EntryStatusADDED], tallies[iceberg.EntryStatusEXISTING], tallies[iceberg.EntryStatusDELETED]
	manifest := iceberg.NewManifestFile(w.intended.version, location, int64(len(content)), int32(w.family.SpecID), w.snapshotID).
		Content(w.family.Content).SequenceNum(inventory.Inherited, w.intended.minSequence).Partitions(summaries).
		AddedFiles(added.Files).ExistingFiles(existing.Files).DeletedFiles(deleted.Files).
		AddedRows(added.Rows).ExistingRows(existing.Rows).DeletedRows(deleted.Rows).Build()
	if err := w.verify(manifest, content); err != nil {
		return fault.New(fault.Unsafe, "a new manifest does not read back as it was written: %w", err).WithRemedy("The table was not changed. Please report this.")
	}
	if err := storage.WriteAll(ctx, w.store, location, content); err != nil {
		return err
	}
	w.written, w.current = append(w.written, manifest), nil
	return nil
}

// verify reads the manifest back, because a partition value that is encoded wrongly hides a file's rows from
// filters and from their deletes, and nothing else would notice. It is iceberg-go that decodes those.
func (w *Writer) verify(manifest iceberg.ManifestFile, content []byte) error {
	found := newDigest(manifest.Version())
	err := inventory.Decode(manifest, w.current.spec, content, func(status iceberg.ManifestEntryStatus, file *inventory.File) error {
		found.add(status, file)
		return nil
	})
	if err == nil && found.hash != w.intended.hash {
		return errors.New("its files, their partitions, their numbers or what they delete differ")
	}
	return err
}

// digest sums up a manifest's entries, in whatever order they come.
type digest struct {
	version    int
	hash       uint64
	partitions map[partition.Key]bool
	// tallies are by status.
	tallies     [3]inventory.Tally
	minSequence int64
}

func newDigest(version int) *digest {
	return &digest{version: version, partitions: map[partition.Key]bool{}, minSequence: inventory.Inherited}
}

func (d *digest) add(status iceberg.ManifestEntryStatus, file *inventory.File) {
	d.partitions[file.Partition] = true
	d.tallies[status].Add(file.Rows)
	if status != iceberg.EntryStatusDELETED && file.Sequence >= 0 && (d.minSequence < 0 || file.Sequence < d.minSequence) {
		d.minSequence = file.Sequence
	}
	numbers := []int64{int64(status), int64(file.Kind), file.Rows, file.Size, file.SnapshotID, file.Sequence, file.FileSequence}
	if d.version == 1 { // It has no sequence numbers.
		numbers = numbers[:len(numbers)-2]
	}
	packed := append(make([]byte, 0, 128), file.Format...)
	put := func(number int64) { packed = binary.LittleEndian.AppendUint64(packed, uint64(number)) }
	for _, number := range numbers {
		put(number)
	}
	if file.FirstRowID != nil {
		put(*file.FirstRowID)
	}
	switch file.Kind {
	case inventory.Vector:
		put(file.Offset)
		put(file.Length)
		packed = append(packed, file.Target...)
	case inventory.EqualityDeletes:
		for _, id := range file.EqualityFields {
			put(int64(id))
		}
	case inventory.Data, inventory.PositionDeletes:
	}
	d.hash += xxh3.HashSeed(packed, xxh3.HashStringSeed(file.Partition.Tuple, xxh3.HashString(file.Location)))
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
