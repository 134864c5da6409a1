package inventory

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/apache/iceberg-go"

	"github.com/serac-lakehouse/serac/services/internal/lake/container"
	"github.com/serac-lakehouse/serac/services/internal/lake/storage"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

const manifestsAhead = 8

// Entry is a live file with all else that its manifest says of it. It lasts only until its visit returns.
type Entry struct {
	*File
	// Record lacks what the file inherits.
	Record *container.Record
	// NoFileSequence says that FileSequence only stands in for a number that the writer did not keep.
	NoFileSequence bool
	fields         *layout
}

// LiveEntries reads manifests again, and visits their live entries in order.
func LiveEntries(ctx context.Context, store storage.Store, manifests []*Manifest, visit func(Entry) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var ahead []func() (*container.File, error)
	for i, manifest := range manifests {
		for _, next := range manifests[i+len(ahead) : min(len(manifests), i+manifestsAhead)] {
			ahead = append(ahead, sync.OnceValues(func() (source *container.File, err error) {
				err = fault.Guard(func() (err error) {
					source, err = open(ctx, store, next)
					return err
				})
				return source, err
			}))
			go ahead[len(ahead)-1]() //nolint:errcheck // The second call, below, gets the error.
		}
		source, err := ahead[0]()
		if ahead = ahead[1:]; err != nil {
			return err
		}
		if err := manifest.liveEntries(source, visit); err != nil {
			return err
		}
	}
	return nil
}

// open does all the work on a manifest that can be done before its turn.
func open(ctx context.Context, store storage.Store, manifest *Manifest) (*container.File, error) {
	content, err := fetch(ctx, store, manifest)
	if err != nil {
		return nil, err
	}
	source, err := container.Open(content)
	if err != nil {
		return nil, corrupt(manifest.FilePath(), err)
	}
	source.Inflate()
	return source, nil
}

func (m *Manifest) liveEntries(source *container.File, visit func(Entry) error) error {
	fields, files, changed := layoutOf(source.Schema), m.Files, errors.New("it does not hold the files that it held before")
	var visitErr error
	err := source.Each(func(record *container.Record) error {
		status := iceberg.ManifestEntryStatus(record.Get(fields.status).Long())
		if status == iceberg.EntryStatusDELETED {
			return nil
		}
		if len(files) == 0 || files[0].Location != string(record.Get(fields.location).Bytes()) {
			return changed
		}
		unknown := record.Get(fields.fileSequence).IsNull() && !inheritsSequence(m, status)
		visitErr, files = visit(Entry{File: files[0], Record: record, NoFileSequence: unknown, fields: fields}), files[1:]
		return visitErr
	})
	switch {
	case visitErr != nil:
		return visitErr
	case err != nil:
		return corrupt(m.FilePath(), err)
	case len(files) > 0:
		return corrupt(m.FilePath(), changed)
	default:
		return nil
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
