package rle

import (
	"encoding/binary"
	"slices"
)

// maxGroups keeps a packed run's header to one byte, as other writers do.
const maxGroups = 63

// Append appends values of the given number of bits, which must be at least one.
func Append[T Value](dst []byte, values []T, width int) []byte {
	// A run also costs its header and that of the packed run after it, and is slower to read.
	const bitsWorthARun = 32
	start := 0
	for next := mixedGroups(values); next+group <= len(values); next += mixedGroups(values[next:]) {
		end := runEnd(values, next)
		if (end-next)*width < bitsWorthARun && end-next < len(values) {
			next += (end - next) / group * group
			continue
		}
		dst = appendPackedRuns(dst, values[start:next], width)
		dst = AppendRun(dst, values[next], end-next, width)
		start, next = end, end
	}
	return appendPackedRuns(dst, values[start:], width)
}

// runEnd returns the end of a run of equal values that starts with a whole group.
func runEnd[T Value](values []T, start int) int {
	first, end := [group]T(values[start:]), start+group
	for end+group <= len(values) && [group]T(values[end:]) == first {
		end += group
	}
	for end < len(values) && values[end] == first[0] {
		end++
	}
	return end
}

// AppendRun appends count copies of a value.
func AppendRun[T Value](dst []byte, value T, count, width int) []byte {
	dst = binary.AppendUvarint(dst, uint64(count)<<1)
	return binary.LittleEndian.AppendUint32(dst, uint32(value))[:len(dst)+(width+7)/8]
}

func appendPackedRuns[T Value](dst []byte, values []T, width int) []byte {
	for len(values) > 0 {
		count := min(len(values), maxGroups*group)
		dst = append(dst, byte((count+group-1)/group)<<1|1)
		dst, values = AppendPacked(dst, values[:count], width), values[count:]
	}
	return dst
}

// AppendPacked appends values bit-packed with no run header, padded with zeros to a whole group.
func AppendPacked[T Value](dst []byte, values []T, width int) []byte {
	size := (len(values) + group - 1) / group * width
	dst = slices.Grow(dst, size+packSlack)
	out := dst[len(dst):cap(dst)]
	whole := len(values) / group * group
	packGroups(out, values[:whole], uint(width))
	if whole < len(values) {
		var last [group]T
		copy(last[:], values[whole:])
		packGroups(out[whole/group*width:], last[:], uint(width))
	}
	return dst[:len(dst)+size]
}
