// Package encode writes Parquet. A Writer builds one column's chunk in memory, from entries or from pages copied as
// they are, and a File lays finished chunks out as row groups with their page index and footer.
package encode

import (
	"encoding/binary"
	"hash/crc32"
	"math/bits"

	"github.com/serac-lakehouse/serac/services/internal/page/codec"
	"github.com/serac-lakehouse/serac/services/internal/page/column"
	"github.com/serac-lakehouse/serac/services/internal/page/format"
	"github.com/serac-lakehouse/serac/services/internal/page/rle"
	"github.com/serac-lakehouse/serac/services/internal/page/zframe"
)

// Settings say how one column is written.
type Settings struct {
	Leaf        column.Leaf
	Compression codec.Setting
	// PageType is format.DataPage or format.DataPageV2.
	PageType format.PageType
	// A page ends with the row that reaches PageSize or PageRows. One that reaches MaxPageSize is an error.
	PageSize, PageRows, MaxPageSize int
	// DictionarySize is where the dictionary stops growing. Zero means none.
	DictionarySize int
	Statistics     bool
	Bloom          Bloom
}

// Writer builds a column's chunks, one after another.
//
// A chunk starts with a dictionary and turns plain for good when that outgrows its limit or does not pay on the first
// page. That is how parquet-java writes, so every reader expects it.
type Writer struct {
	Settings
	memory *Memory
	chunk  *Chunk

	// pending is the open page. It holds codes while there is a dictionary, and values afterwards.
	pending     column.Batch
	pendingRows int
	// hasPages says that the chunk's first page has been sealed.
	hasPages bool

	dictionary       *dictionary
	dictionaryCharge int
	dictionaryFull   bool

	// encoded and compressed add up the sizes of all pages made here, to predict those of the open one.
	encoded, compressed       int64
	plainRatio                float64
	plainEfforts, codeEfforts efforts
}

// NewWriter starts the first chunk.
func NewWriter(settings Settings, memory *Memory) *Writer {
	w := &Writer{Settings: settings, memory: memory}
	w.pending.Reset(settings.Leaf)
	w.startChunk()
	return w
}

func (w *Writer) startChunk() {
	w.chunk, w.hasPages = newChunk(&w.Settings), false
	if w.DictionarySize > 0 && w.Leaf.Type != format.Boolean {
		w.dictionary = newDictionary(w.Leaf.Width)
		w.pending.Values = column.Values{} // A page holds codes or values, and its share of memory is for one.
		w.pending.Reset(w.Leaf)
	}
}

// IsPlain reports whether the chunk has turned plain, so that plain pages can be copied into it.
func (w *Writer) IsPlain() bool { return w.dictionary == nil }

// PlainRatio returns the share of its size that the last full plain page compressed to, or 0 if there was none.
func (w *Writer) PlainRatio() float64 { return w.plainRatio }

// Size predicts the size of the chunk, were it finished now. The writer must have been flushed.
func (w *Writer) Size() int64 {
	open := w.pending.Values.Size() + (len(w.pending.Def)+len(w.pending.Rep))/16
	if w.Leaf.Type == format.Boolean {
		open /= 8
	}
	if w.dictionary != nil {
		coded := w.dictionary.values.Size() + len(w.pending.Codes)*w.dictionary.codeWidth()/8
		if !w.hasPages && w.Leaf.Width > 0 {
			coded = min(coded, len(w.pending.Codes)*w.Leaf.Width) // The first page may yet turn out plain.
		}
		open += coded
	}
	return w.chunk.size() + int64(float64(open)*float64(w.compressed+1)/float64(w.encoded+1))
}

// Append adds entries. Pages end only between rows.
func (w *Writer) Append(scratch *Scratch, batch *column.Batch) error {
	for rest := *batch; rest.Entries > 0; {
		if w.pageIsFull() && rest.StartsRow() {
			if err := w.sealPage(scratch); err != nil {
				return err
			}
		}
		if w.pendingRows == 0 && !rest.StartsRow() {
			return format.Corrupt("a row goes on after the page that should end it")
		}
		piece := rest.Cut(w.fit(&rest))
		w.add(&piece)
		if w.pending.Footprint() > w.MaxPageSize {
			return format.TooLarge("a row with more than %d bytes in one column", w.MaxPageSize)
		}
	}
	return nil
}

// pageIsFull never holds for an empty page, which takes a row however small the limits are.
func (w *Writer) pageIsFull() bool {
	return w.pendingRows > 0 && (w.pendingRows >= w.PageRows || w.pending.Footprint() >= w.PageSize || w.dictionaryFull)
}

