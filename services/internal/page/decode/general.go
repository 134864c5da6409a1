package decode

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/serac-lakehouse/serac/services/internal/page/column"
	"github.com/serac-lakehouse/serac/services/internal/page/format"
	"github.com/serac-lakehouse/serac/services/internal/page/rle"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

const (
	// batchBytes is the size that batches of long values are kept near.
	batchBytes = 256 << 10
	// streamBuffer is the least that arrow-go needs to look at a page header.
	streamBuffer = 32 << 10
)

// General reads a chunk in any encoding, in row order. All parsing, decompression and decoding is arrow-go's.
type General struct {
	chunk  Chunk
	stream checkedStream
	reader file.ColumnChunkReader
	typed  typedReader
	// batchSize follows the size of the values.
	batchSize int
	// def and rep are the levels that arrow-go gave last. Those before taken have been made into batches.
	def, rep      []int16
	taken         int
	decoded, head column.Batch
	// pending is the part of decoded that has not been returned.
	pending       column.Batch
	rows, entries int64
}

// Footer is a file's metadata as arrow-go reads it, which it does only if the general path is taken.
type Footer struct {
	Stored []byte

	once   sync.Once
	parsed *metadata.FileMetaData
	err    error
}

func (f *Footer) parse() {
	defer func() {
		if panicked := recover(); panicked != nil {
			f.err = fmt.Errorf("%v", panicked)
		}
	}()
	if f.parsed, f.err = metadata.NewFileMetaData(f.Stored, nil); f.err == nil {
		f.parsed.WriterVersion() // It is worked out on first use, which must not be concurrent.
		f.parsed.SetSourceFileSize(math.MaxInt64)
	}
}

// NewGeneral starts at the first row of a chunk.
func NewGeneral(chunk Chunk, limits Limits) (g *General, err error) {
	if chunk.Footer.once.Do(chunk.Footer.parse); chunk.Footer.err != nil {
		return nil, format.Unsupported("arrow-go cannot read its footer: %w", chunk.Footer.err)
	}
	g = &General{chunk: chunk, batchSize: 16, stream: checkedStream{offset: chunk.Pages.Offset}}
	defer g.explain(&err)
	g.stream.pages.Start(chunk, limits)
	properties := parquet.NewReaderProperties(limitedAllocator{Allocator: memory.NewGoAllocator(), limit: 8 * limits.Page})
	properties.BufferedStreamEnabled, properties.BufferSize = true, streamBuffer
	source := io.NewSectionReader(&g.stream, 0, chunk.Pages.End())
	reader, err := file.NewParquetReader(source, file.WithMetadata(chunk.Footer.parsed), file.WithReadProps(properties))
	if err != nil {
		return g, err
	}
	if g.reader, err = openColumn(reader, chunk, properties.Allocator()); err != nil {
		return g, err
	}
	g.typed = newTypedReader(g.reader)
	return g, nil
}

// Footprint returns roughly the bytes that the reader holds.
func (g *General) Footprint() int {
	return cap(g.stream.pages.buffer) + streamBuffer + g.stream.dictionarySize + g.stream.largestPage + 2*g.decoded.Footprint()
}

// Next returns more entries of the rows before end, and the number of rows that had started before them.
// The batch is valid until the next call, and nil once there are no more.
func (g *General) Next(end int64) (batch *column.Batch, started int64, err error) {
	if g.pending.Entries == 0 {
		if err := g.refill(); err != nil {
			return nil, 0, err
		}
	}
	started = g.rows
	entries := g.pending.AfterRows(0, int(end-started))
	if entries == 0 {
		if g.pending.Entries == 0 || end == g.chunk.Rows {
			err = g.chunk.CheckTotals(g.rows+int64(g.pending.Rows()), g.entries)
		}
		return nil, started, err
	}
	if started == 0 && !g.pending.StartsRow() {
		return nil, 0, format.Corrupt("a column starts in the middle of a row")
	}
	g.head = g.pending.Cut(entries)
	g.rows += int64(g.head.Rows())
	return &g.head, started, nil
}

func (g *General) refill() (err error) {
	defer g.explain(&err)
	if g.taken == len(g.def) {
		if more, err := g.decode(); !more || err != nil {
			return err
		}
	}
	leaf, batch := g.chunk.Leaf, &g.decoded
	batch.Reset(leaf)
	left, err := g.typed.take(&batch.Values)
	if err != nil {
		return err
	}
	def, rep := g.def[g.taken:], g.rep[g.taken:]
	if batch.Entries = len(def); left > 0 {
		batch.Entries = entriesWith(batch.Values.Len(), def, leaf.MaxDef)
	}
	ok := narrow(&batch.Def, def[:batch.Entries], leaf.MaxDef) && narrow(&batch.Rep, rep[:batch.Entries], leaf.MaxRep)
	present := batch.Entries
	if leaf.MaxDef > 0 {
		present = column.Count(batch.Def, leaf.MaxDef)
	}
	if !ok || batch.Entries == 0 || present != batch.Values.Len() || left > 0 && batch.Entries == len(def) {
		return errors.New("its levels and values disagree")
	}
	g.batchSize = max(min(2*g.batchSize, column.BatchSize, batchBytes*batch.Entries/(batch.Values.Size()+1)), 1)
	g.pending, g.taken, g.entries = *batch, g.taken+batch.Entries, g.entries+int64(batch.Entries)
	return nil
}

// decode reads the next entries, and reports false at the end of the chunk.
func (g *General) decode() (bool, error) {
	for !g.reader.HasNext() {
		// arrow-go also stops at a page with no entries.
		if g.stream.emptyPages == 0 || g.reader.Err() != nil {
			return false, g.reader.Err()
		}
		g.stream.emptyPages--
	}
	entries, err := g.typed.read(column.Resize(&g.def, g.batchSize), column.Resize(&g.rep, g.batchSize))
	g.def, g.taken = g.def[:entries], 0
	return true, err
}

// entriesWith returns how many of the first entries hold the given number of values.
func entriesWith(values int, def []int16, highest uint8) (entries int) {
	for ; values > 0 && entries < len(def); entries++ {
		if highest == 0 || def[entries] == int16(highest) {
			values--
		}
	}
	return entries
}

func narrow(dst *[]uint8, levels []int16, highest uint8) bool {
	if highest == 0 {
		return true
	}
	out := column.Resize(dst, len(levels))
	if last := len(levels) - 1; last > 0 && bytes.Equal(arrow.GetBytes(levels[1:]), arrow.GetBytes(levels[:last])) { // All are the same.
		rle.Fill(out, uint8(levels[0]))
		levels = levels[:1]
	}
	for i, level := range levels {
		if uint16(level) > uint16(highest) {
			return false
		}
		out[i] = uint8(level)
	}
	return true
}

// explain turns what arrow-go reports, or panics with, into the error that lies behind it.
func (g *General) explain(err *error) {
	panicked := recover()
	switch {
	case g.stream.err != nil:
		*err = g.stream.err
	case panicked == errTooLarge || errors.Is(*err, errTooLarge): //nolint:errorlint // It is a panic's value.
		*err = format.TooLarge("a column's values")
	case panicked != nil:
		*err = format.Corrupt("a page cannot be decoded: %v", panicked)
	case *err != nil && !fault.Is(*err, fault.Unsupported):
		*err = format.Corrupt("a page cannot be decoded: %w", *err)
	}
}
