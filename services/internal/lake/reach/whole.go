package reach

import (
	"context"
	"fmt"

	"github.com/apache/iceberg-go/table"

	"github.com/serac-lakehouse/serac/services/internal/lake/container"
)

// An Avro file that is cut at the end of a block reads without an error. Taken for whole, it would have a commit drop
// the files that it lost, and a purge delete them. The checks against that are all here.

const (
	// javaBlockBytes is where Iceberg's Java library ends a block.
	javaBlockBytes = 64_000
	// No other writer ends a block of a manifest list before one of these.
	fewestInFullBlock = 50
	smallestFullBlock = 15_000
)

// Counts are a manifest's entries by status, as its list gives them. They are zero where it gives none.
type Counts struct{ added, existing, deleted int64 }

// CountsOf takes a negative count for an absent one.
func CountsOf[N int32 | int64](added, existing, deleted N) Counts {
	return Counts{int64(max(0, added)), int64(max(0, existing)), int64(max(0, deleted))}
}

func (c Counts) live() int64 { return c.added + c.existing }

// CheckManifest holds the live entries, all entries and the size of a manifest against its list. The length counts
// only where the entries prove nothing, since tools that rewrite a table's paths leave it as it was.
func (c Counts) CheckManifest(length, live, all int64, size int) error {
	if live < c.live() {
		return fmt.Errorf("it holds %d live files, and the manifest list says %d", live, c.live())
	}
	if isProven := c != (Counts{}) && live == c.live() && all > 0; !isProven && int64(size) < length {
		return fmt.Errorf("it has %d bytes, and the manifest list says %d", size, length)
	}
	return nil
}

// isJavas reports whether Iceberg's Java library wrote a list.
func isJavas(list *container.File) bool {
	return list.Meta("iceberg.schema") != "" && list.Meta("format-version") != ""
}

func endsJavaBlock(list *container.File) bool {
	return isJavas(list) && list.LastBlockBytes >= javaBlockBytes
}

// mayBeCut is false for a list too short to fill a block. Some writers miscount their summaries, so those are heeded
// only where a cut is possible, in this list or in one that it was made from.
func mayBeCut(list *container.File, manifests int) bool {
	return manifests == 0 || manifests >= fewestInFullBlock || endsJavaBlock(list) || !isJavas(list) && list.LastBlockBytes >= smallestFullBlock
}

// listTotals are the counts of a manifest list's entries.
type listTotals struct {
	// Engines list the delete manifests last, so those are the first to be lost.
	dataFiles, deleteFiles int64
	// added and removed are the files that the list's own snapshot added and removed.
	added, removed                   int64
	counted, mayBeCut, endsJavaBlock bool
}

func (t *listTotals) add(counts Counts, ofDeletes, isNew bool) {
	if ofDeletes {
		t.deleteFiles += counts.live()
	} else {
		t.dataFiles += counts.live()
	}
	if isNew {
		t.added, t.removed = t.added+counts.added, t.removed+counts.deleted
	}
}

func (t *listTotals) files() int64 { return t.dataFiles + t.deleteFiles }

func summaryTotals(snapshot *table.Snapshot) (dataFiles, deleteFiles int64) {
	return summaryCount(snapshot, "total-data-files"), summaryCount(snapshot, "total-delete-files")
}

func (t *listTotals) isShort(snapshot *table.Snapshot) bool {
	dataFiles, deleteFiles := summaryTotals(snapshot)
	return t.counted && (t.dataFiles < dataFiles || t.deleteFiles < deleteFiles)
}

// shortfall is an error for a list that may be cut, and has fewer files than the snapshot's summary.
func (t *listTotals) shortfall(snapshot *table.Snapshot) error {
	if !t.mayBeCut || !t.isShort(snapshot) {
		return nil
	}
	dataFiles, deleteFiles := summaryTotals(snapshot)
	return corrupt(snapshot.ManifestList, fmt.Errorf("it lists %d data files and %d delete files, and the snapshot's summary says %d and %d",
		t.dataFiles, t.deleteFiles, dataFiles, deleteFiles))
}

