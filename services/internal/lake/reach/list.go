package reach

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/apache/iceberg-go/table"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/lake/container"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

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
	list, err := readList(snapshot, content, visit)
	if err == nil {
		// Files may be deleted on this list's word, so nothing excuses a shortfall.
		err = list.shortfall(snapshot)
	}
	if err == nil {
		err = r.checkAncestors(ctx, snapshot, list)
	}
	if err == nil {
		err = r.checkAgainstParent(ctx, snapshot, list)
	}
	return int64(len(content)), err
}

// readList sums up a manifest list as it visits the entries.
func readList(snapshot *table.Snapshot, content []byte, visit func(Manifest)) (*listTotals, error) {
	list, err := container.Open(content)
	if err != nil {
		return nil, corrupt(snapshot.ManifestList, err)
	}
	field := list.Schema.Field
	path, length, specID, kind, key := field("manifest_path"), field("manifest_length"), field("partition_spec_id"), field("content"), field("key_metadata")
	// Writers differ in the names of the counts.
	count := func(status string) *container.Field {
		return cmp.Or(field(status+"_files_count"), field(status+"_data_files_count"))
	}
	addedBy, added, existing, deleted := field("added_snapshot_id"), count("added"), count("existing"), count("deleted")
	totals, manifests, counted := &listTotals{}, 0, true
	err = list.Each(func(record *container.Record) error {
		location := record.Get(path).Bytes()
		if len(location) == 0 {
			return errors.New("it is not a manifest list")
		}
		counts, ofDeletes := CountsOf(record.Get(added).Long(), record.Get(existing).Long(), record.Get(deleted).Long()), record.Get(kind).Long() != 0
		totals.add(counts, ofDeletes, record.Get(addedBy).Long() == snapshot.SnapshotID)
		// A list of format version 1 need not count the files.
		manifests, counted = manifests+1, counted && (counts != Counts{} || snapshot.SequenceNumber > 0)
		visit(Manifest{
			File:   File{Location: string(location), Size: record.Get(length).Long(), Kind: seracv1.FileKind_FILE_KIND_MANIFEST},
			SpecID: int(record.Get(specID).Long()), Deletes: ofDeletes && counts.live() > 0,
			counts: counts, encrypted: len(record.Get(key).Bytes()) > 0,
		})
		return nil
	})
	totals.counted, totals.mayBeCut, totals.endsJavaBlock = counted, mayBeCut(list, manifests), endsJavaBlock(list)
	return totals, corrupt(snapshot.ManifestList, err)
}
