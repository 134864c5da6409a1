package zframe

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

const (
	wordsPerBlock = 16_000 // Under the most that a block may expand to.
	fewestWords   = 64
)

// AppendNarrow compresses 8-byte values that differ only in their low bytes, as keys and amounts do. Each value is its
// low bytes as literals, and a match of the high bytes of the value before. Since all sequences are then the same they
// take no bits. It reports false if the values, which begin at the given offset, are not narrow.
func (e *Encoder) AppendNarrow(dst, src []byte, valuesAt int) (frame []byte, ok bool) {
	values := src[valuesAt:]
	if len(values)%wordSize != 0 || len(values) < fewestWords*wordSize || valuesAt+wordSize > maxBlock {
		return dst, false
	}
	low := varyingBytes(values)
	if wordSize-low < minMatch {
		return dst, false
	}
	frame = appendRawBlock(appendFrameHeader(dst, len(src)), src[:valuesAt+wordSize], false)
	// A frame starts with 8 as its third repeated offset. One use, under offset code 1 and a set bit, makes it the first,
	// which has offset code 0 and no bit. The highest set bit only ends a block's bit stream.
	frame = e.appendNarrowBlock(frame, values[wordSize:2*wordSize], low, 1, 0b11, false)
	for rest := values[2*wordSize:]; len(rest) > 0; {
		size := min(len(rest), wordsPerBlock*wordSize)
		frame, rest = e.appendNarrowBlock(frame, rest[:size], low, 0, 0b1, size == len(rest)), rest[size:]
	}
	return frame, true
}

// varyingBytes is at least 1, because a sequence with no literals gives its offset another meaning.
func varyingBytes(values []byte) int {
	first, differences := binary.LittleEndian.Uint64(values), uint64(1)
	for ; len(values) >= wordSize; values = values[wordSize:] {
		differences |= binary.LittleEndian.Uint64(values) ^ first
	}
	return (bits.Len64(differences) + 7) / 8
}

func (e *Encoder) appendNarrowBlock(dst, values []byte, low int, offsetCode, bitStream byte, last bool) []byte {
	count, headerAt := len(values)/wordSize, len(dst)
	literals := slices.Grow(e.literals[:0], count*low+wordSize)[:count*low+wordSize]
	for i := range count {
		binary.LittleEndian.PutUint64(literals[i*low:], word(values, i*wordSize))
	}
	e.literals = literals
	dst = e.appendLiterals(append(dst, make([]byte, blockHeaderSize)...), literals[:count*low])
	dst = append(appendSequenceCount(dst, count), oneCode<<6|oneCode<<4|oneCode<<2, byte(low), offsetCode, byte(wordSize-low-minMatch), bitStream)
	appendBlockHeader(dst[:headerAt], compressedBlock, len(dst)-headerAt-blockHeaderSize, last)
	return dst
}
