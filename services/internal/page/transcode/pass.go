package transcode

import (
	"context"
	"errors"
	"io"

	"github.com/serac-lakehouse/serac/services/internal/page/column"
	"github.com/serac-lakehouse/serac/services/internal/page/decode"
	"github.com/serac-lakehouse/serac/services/internal/page/format"
	"github.com/serac-lakehouse/serac/services/internal/page/project"
	"github.com/serac-lakehouse/serac/services/internal/page/zframe"
)

// readMargin makes it likely that one request holds all of a segment's pages.
const readMargin = 1.25

// likelySize is how many of a chunk's bytes the segment takes, with that margin.
func (s *Segment) likelySize(chunk decode.Chunk) int64 {
	return int64(readMargin * float64(s.Rows.Len()) / float64(chunk.Rows) * float64(chunk.Pages.Length))
}

// position is the start of a page, and what came before it in the chunk.
type position struct {
	offset, rows, entries, dictionarySize int64
}

// pass takes one segment of one chunk, page by page.
type pass struct {
	*Column
	*Worker
	segment *Segment
	binding *project.Binding
	chunk   decode.Chunk
	at      position
}

func newPass(c *Column, worker *Worker, segment *Segment) *pass {
	group := segment.Group
	return &pass{Column: c, Worker: worker, segment: segment, binding: group.Binding(c.leaf), chunk: group.Chunk(c.leaf), at: c.resume}
}

func (p *pass) run(ctx context.Context) error {
	if err := p.start(); err != nil {
		return err
	}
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

// start moves to where the last segment stopped.
func (p *pass) start() error {
	p.adapter.Start(p.binding, p.segment.Lineage)
	p.decoder.Start(p.chunk)
	p.claims.Start(p.segment.Group, p.chunk)
	if err := p.reloadDictionary(); err != nil {
		return err
	}
	limits := p.options.Limits
	limits.ReadAhead = int(min(int64(limits.ReadAhead), p.segment.likelySize(p.chunk)))
	p.pages.Start(p.chunk, limits)
	p.pages.SkipTo(p.at.offset)
	if p.segment.Stitch {
		return p.writer.TurnPlain(p.Scratch)
	}
	return nil
}

func (p *pass) reloadDictionary() error {
	if p.at.dictionarySize == 0 {
		return nil
	}
	p.pages.Start(p.chunk, decode.Limits{Page: p.options.Limits.Page, ReadAhead: int(p.at.dictionarySize)})
	page, err := p.pages.Next()
	if err != nil {
		return err
	}
	return p.decoder.LoadDictionary(&page)
}

// isDone reports whether a segment that ends within the chunk has all its rows. The last one reads to the end.
func (p *pass) isDone() bool {
	end := p.segment.Rows.End
	return end < p.chunk.Rows && (p.at.rows > end || p.at.rows == end && p.chunk.Leaf.MaxRep == 0)
}

func (p *pass) take(page *decode.Page) (err error) {
	before := p.at
	switch {
	case page.Type == format.DictionaryPage:
		err = p.takeDictionary(page)
	case page.Entries > 0:
		err = p.takeData(page)
		p.at.entries += int64(page.Entries)
	}
	p.at.offset = page.Extent.End()
	if p.resume = p.at; p.at.rows > p.segment.Rows.End {
		p.resume = before
	}
	return err
}

func (p *pass) takeDictionary(page *decode.Page) error {
	p.at.dictionarySize = page.Extent.Length
	if err := p.decoder.LoadDictionary(page); err != nil || !p.segment.Stitch {
		return err
	}
	return p.writer.Copy(p.Scratch, page.PageHeader, page.Body(), nil)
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

// mayCopy leaves out booleans, which cost next to nothing to recode.
func (p *pass) mayCopy(page *decode.Page) bool {
	switch {
	case p.chunk.Codec != p.writer.Compression.Codec || page.Type != p.writer.PageType:
		return false
	case !p.binding.Verbatim() && !p.canAddLevels(page):
		return false
	case p.chunk.Type == format.Boolean || !p.claims.EndsRow(page):
		return false
	case p.segment.Stitch:
		return page.Encoding == format.Plain || page.Encoding.UsesDictionary()
	default:
		return page.Encoding == format.Plain && p.isWorthCopying(page)
	}
}

func (p *pass) canAddLevels(page *decode.Page) bool {
	return p.binding.OnlyAddsLevels() && p.chunk.Leaf.MaxDef == 0 && page.Type == format.DataPage &&
		p.chunk.Codec == format.Zstd && zframe.CanPrepend(page.Body())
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
	if p.segment.Lineage.Fills(p.binding.Target) && stats.Nulls > 0 {
		return false, nil
	}
	p.at.rows += stats.Rows
	p.count(Copied, stats.Entries)
	if !p.binding.Verbatim() {
		return true, p.writer.CopyAsPresent(p.Scratch, page.PageHeader, page.Body(), &stats)
	}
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
