package input

import (
	"slices"
	"sync/atomic"

	"github.com/serac-lakehouse/serac/services/internal/lake/storage"
	"github.com/serac-lakehouse/serac/services/internal/page/codec"
	"github.com/serac-lakehouse/serac/services/internal/page/decode"
	"github.com/serac-lakehouse/serac/services/internal/page/format"
	"github.com/serac-lakehouse/serac/services/internal/page/project"
)

// File is an open input.
type File struct {
	// Groups are the row groups that have rows.
	Groups []Group

	reader       storage.Reader
	ahead        atomic.Pointer[Prefetch]
	size         int64
	footerOffset int64
	// tail is the end of the file, or all of it.
	tail        held
	footer      format.Footer
	arrowFooter decode.Footer
	shape       *shape
	trusted     bool
}

// held is a part of a file that is in memory.
type held struct {
	offset int64
	bytes  []byte
}

// slice returns nil unless all of the range is held.
func (h held) slice(extent format.Range) []byte {
	if !(format.Range{Offset: h.offset, Length: int64(len(h.bytes))}).Contains(extent) {
		return nil
	}
	return h.bytes[extent.Offset-h.offset : extent.End()-h.offset]
}

// Close ends the file's ranged reads. It may be called again, and on nil.
func (f *File) Close() {
	if f != nil && f.reader != nil {
		_ = f.reader.Close() // Nothing was written.
		f.reader = nil
	}
}

func (f *File) listGroups(manifestRows int64) error {
	var rows int64
	for i := range f.footer.RowGroups {
		group := Group{RowGroup: &f.footer.RowGroups[i], FirstRow: rows, file: f, index: i, pages: f.tail}
		if group.Rows == 0 {
			continue
		}
		if err := group.check(); err != nil {
			return err
		}
		if rows += group.Rows; rows < 0 {
			break
		}
		f.Groups = append(f.Groups, group)
	}
	if rows != manifestRows || f.footer.Rows != manifestRows {
		return format.Corrupt("it has %d rows, and %d by its footer, but the manifest says %d", rows, f.footer.Rows, manifestRows)
	}
	return nil
}

// Fetch reads the pages of consecutive row groups in one request, into a buffer that can hold them.
func (f *File) Fetch(groups []Group, buffer []byte) error {
	extent := groups[0].Extent()
	for i := range groups {
		extent = extent.Union(groups[i].Extent())
	}
	for i := range groups {
		groups[i].pages = held{offset: extent.Offset, bytes: buffer[:extent.Length]}
	}
	return decode.ReadAt(f.reader, buffer[:extent.Length], extent.Offset)
}

// Group is a row group of an open file. Its methods take the index of a leaf of the layout.
type Group struct {
	*format.RowGroup
	// FirstRow is the position in the file of the group's first row.
	FirstRow int64

	file  *File
	index int
	pages held
}

// Binding returns how a leaf comes from the file.
func (g *Group) Binding(leaf int) *project.Binding { return &g.file.shape.bindings[leaf] }

// Chunk returns the source of a leaf whose binding has one.
func (g *Group) Chunk(leaf int) decode.Chunk {
	source := g.Binding(leaf).Source
	metadata := &g.Chunks[source]
	return decode.Chunk{
		Chunk: metadata, Leaf: g.file.shape.leaves[source], Rows: g.Rows,
		Resident: g.pages.slice(metadata.Pages), File: pageSource{g.file},
		Footer: &g.file.arrowFooter, Group: g.index, Column: source,
	}
}

// Decodes reports whether the engine's own decoder can read a leaf.
func (g *Group) Decodes(leaf int) bool {
	return g.Binding(leaf).Source != project.NoSource && g.Chunk(leaf).Decodes()
}

func (g *Group) check() error {
	if len(g.Chunks) != len(g.file.shape.leaves) {
		return format.Corrupt("a row group has %d columns, but the schema has %d", len(g.Chunks), len(g.file.shape.leaves))
	}
	if slices.ContainsFunc(g.Chunks, func(chunk format.Chunk) bool { return chunk.Opaque }) {
		return format.Unsupported("a column is encrypted or lies in another file")
	}
	body := format.Range{Offset: int64(len(format.Magic)), Length: g.file.footerOffset - int64(len(format.Magic))}
	for i, leaf := range g.file.shape.leaves {
		chunk := &g.Chunks[i]
		switch {
		case !body.Contains(chunk.Pages) || chunk.Pages.Length == 0 || chunk.Type != leaf.Type:
			return format.Corrupt("the footer's account of column %d is impossible", i)
		case chunk.Entries < g.Rows || leaf.MaxRep == 0 && chunk.Entries != g.Rows:
			return format.Corrupt("column %d has %d values for %d rows", i, chunk.Entries, g.Rows)
		case !codec.Known(chunk.Codec):
			return format.Unsupported("it is compressed with codec %d, which is deprecated or unknown", chunk.Codec)
		case chunk.Encodings>>(format.LastEncoding+1) != 0:
			return format.Unsupported("it uses an unknown encoding")
		}
	}
	return nil
}
