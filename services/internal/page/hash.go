package page

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/serac-lakehouse/serac/services/internal/page/column"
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
		// Where files are few, the workers share out their row groups, so that they finish together.
		shares := min((2*workers+among-1)/among, workers)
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

// hashFile reads one column at a time, so that its memory does not grow with the table's width. A row group with more
// rows than the memory can hold hashes for is read once for each part.
func (s *scanner) hashFile(ctx context.Context, in *Input, memory int64, takes func(group int) bool) (sum ContentHash, err error) {
	var hasher record.Hasher
	number := -1
	err = s.eachGroup(ctx, in, func(group *input.Group) error {
		if number++; !takes(number) {
			return nil
		}
		for rows := (column.Span{}); rows.End < group.Rows; {
			rows = column.Span{Start: rows.End, End: min(rows.End+memory/record.HashSize, group.Rows)}
			if err := s.hashRows(ctx, &hasher, in, group, rows); err != nil {
				return err
			}
			sum = sum.Add(hasher.Sum())
		}
		return nil
	})
	return sum, err
}

func (s *scanner) hashRows(ctx context.Context, hasher *record.Hasher, in *Input, group *input.Group, rows column.Span) (err error) {
	keep := in.keep(group, rows)
	if s.narrow != nil {
		keep, err = s.narrow(ctx, in, group, keep)
	}
	if hasher.Start(int(keep.Rows())); err != nil || len(keep) == 0 {
		return err
	}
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
