package encode

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/serac-lakehouse/serac/services/internal/page/column"
	"github.com/serac-lakehouse/serac/services/internal/page/format"
	"github.com/serac-lakehouse/serac/services/internal/page/rle"
)

// sealPage ends the open page, if it has entries, and then the dictionary, if that is to grow no more.
func (w *Writer) sealPage(scratch *Scratch) error {
	if w.pending.Entries > 0 {
		wasFull := w.pendingRows >= w.PageRows || w.pending.Footprint() >= w.PageSize/2
		if w.dictionary != nil && !w.hasPages && !w.dictionaryPays() {
			w.pending.Values.Gather(&w.dictionary.values, w.pending.Codes)
			w.dropDictionary()
		}
		page := w.encodePage(scratch)
		if page.isSample = wasFull; scratch.quick != nil {
			page.effort = w.effortsFor(page).next(wasFull)
		}
		scratch.submit(page)
		w.clearPending()
	}
	if w.dictionaryFull {
		w.sealDictionary(scratch)
	}
	return w.storeQueued(scratch, maxQueued)
}

// dictionaryPays reports whether the open page and the dictionary are smaller than the page would be plain.
// A first page of nulls says nothing against it.
func (w *Writer) dictionaryPays() bool {
	values, codes := &w.dictionary.values, w.pending.Codes
	plain := len(codes) * values.Width
	if values.Width == 0 {
		for _, code := range codes {
			plain += values.SizeAt(int(code))
		}
	}
	if plain == 0 {
		return !w.dictionaryFull
	}
	return values.Size()+len(codes)*w.dictionary.codeWidth()/8 < plain
}

func (w *Writer) dropDictionary() {
	w.memory.charge(-w.dictionaryCharge)
	w.dictionary, w.dictionaryCharge, w.dictionaryFull, w.pending.Codes = nil, 0, false, nil
}

// clearPending lets go of memory that one long row took, lest every column come to hold that much.
func (w *Writer) clearPending() {
	if w.pending.Footprint() > 2*w.PageSize {
		w.pending = column.Batch{}
	}
	w.pending.Reset(w.Leaf)
	w.pendingRows, w.hasPages = 0, true
}

func (w *Writer) encodePage(scratch *Scratch) *sealedPage {
	page := scratch.newPage(format.PageHeader{Type: w.PageType, Entries: w.pending.Entries})
	isV2 := w.PageType == format.DataPageV2
	page.body = appendLevels(page.body, w.pending.Rep, w.Leaf.MaxRep, !isV2)
	repSize := len(page.body)
	page.body = appendLevels(page.body, w.pending.Def, w.Leaf.MaxDef, !isV2)
	if isV2 {
		page.header.RepSize, page.header.DefSize = repSize, len(page.body)-repSize
	}
	if page.valuesAt, page.width = len(page.body), w.Leaf.Width; w.dictionary != nil || w.Leaf.Type == format.Boolean {
		page.width = packed
	}
	page.body, page.header.Encoding = w.appendValues(page.body)

	var dictionary *column.Values
	if w.dictionary != nil {
		dictionary = &w.dictionary.values
	}
	w.observe(scratch, &w.pending, dictionary, &page.stats)
	return page
}

func appendLevels(dst []byte, levels []uint8, highest uint8, sized bool) []byte {
	if highest == 0 {
		return dst
	}
	start := len(dst)
	if sized {
		dst = append(dst, 0, 0, 0, 0)
	}
	if column.Count(levels, levels[0]) == len(levels) {
		dst = rle.AppendRun(dst, levels[0], len(levels), bits.Len8(highest))
	} else {
		dst = rle.Append(dst, levels, bits.Len8(highest))
	}
	if sized {
		binary.LittleEndian.PutUint32(dst[start:], uint32(len(dst)-start-4))
	}
	return dst
}

func (w *Writer) appendValues(dst []byte) ([]byte, format.Encoding) {
	switch {
	case w.dictionary != nil:
		width := w.dictionary.codeWidth()
		_, encoding := w.dictionaryEncodings()
		return rle.Append(append(dst, byte(width)), w.pending.Codes, width), encoding
	case w.Leaf.Type == format.Boolean:
		return rle.AppendPacked(dst, w.pending.Values.Data, 1), format.Plain
	default:
		return append(dst, w.pending.Values.Data...), format.Plain
	}
}

// dictionaryEncodings returns the names that go with the page version, for the dictionary and for its codes.
func (w *Writer) dictionaryEncodings() (values, codes format.Encoding) {
	if w.PageType == format.DataPageV2 {
		return format.Plain, format.RLEDictionary
	}
	return format.PlainDictionary, format.PlainDictionary
}

func (w *Writer) sealDictionary(scratch *Scratch) {
	values := &w.dictionary.values
	w.dropDictionary()
	if w.hasPages {
		encoding, _ := w.dictionaryEncodings()
		page := scratch.newPage(format.PageHeader{Type: format.DictionaryPage, Entries: values.Len(), Encoding: encoding})
		page.body, page.valuesAt, page.width = append(page.body, values.Data...), 0, values.Width
		if scratch.quick != nil && len(page.body) > 2*excerptSize {
			page.effort = excerpt
		}
		scratch.submit(page)
	}
}

// Flush stores the pages that are still being compressed. The open page stays open.
func (w *Writer) Flush(scratch *Scratch) error { return w.storeQueued(scratch, 0) }

// storeQueued stores the pages that are ready, and waits for others until no more than the given number are left.
func (w *Writer) storeQueued(scratch *Scratch, most int) error {
	for len(scratch.queue) > most || len(scratch.queue) > 0 && len(scratch.queue[0].compressed) > 0 {
		page := scratch.queue[0]
		if err := <-page.compressed; err != nil {
			return err
		}
		scratch.queue, scratch.free = slices.Delete(scratch.queue, 0, 1), append(scratch.free, page)
		w.learn(page)
		if err := w.store(scratch, &page.header, page.stored, &page.stats); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) store(scratch *Scratch, header *format.PageHeader, body []byte, stats *column.Stats) error {
	if header.Type == format.DataPageV2 {
		header.Rows, header.Nulls = int(stats.Rows), int(stats.Nulls)
	}
	scratch.header = header.Append(scratch.header[:0])
	pages := w.chunk.record(header, len(scratch.header), stats)
	if err := pages.append(w.memory, scratch.header); err != nil {
		return err
	}
	return pages.append(w.memory, body)
}
