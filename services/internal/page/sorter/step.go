package sorter

import (
	"github.com/serac-lakehouse/serac/services/internal/page/column"
	"github.com/serac-lakehouse/serac/services/internal/page/rle"
)

// Step is the next rows in order. It is valid until the function that was given it returns.
type Step struct {
	table *table
	// join returns a store of the rows, and order has their indexes in it.
	join    func(w *worker, leaf int) (*store, error)
	order   []uint32
	weights []uint32
	// isInOrder says that the indexes only count up, and isCold that the store was filled too long ago to be in the cache.
	isInOrder, isCold bool

	audit *audit
	marks []mark
}

// Rows returns the number of rows.
func (s *Step) Rows() int64 { return int64(len(s.order)) }

// Column passes a leaf's entries to a function, which must not keep them. Each leaf must be asked for once, and
// different ones may be concurrently.
func (s *Step) Column(leaf int, take func(*column.Batch) error) error {
	w := <-s.table.workers
	defer func() { s.table.workers <- w }()
	joined, err := s.join(w, leaf)
	if err != nil {
		return err
	}
	batch := joined.view(0, joined.rows)
	if !s.isInOrder {
		batch = *joined.take(w, s.order)
	}
	if len(batch.Def) == 0 && batch.MaxDef > 0 {
		batch.Def = column.Resize(&w.bytes, batch.Entries)
		rle.Fill(batch.Def, batch.MaxDef)
	}
	s.audit.digests[leaf] += digest(&batch, s.marks)
	return take(&batch)
}

// rowsWithin returns how many of the first rows it takes to reach a weight, and at least one.
func rowsWithin(weights []uint32, weight int64) int {
	for i, own := range weights {
		if weight -= int64(own); weight <= 0 {
			return i + 1
		}
	}
	return len(weights)
}
