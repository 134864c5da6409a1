package format

import (
	"math/bits"

	"github.com/serac-lakehouse/serac/services/internal/page/thrift"
)

// Chunk describes one column of one row group.
type Chunk struct {
	Type      Type
	Codec     Codec
	Encodings Encodings
	// Entries counts values and nulls alike.
	Entries      int64
	Uncompressed int64
	// Pages starts at the dictionary page, if there is one, and DataOffset is where the data pages start.
	Pages      Range
	DataOffset int64
	Statistics Statistics
	// PageCounts, BloomFilter and the NaNs of Statistics are written but not read.
	PageCounts                            []PageCount
	BloomFilter, ColumnIndex, OffsetIndex Range
	// Opaque says that the pages are encrypted or lie in another file.
	Opaque bool
}

// Statistics summarise a chunk or a page.
type Statistics struct {
	Nulls, NaNs       int64
	Min, Max          []byte
	HasNulls, HasNaNs bool
	HasBounds         bool
}

// PageCount is the number of a chunk's pages of one type and encoding.
type PageCount struct {
	Type     PageType
	Encoding Encoding
	Count    int
}

func (c *Chunk) read(r *thrift.Reader) {
	described := false
	for field := r.Struct(); field.Next(); {
		switch field.ID {
		case 1:
			c.Opaque = len(r.Binary()) > 0 || c.Opaque
		case 3:
			c.readMetadata(r)
			described = true
		case 4:
			c.OffsetIndex.Offset = r.Int64()
		case 5:
			c.OffsetIndex.Length = r.Int64()
		case 6:
			c.ColumnIndex.Offset = r.Int64()
		case 7:
			c.ColumnIndex.Length = r.Int64()
		case 8, 9:
			c.Opaque = true
			r.Skip()
		default:
			r.Skip()
		}
	}
	r.Require(described || c.Opaque)
}

func (c *Chunk) readMetadata(r *thrift.Reader) {
	var dictionaryOffset int64
	for field := r.Struct(); field.Next(); {
		switch field.ID {
		case 1:
			c.Type = Type(r.Int())
		case 2:
			for items := r.List(); items.Next(); {
				c.Encodings = c.Encodings.With(Encoding(r.Int()))
			}
		case 4:
			c.Codec = Codec(r.Int())
		case 5:
			c.Entries = r.Int64()
		case 6:
			c.Uncompressed = r.Int64()
		case 7:
			c.Pages.Length = r.Int64()
		case 9:
			c.DataOffset = r.Int64()
		case 11:
			dictionaryOffset = r.Int64()
		case 12:
			c.Statistics.read(r)
		default:
			r.Skip()
		}
	}
	// Some writers say 0 for "no dictionary", and some point the data offset at the dictionary.
	c.Pages.Offset = c.DataOffset
	if dictionaryOffset > 0 && dictionaryOffset < c.DataOffset {
		c.Pages.Offset = dictionaryOffset
	}
}

// read ignores the deprecated min and max, whose order is not the type's.
func (s *Statistics) read(r *thrift.Reader) {
	exact := true
	for field := r.Struct(); field.Next(); {
		switch field.ID {
		case 3:
			s.Nulls, s.HasNulls = r.Int64(), true
		case 5:
			s.Max = r.Binary()
		case 6:
			s.Min = r.Binary()
		case 7, 8:
			exact = r.Bool() && exact
		default:
			r.Skip()
		}
	}
	s.HasBounds = exact && s.Min != nil && s.Max != nil
}

func (c *Chunk) write(w *thrift.Writer, path []string) {
	w.Int64(2, 0)
	w.Struct(3, func() { c.writeMetadata(w, path) })
	writeRange(w, 4, c.OffsetIndex)
	writeRange(w, 6, c.ColumnIndex)
}

func (c *Chunk) writeMetadata(w *thrift.Writer, path []string) {
	w.Int32(1, int(c.Type))
	w.List(2, thrift.Int32, bits.OnesCount32(uint32(c.Encodings)))
	for encoding := range LastEncoding + 1 {
		if c.Encodings.Has(encoding) {
			w.Int32(thrift.Item, int(encoding))
		}
	}
	w.List(3, thrift.Binary, len(path))
	for _, name := range path {
		w.Binary(thrift.Item, []byte(name))
	}
	w.Int32(4, int(c.Codec))
	w.Int64(5, c.Entries)
	w.Int64(6, c.Uncompressed)
	w.Int64(7, c.Pages.Length)
	w.Int64(9, c.DataOffset)
	if c.Pages.Offset < c.DataOffset {
		w.Int64(11, c.Pages.Offset)
	}
	if c.Statistics.HasNulls {
		w.Struct(12, func() { c.Statistics.write(w) })
	}
	w.List(13, thrift.Struct, len(c.PageCounts))
	for _, pages := range c.PageCounts {
		w.Struct(thrift.Item, func() {
			w.Int32(1, int(pages.Type))
			w.Int32(2, int(pages.Encoding))
			w.Int32(3, pages.Count)
		})
	}
	writeRange(w, 14, c.BloomFilter)
}

func (s *Statistics) write(w *thrift.Writer) {
	w.Int64(3, s.Nulls)
	if s.HasBounds {
		w.Binary(5, s.Max)
		w.Binary(6, s.Min)
	}
	if s.HasNaNs {
		w.Int64(9, s.NaNs)
	}
}

func writeRange(w *thrift.Writer, firstID int, extent Range) {
	if extent.Length > 0 {
		w.Int64(firstID, extent.Offset)
		w.Int32(firstID+1, int(extent.Length))
	}
}
