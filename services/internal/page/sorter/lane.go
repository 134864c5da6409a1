package sorter

import (
	"bytes"
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/serac-lakehouse/serac/services/internal/page/column"
	"github.com/serac-lakehouse/serac/services/internal/page/input"
)

// lane reads stretches that do not overlap, one after another, as one source.
type lane struct {
	stretches []*stretch
	// These are of the stretch being read.
	file  *input.File
	next  func() ([]piece, bool)
	stop  func()
	queue []piece
}

// arrange gives the longest stretches a place first. It returns those for which there is none.
func (s *Sorter) arrange(stretches []*stretch) (left []*stretch) {
	slices.SortStableFunc(stretches, func(a, b *stretch) int { return cmp.Compare(b.rows, a.rows) })
	for _, next := range stretches {
		switch {
		case next.rows == 0 || slices.ContainsFunc(s.lanes, func(l *lane) bool { return l.admit(next) }):
		case len(s.lanes) < s.maxLanes():
			s.lanes = append(s.lanes, &lane{stretches: []*stretch{next}})
		default:
			left = append(left, next)
		}
	}
	return left
}

func (l *lane) admit(next *stretch) bool {
	at, _ := slices.BinarySearchFunc(l.stretches, next.first, func(s *stretch, first []byte) int { return bytes.Compare(s.last, first) })
	if at < len(l.stretches) && bytes.Compare(l.stretches[at].first, next.last) < 0 {
		return false
	}
	l.stretches = slices.Insert(l.stretches, at, next)
	return true
}

func (s *Sorter) sourceOf(l *lane) source {
	memory := s.laneMemory() / int64(len(s.lanes))
	if s.loaded > 0 {
		memory /= 2
	}
	return &laneReader{lane: l, sorter: s, loader: s.newLoader(s.allLeaves(), memory, 0), given: make([]int, len(s.shapes))}
}

// laneReader is the source of a lane. It has given so many of its buffer's rows of each leaf.
type laneReader struct {
	*lane
	sorter *Sorter
	loader *loader
	given  []int
}

func (l *laneReader) forgets() bool { return true }

func (l *laneReader) nextTags(ctx context.Context, _ *worker) (*column.Values, error) {
	l.loader.empty()
	clear(l.given)
	for {
		if err := l.advance(ctx, l.loader); err != nil || len(l.queue) == 0 {
			return l.loader.buffer.tags(), err
		}
		loaded, rest, err := l.loader.step(ctx, l.queue)
		if err != nil || len(loaded) == 0 {
			return l.loader.buffer.tags(), err
		}
		l.queue = rest
		l.sorter.count(l.loader, loaded)
	}
}

func (l *laneReader) read(_ *worker, leaf, rows int, into *store) error {
	batch := l.loader.buffer[leaf].view(l.given[leaf], l.given[leaf]+rows)
	l.given[leaf] += rows
	return into.add(&batch, &l.loader.lexicons[leaf].Dictionary)
}

// advance finds more pieces if there are none in the queue and the lane has any.
func (l *lane) advance(ctx context.Context, loader *loader) error {
	for len(l.queue) == 0 {
		if l.file != nil {
			if l.queue, _ = l.next(); len(l.queue) > 0 {
				break
			}
			l.close()
		}
		if len(l.stretches) == 0 {
			break
		}
		next := l.stretches[0]
		file, groups, err := loader.open(ctx, next.input)
		if err != nil {
			return err
		}
		l.file, l.stretches, loader.expected = file, l.stretches[1:], next.rows
		l.next, l.stop = iter.Pull(loader.pieces(groups, next.positions))
	}
	return nil
}

func (l *lane) close() {
	if l.file != nil {
		l.stop()
		l.file.Close()
		l.file = nil
	}
}
