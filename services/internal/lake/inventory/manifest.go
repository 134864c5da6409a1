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

	"github.com/serac-lakehouse/serac/services/internal/lake/partition"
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
			if ahead = ahead[1:]; err == nil {
				err = decode(manifests[i].ManifestFile, content, withMetrics, func(entry iceberg.ManifestEntry) bool {
					more = entry.Status() == iceberg.EntryStatusDELETED || yield(entry, nil)
					return more
				})
			}
			if err != nil {
				yield(nil, err)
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

// Decoding column metrics is most of the cost of reading a manifest.
const (
	withMetrics    = true
	withoutMetrics = false
)

func decode(manifest iceberg.ManifestFile, content []byte, metrics bool, yield func(iceberg.ManifestEntry) bool) error {
	if err := decodeEntries(manifest, content, metrics, yield); err != nil {
		return corrupt(manifest.FilePath(), err)
	}
	return nil
}

// newReader guards against iceberg-go's panic on an Avro file that is not a manifest.
func newReader(manifest iceberg.ManifestFile, content []byte, metrics bool) (reader *iceberg.ManifestReader, err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("it is not a manifest")
		}
	}()
	if metrics == withoutMetrics {
		return iceberg.NewManifestReaderWithProjection(manifest, bytes.NewReader(content), iceberg.ManifestEntryProjection{})
	}
	return iceberg.NewManifestReader(manifest, bytes.NewReader(content))
}

func decodeEntries(manifest iceberg.ManifestFile, content []byte, metrics bool, yield func(iceberg.ManifestEntry) bool) error {
	reader, err := newReader(manifest, content, metrics)
	if err != nil {
		return err
	}
	defer reader.Close()
	var live int32
	for {
		entry, err := reader.ReadEntry()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		if entry.Status() != iceberg.EntryStatusDELETED {
			if live++; entry.SequenceNum() < 0 {
				return fmt.Errorf("the entry for %s has no sequence number", entry.DataFile().FilePath())
			}
		}
		if !yield(entry) {
			return nil
		}
	}
	// An Avro file cut at the end of a block reads without an error, and rewriting it would lose the rest for good.
	if listed := max(0, manifest.AddedDataFiles()) + max(0, manifest.ExistingDataFiles()); live < listed {
		return fmt.Errorf("it holds %d live files, and the manifest list says %d", live, listed)
	}
	return nil
}

func (inv *Inventory) readContent(ctx context.Context, manifest iceberg.ManifestFile) (*Content, error) {
	spec, err := inv.Specs.Get(int(manifest.PartitionSpecID()))
	if err != nil {
		return nil, err
	}
	encoded, err := fetch(ctx, inv.Table.Store, manifest)
	if err != nil {
		return nil, err
	}
	content := &Content{}
	var keyErr error
	// A position delete's bounds say which files it is for. Setting up a projection costs more than a few entries do.
	metrics := manifest.ManifestContent() == iceberg.ManifestContentDeletes || manifest.AddedDataFiles()+manifest.ExistingDataFiles()+manifest.DeletedDataFiles() < 32
	err = decode(manifest, encoded, metrics, func(entry iceberg.ManifestEntry) bool {
		var key partition.Key
		if key, keyErr = spec.KeyOf(entry.DataFile().Partition()); keyErr == nil {
			content.add(entry, key)
		}
		return keyErr == nil
	})
	if keyErr != nil {
		return nil, fmt.Errorf("%s: %w", manifest.FilePath(), keyErr)
	}
	return content, err
}

func (c *Content) add(entry iceberg.ManifestEntry, key partition.Key) {
	if entry.Status() != iceberg.EntryStatusDELETED {
		c.Files = append(c.Files, fileOf(entry, key))
		return
	}
	if c.Tombstones.Add(entry.DataFile().Count()); c.Removals == nil {
		c.Removals = map[Removal]bool{}
	}
	c.Removals[Removal{Partition: key, SnapshotID: entry.SnapshotID()}] = true
}
