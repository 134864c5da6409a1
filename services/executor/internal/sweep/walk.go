package sweep

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/ownership"
	"github.com/serac-lakehouse/serac/services/internal/lake/reach"
	"github.com/serac-lakehouse/serac/services/internal/lake/storage"
)

// Enough to hide an object store's latency.
const concurrentReads = 16

// Walk is what a table reaches. It follows from the bytes that were read and nothing else, so a sweep that reads
// the same bytes again need not decode them again. It is for one sweep at a time.
type Walk struct {
	table *catalog.Table
	roots ownership.Roots
	store *witness
	live  *reach.Live
	// files is the size of live when the walk ended.
	files int
	// expected has the hashes of the live files under the roots.
	expected []uint64
}

func walk(ctx context.Context, table *catalog.Table, roots ownership.Roots) (*Walk, error) {
	w := &Walk{table: table, roots: roots, store: &witness{Store: table.Store, digests: map[string]xxh3.Uint128{}}}
	w.live = reach.NewLive(reach.NewReader(w.store, table.Metadata))
	err := w.live.AddTable(ctx, table, func(file reach.File) {
		// A busy writer may delete this very metadata file before the listing gets to it.
		if path := reach.Parse(file.Location); roots.Hold(path) && file.Location != table.MetadataLocation {
			w.expected = append(w.expected, path.Hash())
		}
	})
	w.files = w.live.Len()
	return w, err
}

// resume reports whether a new walk would find just what this one did. Catalogs give the same Metadata value only
// for the same bytes. Whatever stops a file being read is left for that new walk to report.
func (w *Walk) resume(ctx context.Context, table *catalog.Table, roots ownership.Roots) bool {
	if w == nil || w.table.Metadata != table.Metadata || w.table.MetadataLocation != table.MetadataLocation ||
		!slices.Equal(w.roots, roots) || w.live.Len() != w.files {
		return false
	}
	w.store.Store = table.Store
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(concurrentReads)
	for location, digest := range w.store.digests {
		reads.Go(func() error {
			content, err := table.Store.ReadAll(ctx, location)
			if err == nil && xxh3.Hash128(content) != digest {
				return errors.New("it has changed")
			}
			return err
		})
	}
	return reads.Wait() == nil
}

// witness remembers what was read from a store.
type witness struct {
	storage.Store
	mutex   sync.Mutex
	digests map[string]xxh3.Uint128
}

func (w *witness) ReadAll(ctx context.Context, location string) ([]byte, error) {
	content, err := w.Store.ReadAll(ctx, location)
	digest := xxh3.Hash128(content)
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.digests[location] = digest
	return content, err
}
