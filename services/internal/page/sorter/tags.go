package sorter

import (
	"context"

	"github.com/serac-lakehouse/serac/services/internal/page/column"
)

// tagChunk is the rows of a step that one worker tags at a time.
type tagChunk struct {
	from, to int
	tags     column.Batch
}

// addTags tags the buffer's rows from the given one on.
func (l *loader) addTags(ctx context.Context, from int) error {
	weight, err := l.weigh(from)
	if err == nil {
		err = l.keys.learn(l.lexicons)
	}
	for done := 0; done < len(l.origins) && err == nil; {
		chunks := l.nextChunks(done)
		done = chunks[len(chunks)-1].to
		err = l.each(ctx, len(chunks), func(_ *worker, i int) error {
			c := &chunks[i]
			c.tags.Entries = c.to - c.from
			return l.keys.tag(&c.tags.Values, l.buffer, from+c.from, l.origins[c.from:c.to], l.weights[c.from:c.to])
		})
		for i := 0; i < len(chunks) && err == nil; i++ {
			err = l.buffer[l.tagColumn()].add(&chunks[i].tags, nil)
		}
	}
	if err == nil {
		l.weight += weight
	}
	return err
}

// trace finds the origin of each of the pieces' rows, and marks some.
func (l *loader) trace(pieces []piece) {
	origins, marks := l.origins[:0], l.marks[:0]
	for _, p := range pieces {
		for _, span := range p.Keep {
			for origin, end := originAt(p.input, p.Group.FirstRow+span.Start), originAt(p.input, p.Group.FirstRow+span.End); origin < end; origin++ {
				origins, marks = append(origins, origin), l.mark(marks, len(origins), origin)
			}
		}
	}
	l.origins, l.marks = origins, marks
}

// weigh finds the weight of each new row, and returns their total.
func (l *loader) weigh(from int) (total int64, err error) {
	clear(column.Resize(&l.weights, len(l.origins)))
	var common int64
	for _, leaf := range l.leaves {
		common += l.buffer[leaf].weigh(from, l.weights)
	}
	for i := range l.weights {
		if l.weights[i] += common; l.weights[i] > l.largestRow() {
			return 0, l.rowTooLarge(inputOf(l.origins[i]))
		}
		total += l.weights[i]
	}
	return total, nil
}

// nextChunks cuts by weight, since keys can be as long as their rows.
func (l *loader) nextChunks(from int) []tagChunk {
	for i := range l.chunks {
		to := from
		for left := l.limit / 32 / int64(len(l.chunks)); to < len(l.weights) && (left > 0 || to == from); to++ {
			left -= l.weights[to] + tagOverhead
		}
		if l.chunks[i].from, l.chunks[i].to, from = from, to, to; to == len(l.weights) {
			return l.chunks[:i+1]
		}
	}
	return l.chunks
}

// scan passes over the queue's rows, and shows the visitor the tags of each step.
func (l *loader) scan(ctx context.Context, queue []piece, visit func([]piece, *column.Values) error) error {
	for len(queue) > 0 {
		l.empty()
		loaded, rest, err := l.step(ctx, queue)
		if err == nil {
			err = visit(loaded, l.buffer.tags())
		}
		if err != nil {
			return err
		}
		queue = rest
	}
	return nil
}
