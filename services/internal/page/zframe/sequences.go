package zframe

import (
	"encoding/binary"
	"slices"
)

// sequence is some literals, and then a copy of earlier bytes.
type sequence struct {
	// match is the length of the copy, less the shortest that there can be.
	literals, match, offset uint32

	literalsCode, matchCode, offsetCode uint8
}

// lengthCodes gives lengths their codes. A code stands for a range, and the length's low bits follow it.
type lengthCodes struct {
	short     [128]uint8
	extraBits [64]uint8
	// long is the code of a length that is not short, less its highest bit.
	long uint8
}

var (
	literalsCodes = newLengthCodes(16, 1, 1, 1, 1, 2, 2, 3, 3, 4, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16)
	matchCodes    = newLengthCodes(32, 1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16)
)

// newLengthCodes takes the number of codes that stand for one length, and the extra bits of each of the others.
func newLengthCodes(exact int, extraBits ...uint8) (codes lengthCodes) {
	copy(codes.extraBits[exact:], extraBits)
	code := 0
	for length := 0; length < len(codes.short); code++ {
		for range 1 << codes.extraBits[code] {
			codes.short[length] = uint8(code)
			length++
		}
	}
	codes.long = uint8(code) - highestBit(uint32(len(codes.short)))
	return codes
}

func (c *lengthCodes) of(length uint32) uint8 {
	if length < uint32(len(c.short)) {
		return c.short[length]
	}
	return c.long + highestBit(length)
}

// sequences writes the sequences of a block. Nothing carries over between blocks, so any of them may be stored raw.
type sequences struct {
	list                    []sequence
	literals, match, offset table
}

func appendSequenceCount(dst []byte, count int) []byte {
	const longCount = 0x7F00
	switch {
	case count < 128:
		return append(dst, byte(count))
	case count < longCount:
		return append(dst, byte(count>>8)+128, byte(count))
	default:
		return binary.LittleEndian.AppendUint16(append(dst, 255), uint16(count-longCount))
	}
}

func (s *sequences) appendTo(dst []byte) []byte {
	if dst = appendSequenceCount(dst, len(s.list)); len(s.list) == 0 {
		return dst
	}
	s.findCodes()
	const mostLengthBits, mostOffsetBits = 9, 8
	s.literals.build(len(s.list), mostLengthBits)
	s.offset.build(len(s.list), mostOffsetBits)
	s.match.build(len(s.list), mostLengthBits)
	dst = append(dst, s.literals.mode()<<6|s.offset.mode()<<4|s.match.mode()<<2)
	return s.appendStream(s.match.describe(s.offset.describe(s.literals.describe(dst))))
}

// findCodes also turns each offset into the value that is stored for it. The first is always written out, which also
// gives the stream the two bytes that Trino's decoder reads past the shortest description of a table.
func (s *sequences) findCodes() {
	const repeated, repeatedOffsets = 1, 3
	s.literals.counts, s.match.counts, s.offset.counts = [symbols]uint32{}, [symbols]uint32{}, [symbols]uint32{}
	previous := uint32(0)
	for i := range s.list {
		q := &s.list[i]
		offset := q.offset
		if offset == previous && q.literals > 0 { // With no literals, the value would mean another offset.
			q.offset, q.offsetCode = repeated, 0
		} else {
			q.offset, q.offsetCode = offset+repeatedOffsets, highestBit(offset+repeatedOffsets)
		}
		previous = offset
		q.literalsCode, q.matchCode = literalsCodes.of(q.literals), matchCodes.of(q.match)
		s.literals.counts[q.literalsCode%symbols]++
		s.match.counts[q.matchCode%symbols]++
		s.offset.counts[q.offsetCode%symbols]++
	}
}

// appendStream goes from the last sequence to the first, since the stream is read from its end.
func (s *sequences) appendStream(dst []byte) []byte {
	const mostBytesEach = 12
	out := bitWriter{at: len(dst)}
	dst = slices.Grow(dst, len(s.list)*mostBytesEach+2*wordSize)
	dst = dst[:cap(dst)]

	last := len(s.list) - 1
	literals, match, offset := s.literals.first(s.list[last].literalsCode), s.match.first(s.list[last].matchCode), s.offset.first(s.list[last].offsetCode)
	for i := last; i >= 0; i-- {
		q := &s.list[i]
		if i < last {
			out, offset = s.offset.encode(out, offset, q.offsetCode)
			out, match = s.match.encode(out, match, q.matchCode)
			out, literals = s.literals.encode(out, literals, q.literalsCode)
		}
		// Most sequences have few extra bits or none.
		literalsBits, matchBits := literalsCodes.extraBits[q.literalsCode%symbols], matchCodes.extraBits[q.matchCode%symbols]
		if literalsBits|matchBits|q.offsetCode != 0 {
			out = out.flush(dst).add(q.literals, literalsBits).add(q.match, matchBits).flush(dst).add(q.offset, q.offsetCode)
		}
		out = out.flush(dst)
	}
	out = out.add(match, s.match.bits).add(offset, s.offset.bits).add(literals, s.literals.bits).add(1, 1).flush(dst)
	return dst[:out.end()]
}
