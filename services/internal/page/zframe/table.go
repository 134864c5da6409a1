package zframe

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

const (
	// symbols is more than there are codes of any kind.
	symbols = 64
	// The smallest table has a state for each.
	fewestStateBits, maxStates = 6, 1 << 9

	oneCode, described = 1, 2
)

// table is the finite state entropy code for one kind of a block's codes.
type table struct {
	counts [symbols]uint32
	// shares divides the table's states among the codes.
	shares [symbols]uint32
	// bits is the size of a state. It is 0 if there is only one code, which then takes no bits.
	bits uint8
	// states has each code's states together, in the order of codes, with the bit above their size set.
	states [maxStates]uint16
	steps  [symbols]step
}

// step leads from any state to one of a code's. The state loses low bits until it lies between the code's share
// and twice that, and then names the next.
type step struct {
	// lost is added to a state to give, from bit 16 up, the number of bits that it loses.
	lost uint32
	// next is where the code's states begin, less its share.
	next uint32
}

func (t *table) build(total int, mostBits uint8) {
	t.bits = min(max(highestBit(uint32(total)), fewestStateBits), mostBits)
	if slices.Contains(t.counts[:], uint32(total)) {
		t.bits = 0
	}
	size := uint32(1) << t.bits
	t.share(uint32(total), size)

	var owners [maxStates]uint8
	var free [symbols]uint32
	position, taken := uint32(0), uint32(0)
	for code, share := range t.shares {
		if share == 0 {
			continue
		}
		for range share {
			owners[position] = uint8(code)
			position = (position + size/2 + size/8 + 3) & (size - 1)
		}
		most := uint32(t.bits - highestBit(share-1))
		free[code], t.steps[code] = taken, step{lost: most<<16 - share<<most, next: taken - share}
		taken += share
	}
	for state, code := range owners[:size] {
		t.states[free[code]] = uint16(int(size) + state)
		free[code]++
	}
}

// share gives each code that occurs at least one state, at the cost of the commonest.
func (t *table) share(total, size uint32) {
	var given uint32
	for code, count := range t.counts {
		t.shares[code] = max((count*size+total/2)/total, min(count, 1))
		given += t.shares[code]
	}
	for given != size {
		largest := &t.shares[slices.Index(t.shares[:], slices.Max(t.shares[:]))]
		wanted := *largest + size - given
		if given > size {
			wanted = *largest - min(given-size, (*largest+3)/4)
		}
		given, *largest = given+wanted-*largest, wanted
	}
}

func (t *table) mode() byte {
	if t.bits == 0 {
		return oneCode
	}
	return described
}

// describe appends the shares, each in as few bits as the states that are still to be given out allow.
func (t *table) describe(dst []byte) []byte {
	if t.bits == 0 {
		return append(dst, byte(slices.Index(t.shares[:], 1)))
	}
	const fewestBits, longestGap = 5, 3
	out := bitWriter{at: len(dst)}.add(uint32(t.bits-fewestBits), 4)
	dst = slices.Grow(dst, 2*symbols+wordSize)
	dst = dst[:cap(dst)]
	for code, left := 0, uint32(1)<<t.bits+1; left > 1; code++ {
		value, width := t.shares[code]+1, uint8(bits.Len32(left))
		switch spare := 1<<width - 1 - left; {
		case value < spare:
			width--
		case value >= 1<<(width-1):
			value += spare
		}
		out, left = out.add(value, width).flush(dst), left-t.shares[code]
		if t.shares[code] > 0 {
			continue
		}
		gap := uint32(0)
		for ; t.shares[code+1] == 0; code++ {
			if gap++; gap == longestGap {
				out, gap = out.add(gap, 2).flush(dst), 0
			}
		}
		out = out.add(gap, 2).flush(dst)
	}
	return dst[:out.end()]
}

// first returns a state from which a decoder reads the code.
func (t *table) first(code uint8) uint32 { return uint32(t.states[t.steps[code].next+t.shares[code]]) }

func (t *table) encode(out bitWriter, state uint32, code uint8) (bitWriter, uint32) {
	step := t.steps[code%symbols]
	lost := uint8((state + step.lost) >> 16)
	return out.add(state, lost), uint32(t.states[(state>>(lost&31)+step.next)%maxStates])
}

// bitWriter is a value, so that it stays in registers. It holds 56 new bits between two flushes.
type bitWriter struct {
	held  uint64
	count uint8
	at    int
}

// add takes the low bits of the value.
func (w bitWriter) add(value uint32, count uint8) bitWriter {
	return bitWriter{w.held | uint64(value&(1<<(count&31)-1))<<(w.count&63), w.count + count, w.at}
}

// flush needs a word of room.
func (w bitWriter) flush(dst []byte) bitWriter {
	binary.LittleEndian.PutUint64(dst[w.at:w.at+wordSize], w.held)
	return bitWriter{w.held >> (w.count & 56), w.count & 7, w.at + int(w.count>>3)}
}

// end is the end of all that was flushed.
func (w bitWriter) end() int { return w.at + int(w.count+7)/8 }
