package encode

import (
	"math"

	"github.com/serac-lakehouse/serac/services/internal/page/column"
	"github.com/serac-lakehouse/serac/services/internal/page/rle"
)

const (
	// maxSparseness is how many numbers a dictionary's range may have for each of its values, to be given a ruler.
	maxSparseness = 4
	// maxRulerRange keeps a ruler within the processor's cache.
	maxRulerRange = 1 << 18
)

// ruler finds the codes of whole numbers that lie close together, such as dates and small keys, with no hashing.
// It is a shortcut only: what it does not know, the dictionary may.
type ruler struct {
	// codes has the code of each number from the first on, or unmapped.
	first int64
	codes []uint32
}

// newRuler returns one that does not exist unless the values are dense enough. It leaves a margin for those still to come.
func newRuler(values *column.Values) (r ruler) {
	if values.Width != 4 && values.Width != 8 {
		return r
	}
	low, high := int64(math.MaxInt64), int64(math.MinInt64)
	for i := range values.Len() {
		number := column.Int(values.At(i))
		low, high = min(low, number), max(high, number)
		if uint64(high-low) > uint64(min(maxSparseness*values.Len(), maxRulerRange)) {
			return r
		}
	}
	margin := (high-low)/8 + 1
	r = ruler{first: low - margin, codes: make([]uint32, high-low+2*margin)}
	rle.Fill(r.codes, unmapped)
	for i := range values.Len() {
		r.mark(values.At(i), uint32(i))
	}
	return r
}

func (r *ruler) exists() bool { return len(r.codes) > 0 }

func (r *ruler) mark(value []byte, code uint32) {
	if !r.exists() {
		return
	}
	if at := uint64(column.Int(value) - r.first); at < uint64(len(r.codes)) {
		r.codes[at] = code
	}
}

// read fills codes with each value's, or with unmapped, and reports whether it knew them all.
func (r *ruler) read(codes []uint32, values *column.Values) (knowsAll bool) {
	var all uint32
	first, known, data := r.first, r.codes, values.Data
	lookUp := func(number int64) uint32 {
		if at := uint64(number - first); at < uint64(len(known)) {
			return known[at]
		}
		return unmapped
	}
	if values.Width == 4 {
		for i := range codes {
			codes[i] = lookUp(column.Int(data[4*i : 4*i+4]))
			all |= codes[i]
		}
	} else {
		for i := range codes {
			codes[i] = lookUp(column.Int(data[8*i : 8*i+8]))
			all |= codes[i]
		}
	}
	return all != unmapped
}
