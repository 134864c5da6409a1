package sortkey

import (
	"cmp"
	"math"
	"slices"

	"github.com/serac-lakehouse/serac/pkg/sortorder"
)

// A file that straddles a jump of the Z curve has bounds around both ends of the jump, and nearly every file does. So the
// top levels of a Z-order can be a grid instead: slabs about a file thick in each field but the first, and thin strips
// in that one. The order runs along a row of strips and back along the next, so it never jumps, and a file is compact
// wherever it ends. Within a strip, rows follow the curve.
const (
	stripsPerFile = 16
	// With at most maxGridFiles, a cell's number fits above curveBits.
	maxGridFiles = 1 << 16
	curveBits    = 40

	// A trial takes at least so many rows in all, and for each file, if the sample has them.
	trialRows, trialRowsPerFile = 4096, 16
)

// Place returns where in the key's order the fields' ranks lie: their cell of the scales' grid if there is one, and
// then their Position. It overwrites the ranks.
func (k Key) Place(ranks []uint32, scales []Scale) uint64 {
	if scales[0].Slabs == 0 {
		return k.Position(ranks)
	}
	bits, cell := k.RankBits(), uint64(0)
	for i := len(ranks) - 1; i >= 0; i-- {
		slabs := uint64(scales[i].Slabs)
		slab := uint64(ranks[i]) * slabs >> (bits & 63)
		cell = cell*slabs + slab + cell&1*(slabs-1-2*slab) // Every other row runs backwards.
	}
	width := bits * len(ranks)
	return cell<<min(width, curveBits) | k.Position(ranks)>>max(width-curveBits, 0)
}

// SetGrid gives the scales a grid for about so many files, or none if they are too few to cut every field.
func (k Key) SetGrid(scales []Scale, files float64) {
	if k.Kind != sortorder.ZOrder || files < float64(int(1)<<len(scales)) {
		clearGrid(scales)
		return
	}
	files = min(files, maxGridFiles)
	for i := len(scales) - 1; i > 0; i-- {
		slabs := math.Round(math.Pow(files, 1/float64(i+1)))
		scales[i].Slabs, files = uint32(slabs), files/slabs
	}
	scales[0].Slabs = uint32(math.Ceil(files * stripsPerFile))
}

func clearGrid(scales []Scale) {
	for i := range scales {
		scales[i].Slabs = 0
	}
}

// FitGrid is SetGrid, unless a sample shows that the bare curve makes narrower files. It does where fields rise
// together, or the first has few values. The sample has the ranks of each field.
func (k Key) FitGrid(scales []Scale, sample [][]uint32, files float64) (fitted bool) {
	// Where files have too few sampled rows to show their bounds, larger ones stand in for them.
	tried := min(files, float64(len(sample[0])/trialRowsPerFile))
	if k.SetGrid(scales, tried); scales[0].Slabs == 0 {
		return false
	}
	if k.trial(scales, sample, tried) >= k.trial(make([]Scale, len(scales)), sample, tried) {
		clearGrid(scales)
		return false
	}
	k.SetGrid(scales, files)
	return true
}

// trial sums the widths of the files' bounds, which is in proportion to the files that a filter on one field reads.
// The number of files is a guess from the size of the inputs, so it tries a few.
func (k Key) trial(scales []Scale, sample [][]uint32, files float64) (width int64) {
	type placed struct {
		place uint64
		row   int
	}
	stride := max(len(sample[0])/max(trialRows, int(files)*trialRowsPerFile), 1)
	rows, ranks := make([]placed, len(sample[0])/stride), make([]uint32, len(sample))
	for i := range rows {
		for field := range ranks {
			ranks[field] = sample[field][i*stride]
		}
		rows[i] = placed{k.Place(ranks, scales), i * stride}
	}
	slices.SortFunc(rows, func(a, b placed) int { return cmp.Compare(a.place, b.place) })
	for _, growth := range []float64{0.8, 0.95, 1.1, 1.25} {
		for file := range slices.Chunk(rows, int(math.Ceil(float64(len(rows))/files/growth))) {
			for _, field := range sample {
				least, most := uint32(math.MaxUint32), uint32(0)
				for _, member := range file {
					least, most = min(least, field[member.row]), max(most, field[member.row])
				}
				width += int64(most - least)
			}
		}
	}
	return width
}
