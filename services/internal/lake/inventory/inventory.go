// Package inventory reads a snapshot's manifests into its live files, and matches deletes to data files.
package inventory

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"golang.org/x/sync/errgroup"

	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/partition"
	"github.com/serac-lakehouse/serac/services/internal/lake/reach"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

const (
	// Enough to hide an object store's latency.
	concurrentReads   = 16
	restoreOrRollBack = "Restore the file, or roll the table back to a snapshot that does not need it."
)

// Inventory is the head of one branch of a table.
type Inventory struct {
	Table  *catalog.Table
	Branch string
	Specs  partition.Specs
	// Snapshot is nil when the table has none yet.
	Snapshot  *table.Snapshot
	Manifests []*Manifest
	Data      []*File
	Deletes   *Deletes
}

// Manifest is an entry of the manifest list, and the manifest's content.
type Manifest struct {
	iceberg.ManifestFile
	*Content
}

// Load reads the head of a branch. A table that Serac cannot interpret is a fault.Unsupported. The cache may be nil.
func Load(ctx context.Context, source *catalog.Table, branch string, cache *Cache) (*Inventory, error) {
	snapshot, err := Head(source.Metadata, branch)
	if err != nil {
		return nil, err
	}
	loaded := &Inventory{Table: source, Branch: branch, Specs: partition.SpecsOf(source.Metadata), Snapshot: snapshot}
	if snapshot != nil {
		if err := loaded.readManifests(ctx, cache); err != nil {
			return nil, err
		}
	}
	var deletes []*File
	for _, manifest := range loaded.Manifests {
		if manifest.ManifestContent() == iceberg.ManifestContentData {
			loaded.Data = append(loaded.Data, manifest.Files...)
		} else {
			deletes = append(deletes, manifest.Files...)
		}
	}
	loaded.Deletes = IndexDeletes(loaded.Specs, deletes)
	return loaded, nil
}

// Head returns a branch's snapshot, which is nil for the main branch of a table that has none.
func Head(metadata table.Metadata, branch string) (*table.Snapshot, error) {
	if branch == table.MainBranch {
		return metadata.CurrentSnapshot(), nil
	}
	for name, ref := range metadata.Refs() {
		if name == branch && ref.SnapshotRefType == table.BranchRef {
			return metadata.SnapshotByID(ref.SnapshotID), nil
		}
	}
	return nil, fault.New(fault.NotFound, "the table has no branch named %q", branch).WithRemedy("Check the policy key branch; a tag cannot be maintained.")
}

func (inv *Inventory) readManifests(ctx context.Context, cache *Cache) error {
	listed, err := inv.readManifestList(ctx)
	if err != nil {
		return err
	}
	// The cache is asked for all before it is given any, or each miss would evict the next manifest to be asked for.
	for _, entry := range listed {
		inv.Manifests = append(inv.Manifests, &Manifest{ManifestFile: entry, Content: cache.get(inv.Table, entry)})
	}
	decoders := newDecoders(listed)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrentReads)
	for i, manifest := range inv.Manifests {
		if entry := listed[i]; manifest.Content == nil {
			goGuarded(group, func() (err error) {
				if manifest.Content, err = inv.readContent(ctx, decoders, entry); err == nil {
					cache.put(inv.Table, entry, manifest.Content)
				}
				return err
			})
		}
	}
	return group.Wait()
}

func (inv *Inventory) readManifestList(ctx context.Context) ([]iceberg.ManifestFile, error) {
	if inv.Table.Metadata.Properties()["encryption.key-id"] != "" {
		return nil, fault.New(fault.Unsupported, "the table is encrypted")
	}
	if inv.Snapshot.ManifestList == "" {
		return nil, fault.New(fault.Unsupported, "the current snapshot has no manifest list")
	}
	content, err := inv.Table.Store.ReadAll(ctx, inv.Snapshot.ManifestList)
	if err != nil {
		return nil, fmt.Errorf("read the manifest list: %w", err)
	}
	err = reach.NewReader(inv.Table.Store, inv.Table.Metadata).CheckList(ctx, inv.Snapshot, content)
	if errors.Is(err, reach.ErrCorrupt) {
		return nil, fault.New(fault.Failed, "%w", err).WithRemedy(restoreOrRollBack)
	}
	if err != nil {
		return nil, err
	}
	listed, err := iceberg.ReadManifestList(bytes.NewReader(content))
	if err != nil {
		return nil, corrupt(inv.Snapshot.ManifestList, err)
	}
	return listed, nil
}

// goGuarded keeps a panic over one table's manifest from ending the process.
func goGuarded(group *errgroup.Group, work func() error) {
	group.Go(func() error { return fault.Guard(work) })
}

func corrupt(location string, cause error) error {
	return fault.New(fault.Failed, "%s is corrupt: %s", location, cause.Error()).WithRemedy(restoreOrRollBack)
}
