package page

import (
	"github.com/serac-lakehouse/serac/services/internal/page/column"
	"github.com/serac-lakehouse/serac/services/internal/page/format"
	"github.com/serac-lakehouse/serac/services/internal/page/input"
	"github.com/serac-lakehouse/serac/services/internal/page/transcode"
)

// piece is a segment and the input that it is from.
type piece struct {
	transcode.Segment
	index int
	input *Input
}

// kept returns the number of the piece's rows that are not dropped.
func (p *piece) kept() int64 {
	return p.input.keptBefore(p.Group.FirstRow+p.Rows.End) - p.input.keptBefore(p.Group.FirstRow+p.Rows.Start)
}

// isUntouched reports whether the piece is a whole row group with no row dropped.
func (p *piece) isUntouched() bool { return p.kept() == p.Group.Rows }

// rowCost returns the bytes that a row takes now. Under another codec, only the uncompressed size is a safe guess.
func (p *piece) rowCost(codec format.Codec) float64 {
	var size int64
	for i := range p.Group.Chunks {
		chunk := &p.Group.Chunks[i]
		if size += chunk.Pages.Length; chunk.Codec != codec {
			size += max(chunk.Uncompressed-chunk.Pages.Length, 0)
		}
	}
	return float64(max(size, 1)) / float64(p.Group.Rows)
}

// queue holds what is left of a window's row groups.
type queue []piece

func newQueue(inputs []Input, window *window) *queue {
	var q queue
	for i, groups := range window.groups {
		index := window.firstInput + i
		for j := range groups {
			group, in := &groups[j], &inputs[index]
			segment := transcode.Segment{Slice: input.Slice{Group: group, Rows: column.Span{End: group.Rows}, Lineage: in.lineage(group)}}
			if whole := (piece{Segment: segment, index: index, input: in}); whole.kept() > 0 {
				q = append(q, whole)
			}
		}
	}
	return &q
}

func (q *queue) isEmpty() bool { return len(*q) == 0 }

func (q *queue) first() *piece { return &(*q)[0] }

// take removes about the given bytes of input, and at most the given rows. It splits a row group only if not even one fits.
func (q *queue) take(rows int64, bytes float64, codec format.Codec) (pieces []piece) {
	for !q.isEmpty() {
		next := q.first()
		cost := next.rowCost(codec)
		if fit := int64(min(float64(rows), bytes/cost)); fit < next.Rows.Len() {
			if len(pieces) == 0 {
				pieces = append(pieces, q.takeRows(max(fit, 1)))
			}
			break
		}
		rows, bytes = rows-next.Rows.Len(), bytes-cost*float64(next.Rows.Len())
		pieces = append(pieces, q.takeWhole())
	}
	return pieces
}

func (q *queue) takeWhole() piece { return q.takeRows(q.first().Rows.Len()) }

func (q *queue) takeRows(rows int64) piece {
	next := q.first()
	taken := *next
	taken.Rows.End = taken.Rows.Start + rows
	taken.Keep = taken.input.keep(taken.Group, taken.Rows)
	if next.Rows.Start += rows; next.Rows.Len() == 0 {
		*q = (*q)[1:]
	}
	return taken
}
