package commit

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"

	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/executor/internal/manifest"
	"github.com/serac-lakehouse/serac/services/executor/internal/payload"
	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
	"github.com/serac-lakehouse/serac/services/internal/lake/storage"
	"github.com/serac-lakehouse/serac/services/internal/plan"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// producer turns an edit into a snapshot. It keeps its snapshot id across attempts, and with it the manifests
// that another writer's commit has not outdated, so that a retry is quicker than the writer it races.
type producer struct {
	snapshotID int64
	written    map[[sha256.Size]byte][]iceberg.ManifestFile
}

func newProducer() *producer {
	return &producer{snapshotID: 1 + rand.Int64N(math.MaxInt64), written: map[[sha256.Size]byte][]iceberg.ManifestFile{}}
}

// familyEdit is an edit's part in one family of manifests.
type familyEdit struct {
	// touched are the manifests that list a removed file.
	touched []*inventory.Manifest
	removed []*inventory.File
	added   []*workerv1.File
}

func (p *producer) produce(ctx context.Context, head *Head, edit *Edit, manifestSize int64) (*table.Snapshot, error) {
	metadata := head.Table.Metadata
	var manifests []iceberg.ManifestFile
	for _, added := range edit.addedManifests {
		manifests = append(manifests, payload.ToManifest(added, metadata.Version(), p.snapshotID))
	}
	families, kept := split(head, edit)
	for _, family := range slices.SortedFunc(maps.Keys(families), plan.Family.Compare) {
		key := families[family].fingerprint()
		if p.written[key] == nil {
			written, err := p.writeFamily(ctx, head, family, families[family], manifestSize)
			if err != nil {
				return nil, err
			}
			p.written[key] = written
		}
		manifests = append(manifests, p.written[key]...)
	}
	summary, err := summarize(head, edit, len(manifests), len(kept))
	if err != nil {
		return nil, err
	}
	manifests = append(manifests, kept...)
	if err := checkLiveFiles(head, edit, manifests); err != nil {
		return nil, err
	}
	snapshot := &table.Snapshot{
		SnapshotID:       p.snapshotID,
		ParentSnapshotID: &head.Snapshot.SnapshotID,
		// Catalogs refuse a snapshot that seems older than the table's last change.
		TimestampMs:  max(time.Now().UnixMilli(), metadata.LastUpdatedMillis()),
		ManifestList: head.Table.NewMetadataLocation(fmt.Sprintf("snap-%d-%s.avro", p.snapshotID, uuid.NewString())),
		Summary:      summary,
		SchemaID:     &metadata.CurrentSchema().ID,
	}
	return snapshot, writeManifestList(ctx, head, snapshot, manifests)
}

// split sorts the edit by family, and returns the manifests that it leaves as they are.
func split(head *Head, edit *Edit) (families map[plan.Family]*familyEdit, kept []iceberg.ManifestFile) {
	families = map[plan.Family]*familyEdit{}
	of := func(family plan.Family) *familyEdit {
		if families[family] == nil {
			families[family] = &familyEdit{}
		}
		return families[family]
	}
	for _, listed := range head.Manifests {
		removed := slices.DeleteFunc(slices.Clone(listed.Files), func(file *inventory.File) bool { return edit.removed[file.ID()] == nil })
		if len(removed) > 0 {
			part := of(plan.FamilyOf(listed))
			part.touched, part.removed = append(part.touched, listed), append(part.removed, removed...)
		} else if len(listed.Files) > 0 && !edit.replacedManifests[listed.FilePath()] {
			kept = append(kept, withCounts(listed))
		}
	}
	for _, file := range edit.added {
		family := plan.Family{Content: iceberg.ManifestContentDeletes, SpecID: int(file.GetSpecId())}
		if inventory.Kind(file.GetKind()) == inventory.Data {
			family.Content = iceberg.ManifestContentData
		}
		of(family).added = append(of(family).added, file)
	}
	return families, kept
}

// withCounts fills in the counts that a version 1 list may lack. iceberg-go would write them back as -1,
// and Java skips a manifest whose counts are neither null nor positive.
func withCounts(listed *inventory.Manifest) iceberg.ManifestFile {
	if min(listed.AddedDataFiles(), listed.ExistingDataFiles(), listed.DeletedDataFiles()) >= 0 && min(listed.AddedRows(), listed.ExistingRows(), listed.DeletedRows()) >= 0 {
		return listed.ManifestFile
	}
	var added, existing inventory.Tally
	for _, file := range listed.Files {
		if file.SnapshotID == listed.SnapshotID() {
			added.Add(file.Rows)
		} else {
			existing.Add(file.Rows)
		}
	}
	return iceberg.NewManifestFile(listed.Version(), listed.FilePath(), listed.Length(), listed.PartitionSpecID(), listed.SnapshotID()).
		Content(listed.ManifestContent()).SequenceNum(listed.SequenceNum(), listed.MinSequenceNum()).Partitions(listed.Partitions()).
		AddedFiles(added.Files).ExistingFiles(existing.Files).DeletedFiles(listed.Tombstones.Files).
		AddedRows(added.Rows).ExistingRows(existing.Rows).DeletedRows(listed.Tombstones.Rows).Build()
}

