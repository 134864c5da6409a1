package column

import (
	"sort"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
)

// Span is the rows from Start up to End.
type Span struct {
	Start, End int64
}

// Len returns the number of rows.
func (s Span) Len() int64 { return s.End - s.Start }

// Selection is the rows to keep: sorted spans that are not empty and do not touch.
type Selection []Span

// Select returns the rows of the span that are not dropped. Row 0 is at position base of the bitmap, which may be nil.
func Select(span Span, dropped *roaring64.Bitmap, base int64) Selection {
	var kept Selection
	if dropped != nil {
		positions := dropped.Iterator()
		positions.AdvanceIfNeeded(uint64(base + span.Start))
		for positions.HasNext() && positions.PeekNext() < uint64(base+span.End) {
			row := int64(positions.Next()) - base
			if row > span.Start {
				kept = append(kept, Span{span.Start, row})
			}
			span.Start = row + 1
		}
	}
	if span.Len() > 0 {
		kept = append(kept, span)
	}
	return kept
}

// With adds a row that comes after all others.
func (s Selection) With(row int64) Selection {
	if last := len(s) - 1; last >= 0 && s[last].End == row {
		s[last].End++
		return s
	}
	return append(s, Span{row, row + 1})
}

// Cut parts the selection after some of its rows, but not all, without changing it.
func (s Selection) Cut(rows int64) (head, rest Selection) {
	at := 0
	for ; rows >= s[at].Len(); at++ {
		rows -= s[at].Len()
	}
	if rows == 0 {
		return s[:at:at], s[at:]
	}
	middle := s[at].Start + rows
	return append(s[:at:at], Span{s[at].Start, middle}), append(Selection{{middle, s[at].End}}, s[at+1:]...)
}

// Rows returns the number of rows kept.
func (s Selection) Rows() (rows int64) {
	for _, span := range s {
		rows += span.Len()
	}
	return rows
}

// Covers reports whether every row of the span is kept.
func (s Selection) Covers(span Span) bool {
	s = s.from(span.Start)
	return len(s) > 0 && s[0].Start <= span.Start && s[0].End >= span.End
}

// Touches reports whether any row of the span is kept.
func (s Selection) Touches(span Span) bool {
	s = s.from(span.Start)
	return len(s) > 0 && s[0].Start < span.End
}

// from drops the spans that lie wholly before the row.
func (s Selection) from(row int64) Selection {
	return s[sort.Search(len(s), func(i int) bool { return s[i].End > row }):]
}

// Filter returns the entries of the kept rows: the batch itself, or scratch. Before the batch, started rows had started.
func (s Selection) Filter(batch *Batch, started int64, scratch *Batch) *Batch {
	rows := Span{started, started + int64(batch.Rows())}
	if !batch.StartsRow() {
		rows.Start--
	}
	if s.Covers(rows) {
		return batch
	}
	scratch.Reset(Leaf{Width: batch.Values.Width, MaxDef: batch.MaxDef})
	scratch.Dictionary = batch.Dictionary
	at := cursor{batch: batch, row: rows.Start, dense: batch.Present() == batch.Entries}
	if at.dense && len(batch.Rep) == 0 {
		s.filterValues(batch, rows, scratch)
		return scratch
	}
	for _, span := range s.from(rows.Start) {
		if span.Start >= rows.End {
			break
		}
		at.seek(span.Start)
		entry, value := at.entry, at.value
		at.seek(min(span.End, rows.End))
		scratch.appendRun(batch, entry, at.entry, value, at.value)
	}
	return scratch
}

// filterValues is Filter for a batch in which each row is a value.
func (s Selection) filterValues(batch *Batch, rows Span, kept *Batch) {
	for _, span := range s.from(rows.Start) {
		if span.Start >= rows.End {
			break
		}
		from, to := int(max(span.Start, rows.Start)-rows.Start), int(min(span.End, rows.End)-rows.Start)
		if batch.Dictionary != nil {
			kept.Codes = append(kept.Codes, batch.Codes[from:to]...)
		} else {
			kept.Values.AppendRange(&batch.Values, from, to)
		}
	}
	kept.Entries = kept.Present()
	kept.Def = append(kept.Def, batch.Def[:min(kept.Entries, len(batch.Def))]...)
}

// cursor is at the first of a row's entries in a batch.
type cursor struct {
	batch        *Batch
	row          int64
	entry, value int
	// dense says that every entry is a value.
	dense bool
}

func (c *cursor) seek(row int64) {
	if row <= c.row {
		return
	}
	entry := c.batch.AfterRows(c.entry+1, int(row-c.row)-1)
	if c.dense {
		c.value = entry
	} else {
		c.value += c.batch.presentIn(c.entry, entry)
	}
	c.row, c.entry = row, entry
}

func (b *Batch) appendRun(src *Batch, fromEntry, toEntry, fromValue, toValue int) {
	b.Entries += toEntry - fromEntry
	if len(src.Def) > 0 {
		b.Def = append(b.Def, src.Def[fromEntry:toEntry]...)
	}
	if len(src.Rep) > 0 {
		b.Rep = append(b.Rep, src.Rep[fromEntry:toEntry]...)
	}
	if src.Dictionary != nil {
		b.Codes = append(b.Codes, src.Codes[fromValue:toValue]...)
	} else {
		b.Values.AppendRange(&src.Values, fromValue, toValue)
	}
}