// fit returns how many of the batch's entries to add before looking at the page's size again.
func (w *Writer) fit(batch *column.Batch) int {
	valueSize := batch.Values.Size() / batch.Entries
	if batch.Dictionary != nil {
		valueSize = batch.Dictionary.Longest
	}
	bytes, rows := w.PageSize-w.pending.Footprint(), w.PageRows-w.pendingRows
	if w.pageIsFull() {
		bytes, rows = w.PageSize, 0 // The open row has to be finished all the same.
	} else if w.dictionary != nil {
		bytes = min(bytes, w.DictionarySize-w.dictionary.values.Size())
	}
	entries := min(max(bytes, 0)/(valueSize+1)+1, batch.Entries)
	if rows >= entries {
		return entries
	}
	return min(entries, batch.AfterRows(0, rows))
}

func (w *Writer) add(batch *column.Batch) {
	w.pendingRows += batch.Rows()
	if w.dictionary == nil {
		w.pending.Append(batch)
		return
	}
	w.pending.AppendLevels(batch)
	w.dictionary.codeAll(column.Extend(&w.pending.Codes, batch.Present()), batch)
	growth := w.dictionary.footprint() - w.dictionaryCharge
	w.dictionaryCharge += growth
	if growth != 0 && !w.memory.charge(growth) || w.dictionary.values.Size() >= w.DictionarySize {
		w.dictionaryFull = true
	}
}

// Finish returns the chunk and starts the next.
func (w *Writer) Finish(scratch *Scratch) (*Chunk, error) {
	if err := w.TurnPlain(scratch); err != nil {
		return nil, err
	}
	if err := w.Flush(scratch); err != nil {
		return nil, err
	}
	chunk := w.chunk
	chunk.finish()
	w.startChunk()
	return chunk, nil
}

// TurnPlain ends the open page and the dictionary.
func (w *Writer) TurnPlain(scratch *Scratch) error {
	w.dictionaryFull = w.dictionary != nil
	return w.sealPage(scratch)
}

// Copy adds a data page or a dictionary page as it is stored. The chunk must be plain. A data page must hold whole
// rows, with the given statistics, and a dictionary page must come first.
func (w *Writer) Copy(scratch *Scratch, header format.PageHeader, body []byte, stats *column.Stats) error {
	if err := w.sealPage(scratch); err != nil {
		return err
	}
	if err := w.Flush(scratch); err != nil {
		return err
	}
	if !header.HasCRC {
		header.CRC = crc32.ChecksumIEEE(body)
	}
	return w.store(scratch, &header, body, stats)
}

// CopyAsPresent is Copy for a version 1 page in zstd that has values and no levels.
func (w *Writer) CopyAsPresent(scratch *Scratch, header format.PageHeader, body []byte, stats *column.Stats) (err error) {
	levels := rle.AppendRun(make([]byte, 4, 16), w.Leaf.MaxDef, header.Entries, bits.Len8(w.Leaf.MaxDef))
	binary.LittleEndian.PutUint32(levels, uint32(len(levels)-4))
	if scratch.widened, err = zframe.Prepend(scratch.widened[:0], levels, body); err != nil {
		return err
	}
	header.Uncompressed, header.Compressed, header.HasCRC = header.Uncompressed+len(levels), len(scratch.widened), false
	return w.Copy(scratch, header, scratch.widened, stats)
}

// Observe adds a batch to the statistics of a page that will be copied, and to the bloom filter.
func (w *Writer) Observe(scratch *Scratch, batch *column.Batch, stats *column.Stats) {
	if batch.Dictionary != nil {
		w.observe(scratch, batch, &batch.Dictionary.Values, stats)
	} else {
		w.observe(scratch, batch, nil, stats)
	}
}

// observe takes the batch's values from its codes if there is a dictionary.
func (w *Writer) observe(scratch *Scratch, batch *column.Batch, dictionary *column.Values, stats *column.Stats) {
	values, present := &batch.Values, batch.Values.Len()
	if dictionary != nil {
		values, present = scratch.gather(dictionary, scratch.distinct(batch.Codes, dictionary.Len())), len(batch.Codes)
	}
	stats.Rows += int64(batch.Rows())
	stats.Entries += int64(batch.Entries)
	stats.Nulls += int64(batch.Entries - present)
	w.chunk.addToBloomFilter(values)
	nans := stats.Observe(w.Leaf.Order, values)
	if nans > 0 && dictionary != nil {
		nans = stats.Observe(w.Leaf.Order, scratch.gather(dictionary, batch.Codes))
	}
	stats.NaNs += nans
}
