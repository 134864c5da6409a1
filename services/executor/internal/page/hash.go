package page

import (
	"context"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/serac-lakehouse/serac/services/executor/internal/page/column"
	"github.com/serac-lakehouse/serac/services/executor/internal/page/input"
	"github.com/serac-lakehouse/serac/services/executor/internal/page/record"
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

// verifyContent reads the outputs back, and holds their hash to the expected one.
func (s *scanner) verifyContent(ctx context.Context, outputs []Output, expected ContentHash, parallelism int) error {
	files := make([]Input, len(outputs))
	for i, output := range outputs {
		files[i] = output.asInput()
	}
	// These errors must not be InputErrors, or the caller would skip an input for them.
	found, err := s.hashFiles(ctx, files, parallelism, func(_ int, location string, err error) error {
		if ctx.Err() != nil || fault.Is(err, fault.Transient) {
			return fmt.Errorf("read back %s: %w", location, err)
		}
		return errUnsafe("%s cannot be read back: %w", location, err)
	})
	if err == nil && found != expected {
		return errUnsafe("the rows of the outputs hash to %s instead of %s", found, expected)
	}
	return err
}

func (s *scanner) hashFiles(ctx context.Context, files []Input, parallelism int, explain func(int, string, error) error) (ContentHash, error) {
	var mutex sync.Mutex
	var total ContentHash
	workers := s.budget.workers(parallelism)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	for i := range files {
		group.Go(func() error {
			sum, err := s.hashFile(ctx, &files[i], s.budget.total/4/int64(workers))
			if err != nil {
				return explain(i, files[i].Location, err)
			}
			mutex.Lock()
			defer mutex.Unlock()
			total = total.Add(sum)
			return nil
		})
	}
	err := group.Wait()
	return total, err
}

// hashFile reads one column at a time, so that its memory does not grow with the table's width. A row group with more
// rows than the memory can hold hashes for is read once for each part.
func (s *scanner) hashFile(ctx context.Context, in *Input, memory int64) (sum ContentHash, err error) {
	const bytesPerRow = 32
	var hasher record.Hasher
	err = s.eachGroup(ctx, in, func(group *input.Group) error {
		for rows := (column.Span{}); rows.End < group.Rows; {
			rows = column.Span{Start: rows.End, End: min(rows.End+memory/bytesPerRow, group.Rows)}
			if err := s.hashRows(ctx, &hasher, in, group, rows); err != nil {
				return err
			}
			sum = sum.Add(hasher.Sum())
		}
		return nil
	})
	return sum, err
}

func (s *scanner) hashRows(ctx context.Context, hasher *record.Hasher, in *Input, group *input.Group, rows column.Span) error {
	keep := in.keep(group, rows)
	hasher.Start(int(keep.Rows()))
	for leaf := range s.layout.Leaves {
		reader, err := group.NewReader(leaf, in.lineage(group), s.budget.limits())
		if err != nil {
			return err
		}
		hasher.StartLeaf()
		err = reader.Read(rows.End, keep, func(batch *column.Batch) error {
			hasher.Add(batch)
			return ctx.Err()
		})
		if err != nil {
			return err
		}
	}
	return nil
}
