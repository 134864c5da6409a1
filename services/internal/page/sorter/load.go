package sorter

import (
	"context"
	"errors"

	"github.com/serac-lakehouse/serac/services/internal/page/column"
	"github.com/serac-lakehouse/serac/services/internal/page/format"
	"github.com/serac-lakehouse/serac/services/internal/page/input"
)

// firstStride is the rows to load before anything is known of their size.
const firstStride = 2048

// loader reads pieces into a buffer of limited size, in steps. How large rows are shows only as they are decoded,
// so a step that turns out not to fit is taken back.
type loader struct {
	*table
	buffer buffer
	room   *room
	limit  int64
	// leaves are those to read, and overhead is what each row needs besides.
	leaves   []int
	overhead int64
	// expected is a guess at the rows still to come, and unsorted one at all that are for runs if they do not fit.
	expected, unsorted int64
	// stride is the most rows for the next step, and rowSize what rows have taken lately.
	stride  int64
	rowSize float64
	// lopsided says that the buffer's memory is not divided as the rows need it.
	lopsided bool

	// bookmarks say how far each leaf is in the group that was read last.
	lastGroup        *input.Group
	bookmarks, moved []input.Bookmark
	// added and digests are of each leaf in the last step, and weight is that of all rows in the buffer.
	added   []int64
	digests []uint64
	weight  int64

	extents []extent
	origins []uint64
	marks   []mark
	weights []int64
	chunks  []tagChunk
	space   sortSpace
}

func (t *table) newLoader(leaves []int, limit, overhead int64) *loader {
	l := &loader{table: t, leaves: leaves, limit: limit, overhead: overhead, stride: firstStride, rowSize: 1}
	l.bookmarks, l.moved = make([]input.Bookmark, len(t.shapes)), make([]input.Bookmark, len(t.shapes))
	l.added, l.extents, l.chunks = make([]int64, len(t.shapes)), make([]extent, len(t.shapes)), make([]tagChunk, 2*cap(t.workers))
	l.digests = make([]uint64, len(t.shapes))
	l.free()
	return l
}

// free empties the buffer and lets go of its memory.
func (l *loader) free() {
	l.room, l.space = &room{}, sortSpace{}
	l.buffer, l.lopsided, l.weight = l.newBuffer(l.room), false, 0
}

// empty keeps the memory for the next rows, unless they need it otherwise.
func (l *loader) empty() {
	if l.lopsided {
		l.free()
	}
	l.buffer.reset()
	l.weight = 0
}

// step loads the next of the queue's rows. It returns no pieces only if the buffer has rows and is full.
func (l *loader) step(ctx context.Context, queue []piece) (loaded, rest []piece, err error) {
	for {
		held, capacity := int64(l.buffer.rows()), l.capacity()
		if l.isFull(held, capacity) {
			return nil, queue, nil
		}
		loaded, rest = cut(queue, toPageEnd(queue, max(min(l.stride, capacity-held), 1)))
		count := rowsIn(loaded)
		l.room.rows = int(1.05 * float64(min(capacity, held+max(l.expected, count), 6*(held+count))))
		if l.room.limit = l.limit - max(held+count, int64(cap(l.space.words)))*l.overhead; held+count == 1 {
			l.room.rows, l.room.limit = 1, max(l.limit, 4*l.largestRow())
		}
		hasAllRoom := l.room.held.Load() == 0
		switch err = l.load(ctx, loaded); {
		case err == nil:
			l.rowSize, l.lopsided = float64(l.buffer.size())/float64(held+count), l.room.held.Load() > l.limit
			l.stride, l.expected = min(4*l.stride, l.stepRows()), l.expected-count
			l.Tidy()
			return loaded, rest, nil
		case !errors.Is(err, errNoRoom):
			return nil, nil, err
		case held > 0:
			l.lopsided = true
			return nil, queue, nil
		case count == 1 && hasAllRoom:
			return nil, nil, l.rowTooLarge(loaded[0].input)
		}
		l.free()
		l.stride, l.rowSize = max(count/4, 1), max(l.rowSize, float64(l.limit/count))
	}
}

// capacity returns the rows to fill the buffer with.
func (l *loader) capacity() int64 {
	rows := int64(0.85 * float64(l.limit) / (l.rowSize + float64(l.overhead)))
	if l.unsorted > rows {
		return min(rows, l.runRows(l.unsorted))
	}
	return rows
}

// isFull holds once another step would add little, unless that is the last.
func (l *loader) isFull(held, capacity int64) bool {
	left := capacity - held
	if held == 0 || l.unsorted > 0 && l.expected <= left {
		return false
	}
	return left <= held/16 || left < usualPageRows && held >= 4*usualPageRows
}

func (t *table) rowTooLarge(input int) error {
	return t.Blame(input, format.TooLarge("sorting a row of more than %d bytes", t.largestRow()))
}

// load adds all of the pieces' rows, or none.
func (l *loader) load(ctx context.Context, pieces []piece) error {
	for i := range l.buffer {
		l.extents[i] = l.buffer[i].extent()
	}
	from := l.buffer.rows()
	l.trace(pieces)
	err := l.each(ctx, len(l.leaves), func(w *worker, i int) error { return l.loadLeaf(ctx, w, l.leaves[i], pieces) })
	if err == nil {
		err = l.addTags(ctx, from)
	}
	if err != nil {
		for i := range l.buffer {
			l.buffer[i].truncate(l.extents[i])
			l.bookmarks[i].Rewind()
		}
		return err
	}
	l.lastGroup, l.bookmarks, l.moved = pieces[len(pieces)-1].Group, l.moved, l.bookmarks
	clear(l.moved)
	return nil
}

func (l *loader) loadLeaf(ctx context.Context, w *worker, leaf int, pieces []piece) error {
	store, lexicon, group, mark := &l.buffer[leaf], &l.lexicons[leaf], l.lastGroup, l.bookmarks[leaf]
	w.walker.ReaderMemory = int(l.limit/8) / len(l.leaves)
	add := func(batch *column.Batch) error { return store.add(lexicon.code(w, batch), &lexicon.Dictionary) }
	for i := range pieces {
		p := &pieces[i]
		if p.Group != group {
			group, mark = p.Group, input.Bookmark{}
		}
		rows := store.rows + int(p.Keep.Rows())
		err := w.walker.Read(ctx, &p.Slice, leaf, &mark, add)
		if err == nil && store.rows != rows {
			err = format.Corrupt("the column %q lacks some of its rows", l.Layout.Leaves[leaf].Path)
		}
		if err != nil {
			return l.Blame(p.input, err)
		}
	}
	l.moved[leaf], l.added[leaf] = mark, int64(store.Entries-l.extents[leaf].entries)
	rows := store.view(l.extents[leaf].rows, store.rows)
	l.digests[leaf] = digest(&rows, l.marks)
	return nil
}
