package input

import (
	"context"
	"errors"
	"io"

	"github.com/serac-lakehouse/serac/services/internal/page/column"
	"github.com/serac-lakehouse/serac/services/internal/page/decode"
	"github.com/serac-lakehouse/serac/services/internal/page/format"
	"github.com/serac-lakehouse/serac/services/internal/page/project"
)

// Walker reads leaves of the layout with the engine's own decoder where it can. It leaves dictionary codes as they
// are, and does not decompress a page of a flat column that has no kept row. It serves one goroutine.
type Walker struct {
	Limits decode.Limits
	// ReaderMemory is what a bookmark may hold of a reader on the general path. Beyond it, the next slice reads the
	// chunk from its start.
	ReaderMemory int

	pages   decode.Pages
	decoder decode.Decoder
	adapter project.Adapter
	kept    column.Batch
}

// Shortcut is offered a chunk's dictionary, and each page that loses no row. It returns the number of rows that it
// took as they are stored, which is none if the page is to be decoded.
type Shortcut func(page *decode.Page) (rows int64, err error)

// Read passes the entries of a slice's kept rows to the function, which must not keep them.
func (w *Walker) Read(ctx context.Context, slice *Slice, leaf int, mark *Bookmark, take func(*column.Batch) error) error {
	switch {
	case len(slice.Keep) == 0:
		return nil
	case slice.Group.Decodes(leaf):
		return w.ReadPages(ctx, slice, leaf, mark, func(*decode.Page) (int64, error) { return 0, nil }, take)
	default:
		return w.ReadGeneral(ctx, slice, leaf, mark, take)
	}
}

// ReadPages is Read by the engine's own decoder, for the pages that the shortcut leaves.
func (w *Walker) ReadPages(ctx context.Context, slice *Slice, leaf int, mark *Bookmark, shortcut Shortcut, take func(*column.Batch) error) error {
	walk := walk{Walker: w, chunk: slice.Group.Chunk(leaf), keep: slice.Keep, at: *mark, shortcut: shortcut, take: take}
	w.adapter.Start(slice.Group.Binding(leaf), slice.Lineage)
	if err := walk.start(slice.Rows.End); err != nil {
		return err
	}
	for !walk.hasPassed(slice.Rows.End) {
		if err := ctx.Err(); err != nil {
			return err
		}
		page, err := w.pages.Next()
		if errors.Is(err, io.EOF) {
			return walk.chunk.CheckTotals(walk.at.rows, walk.at.entries)
		}
		if err == nil {
			err = walk.takePage(&page)
		}
		if err != nil {
			return err
		}
		if walk.at.offset = page.Extent.End(); walk.at.rows <= slice.Rows.End {
			*mark = walk.at
		}
	}
	return nil
}

// Decode passes on all entries of a page that a Shortcut was offered, as the file stores them.
func (w *Walker) Decode(page *decode.Page, take func(*column.Batch) error) error {
	err := w.decoder.Open(page)
	for err == nil && w.decoder.More() {
		var batch *column.Batch
		if batch, err = w.decoder.Next(); err == nil {
			err = take(batch)
		}
	}
	return err
}

// ReadGeneral is Read by arrow-go.
func (w *Walker) ReadGeneral(ctx context.Context, slice *Slice, leaf int, mark *Bookmark, take func(*column.Batch) error) (err error) {
	if mark.general == nil {
		limits := w.Limits
		if slice.Rows.End < slice.Group.Rows {
			limits.ReadAhead = min(limits.ReadAhead, w.ReaderMemory/4)
		}
		if mark.general, err = slice.Group.NewReader(leaf, slice.Lineage, limits); err != nil {
			return err
		}
	}
	err = mark.general.Read(slice.Rows.End, slice.Keep, func(batch *column.Batch) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return take(batch)
	})
	if err != nil || slice.Rows.End == slice.Group.Rows || mark.general.Footprint() > w.ReaderMemory {
		mark.general = nil
	}
	return err
}

// walk is one call of ReadPages.
type walk struct {
	*Walker
	chunk    decode.Chunk
	keep     column.Selection
	at       Bookmark
	shortcut Shortcut
	take     func(*column.Batch) error
}

// start moves to the bookmark, by way of the dictionary.
func (w *walk) start(end int64) error {
	w.decoder.Start(w.chunk)
	if w.at.dictionarySize > 0 {
		w.pages.Start(w.chunk, decode.Limits{Page: w.Limits.Page, ReadAhead: int(w.at.dictionarySize)})
		page, err := w.pages.Next()
		if err == nil {
			err = w.decoder.LoadDictionary(&page)
		}
		if err != nil {
			return err
		}
	}
	w.pages.Start(w.chunk, decode.Limits{Page: w.Limits.Page, ReadAhead: int(min(int64(w.Limits.ReadAhead), w.at.likelySize(w.chunk, end)))})
	w.pages.SkipTo(w.at.offset)
	return nil
}

// hasPassed reports whether all entries before a row within the chunk are read. The last slice reads to the end.
func (w *walk) hasPassed(row int64) bool {
	return row < w.chunk.Rows && (w.at.rows > row || w.at.rows == row && w.chunk.Leaf.MaxRep == 0)
}

func (w *walk) takePage(page *decode.Page) error {
	if page.Type == format.DictionaryPage {
		return w.takeDictionary(page)
	}
	w.at.entries += int64(page.Entries)
	// A page has no more rows than entries, which is all that is known of a repeated column before it is read.
	rows := column.Span{Start: w.at.rows, End: min(w.at.rows+int64(page.Entries), w.chunk.Rows)}
	switch {
	case page.Entries == 0:
		return nil
	case w.chunk.Leaf.MaxRep == 0 && !w.keep.Touches(rows):
		w.at.rows += int64(page.Entries)
		return nil
	case w.keep.Covers(rows):
		if taken, err := w.shortcut(page); taken > 0 || err != nil {
			w.at.rows += taken
			return err
		}
	}
	return w.Decode(page, w.takeBatch)
}

func (w *walk) takeDictionary(page *decode.Page) error {
	w.at.dictionarySize = page.Extent.Length
	if err := w.decoder.LoadDictionary(page); err != nil {
		return err
	}
	_, err := w.shortcut(page)
	return err
}

func (w *walk) takeBatch(batch *column.Batch) (err error) {
	started := w.at.rows
	if started == 0 && !batch.StartsRow() {
		return format.Corrupt("a column starts in the middle of a row")
	}
	if w.at.rows += int64(batch.Rows()); !w.keep.Touches(column.Span{Start: started - 1, End: w.at.rows}) {
		return nil
	}
	if batch, err = w.adapter.Adapt(batch, started); err != nil {
		return err
	}
	return w.take(w.keep.Filter(batch, started, &w.kept))
}
