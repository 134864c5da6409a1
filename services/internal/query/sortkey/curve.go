package sortkey

import (
	"bytes"
	"slices"

	"github.com/serac-lakehouse/serac/pkg/sortorder"
)

// maxRankBits gives two columns 16 million cells, which is finer than the pages of any group.
const maxRankBits = 12

// Scale maps a field's normal forms to ranks, so that each rank stands for about as many rows.
type Scale struct {
	// Cuts ascend. A value takes the rank of the last cut that is not above it, or else the first's.
	Cuts  [][]byte
	Ranks []uint32
	// Slabs is how many equal parts a grid cuts the ranks into. It is 0 in every field of a bare curve.
	Slabs uint32
}

// RankBits is the width of each field's rank on a curve.
func (k Key) RankBits() int { return min(maxRankBits, 64/len(k.Fields)) }

// NewScale sorts a sample of normal forms, and ranks them. A frequent value takes the middle of the ranks that it
// fills, so that a column of few values still splits evenly at the top bit.
func NewScale(sample [][]byte, bits int) (scale Scale) {
	slices.SortFunc(sample, bytes.Compare)
	for start, end := 0, 0; start < len(sample); start = end {
		for end < len(sample) && bytes.Equal(sample[start], sample[end]) {
			end++
		}
		if rank := uint32(int64(start+end) << bits / int64(2*len(sample))); start == 0 || rank > scale.Ranks[len(scale.Ranks)-1] {
			scale.Cuts, scale.Ranks = append(scale.Cuts, cutBefore(sample, start)), append(scale.Ranks, rank)
		}
	}
	return scale
}

// RankSample returns the scale of a sample, which it leaves in its order, and the rank of each of its forms.
func RankSample(sample [][]byte, bits int) (Scale, []uint32) {
	scale, ranks := NewScale(slices.Clone(sample), bits), make([]uint32, len(sample))
	ranker := scale.Ranker()
	for i, form := range sample {
		ranks[i] = ranker.Rank(form)
	}
	return scale, ranks
}

// cutBefore returns the least of a sorted sample's form that tells it from the one before. Every task of a split sort
// is sent the cuts, and holds them throughout.
func cutBefore(sample [][]byte, index int) []byte {
	form, before, shared := sample[index], sample[max(index-1, 0)], 0
	for index > 0 && shared < len(before) && form[shared] == before[shared] {
		shared++
	}
	return bytes.Clone(form[:min(shared+1, len(form))])
}

// Rank returns a normal form's rank.
func (s Scale) Rank(normal []byte) uint32 {
	index, found := slices.BinarySearchFunc(s.Cuts, normal, bytes.Compare)
	switch {
	case found:
		return s.Ranks[index]
	case len(s.Cuts) == 0:
		return 0
	default:
		return s.Ranks[max(index-1, 0)]
	}
}

// Position returns how far along the key's curve the fields' ranks lie. It overwrites the ranks.
func (k Key) Position(ranks []uint32) (position uint64) {
	if k.Kind == sortorder.Hilbert {
		untwist(ranks, k.RankBits())
	}
	spread, half := &spreads[len(ranks)], halfRank*len(ranks)&63
	for _, rank := range ranks {
		position = position<<1 | spread[rank>>halfRank%(1<<halfRank)]<<half | spread[rank%(1<<halfRank)]
	}
	return position
}

const halfRank = maxRankBits / 2

// spreads has, for each number of fields on a curve, every half of a rank with its bits set that far apart.
var spreads = func() (spreads [8 + 1][1 << halfRank]uint64) {
	for fields := range spreads {
		for half := range spreads[fields] {
			for bit := range halfRank {
				spreads[fields][half] |= uint64(half>>bit&1) << (bit * fields)
			}
		}
	}
	return spreads
}()

// untwist turns coordinates into those whose interleaved bits are the Hilbert index, by Skilling's method.
func untwist(axes []uint32, bits int) {
	for bit := uint32(1) << (bits - 1); bit > 1; bit >>= 1 {
		for i := range axes {
			// Where the bit is set the first axis has its lower bits inverted, and elsewhere exchanged with this one's.
			invert := (bit - 1) & -min(axes[i]&bit, 1)
			exchange := (axes[0] ^ axes[i]) & (bit - 1) &^ invert
			axes[i] ^= exchange
			axes[0] ^= exchange | invert
		}
	}
	for i := 1; i < len(axes); i++ {
		axes[i] ^= axes[i-1]
	}
	var flip uint32
	for bit := uint32(1) << (bits - 1); bit > 1; bit >>= 1 {
		flip ^= (bit - 1) & -min(axes[len(axes)-1]&bit, 1)
	}
	for i := range axes {
		axes[i] ^= flip
	}
}
