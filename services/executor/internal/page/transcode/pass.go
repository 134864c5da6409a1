package transcode

import (
	"context"
	"errors"
	"io"

	"github.com/serac-lakehouse/serac/services/executor/internal/page/column"
	"github.com/serac-lakehouse/serac/services/executor/internal/page/decode"
	"github.com/serac-lakehouse/serac/services/executor/internal/page/format"
)

// position is the start of a data page, and what came before it in the chunk.
type position struct {
	offset, rows, entries int64
}

// pass takes one segment of one chunk, page by page.
type pass struct {
	*Column
	*Worker
	segment *Segment
	chunk   decode.Chunk
	at      position
	// verbatim says that the chunk's pages mean the same in the output, and are compressed as it is.
	verbatim bool
	// stitching says that the whole chunk is copied.
	stitching bool
}

func newPass(c *Column, worker *Worker, segment *Segment) *pass {
	p := &pass{Column: c, Worker: worker, segment: segment, chunk: segment.Group.Chunk(c.leaf), at: c.resume}
	binding := segment.Group.Binding(c.leaf)
	p.adapter.Start(binding, segment.Lineage)
	p.verbatim = binding.Verbatim() && p.chunk.Codec == c.writer.Compression.Codec && p.chunk.Type != format.Boolean
	return p
}

func (p *pass) run(ctx context.Context) error {
	limits := p.options.Limits
	share := float64(p.segment.Rows.Len()) / float64(p.chunk.Rows)
	limits.ReadAhead = min(limits.ReadAhead, int(1.25*share*float64(p.chunk.Pages.Length)))
	p.pages.Start(p.chunk, limits)
	p.decoder.Start(p.chunk)
	p.claims.Start(p.segment.Group, p.chunk)
	for !p.isDone() {
		if err := ctx.Err(); err != nil {
			return err
		}
		page, err := p.pages.Next()
		if errors.Is(err, io.EOF) {
			return p.chunk.CheckTotals(p.at.rows, p.at.entries)
		}
		if err == nil {
			err = p.take(&page)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isDone reports whether a segment that ends within the chunk has all its rows. The last one reads to the end.
func (p *pass) isDone() bool {
	end := p.segment.Rows.End
	return end < p.chunk.Rows && (p.at.rows > end || p.at.rows == end && p.chunk.Leaf.MaxRep == 0)
}

func (p *pass) take(page *decode.Page) (err error) {
	if page.Extent.Offset == p.chunk.Pages.Offset {
		if err := p.takeFirst(page); err != nil {
			return err
		}
	}
	if page.Type == format.DictionaryPage || page.Extent.Offset < p.at.offset || page.Entries == 0 {
		return nil
	}
	before := p.at
	if err := p.takeData(page); err != nil {
		return err
	}
	p.at.offset, p.at.entries = page.Extent.End(), p.at.entries+int64(page.Entries)
	if p.resume = p.at; p.at.rows > p.segment.Rows.End {
		p.resume = before
	}
	return nil
}

// takeFirst sees to the dictionary, which each segment loads anew, and skips to where the last segment stopped.
func (p *pass) takeFirst(page *decode.Page) error {
	p.pages.SkipTo(p.at.offset)
	if p.stitching = p.segment.Stitch && p.canStitch(); p.stitching {
		if err := p.writer.TurnPlain(p.Scratch); err != nil {
			return err
		}
	}
	if page.Type != format.DictionaryPage {
		return nil
	}
	if err := p.decoder.LoadDictionary(page); err != nil || !p.stitching {
		return err
	}
	return p.writer.Copy(p.Scratch, page.PageHeader, page.Body(), nil)
}

func (p *pass) canStitch() bool {
	return p.verbatim && !p.adapter.Inherits() && p.claims.HoldsWholeRows() && p.writer.DictionarySize > 0
}

func (p *pass) takeData(page *decode.Page) error {
	// A page has no more rows than entries, which is all that is known of a repeated column before it is read.
	rows := column.Span{Start: p.at.rows, End: min(p.at.rows+int64(page.Entries), p.chunk.Rows)}
	if p.chunk.Leaf.MaxRep == 0 && !p.segment.Keep.Touches(rows) {
		p.at.rows += int64(page.Entries)
		return nil
	}
	if p.mayCopy(page) && p.segment.Keep.Covers(rows) {
		if copied, err := p.copy(page); copied || err != nil {
			return err
		}
	}
	return p.eachBatch(page, p.recode)
}

func (p *pass) mayCopy(page *decode.Page) bool {
	if p.stitching && page.Type == p.writer.PageType {
		return page.Encoding == format.Plain || page.Encoding.UsesDictionary()
	}
	return p.verbatim && page.Type == p.writer.PageType && page.Encoding == format.Plain &&
		p.claims.EndsRow(page) && p.isWorthCopying(page)
}

// copy reports false if the page turns out to need recoding.
func (p *pass) copy(page *decode.Page) (bool, error) {
	stats, ok := p.claims.Stats(page)
	if !ok || p.writer.Bloom.MaxBytes > 0 {
		var err error
		if ok, err = p.survey(page); !ok || err != nil {
			return false, err
		}
		stats = p.stats
	}
	if p.adapter.Inherits() && stats.Nulls > 0 {
		return false, nil
	}
	p.at.rows += stats.Rows
	p.count(Copied, stats.Entries)
	return true, p.writer.Copy(p.Scratch, page.PageHeader, page.Body(), &stats)
}

// survey decodes a page for its statistics, which costs far less than compressing it.
func (p *pass) survey(page *decode.Page) (startsRow bool, err error) {
	p.stats.Reset()
	err = p.eachBatch(page, func(batch *column.Batch) error {
		startsRow = startsRow || p.stats.Entries == 0 && batch.StartsRow()
		p.writer.Observe(p.Scratch, batch, &p.stats)
		return nil
	})
	return startsRow, err
}

func (p *pass) eachBatch(page *decode.Page, take func(*column.Batch) error) error {
	err := p.decoder.Open(page)
	for err == nil && p.decoder.More() {
		var batch *column.Batch
		if batch, err = p.decoder.Next(); err == nil {
			err = take(batch)
		}
	}
	return err
}

func (p *pass) recode(batch *column.Batch) (err error) {
	started := p.at.rows
	if started == 0 && !batch.StartsRow() {
		return format.Corrupt("a column starts in the middle of a row")
	}
	p.at.rows += int64(batch.Rows())
	if !p.segment.Keep.Touches(column.Span{Start: started - 1, End: p.at.rows}) {
		return nil
	}
	if batch, err = p.adapter.Adapt(batch, started); err != nil {
		return err
	}
	batch = p.segment.Keep.Filter(batch, started, &p.kept)
	path := Recoded
	if batch.Dictionary != nil && !p.writer.IsPlain() {
		path = Remapped
	}
	p.count(path, int64(batch.Entries))
	return p.writer.Append(p.Scratch, batch)
}
