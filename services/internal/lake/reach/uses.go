package reach

import (
	"context"
	"slices"

	"github.com/apache/iceberg-go/table"
)

// Use is what a snapshot's manifests need of the table's metadata.
type Use struct {
	SpecIDs []int
	// Deletes says that it has live delete files.
	Deletes bool
}

// Uses remembers the Use of each manifest list that was read, which never changes.
type Uses map[string]Use

// Of reads a snapshot's manifest list, unless it is known.
func (u Uses) Of(ctx context.Context, reader *Reader, snapshot *table.Snapshot) (Use, error) {
	use, isKnown := u[snapshot.ManifestList]
	if isKnown {
		return use, nil
	}
	_, err := reader.eachManifest(ctx, snapshot, func(manifest Manifest) {
		if use.Deletes = use.Deletes || manifest.Deletes; !slices.Contains(use.SpecIDs, manifest.SpecID) {
			use.SpecIDs = append(use.SpecIDs, manifest.SpecID)
		}
	})
	if err == nil && snapshot.ManifestList != "" {
		u[snapshot.ManifestList] = use
	}
	return use, err
}
