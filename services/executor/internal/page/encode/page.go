package encode

import (
	"encoding/binary"
	"hash/crc32"
	"math/bits"

	"github.com/serac-lakehouse/serac/services/executor/internal/page/column"
	"github.com/serac-lakehouse/serac/services/executor/internal/page/format"
	"github.com/serac-lakehouse/serac/services/executor/internal/page/rle"
)

// sealPage stores the open page, if it has entries, and then the dictionary, if that is to grow no more.
func (w *Writer) sealPage(scratch *Scratch) error {
	if w.pending.Entries > 0 {
		wasFull := w.pendingRows >= w.PageRows || w.pending.Footprint() >= w.PageSize/2
		if w.dictionary != nil && len(w.chunk.index) == 0 && !w.dictionaryPays() {
			w.pending.Values.Gather(&w.dictionary.values, w.pending.Codes)
			w.dropDictionary()
		}
		header, err := w.storeDataPage(scratch)
		if err != nil {
			return err
		}
		if wasFull && w.dictionary == nil {
			w.plainRatio = float64(header.Compressed) / float64(header.Uncompressed)
		}
		w.clearPending()
	}
	if w.dictionaryFull {
		return w.storeDictionary(scratch)
	}
	return nil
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
	w.dictionary, w.dictionaryCharge, w.dictionaryFull = nil, 0, false
}

// clearPending lets go of memory that one long row took, lest every column come to hold that much.
func (w *Writer) clearPending() {
	if w.pending.Footprint() > 2*w.PageSize {
		w.pending = column.Batch{}
	}
	w.pending.Reset(w.Leaf)
	w.pendingRows = 0
}

func (w *Writer) storeDataPage(scratch *Scratch) (header format.PageHeader, err error) {
	header = format.PageHeader{Type: w.PageType, Entries: w.pending.Entries}
	isV2 := w.PageType == format.DataPageV2
	body := appendLevels(scratch.body[:0], w.pending.Rep, w.Leaf.MaxRep, !isV2)
	repSize := len(body)
	body = appendLevels(body, w.pending.Def, w.Leaf.MaxDef, !isV2)
	if isV2 {
		header.RepSize, header.DefSize = repSize, len(body)-repSize
	}
	scratch.body, header.Encoding = w.appendValues(body)
	if err := w.compress(scratch, &header, scratch.body); err != nil {
		return header, err
	}

	var dictionary *column.Values
	if w.dictionary != nil {
		dictionary = &w.dictionary.values
	}
	scratch.stats.Reset()
	w.observe(scratch, &w.pending, dictionary, &scratch.stats)
	return header, w.store(scratch, &header, scratch.page, &scratch.stats)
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

func (w *Writer) storeDictionary(scratch *Scratch) error {
	values := &w.dictionary.values
	w.dropDictionary()
	if len(w.chunk.index) == 0 {
		return nil
	}
	header := format.PageHeader{Type: format.DictionaryPage, Entries: values.Len()}
	header.Encoding, _ = w.dictionaryEncodings()
	if err := w.compress(scratch, &header, values.Data); err != nil {
		return err
	}
	return w.store(scratch, &header, scratch.page, nil)
}

// compress leaves the page's stored body in scratch.page, and its sizes in the header.
func (w *Writer) compress(scratch *Scratch, header *format.PageHeader, body []byte) (err error) {
	levels := header.RepSize + header.DefSize
	scratch.page, err = scratch.compress(append(scratch.page[:0], body[:levels]...), body[levels:])
	header.Uncompressed, header.Compressed = len(body), len(scratch.page)
	w.encoded += int64(header.Uncompressed)
	w.compressed += int64(header.Compressed)
	return err
}

func (w *Writer) store(scratch *Scratch, header *format.PageHeader, body []byte, stats *column.Stats) error {
	if !header.HasCRC {
		header.CRC = crc32.ChecksumIEEE(body)
	}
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
