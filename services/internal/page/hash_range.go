package page

import (
	"cmp"
	"context"
	"iter"

	"github.com/serac-lakehouse/serac/services/internal/page/column"
	"github.com/serac-lakehouse/serac/services/internal/page/format"
	"github.com/serac-lakehouse/serac/services/internal/page/input"
	"github.com/serac-lakehouse/serac/services/internal/page/project"
)

// narrow finds which of some kept rows lie in the job's range, for verification: by arrow-go, and not as the sorter does.
func (s *sorting) narrow(ctx context.Context, h *fileHasher, group *input.Group, keep column.Selection) (narrowed column.Selection, err error) {
	leaves, err := s.plan.layout.FlatLeaves(s.job.Key.IDs())
	if err != nil || len(keep) == 0 {
		return nil, err
	}
	cursors, values := make([]valueCursor, len(leaves)), make([][]byte, len(leaves))
	for i, leaf := range leaves {
		if i == len(h.keyReaders) {
			reader, err := group.NewReader(leaf, h.in.lineage(group), h.limits)
			if err != nil {
				return nil, err
			}
			h.keyReaders = append(h.keyReaders, reader)
		}
		pull, stop := iter.Pull2(batchesOf(ctx, h.keyReaders[i], keep))
		defer stop()
		cursors[i] = valueCursor{leaf: s.plan.layout.Leaves[leaf], pull: pull, batch: &column.Batch{}, single: []byte{}}
	}
	var key []byte
	for _, span := range keep {
		for row := span.Start; row < span.End; row++ {
			for i := range cursors {
				if values[i], err = cursors[i].next(); err != nil {
					return nil, err
				}
			}
			if key, err = s.job.Key.Append(key[:0], values, s.job.Scales); err != nil {
				return nil, err
			}
			if s.options.InRange(key) {
				narrowed = narrowed.With(row)
			}
		}
	}
	return narrowed, nil
}

// batchesOf yields the kept rows, and then always an error, since more were asked for.
func batchesOf(ctx context.Context, reader *input.Reader, keep column.Selection) iter.Seq2[*column.Batch, error] {
	return func(yield func(*column.Batch, error) bool) {
		wanted := true
		err := reader.Read(keep[len(keep)-1].End, keep, func(batch *column.Batch) error {
			if wanted = yield(batch, nil); !wanted {
				return errStopped
			}
			return ctx.Err()
		})
		if wanted {
			yield(nil, cmp.Or(err, format.Corrupt("a key column lacks some of its rows")))
		}
	}
}

// valueCursor goes through a leaf that has one entry for each row.
type valueCursor struct {
	leaf           *project.Node
	pull           func() (*column.Batch, error, bool)
	batch          *column.Batch
	entry, present int
	single         []byte
}

// next returns a value in Iceberg's single-value serialization, or nil for null. It is valid until the next call.
func (c *valueCursor) next() (value []byte, err error) {
	for ; c.entry == c.batch.Entries; c.entry, c.present = 0, 0 {
		if c.batch, err, _ = c.pull(); err != nil {
			return nil, err
		}
	}
	if def, _ := c.batch.Levels(c.entry); def == c.batch.MaxDef {
		c.single = c.leaf.AppendSingle(c.single[:0], c.batch.Value(c.present))
		value, c.present = c.single, c.present+1
	}
	c.entry++
	return value, nil
}
