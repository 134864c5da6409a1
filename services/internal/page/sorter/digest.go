package sorter

import (
	"math"
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/serac-lakehouse/serac/services/internal/page/column"
)

// Columns move apart from their tags and from each other. To show that they stayed together, some rows are marked by
// their origin, and each column's values in those are hashed with it as they are loaded and as they are given out.
const (
	markOneIn   = 128
	fewestMarks = 4096
	golden      = 0x9e3779b97f4a7c15
)

// mark is a row of a batch, and where it came from.
type mark struct {
	row    int
	origin uint64
}

// markLimit returns the share of the rows to mark, out of 2^64.
func markLimit(inputs []Input) uint64 {
	var rows int64
	for i := range inputs {
		rows += inputs[i].Kept
	}
	return math.MaxUint64 / uint64(min(max(rows/fewestMarks, 1), markOneIn))
}

// mark adds a row if it is one of those to follow. Multiples of the golden ratio spread them evenly, with no period.
func (t *table) mark(marks []mark, row int, origin uint64) []mark {
	if origin*golden <= t.markLimit {
		return append(marks, mark{row, origin})
	}
	return marks
}

// digest sums a hash of each marked row's origin, levels and values, whether those are coded or not.
func digest(batch *column.Batch, marks []mark) (sum uint64) {
	row, entry, value := 0, 0, 0
	for _, mark := range marks {
		start := batch.AfterRows(entry, mark.row-row)
		value += valuesIn(batch, entry, start)
		hash, end := mix(mark.origin), batch.AfterRows(start, 1)
		for entry = start; entry < end; entry++ {
			def, rep := batch.Levels(entry)
			if len(batch.Def) == 0 || def == batch.MaxDef {
				hash, def = mix(hash^xxh3.Hash(batch.Value(value))), batch.MaxDef
				value++
			}
			hash = mix(hash ^ uint64(def)<<8 ^ uint64(rep))
		}
		sum, row = sum+hash, mark.row+1
	}
	return sum
}

func mix(word uint64) uint64 {
	high, low := bits.Mul64(word+golden, golden)
	return high ^ low
}

// valuesIn returns how many of some entries are values.
func valuesIn(batch *column.Batch, from, to int) int {
	if len(batch.Def) == 0 {
		return to - from
	}
	return column.Count(batch.Def[from:to], batch.MaxDef)
}