// CheckList refuses a manifest list that has lost entries, for those who would build a snapshot on it.
func (r *Reader) CheckList(ctx context.Context, snapshot *table.Snapshot, content []byte) error {
	list, err := readList(snapshot, content, func(Manifest) {})
	if err != nil {
		return err
	}
	if err := r.checkAncestors(ctx, snapshot, list); err != nil {
		return err
	}
	return r.checkOwn(ctx, snapshot, list)
}

// checkAncestors finds the cut list that an engine has since built on. Its descendants inherit its shortfall, in lists
// that are whole.
func (r *Reader) checkAncestors(ctx context.Context, snapshot *table.Snapshot, list *listTotals) (err error) {
	passed := map[int64]bool{}
	for list.isShort(snapshot) && !passed[snapshot.SnapshotID] {
		if _, isSound := r.soundAncestry.Load(snapshot.SnapshotID); isSound {
			break
		}
		passed[snapshot.SnapshotID] = true
		if snapshot, list, err = r.parentOf(ctx, snapshot); list != nil && list.endsJavaBlock {
			err = r.checkOwn(ctx, snapshot, list)
		}
		if err != nil {
			return err
		}
		if list == nil {
			break
		}
	}
	for id := range passed {
		r.soundAncestry.Store(id, true)
	}
	return nil
}

// checkOwn excuses a shortfall if the parent's list accounts for all files, since a miscount passes from one summary to the next.
func (r *Reader) checkOwn(ctx context.Context, snapshot *table.Snapshot, list *listTotals) error {
	shortfall := list.shortfall(snapshot)
	if shortfall == nil {
		return r.checkAgainstParent(ctx, snapshot, list)
	}
	expected, isKnown, err := r.expectedFiles(ctx, snapshot, list)
	if err != nil || isKnown && list.files() >= expected {
		return err
	}
	return shortfall
}

// checkAgainstParent stands in for totals that are absent or too low.
func (r *Reader) checkAgainstParent(ctx context.Context, snapshot *table.Snapshot, list *listTotals) error {
	dataFiles, deleteFiles := summaryTotals(snapshot)
	hasTotals := snapshot.Summary != nil && snapshot.Summary.Properties["total-data-files"] != ""
	agrees := hasTotals && list.dataFiles == dataFiles && list.deleteFiles == deleteFiles
	// Not every writer records the files that it deletes.
	mayDropFiles := snapshot.Summary != nil && (snapshot.Summary.Operation == table.OpDelete || snapshot.Summary.Operation == table.OpOverwrite)
	if !list.counted || !list.mayBeCut || agrees || mayDropFiles {
		return nil
	}
	expected, isKnown, err := r.expectedFiles(ctx, snapshot, list)
	if isKnown && list.files() < expected {
		return corrupt(snapshot.ManifestList, fmt.Errorf("it lists %d files, and the snapshot before it and what has changed since make %d", list.files(), expected))
	}
	return err
}

// expectedFiles works out a snapshot's live files from its parent's list, if that is still to be had.
func (r *Reader) expectedFiles(ctx context.Context, snapshot *table.Snapshot, list *listTotals) (files int64, isKnown bool, err error) {
	_, before, err := r.parentOf(ctx, snapshot)
	if before == nil {
		return 0, false, err
	}
	added := max(list.added, summaryCount(snapshot, "added-data-files")+summaryCount(snapshot, "added-delete-files"))
	removed := max(list.removed, summaryCount(snapshot, "deleted-data-files")+summaryCount(snapshot, "removed-delete-files"))
	return before.files() + added - removed, before.counted, nil
}

// parentOf returns no list if the parent has expired, or its list is damaged.
func (r *Reader) parentOf(ctx context.Context, snapshot *table.Snapshot) (parent *table.Snapshot, list *listTotals, err error) {
	if snapshot.ParentSnapshotID != nil {
		parent = r.history.SnapshotByID(*snapshot.ParentSnapshotID)
	}
	if parent == nil || parent.ManifestList == "" {
		return nil, nil, nil
	}
	content, err := r.store.ReadAll(ctx, parent.ManifestList)
	if err == nil {
		list, err = readList(parent, content, func(Manifest) {})
	}
	switch {
	case IsDamage(err):
		return nil, nil, nil
	case err != nil:
		return nil, nil, fmt.Errorf("read a manifest list: %w", err)
	}
	return parent, list, nil
}
