package sorter

import (
	"encoding/binary"
	"math/bits"

	"github.com/serac-lakehouse/serac/services/internal/page/column"
	"github.com/serac-lakehouse/serac/services/internal/page/rle"
)

// A block is one column of a frame: four counts, the levels, and the codes or values.
const countsSize = 16

func (t *table) appendBlock(block []byte, w *worker, batch *column.Batch, leaf int) []byte {
	shape, values := t.shapes[leaf], &batch.Values
	for _, count := range [...]int{batch.Entries, len(batch.Def), len(batch.Codes), values.Len()} {
		block = binary.LittleEndian.AppendUint32(block, uint32(count))
	}
	block = appendRuns(block, batch.Def, int(shape.MaxDef))
	block = appendRuns(block, batch.Rep, int(shape.MaxRep))
	switch {
	case values.Len() == 0:
		return appendRuns(block, batch.Codes, t.lexicons[leaf].Values.Len()-1)
	case leaf == t.tagColumn():
		return packTags(block, values, &w.tagParts)
	case shape.Width == 4:
		return packNumbers(block, numbersIn[int32](values.Data))
	case shape.Width == 8:
		return packNumbers(block, numbersIn[int64](values.Data))
	default:
		return append(block, values.Plain()...)
	}
}

func appendRuns[T rle.Value](block []byte, values []T, highest int) []byte {
	if len(values) == 0 {
		return block
	}
	start, width := len(block), bits.Len(uint(max(highest, 1)))
	block = rle.Append(append(block, 0, 0, 0, 0, byte(width)), values, width)
	binary.LittleEndian.PutUint32(block[start:], uint32(len(block)-start))
	return block
}

// openRuns moves on in the block.
func openRuns[T rle.Value](block *[]byte) rle.Decoder[T] {
	runs := *block
	*block = runs[binary.LittleEndian.Uint32(runs):]
	return rle.NewDecoder[T](runs[5:], int(runs[4]))
}

func readLevels(block *[]byte, levels []uint8, highest uint8) bool {
	if len(levels) == 0 {
		return true
	}
	decoder := openRuns[uint8](block)
	return decoder.Read(levels, int(highest)+1)
}

func countOf(block []byte, i int) int { return int(binary.LittleEndian.Uint32(block[4*i:])) }

// openBlock gives a block's rows a few at a time. Its values stay packed until then, so that many fit in the cache.
// The block has passed its checksum, and is taken to be as appendBlock left it.
type openBlock struct {
	// levels has no values. The rows that are left start at entry.
	levels      column.Batch
	entry, rows int

	isCoded bool
	codes   rle.Decoder[uint32]
	numbers packedNumbers
	plain   []byte
}

func (b *openBlock) open(block []byte, shape column.Leaf) bool {
	levels, rest := &b.levels, block[countsSize:]
	levels.Entries, levels.MaxDef = countOf(block, 0), shape.MaxDef
	ok := readLevels(&rest, refit(&levels.Def, countOf(block, 1)), shape.MaxDef) &&
		readLevels(&rest, refit(&levels.Rep, levels.Entries*int(min(shape.MaxRep, 1))), shape.MaxRep)
	*b = openBlock{levels: *levels, rows: levels.Rows(), isCoded: countOf(block, 2) > 0, plain: rest}
	if b.isCoded {
		b.codes = openRuns[uint32](&rest)
	} else if isNumber(shape.Width) && countOf(block, 3) > 0 {
		b.numbers = openNumbers(rest)
	}
	return ok
}

// read adds some of the rows that are left to a store.
func (b *openBlock) read(w *worker, rows int, into *store, lexicon *column.Dictionary) error {
	from, to, width, ok := b.entry, b.levels.AfterRows(b.entry, rows), into.leaf.Width, true
	b.entry, b.rows = to, b.rows-rows
	batch := column.Batch{Entries: to - from, MaxDef: b.levels.MaxDef, Values: column.Values{Width: width}}
	if len(b.levels.Def) > 0 {
		batch.Def = b.levels.Def[from:to]
	}
	if len(b.levels.Rep) > 0 {
		batch.Rep = b.levels.Rep[from:to]
	}
	switch count, values := valuesIn(&b.levels, from, to), &batch.Values; {
	case b.isCoded:
		batch.Codes, batch.Dictionary = column.Resize(&w.indexes, count), lexicon
		ok = b.codes.Read(batch.Codes, lexicon.Values.Len())
	case width == 4:
		values.Data = column.Resize(&w.bytes, 4*count)
		unpackNumbers(numbersIn[int32](values.Data), &b.numbers)
	case width == 8:
		values.Data = column.Resize(&w.bytes, 8*count)
		unpackNumbers(numbersIn[int64](values.Data), &b.numbers)
	default:
		values.Offsets = column.Resize(&w.indexes, count+1)
		b.plain, ok = values.Split(b.plain, width, count)
	}
	if !ok {
		return errDamaged
	}
	return into.add(&batch, lexicon)
}