func (e *familyEdit) fingerprint() [sha256.Size]byte {
	var text []byte
	for _, listed := range e.touched {
		text = fmt.Appendf(text, "m%q%t", listed.FilePath(), listed.FirstRowID() == nil)
	}
	for _, file := range e.removed {
		text = binary.AppendVarint(binary.AppendVarint(append(text, '-'), file.ID().Offset), int64(len(file.Location)))
		text = append(text, file.Location...)
	}
	for _, file := range e.added {
		text = fmt.Appendf(text, "+%q%d", file.GetLocation(), file.GetOffset())
	}
	return sha256.Sum256(text)
}

// writeFamily puts the added files and the touched manifests' survivors together, and the tombstones apart,
// where readers skip them and the next commit drops them. Other engines' conflict checks and expiry need the
// tombstones, but not their metrics, so a manifest with no survivor is not even read.
func (p *producer) writeFamily(ctx context.Context, head *Head, family plan.Family, edit *familyEdit, size int64) ([]iceberg.ManifestFile, error) {
	live := manifest.NewWriter(head.Inventory, head.Table.Store, family, p.snapshotID, size)
	if err := live.Add(ctx, edit.added); err != nil {
		return nil, err
	}
	removed := inventory.IDs(edit.removed)
	withSurvivors := slices.DeleteFunc(slices.Clone(edit.touched), func(listed *inventory.Manifest) bool {
		return !slices.ContainsFunc(listed.Files, func(file *inventory.File) bool { return !removed[file.ID()] })
	})
	err := inventory.LiveEntries(ctx, head.Table.Store, withSurvivors, func(entry inventory.Entry) error {
		if removed[entry.ID()] {
			return nil
		}
		return live.Keep(ctx, entry)
	})
	if err != nil {
		return nil, err
	}
	tombstones := manifest.NewWriter(head.Inventory, head.Table.Store, family, p.snapshotID, size)
	if err := tombstones.Remove(ctx, edit.removed); err != nil {
		return nil, err
	}
	liveManifests, liveErr := live.Close(ctx)
	tombstoneManifests, tombstoneErr := tombstones.Close(ctx)
	return append(liveManifests, tombstoneManifests...), errors.Join(liveErr, tombstoneErr)
}

// checkLiveFiles is a last count, against a fault of our own: the new manifests must hold every file that stays.
func checkLiveFiles(head *Head, edit *Edit, manifests []iceberg.ManifestFile) error {
	known, want := map[string]int{}, len(edit.added)
	for _, listed := range head.Manifests {
		known[listed.FilePath()] = len(listed.Files)
		for _, file := range listed.Files {
			if edit.removed[file.ID()] == nil {
				want++
			}
		}
	}
	got := 0
	for _, listed := range manifests {
		files, isOld := known[listed.FilePath()]
		if !isOld {
			files = int(listed.AddedDataFiles() + listed.ExistingDataFiles())
		}
		got += files
	}
	if got != want {
		return fault.New(fault.Unsafe, "the new snapshot would have %d live files instead of %d", got, want)
	}
	return nil
}

// writeManifestList also gives the snapshot its sequence number and its range of row ids.
func writeManifestList(ctx context.Context, head *Head, snapshot *table.Snapshot, manifests []iceberg.ManifestFile) error {
	metadata := head.Table.Metadata
	if metadata.Version() > 1 {
		snapshot.SequenceNumber = metadata.LastSequenceNumber() + 1
	}
	if metadata.Version() > 2 {
		snapshot.FirstRowID, snapshot.AddedRows = new(metadata.NextRowID()), new(int64)
		for _, listed := range manifests {
			if listed.ManifestContent() == iceberg.ManifestContentData && listed.FirstRowID() == nil {
				*snapshot.AddedRows += listed.AddedRows() + listed.ExistingRows()
			}
		}
	}
	var list bytes.Buffer
	err := iceberg.WriteManifestList(metadata.Version(), &list, snapshot.SnapshotID, snapshot.ParentSnapshotID, &snapshot.SequenceNumber, metadata.NextRowID(), manifests)
	if err != nil {
		return fmt.Errorf("write the manifest list: %w", err)
	}
	return storage.WriteAll(ctx, head.Table.Store, snapshot.ManifestList, list.Bytes())
}
