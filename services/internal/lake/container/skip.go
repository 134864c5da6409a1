package container

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// These functions take a position in some data and return a later one. Past damage it is beyond the data's end,
// and stays there, so that only the last position needs a check.
const damaged = math.MaxInt / 2

func readVarint(data []byte, at int) (value int64, next int) {
	if at >= len(data) {
		return 0, damaged
	}
	if first := data[at]; first < 0x80 {
		return int64(first>>1) ^ -int64(first&1), at + 1
	}
	value, width := binary.Varint(data[at:])
	if width <= 0 {
		return 0, damaged
	}
	return value, at + width
}

// skipVarints counts the bytes that end a varint, eight at a time.
func skipVarints(data []byte, at, count int) int {
	for ; at+8 <= len(data); at += 8 {
		ends := ^binary.LittleEndian.Uint64(data[at:]) & 0x8080808080808080
		if found := bits.OnesCount64(ends); found < count {
			count -= found
			continue
		}
		for range count - 1 {
			ends &= ends - 1
		}
		return at + bits.TrailingZeros64(ends)/8 + 1
	}
	for ; at < len(data); at++ {
		if data[at] < 0x80 {
			if count--; count == 0 {
				return at + 1
			}
		}
	}
	return damaged
}

func skipBytes(data []byte, at int, size int64) int {
	if size < 0 || size > int64(len(data)-at) {
		return damaged
	}
	return at + int(size)
}

func skipPrefixed(data []byte, at int) int {
	size, at := readVarint(data, at)
	return skipBytes(data, at, size)
}

// skipBounds skips pairs of a number and some bytes. Both the number and the length nearly always take one byte.
func skipBounds(data []byte, at, count int) int {
	for range count {
		if at+1 < len(data) && data[at] < 0x80 && data[at+1]&0x81 == 0 {
			at += 2 + int(data[at+1]>>1)
		} else {
			at = skipPrefixed(data, skipVarints(data, at, 1))
		}
	}
	return at
}

// readRun starts one of the runs of items that an array is made of. A run of none is the last.
func readRun(data []byte, at int) (count, next int) {
	items, at := readVarint(data, at)
	if items < 0 { // Its size in bytes follows.
		items, at = -items, skipVarints(data, at, 1)
	}
	if items < 0 || items > int64(len(data)-at) {
		return 0, damaged
	}
	return int(items), at
}

// branch returns the type of the union's value that begins at a position.
func (t *Type) branch(data []byte, at int) (chosen *Type, next int) {
	index, at := readVarint(data, at)
	if index < 0 || index >= int64(len(t.parts)) {
		return &Type{}, damaged
	}
	return t.parts[index], at
}

func (t *Type) skip(data []byte, at int) int {
	if t.encoding == union {
		t, at = t.branch(data, at)
	}
	switch t.encoding {
	case varint:
		return skipVarints(data, at, 1)
	case fixed:
		return skipBytes(data, at, int64(t.size))
	case prefixed:
		return skipPrefixed(data, at)
	case record:
		for _, part := range t.parts {
			at = part.skip(data, at)
		}
	case array:
		var count int
		for count, at = readRun(data, at); count > 0; count, at = readRun(data, at) {
			at = t.parts[0].skipMany(data, at, count)
		}
	case null, union: // A union cannot hold another.
	}
	return at
}

func (t *Type) skipMany(data []byte, at, count int) int {
	switch {
	case t.varints > 0:
		return skipVarints(data, at, count*t.varints)
	case t.encoding == record && len(t.parts) == 2 && t.parts[0].encoding == varint && t.parts[1].encoding == prefixed:
		return skipBounds(data, at, count)
	}
	for range count {
		at = t.skip(data, at)
	}
	return at
}
