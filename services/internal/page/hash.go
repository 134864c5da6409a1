package page

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/serac-lakehouse/serac/services/internal/page/column"
	"github.com/serac-lakehouse/serac/services/internal/page/decode"
	"github.com/serac-lakehouse/serac/services/internal/page/format"
	"github.com/serac-lakehouse/serac/services/internal/page/input"
	"github.com/serac-lakehouse/serac/services/internal/page/record"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// ContentHash is the sum of the hashes of some rows, so their order and their division into files do not change it.
// It guards against faults, not against forgery.
type ContentHash [2]uint64

// Add returns the hash of both sets of rows together.
func (h ContentHash) Add(other ContentHash) ContentHash {
	return ContentHash{h[0] + other[0], h[1] + other[1]}
}

func (h ContentHash) String() string { return fmt.Sprintf("%016x%016x", h[0], h[1]) }

func (o Output) asInput() Input { return Input{Location: o.Location, Size: o.Size, Rows: o.Rows} }

// verifyContent holds the hash of the outputs to that of the inputs and of the given rows, and returns it.
func (s *scanner) verifyContent(ctx context.Context, job *Job, outputs []Output, given ContentHash) (ContentHash, error) {
	workers := s.budget.workers(parallelismOf(job))
	memory := s.budget.total / 4 / int64(workers)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	var adding sync.Mutex
	found, expected := ContentHash{}, given
	start := func(reader *scanner, in *Input, among int, sum *ContentHash, explain func(error) error) {
		// Where files are few, the workers share out their row groups, so that they finish together. Each holds the footer.
		const mostShares = 4
		shares := min((2*workers+among-1)/among, workers, mostShares)
		for share := range shares {
			group.Go(guarded(func() error {
				hash, err := reader.hashFile(ctx, in, memory, func(group int) bool { return group%shares == share })
				adding.Lock()
				defer adding.Unlock()
				*sum = sum.Add(hash)
				return explain(err)
			}))
		}
	}
	whole := &scanner{layout: s.layout, opener: s.opener, budget: s.budget}
	for _, output := range outputs {
		start(whole, new(output.asInput()), len(outputs), &found, func(err error) error { return explainReadBack(ctx, output.Location, err) })
	}
	for i := range job.Inputs {
		start(s, &job.Inputs[i], len(job.Inputs), &expected, func(err error) error { return blame(i, job.Inputs[i].Location, err) })
	}
	if err := group.Wait(); err != nil {
		return ContentHash{}, err
	}
	if found != expected {
		return ContentHash{}, errUnsafe("the rows of the outputs hash to %s instead of %s", found, expected)
	}
	return found, nil
}

// explainReadBack never makes an InputError, for which the caller would skip an input.
func explainReadBack(ctx context.Context, location string, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil || fault.Is(err, fault.Transient) || errors.Is(err, format.ErrTooLarge):
		return fmt.Errorf("read back %s: %w", location, err)
	default:
		return errUnsafe("%s cannot be read back: %w", location, err)
	}
}

// hashFile hashes some of a file's row groups, a column at a time, so that its memory does not grow with the table's width.
func (s *scanner) hashFile(ctx context.Context, in *Input, memory int64, takes func(group int) bool) (ContentHash, error) {
	h, number := fileHasher{scanner: s, in: in, memory: memory}, -1
	err := s.eachGroup(ctx, in, func(group *input.Group) error {
		if number++; !takes(number) {
			return nil
		}
		return h.addGroup(ctx, group)
	})
	return h.sum, err
}

// fileHasher may take its memory once for rows, and once for readers.
type fileHasher struct {
	*scanner
	in     *Input
	memory int64
	hasher record.Hasher
	sum    ContentHash
	// readers go on from one part of a row group to the next. A leaf whose reader does not fit is read from its start again.
	readers, keyReaders []*input.Reader
	limits              decode.Limits
}

func (h *fileHasher) addGroup(ctx context.Context, group *input.Group) error {
	const bytesPerRow = 32 // Its hash, and its share of the selections.
	part := h.memory / bytesPerRow
	h.readers, h.limits = make([]*input.Reader, len(h.layout.Leaves)), h.budget.limits()
	if h.keyReaders = nil; group.Rows > part {
		h.limits.ReadAhead = min(h.limits.ReadAhead, int(h.memory/2)/len(h.readers))
	}
	for rows := (column.Span{}); rows.End < group.Rows; {
		rows = column.Span{Start: rows.End, End: min(rows.End+part, group.Rows)}
		if err := h.addRows(ctx, group, rows); err != nil {
			return err
		}
	}
	return nil
}

func (h *fileHasher) addRows(ctx context.Context, group *input.Group, rows column.Span) (err error) {
	keep := h.in.keep(group, rows)
	if h.narrow != nil {
		keep, err = h.narrow(ctx, h, group, keep)
	}
	if err != nil || len(keep) == 0 {
		return err
	}
	h.hasher.Start(int(keep.Rows()))
	for leaf, reader := range h.readers {
		if h.readers[leaf] = nil; reader == nil {
			if reader, err = group.NewReader(leaf, h.in.lineage(group), h.limits); err != nil {
				return err
			}
		}
		h.hasher.StartLeaf()
		err = reader.Read(rows.End, keep, func(batch *column.Batch) error {
			h.hasher.Add(batch)
			return ctx.Err()
		})
		if err != nil {
			return err
		}
		if rows.End < group.Rows && h.hasRoomFor(reader) {
			h.readers[leaf] = reader
		}
	}
	h.sum = h.sum.Add(h.hasher.Sum())
	return nil
}

func (h *fileHasher) hasRoomFor(reader *input.Reader) bool {
	held := reader.Footprint()
	for _, other := range h.readers {
		if other != nil {
			held += other.Footprint()
		}
	}
	return int64(held) <= h.memory
}
