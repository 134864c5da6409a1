package sorter

import (
	"bytes"
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/serac-lakehouse/serac/services/internal/page/column"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// source gives rows in order. Its tags and each of its leaves are read apart, the tags ahead of the others.
type source interface {
	// nextTags returns those of some more rows, or none at the end. They are valid until the next call.
	nextTags(ctx context.Context, w *worker) (*column.Values, error)
	// read adds a leaf of the next rows to a store.
	read(w *worker, leaf, rows int, into *store) error
	// forgets reports whether nextTags lets go of the rows that came before.
	forgets() bool
}

// cursor is a place in the tags of a source.
type cursor struct {
	source
	tags        *column.Values
	next, count int
}

// warmTags is how many of a source's tags are brought into the cache at once. The CPU cannot follow so many sources by itself.
const warmTags = 24

// lineup is the order of some rows, as their tags have it.
type lineup struct {
	sources []uint8
	weights []uint32
	marks   []mark
}

// merger interleaves sources. It lines up the next rows by their tags while the columns of the last are written.
type merger struct {
	table      *table
	cursors    []cursor
	tournament *tournament
	worker     worker
	// audit is nil unless the rows go to the outputs.
	audit *audit
	// waits says that the winner's tag is lined up, and is the last before its source forgets.
	waits bool

	// counts has the rows that each source gives to a step, and order their indexes once they lie end to end.
	counts []int
	order  []uint32
}

// merge passes all rows of the sources to write, in steps of at most about the weight that is asked for each time.
func (t *table) merge(ctx context.Context, sources []source, weight func() int64, audit *audit, write func(*Step) error) (err error) {
	m := &merger{table: t, audit: audit, cursors: make([]cursor, len(sources)), counts: make([]int, len(sources))}
	heads := make([][]byte, len(sources))
	for i, source := range sources {
		m.cursors[i].source = source
		if heads[i], err = m.refill(ctx, &m.cursors[i]); err != nil {
			return err
		}
	}
	m.tournament = newTournament(heads)
	for current, next := new(lineup), new(lineup); ; current, next = next, current {
		var ahead errgroup.Group
		waits := m.waits
		if !waits {
			ahead.Go(func() error { return fault.Guard(func() error { return m.lineUp(ctx, next) }) })
		}
		err := fault.Guard(func() error { return m.give(current, weight, write) })
		if aheadErr := ahead.Wait(); err == nil {
			err = aheadErr
		}
		if err == nil && waits {
			err = m.lineUp(ctx, next)
		}
		if err != nil {
			return err
		}
		if len(next.sources) == 0 {
			return ctx.Err()
		}
	}
}

// refill returns the first of a source's next tags, or nil.
func (m *merger) refill(ctx context.Context, c *cursor) (_ []byte, err error) {
	if c.tags, err = c.nextTags(ctx, &m.worker); err != nil || c.tags.Len() == 0 {
		return nil, err
	}
	c.next, c.count = 1, c.tags.Len()
	return c.tags.At(0), nil
}

func (m *merger) lineUp(ctx context.Context, l *lineup) error {
	l.sources, l.weights, l.marks = l.sources[:0], l.weights[:0], l.marks[:0]
	for left := m.table.lineupWeight(); left > 0; {
		source, ok := m.tournament.winner()
		if !ok {
			break
		}
		c, tag := &m.cursors[source], m.tournament.heads[source]
		if !m.waits {
			if m.audit != nil {
				m.audit.see(tag)
				l.marks = m.table.mark(l.marks, len(l.sources), originOf(tag))
			}
			l.sources, l.weights, left = append(l.sources, uint8(source)), append(l.weights, weightOf(tag)), left-int64(weightOf(tag))
		}
		if c.next < c.count {
			if c.next%warmTags == 1 {
				ahead := c.tags.Slice(c.next, min(c.next+warmTags, c.count))
				warm(ahead.Plain()[:min(ahead.Size(), warmTags*cacheLine)])
			}
			m.tournament.replace(c.tags.At(c.next))
			c.next++
			continue
		}
		if m.waits = !m.waits && c.forgets(); m.waits {
			break
		}
		m.tournament.heads[source] = bytes.Clone(tag)
		head, err := m.refill(ctx, c)
		if err != nil {
			return err
		}
		m.tournament.replace(head)
	}
	return nil
}

func (m *merger) give(l *lineup, weight func() int64, write func(*Step) error) error {
	for from, marks := 0, l.marks; from < len(l.sources); {
		to := from + rowsWithin(l.weights[from:], weight())
		step := &Step{table: m.table, weights: l.weights[from:to], join: m.join, audit: m.audit}
		step.order, step.isInOrder = m.arrange(l.sources[from:to])
		for ; len(marks) > 0 && marks[0].row < to; marks = marks[1:] {
			step.marks = append(step.marks, mark{row: marks[0].row - from, origin: marks[0].origin})
		}
		if err := write(step); err != nil {
			return err
		}
		from = to
	}
	return nil
}

func (m *merger) arrange(sources []uint8) (order []uint32, isInOrder bool) {
	var next [1 << sourceBits]uint32
	for _, source := range sources {
		next[source]++
	}
	var before uint32
	for source := range m.counts {
		m.counts[source], next[source], before = int(next[source]), before, before+next[source]
	}
	order = column.Resize(&m.order, len(sources))
	for i, source := range sources {
		order[i] = next[source]
		next[source]++
	}
	return order, m.counts[sources[0]] == len(sources)
}

// join lays the sources' rows of the step end to end.
func (m *merger) join(w *worker, leaf int) (*store, error) {
	w.joined.reset(m.table.shapes[leaf])
	for source, rows := range m.counts {
		if rows == 0 {
			continue
		}
		if err := m.cursors[source].read(w, leaf, rows, &w.joined); err != nil {
			return nil, err
		}
	}
	return &w.joined, nil
}
