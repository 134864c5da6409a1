package sortkey

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
)

// Ranker is a scale prepared for ranking many values. It searches on eight bytes past those that the cuts share.
type Ranker struct {
	scale  Scale
	shared []byte
	heads  []uint64
	// sharedWord is shared as a number, if it is that short.
	sharedWord uint64

	// Heads from low up fall into slots of equal width. A slot's heads are among so many from its start.
	low    uint64
	shift  int
	starts [slots]uint32
	among  int
}

const slots = 1 << 12

// Ranker returns one that ranks as the scale does.
func (s Scale) Ranker() *Ranker {
	r := &Ranker{scale: s}
	if len(s.Cuts) > 3 { // The first or the last may be null, which shares nothing, and the cut after a null is one byte.
		low, high := s.Cuts[2], s.Cuts[len(s.Cuts)-2]
		for r.shared = low; !bytes.HasPrefix(high, r.shared); {
			r.shared = r.shared[:len(r.shared)-1]
		}
	}
	for _, b := range r.shared {
		r.sharedWord = r.sharedWord<<8 | uint64(b)
	}
	for _, cut := range s.Cuts {
		r.heads = append(r.heads, r.head(cut))
	}
	r.divide()
	return r
}

// divide shortens the search, to a step or two where values are spread evenly.
func (r *Ranker) divide() {
	if len(r.heads) > 3 {
		r.low = r.heads[2]
		r.shift = max(bits.Len64(r.heads[len(r.heads)-2]-r.low)-bits.Len(slots-1), 0)
	}
	before := 0
	for slot := range r.starts {
		start := max(before-1, 0)
		for before < len(r.heads) && r.slot(r.heads[before]) <= uint64(slot) {
			before++
		}
		r.starts[slot], r.among = uint32(start), max(r.among, before-start)
	}
}

func (r *Ranker) slot(head uint64) uint64 {
	return min((max(head, r.low)-r.low)>>(r.shift&63), slots-1)
}

// head never falls as normal forms rise.
func (r *Ranker) head(normal []byte) uint64 {
	if shared := 8 * uint(len(r.shared)); len(normal) >= 8 && len(normal) <= 16 && shared <= 64 { // As numbers are.
		high := binary.BigEndian.Uint64(normal)
		if high>>(64-shared) == r.sharedWord {
			return high<<shared | binary.BigEndian.Uint64(normal[len(normal)-8:])<<(8*uint(16-len(normal)))>>(64-shared)
		}
	}
	switch bytes.Compare(normal[:min(len(normal), len(r.shared))], r.shared) {
	case -1:
		return 0
	case 1:
		return math.MaxUint64
	}
	var word [8]byte
	copy(word[:], normal[len(r.shared):])
	return binary.BigEndian.Uint64(word[:])
}

// Rank returns a normal form's rank.
func (r *Ranker) Rank(normal []byte) uint32 {
	if len(r.heads) == 0 {
		return 0
	}
	head := r.head(normal)
	at := min(int(r.starts[r.slot(head)]), len(r.heads)-r.among)
	for left := r.among; left > 1; left -= left / 2 { // It has no branch to mispredict.
		_, isAbove := bits.Sub64(head, r.heads[at+left/2], 0)
		at += left / 2 & (int(isAbove) - 1)
	}
	if r.heads[at] == head && bytes.Compare(r.scale.Cuts[at], normal) > 0 {
		return r.scale.Rank(normal)
	}
	return r.scale.Ranks[at]
}
