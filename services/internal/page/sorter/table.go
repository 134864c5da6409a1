package sorter

import (
	"cmp"
	"context"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/serac-lakehouse/serac/services/internal/page/column"
	"github.com/serac-lakehouse/serac/services/internal/page/input"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// table is what buffers have in common that can exchange rows. One goroutine drives it.
type table struct {
	*Options
	// shapes has the layout's leaves, and then the tags, which move as one more column.
	shapes    []column.Leaf
	lexicons  []lexicon
	keys      *keys
	workers   chan *worker
	markLimit uint64
}

// worker is the working memory of one goroutine.
type worker struct {
	walker       input.Walker
	coded, taken column.Batch
	indexes      []uint32
	// joined is one column of the rows that a step merges.
	joined   store
	bytes    []byte
	tagParts tagParts
}

func newTable(options *Options, keyLeaves []int, workers int, lexicons int64) *table {
	t := &table{Options: options, workers: make(chan *worker, workers), markLimit: markLimit(options.Inputs)}
	for _, leaf := range options.Layout.Leaves {
		t.shapes = append(t.shapes, leaf.Leaf)
		t.lexicons = append(t.lexicons, newLexicon(leaf.Leaf, int(lexicons)/len(options.Layout.Leaves)))
	}
	t.shapes, t.lexicons = append(t.shapes, column.Leaf{}), append(t.lexicons, lexicon{})
	t.keys = newKeys(options, keyLeaves)
	t.renewWorkers()
	return t
}

// renewWorkers lets go of the memory that the workers have gathered.
func (t *table) renewWorkers() {
	t.workers = make(chan *worker, cap(t.workers))
	for range cap(t.workers) {
		t.workers <- &worker{walker: input.Walker{Limits: t.Limits}}
	}
}

// stopCoding lets go of what only loading needs.
func (t *table) stopCoding() {
	t.keys = nil
	for i := range t.lexicons {
		t.lexicons[i].interner = nil
	}
}

func (t *table) tagColumn() int { return len(t.shapes) - 1 }

// each runs the task for every number below count, in parallel. It starts with the last, as tags take longest.
func (t *table) each(ctx context.Context, count int, task func(w *worker, i int) error) error {
	var left atomic.Int64
	left.Store(int64(count))
	work := func() error {
		w := <-t.workers
		defer func() { t.workers <- w }()
		for i := left.Add(-1); i >= 0; i = left.Add(-1) {
			if err := task(w, int(i)); err != nil {
				left.Store(0)
				return err
			}
		}
		return nil
	}
	var group errgroup.Group
	for range min(cap(t.workers), count) - 1 {
		group.Go(func() error { return fault.Guard(work) })
	}
	err := fault.Guard(work)
	if others := group.Wait(); err == nil {
		err = others
	}
	if err != nil {
		return err
	}
	return ctx.Err()
}

// fork shares out passes over rows.
type fork struct {
	parts int
	run   func(task func(part int))
}

var serial = fork{parts: 1, run: func(task func(int)) { task(0) }}

// fork notes the first error.
func (t *table) fork(ctx context.Context, err *error) fork {
	parts := 2 * cap(t.workers)
	return fork{parts: parts, run: func(task func(int)) {
		*err = cmp.Or(*err, t.each(ctx, parts, func(_ *worker, part int) error { task(part); return nil }))
	}}
}

// each gives every part an equal share of so many rows.
func (f fork) each(rows int, task func(part, from, to int)) {
	f.run(func(part int) { task(part, part*rows/f.parts, (part+1)*rows/f.parts) })
}

// buffer holds rows, a store for each of a table's shapes.
type buffer []store

func (t *table) newBuffer(room *room) buffer {
	b := make(buffer, len(t.shapes))
	for i, shape := range t.shapes {
		b[i].room = room
		b[i].reset(shape)
	}
	return b
}

func (b buffer) rows() int { return b[len(b)-1].rows }

func (b buffer) tags() *column.Values { return &b[len(b)-1].Values }

func (b buffer) reset() {
	for i := range b {
		b[i].reset(b[i].leaf)
	}
}

func (b buffer) size() (size int64) {
	for i := range b {
		size += int64(b[i].size())
	}
	return size
}
