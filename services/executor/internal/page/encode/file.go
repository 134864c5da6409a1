package encode

import (
	"bufio"
	"io"

	"github.com/serac-lakehouse/serac/services/executor/internal/page/column"
	"github.com/serac-lakehouse/serac/services/executor/internal/page/format"
)

// Totals sum up one column of a file.
type Totals struct {
	column.Stats
	Size int64
}

// File lays out one Parquet file.
type File struct {
	Rows         int64
	Columns      []Totals
	SplitOffsets []int64

	out    *bufio.Writer
	offset int64
	schema format.Schema
	memory *Memory
	groups []format.RowGroup
	// The page index waits for the end of the file. Until then, chunks give their offsets within these.
	columnIndexes, offsetIndexes []byte
}

// NewFile starts a file of chunks that were built in the given memory.
func NewFile(out io.Writer, schema format.Schema, memory *Memory) *File {
	f := &File{out: bufio.NewWriter(out), schema: schema, memory: memory, Columns: make([]Totals, len(schema.Paths))}
	f.write([]byte(format.Magic))
	return f
}

// Size returns the bytes written and, until the file is finished, a guess at those that its end will take.
func (f *File) Size() int64 {
	const chunkMetadataSize = 96
	return f.offset + int64(len(f.columnIndexes)+len(f.offsetIndexes)+chunkMetadataSize*len(f.groups)*len(f.Columns))
}

// write leaves errors to the buffered writer, which keeps its first.
func (f *File) write(data []byte) format.Range {
	_, _ = f.out.Write(data)
	f.offset += int64(len(data))
	return format.Range{Offset: f.offset - int64(len(data)), Length: int64(len(data))}
}

// WriteRowGroup writes a chunk for each column, and frees their memory.
func (f *File) WriteRowGroup(chunks []*Chunk) error {
	group := format.RowGroup{Rows: chunks[0].Stats.Rows}
	f.SplitOffsets = append(f.SplitOffsets, f.offset)
	for i, chunk := range chunks {
		if err := f.writeChunk(chunk); err != nil {
			return err
		}
		f.Columns[i].Merge(chunk.settings.Leaf.Order, &chunk.Stats)
		f.Columns[i].Size += chunk.metadata.Pages.Length
	}
	for _, chunk := range chunks {
		if chunk.filter != nil {
			chunk.metadata.BloomFilter = f.write(chunk.filter.append(nil))
		}
		group.Chunks = append(group.Chunks, chunk.metadata)
	}
	f.groups, f.Rows = append(f.groups, group), f.Rows+group.Rows
	return f.out.Flush()
}

func (f *File) writeChunk(chunk *Chunk) error {
	metadata := &chunk.metadata
	metadata.Pages = format.Range{Offset: f.offset, Length: chunk.dictionary.size + chunk.data.size}
	metadata.DataOffset = f.offset + chunk.dictionary.size
	f.offset = metadata.Pages.End()

	start := len(f.offsetIndexes)
	f.offsetIndexes = format.AppendOffsetIndex(f.offsetIndexes, chunk.index, metadata.DataOffset)
	metadata.OffsetIndex = tail(f.offsetIndexes, start)
	if !chunk.unbounded {
		start = len(f.columnIndexes)
		f.columnIndexes = format.AppendColumnIndex(f.columnIndexes, chunk.index, chunk.boundaryOrder())
		metadata.ColumnIndex = tail(f.columnIndexes, start)
	}

	if err := chunk.dictionary.drain(f.memory, f.out); err != nil {
		return err
	}
	return chunk.data.drain(f.memory, f.out)
}

func tail(data []byte, start int) format.Range {
	return format.Range{Offset: int64(start), Length: int64(len(data) - start)}
}

// Finish writes the page index and the footer.
func (f *File) Finish() error {
	columnIndexes, offsetIndexes := f.write(f.columnIndexes), f.write(f.offsetIndexes)
	for _, group := range f.groups {
		for i := range group.Chunks {
			group.Chunks[i].ColumnIndex.Offset += columnIndexes.Offset
			group.Chunks[i].OffsetIndex.Offset += offsetIndexes.Offset
		}
	}
	f.write(format.AppendFooter(nil, f.schema, f.groups))
	f.groups, f.columnIndexes, f.offsetIndexes = nil, nil, nil
	return f.out.Flush()
}
