package sortkey

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/serac-lakehouse/serac/pkg/sortorder"
)

func zOrderOf(fields int) Key { return Key{Kind: sortorder.ZOrder, Fields: make([]Field, fields)} }

// rankedRows returns the ranks of each field of some random rows. Shape makes a row's values of even ones in [0, 1).
func rankedRows(key Key, count int, shape func(row []float64)) (ranks [][]uint32) {
	random, forms, row := rand.New(rand.NewPCG(1, 1)), make([][][]byte, len(key.Fields)), make([]float64, len(key.Fields))
	for range count {
		for field := range row {
			row[field] = random.Float64()
		}
		shape(row)
		for field, value := range row {
			forms[field] = append(forms[field], binary.BigEndian.AppendUint64(nil, floatWord(value)))
		}
	}
	for _, field := range forms {
		_, ranked := RankSample(field, key.RankBits())
		ranks = append(ranks, ranked)
	}
	return ranks
}

// filesRead cuts the rows into files, and counts those that meet boxes around some rows, a tenth of each field wide.
func filesRead(key Key, scales []Scale, ranks [][]uint32, files float64) (read float64) {
	rows, places := make([]int, len(ranks[0])), make([]uint64, len(ranks[0]))
	for row := range rows {
		var own []uint32
		for _, field := range ranks {
			own = append(own, field[row])
		}
		rows[row], places[row] = row, key.Place(own, scales)
	}
	slices.SortFunc(rows, func(a, b int) int { return cmp.Compare(places[a], places[b]) })
	reach := uint32(1) << key.RankBits() / 20
	for file := range slices.Chunk(rows, int(math.Ceil(float64(len(rows))/files))) {
		var missed [200]bool
		for _, field := range ranks {
			byRank := func(a, b int) int { return cmp.Compare(field[a], field[b]) }
			least, most := field[slices.MinFunc(file, byRank)], field[slices.MaxFunc(file, byRank)]
			for box, centre := range field[:len(missed)] {
				missed[box] = missed[box] || centre+reach < least || centre > most+reach
			}
		}
		read += float64(len(slices.DeleteFunc(missed[:], func(is bool) bool { return is })))
	}
	return read
}

func TestAGridSparesFilesThatTheBareCurveReadsAndIsLeftOutWhereItWouldNot(t *testing.T) {
	for name, test := range map[string]struct {
		fields int
		shape  func(row []float64)
		// most is the largest share of the bare curve's files that may be read.
		most float64
	}{
		"two even fields":     {2, func([]float64) {}, 0.7},
		"three even fields":   {3, func([]float64) {}, 0.6},
		"skewed":              {2, func(row []float64) { row[0], row[1] = 1/row[0], math.Exp(40*row[1]) }, 0.7},
		"loosely correlated":  {2, func(row []float64) { row[1] = row[0] + row[1]/2 }, 1},
		"few values, second":  {2, func(row []float64) { row[1] = math.Floor(3 * row[1]) }, 0.9},
		"few values, first":   {2, func(row []float64) { row[0] = math.Floor(3 * row[0]) }, 1},
		"closely correlated":  {2, func(row []float64) { row[1] = row[0] + row[1]/100 }, 1},
		"two of three linked": {3, func(row []float64) { row[1] = row[0] + row[1]/100 }, 0.95},
	} {
		key := zOrderOf(test.fields)
		ranks := rankedRows(key, 4096, test.shape)
		for _, expected := range []float64{10, 37, 150} {
			var fitted, bare float64
			scales := make([]Scale, test.fields)
			key.FitGrid(scales, ranks, expected)
			for _, growth := range []float64{0.7, 1.15, 1.4} {
				fitted += filesRead(key, scales, ranks, expected*growth)
				bare += filesRead(key, make([]Scale, test.fields), ranks, expected*growth)
			}
			require.LessOrEqual(t, fitted/bare, test.most, "%s in %v files", name, expected)
		}
	}
}

func TestAGridVisitsEveryCellOnceAndStepsOnlyToNeighbours(t *testing.T) {
	key, scales := zOrderOf(3), []Scale{{Slabs: 5}, {Slabs: 4}, {Slabs: 3}}
	cells := make([][]uint32, 5*4*3)
	for n := range uint32(len(cells)) {
		cell := []uint32{n % 5, n / 5 % 4, n / 20}
		var ranks []uint32
		for i, slab := range cell {
			ranks = append(ranks, slab<<maxRankBits/scales[i].Slabs+1)
		}
		cells[key.Place(ranks, scales)>>(3*maxRankBits)] = cell
	}
	requireNeighbours(t, cells)
}

func TestTheFinestGridsFitAPlace(t *testing.T) {
	for fields := 2; fields <= 8; fields++ {
		scales, cells := make([]Scale, fields), 1.0
		zOrderOf(fields).SetGrid(scales, 1e12)
		for _, scale := range scales {
			cells *= float64(scale.Slabs)
		}
		require.InDelta(t, math.Log2(maxGridFiles*stripsPerFile), math.Log2(cells), 0.1)
		require.Less(t, math.Log2(cells), 64.0-curveBits)
	}
}

func TestFewFilesAnEmptySampleAndHilbertGetNoGrid(t *testing.T) {
	key, scales := zOrderOf(2), make([]Scale, 2)
	ranks := rankedRows(key, 1000, func([]float64) {})
	require.True(t, key.FitGrid(scales, ranks, 12))
	require.False(t, key.FitGrid(scales, ranks, 3))
	require.False(t, key.FitGrid(scales, make([][]uint32, 2), 12))
	key.Kind = sortorder.Hilbert
	require.False(t, key.FitGrid(scales, ranks, 12))
	require.Equal(t, make([]Scale, 2), scales)
}
