package input

import (
	"github.com/serac-lakehouse/serac/services/internal/page/column"
	"github.com/serac-lakehouse/serac/services/internal/page/decode"
	"github.com/serac-lakehouse/serac/services/internal/page/format"
	"github.com/serac-lakehouse/serac/services/internal/page/project"
)

// Slice is some consecutive rows of a row group, and those of them to keep.
type Slice struct {
	Group   *Group
	Lineage project.Lineage
	Rows    column.Span
	Keep    column.Selection
}

// Bookmark is where a column's last slice ended, so that a later one need not start from the first page.
// The zero Bookmark is the start of a chunk.
type Bookmark struct {
	offset, rows, entries, dictionarySize int64
	general                               *Reader
}

// Rewind makes a bookmark good again after a copy of it was read on from.
func (b *Bookmark) Rewind() { b.general = nil }

// Forecast returns the parts of the file that are likely to hold a chunk's rows from here up to the end, in order.
func (b *Bookmark) Forecast(chunk decode.Chunk, end int64) (ranges []format.Range) {
	if b.dictionarySize > 0 {
		ranges = append(ranges, format.Range{Offset: chunk.Pages.Offset, Length: b.dictionarySize})
	}
	start := max(chunk.Pages.Offset, b.offset)
	return append(ranges, format.Range{Offset: start, Length: min(b.likelySize(chunk, end), chunk.Pages.End()-start)})
}

// likelySize has a margin, so that one request usually holds all of the rows' pages.
func (b *Bookmark) likelySize(chunk decode.Chunk, end int64) int64 {
	const margin = 1.25
	return int64(margin * float64(end-b.rows) / float64(chunk.Rows) * float64(chunk.Pages.Length))
}
