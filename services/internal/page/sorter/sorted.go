package sorter

import (
	"context"

	"github.com/serac-lakehouse/serac/services/internal/page/column"
)

// sortBytes is the memory that sorting takes for each row.
const sortBytes = 8 + 8 + 4 + 4

// sortSpace is that memory, which one buffer leaves to the next.
type sortSpace struct {
	words, spare   []uint64
	order, weights []uint32
}

// sort returns all of the buffer's rows as one step.
func (l *loader) sort(ctx context.Context) (*Step, error) {
	b, rows, space := l.buffer, l.buffer.rows(), &l.space
	if rows > cap(space.words) {
		most := rows + rows/32
		*space = sortSpace{make([]uint64, most), make([]uint64, most), make([]uint32, most), make([]uint32, most)}
	}
	step := &Step{table: l.table, order: space.order[:rows], weights: space.weights[:rows], isCold: true}
	step.join = func(_ *worker, leaf int) (*store, error) { return &b[leaf], nil }
	var err error
	fork, tags, weights := l.fork(ctx, &err), b.tags(), space.spare[:rows]
	sortRows(step.order, tags, space.words[:rows], space.spare[:rows], fork)
	fork.each(rows, func(_, from, to int) { // Tags are too large to be read out of order for this.
		for row := from; row < to; row++ {
			weights[row] = uint64(weightOf(tags.At(row)))
		}
	})
	fork.each(rows, func(_, from, to int) {
		for i, row := range step.order[from:to] {
			step.weights[from+i] = uint32(weights[row])
		}
	})
	return step, err
}

// unspilled is the source of sorted rows that stay in their buffer.
type unspilled struct {
	table   *table
	buffer  buffer
	order   []uint32
	weights []uint32
	// tagged is the rows whose tags have been given, and given those of each column.
	tagged int
	given  []int
	tags   column.Values
}

func (l *loader) keep(sorted *Step) source {
	return &unspilled{table: l.table, buffer: l.buffer, order: sorted.order, weights: sorted.weights, given: make([]int, len(l.buffer))}
}

func (u *unspilled) forgets() bool { return false }

func (u *unspilled) nextTags(context.Context, *worker) (*column.Values, error) {
	from := u.tagged
	u.tagged += rowsWithin(u.weights[from:], u.table.frameWeight(1))
	u.tags.Reset(0)
	gather(&u.tags, u.buffer.tags(), u.order[from:u.tagged])
	return &u.tags, nil
}

func (u *unspilled) read(w *worker, leaf, rows int, into *store) error {
	from := u.given[leaf]
	u.given[leaf] += rows
	return into.add(u.buffer[leaf].take(w, u.order[from:from+rows]), &u.table.lexicons[leaf].Dictionary)
}
