package inventory

import (
	"context"
	"slices"

	"github.com/apache/iceberg-go"
	"golang.org/x/sync/errgroup"
)

// Extent is what a manifest says of one column of a data file.
type Extent struct {
	// Lower and Upper are in Iceberg's single-value serialization, and nil when absent.
	Lower, Upper []byte
	// These are all false when the counts are absent.
	NoNull, SomeNull, AllNull bool
}

// extents are those of some fields, for each file of a manifest.
type extents struct {
	fields []int
	files  [][]Extent
}

// Extents returns the fields' extents for each of inv.Data. It reads only the manifests that it has not yet read
// for these fields, and their content then holds the answer.
func (inv *Inventory) Extents(ctx context.Context, fields []int) ([][]Extent, error) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrentReads)
	found := make([][][]Extent, len(inv.Manifests))
	for i, manifest := range inv.Manifests {
		if known := manifest.extents.Load(); known != nil && slices.Equal(known.fields, fields) {
			found[i] = known.files
		} else if manifest.ManifestContent() == iceberg.ManifestContentData && len(manifest.Files) > 0 {
			goGuarded(group, func() (err error) {
				if found[i], err = inv.readExtents(ctx, manifest, fields); err == nil {
					manifest.extents.Store(&extents{fields: fields, files: found[i]})
				}
				return err
			})
		}
	}
	err := group.Wait()
	return slices.Concat(found...), err
}

func (inv *Inventory) readExtents(ctx context.Context, manifest *Manifest, fields []int) (files [][]Extent, err error) {
	err = LiveEntries(ctx, inv.Table.Store, []*Manifest{manifest}, func(entry Entry) error {
		found := make([]Extent, len(fields))
		for i, id := range fields {
			found[i] = entry.Extent(id)
		}
		files = append(files, found)
		return nil
	})
	return files, err
}
