package transcode

import (
	"context"

	"github.com/serac-lakehouse/serac/services/internal/page/column"
	"github.com/serac-lakehouse/serac/services/internal/page/decode"
	"github.com/serac-lakehouse/serac/services/internal/page/format"
	"github.com/serac-lakehouse/serac/services/internal/page/project"
	"github.com/serac-lakehouse/serac/services/internal/page/zframe"
)

// pass takes one segment of one chunk, page by page.
type pass struct {
	*Column
	*Worker
	segment *Segment
	binding *project.Binding
	chunk   decode.Chunk
}

func (c *Column) addPages(ctx context.Context, worker *Worker, segment *Segment) error {
	p := &pass{Column: c, Worker: worker, segment: segment, binding: segment.Group.Binding(c.leaf), chunk: segment.Group.Chunk(c.leaf)}
	p.claims.Start(segment.Group, p.chunk)
	if segment.Stitch {
		if err := p.writer.TurnPlain(p.Scratch); err != nil {
			return err
		}
	}
	return p.walker.ReadPages(ctx, &segment.Slice, c.leaf, &c.mark, p.offer, p.recode)
}

func (p *pass) offer(page *decode.Page) (rows int64, err error) {
	switch isDictionary := page.Type == format.DictionaryPage; {
	case isDictionary && p.segment.Stitch:
		return 0, p.writer.Copy(p.Scratch, page.PageHeader, page.Body(), nil)
	case isDictionary || !p.mayCopy(page):
		return 0, nil
	default:
		return p.copy(page)
	}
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

// copy takes no rows if the page turns out to need recoding.
func (p *pass) copy(page *decode.Page) (rows int64, err error) {
	stats, ok := p.claims.Stats(page)
	if !ok || p.writer.Bloom.MaxBytes > 0 {
		if ok, err = p.survey(page); !ok || err != nil {
			return 0, err
		}
		stats = p.stats
	}
	if p.segment.Lineage.Fills(p.binding.Target) && stats.Nulls > 0 {
		return 0, nil
	}
	p.count(Copied, stats.Entries)
	if !p.binding.Verbatim() {
		return stats.Rows, p.writer.CopyAsPresent(p.Scratch, page.PageHeader, page.Body(), &stats)
	}
	return stats.Rows, p.writer.Copy(p.Scratch, page.PageHeader, page.Body(), &stats)
}

// survey decodes a page for its statistics, which costs far less than compressing it.
func (p *pass) survey(page *decode.Page) (startsRow bool, err error) {
	p.stats.Reset()
	err = p.walker.Decode(page, func(batch *column.Batch) error {
		startsRow = startsRow || p.stats.Entries == 0 && batch.StartsRow()
		p.writer.Observe(p.Scratch, batch, &p.stats)
		return nil
	})
	return startsRow, err
}

func (p *pass) recode(batch *column.Batch) error {
	path := Recoded
	if batch.Dictionary != nil && !p.writer.IsPlain() {
		path = Remapped
	}
	p.count(path, int64(batch.Entries))
	return p.writer.Append(p.Scratch, batch)
}
