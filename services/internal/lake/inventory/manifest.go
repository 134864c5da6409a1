package inventory

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"sync"

	"github.com/apache/iceberg-go"

	"github.com/serac-lakehouse/serac/services/internal/lake/storage"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// Manifests are fetched ahead whole but decoded one at a time, because decoded entries are many times larger.
const manifestsAhead = 8

// LiveEntries streams the manifests' live entries whole and in order, with all that they inherit filled in.
func LiveEntries(ctx context.Context, store storage.Store, manifests []*Manifest) iter.Seq2[iceberg.ManifestEntry, error] {
	return func(yield func(iceberg.ManifestEntry, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		var ahead []func() ([]byte, error)
		more := true
		for i := 0; more && i < len(manifests); i++ {
			for _, next := range manifests[i+len(ahead) : min(len(manifests), i+manifestsAhead)] {
				ahead = append(ahead, sync.OnceValues(func() ([]byte, error) { return fetch(ctx, store, next) }))
				go ahead[len(ahead)-1]() //nolint:errcheck // The second call, below, gets the error.
			}
			content, err := ahead[0]()
			if ahead = ahead[1:]; err != nil {
				yield(nil, err)
				return
			}
			err = decodeLive(manifests[i].ManifestFile, content, func(entry iceberg.ManifestEntry) bool {
				more = yield(entry, nil)
				return more
			})
			if err != nil {
				yield(nil, corrupt(manifests[i].FilePath(), err))
				return
			}
		}
	}
}

func fetch(ctx context.Context, store storage.Store, manifest iceberg.ManifestFile) ([]byte, error) {
	if len(manifest.KeyMetadata()) > 0 {
		return nil, fault.New(fault.Unsupported, "the table's manifests are encrypted")
	}
	content, err := store.ReadAll(ctx, manifest.FilePath())
	if err != nil {
		return nil, fmt.Errorf("read a manifest: %w", err)
	}
	return content, nil
}

// newReader guards against iceberg-go's panic on an Avro file that is not a manifest.
func newReader(manifest iceberg.ManifestFile, content io.Reader, withMetrics bool) (reader *iceberg.ManifestReader, err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("it is not a manifest")
		}
	}()
	if withMetrics {
		return iceberg.NewManifestReader(manifest, content)
	}
	return iceberg.NewManifestReaderWithProjection(manifest, content, iceberg.ManifestEntryProjection{})
}

// decodeLive yields live entries until yield returns false.
func decodeLive(manifest iceberg.ManifestFile, content []byte, yield func(iceberg.ManifestEntry) bool) error {
	reader, err := newReader(manifest, bytes.NewReader(content), true)
	if err != nil {
		return err
	}
	defer reader.Close()
	for live := 0; ; {
		entry, err := reader.ReadEntry()
		switch {
		case errors.Is(err, io.EOF):
			return checkCount(manifest, live)
		case err != nil:
			return err
		case entry.Status() == iceberg.EntryStatusDELETED:
		case yield(entry):
			live++
		default:
			return nil
		}
	}
}

// checkCount catches an Avro file cut at the end of a block. It reads without an error, and rewriting it would lose
// the rest for good.
func checkCount(manifest iceberg.ManifestFile, live int) error {
	if listed := int(max(0, manifest.AddedDataFiles()) + max(0, manifest.ExistingDataFiles())); live < listed {
		return fmt.Errorf("it holds %d live files, and the manifest list says %d", live, listed)
	}
	return nil
}
