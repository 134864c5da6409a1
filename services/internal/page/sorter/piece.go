package sorter

import (
	"iter"
	"slices"

	"github.com/serac-lakehouse/serac/services/internal/page/column"
	"github.com/serac-lakehouse/serac/services/internal/page/input"
)

// Group is a row group of one of the inputs.
type Group struct {
	*input.Group
	Input int
}

// piece is a slice that keeps some rows.
type piece struct {
	input.Slice
	input int
}

// everywhere is every position of a file.
var everywhere = column.Span{End: 1 << positionBits}

// pieces yields the groups' kept rows at some positions of their files, few enough at a time that their selections stay small.
func (t *table) pieces(groups []Group, positions column.Span) iter.Seq[[]piece] {
	return func(yield func([]piece) bool) {
		var queue []piece
		left := t.stepRows()
		for _, group := range groups {
			in, end := &t.Inputs[group.Input], min(group.Rows, positions.End-group.FirstRow)
			for rows := (column.Span{End: max(positions.Start-group.FirstRow, 0)}); rows.End < end; {
				if rows = (column.Span{Start: rows.End, End: min(rows.End+t.stepRows(), end)}); rows.Len() > left {
					if len(queue) > 0 && !yield(queue) {
						return
					}
					queue, left = nil, t.stepRows()
				}
				left -= rows.Len()
				if keep := column.Select(rows, in.Dropped, group.FirstRow); len(keep) > 0 {
					queue = append(queue, piece{input.Slice{Group: group.Group, Lineage: in.Lineage(group.Group), Rows: rows, Keep: keep}, group.Input})
				}
			}
		}
		if len(queue) > 0 {
			yield(queue)
		}
	}
}

// usualPageRows is where most writers end the pages of short values. A page that a step ends in is decoded twice.
const usualPageRows = 20_000

// toPageEnd lowers a large number of the queue's kept rows to where its pages are likely to end.
func toPageEnd(queue []piece, rows int64) int64 {
	head, rest := cut(queue, rows)
	if len(rest) == 0 || rows < 2*usualPageRows || head[len(head)-1].Group != rest[0].Group {
		return rows
	}
	last := head[len(head)-1]
	pageStart := last.Rows.End - last.Rows.End%usualPageRows
	for _, span := range last.Keep {
		rows -= max(span.End-max(span.Start, pageStart), 0)
	}
	return rows
}

// cut parts a queue after at most so many kept rows, without changing it.
func cut(queue []piece, rows int64) (head, rest []piece) {
	for i, p := range queue {
		if rows == 0 {
			return queue[:i], queue[i:]
		}
		if kept := p.Keep.Rows(); kept <= rows {
			rows -= kept
			continue
		}
		first, second := p, p
		first.Keep, second.Keep = p.Keep.Cut(rows)
		first.Rows.End = first.Keep[len(first.Keep)-1].End
		second.Rows.Start = first.Rows.End
		return append(slices.Clone(queue[:i]), first), append([]piece{second}, queue[i+1:]...)
	}
	return queue, nil
}

func rowsIn(pieces []piece) (rows int64) {
	for i := range pieces {
		rows += pieces[i].Keep.Rows()
	}
	return rows
}
