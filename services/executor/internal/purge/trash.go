package purge

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"golang.org/x/sync/errgroup"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/executor/internal/sweep"
	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/reach"
	"github.com/serac-lakehouse/serac/services/internal/lake/storage"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

const (
	concurrentCopies = 16
	namedInTrash     = "the table names its copy in the trash"
)

var errOccupied = errors.New("another file is there")

// Restore brings files back from the trash. It puts up with damage, since it may be a manifest that is missing.
type Restore struct {
	Table *catalog.Table
	live  *reach.Live
}

func (r *Restore) store() storage.Store { return r.Table.Store }

func (r *Restore) prepare(ctx context.Context, _ *workerv1.Lot, batch []*item) error {
	if r.live == nil {
		r.live = reach.NewLive(reach.NewReader(r.store(), r.Table.Metadata))
		if _, err := r.live.AddReadable(ctx, r.Table.Metadata.Snapshots(), func(reach.File) {}); err != nil {
			return err
		}
	}
	return each(ctx, batch, func(file *item) error {
		if !isTrashOf(file.GetTrashLocation(), file.GetLocation()) {
			return fmt.Errorf("%s is not in the trash", file.GetLocation())
		}
		err := prepareRestore(ctx, r.store(), file)
		if err == nil && isNamedInTrash(r.live, file) {
			file.settle(seracv1.LedgerState_LEDGER_STATE_RESTORED, namedInTrash)
		}
		return err
	})
}

func (*Restore) confirm(context.Context, []*item) error { return nil }

// isNamedInTrash reports whether someone has rescued a file by adding it to the table where it lies.
func isNamedInTrash(live *reach.Live, file *item) bool {
	match, _ := live.Match(file.GetTrashLocation()) // Only a near match can fail.
	return file.GetTrashLocation() != "" && match == reach.Exact
}

// isTrashOf reports whether a location is where the trash of some root would hold an original.
func isTrashOf(trash, original string) bool {
	inTrash, path := reach.Parse(trash), reach.Parse(original)
	at := strings.LastIndex(inTrash.Key, "/"+sweep.TrashDirectory)
	return at >= 0 && path == reach.Path{Store: inTrash.Store, Key: inTrash.Key[:at+1] + inTrash.Key[at+1+len(sweep.TrashDirectory):]}
}

// prepareRestore dooms the copy in the trash once the original is back.
func prepareRestore(ctx context.Context, store storage.Store, file *item) error {
	err := copyVerified(ctx, store, file.GetTrashLocation(), file.GetLocation(), file.GetSize())
	if errors.Is(err, fs.ErrNotExist) {
		// An earlier attempt may have finished, and died before it could say.
		if info, statErr := store.Stat(ctx, file.GetLocation()); statErr == nil && info.Size == file.GetSize() {
			err = nil
		}
	}
	if errors.Is(err, errOccupied) {
		return fault.New(fault.Failed, "cannot restore %s: %w", file.GetLocation(), err).WithRemedy("The one to restore is at %s.", file.GetTrashLocation())
	}
	if err == nil {
		file.doom(file.GetTrashLocation(), seracv1.LedgerState_LEDGER_STATE_RESTORED)
	}
	return err
}

// copyVerified returns nil only if both locations now hold the same file. It never overwrites.
func copyVerified(ctx context.Context, store storage.Store, from, to string, size int64) error {
	err := store.Copy(ctx, from, to)
	wasThere := errors.Is(err, fs.ErrExist)
	if err != nil && !wasThere {
		return err
	}
	copied, err := store.Stat(ctx, to)
	switch {
	case err != nil:
		return err
	case copied.Size != size && wasThere:
		return errOccupied
	case copied.Size != size:
		return fmt.Errorf("the copy of %s has %d bytes, and not %d", from, copied.Size, size)
	case wasThere:
		return compare(ctx, store, from, to, size)
	default:
		return nil
	}
}

func compare(ctx context.Context, store storage.Store, first, second string, size int64) error {
	const chunkSize = 4 << 20
	var readers [2]storage.Reader
	var chunks [2][]byte
	for i, location := range []string{first, second} {
		reader, err := store.Open(ctx, location)
		if err != nil {
			return err
		}
		defer reader.Close()
		readers[i], chunks[i] = reader, make([]byte, min(size+1, chunkSize))
	}
	// The last read passes the end, where a longer file would differ.
	for offset := int64(0); offset <= size; offset += chunkSize {
		var read [2]int
		for i, reader := range readers {
			var err error
			if read[i], err = reader.ReadAt(chunks[i], offset); err != nil && !errors.Is(err, io.EOF) {
				return err
			}
		}
		if !bytes.Equal(chunks[0][:read[0]], chunks[1][:read[1]]) {
			return errOccupied
		}
	}
	return nil
}

// each works on a batch's files in parallel. A failure is that file's alone.
func each(ctx context.Context, batch []*item, work func(*item) error) error {
	var crew errgroup.Group
	for first := range min(concurrentCopies, len(batch)) {
		crew.Go(func() error {
			for i := first; i < len(batch) && ctx.Err() == nil; i += concurrentCopies {
				batch[i].err = fault.Guard(func() error { return work(batch[i]) })
			}
			return ctx.Err()
		})
	}
	return crew.Wait()
}
