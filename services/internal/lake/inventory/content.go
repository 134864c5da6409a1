package inventory

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/apache/iceberg-go"

	"github.com/serac-lakehouse/serac/services/internal/lake/partition"
	"github.com/serac-lakehouse/serac/services/internal/lake/reach"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// Content is what a manifest holds.
type Content struct {
	Files []*File
	// Removals are the partitions in which it records a file as removed, and the snapshots that did so.
	Removals   map[Removal]bool
	Tombstones Tally
	// extents are the last that were asked for.
	extents atomic.Pointer[extents]
}

// Removal is a snapshot's removing files from a partition.
type Removal struct {
	Partition  partition.Key
	SnapshotID int64
}

// Tally counts entries as a manifest list does.
type Tally struct {
	Files int32
	Rows  int64
}

// Add counts one file.
func (t *Tally) Add(rows int64) { t.Files, t.Rows = t.Files+1, t.Rows+rows }

func (inv *Inventory) readContent(ctx context.Context, decoders decoders, manifest iceberg.ManifestFile) (*Content, error) {
	spec, err := inv.Specs.Get(int(manifest.PartitionSpecID()))
	if err != nil {
		return nil, err
	}
	encoded, err := fetch(ctx, inv.Table.Store, manifest)
	if err != nil {
		return nil, err
	}
	builder := contentBuilder{Content: &Content{}, manifest: manifest, nextRowID: manifest.FirstRowID()}
	if err = decoders.decode(manifest, spec, encoded, builder.add); err == nil {
		counts, live := reach.CountsOf(manifest.AddedDataFiles(), manifest.ExistingDataFiles(), manifest.DeletedDataFiles()), int64(len(builder.Files))
		err = counts.CheckManifest(manifest.Length(), live, live+int64(builder.Tombstones.Files), len(encoded))
	}
	switch {
	case fault.Is(err, fault.Unsupported):
		return nil, fmt.Errorf("%s: %w", manifest.FilePath(), err)
	case err != nil:
		return nil, corrupt(manifest.FilePath(), err)
	default:
		return builder.Content, nil
	}
}

// contentBuilder fills in what entries inherit from their manifest, by the spec's rules.
type contentBuilder struct {
	*Content
	manifest  iceberg.ManifestFile
	nextRowID *int64
}

// Only an added file takes its manifest's sequence number, but in version 1 every file has the number 0.
func inheritsSequence(manifest iceberg.ManifestFile, status iceberg.ManifestEntryStatus) bool {
	return status == iceberg.EntryStatusADDED || manifest.SequenceNum() == 0
}

func (b *contentBuilder) add(status iceberg.ManifestEntryStatus, file *File) error {
	if file.SnapshotID == Inherited {
		file.SnapshotID = b.manifest.SnapshotID()
	}
	if status == iceberg.EntryStatusDELETED {
		if b.Tombstones.Add(file.Rows); b.Removals == nil {
			b.Removals = map[Removal]bool{}
		}
		b.Removals[Removal{Partition: file.Partition, SnapshotID: file.SnapshotID}] = true
		return nil
	}
	inherits := inheritsSequence(b.manifest, status)
	if file.Sequence == Inherited && inherits {
		file.Sequence = b.manifest.SequenceNum()
	}
	if file.FileSequence == Inherited {
		if file.FileSequence = file.Sequence; inherits {
			file.FileSequence = b.manifest.SequenceNum()
		}
	}
	if file.Sequence < 0 || file.Rows < 0 {
		return fmt.Errorf("the entry for %s has no sequence number or no row count", file.Location)
	}
	if file.Kind == Data && file.FirstRowID == nil && b.nextRowID != nil {
		file.FirstRowID, b.nextRowID = b.nextRowID, new(*b.nextRowID+file.Rows)
	}
	b.Files = append(b.Files, file)
	return nil
}
