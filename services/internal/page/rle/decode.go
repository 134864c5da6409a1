// Package rle implements Parquet's hybrid of run-length encoding and bit-packing, which holds levels, dictionary
// codes and booleans.
package rle

import (
	"encoding/binary"
	"math"
)

// Value is a level or a dictionary code.
type Value interface{ uint8 | uint32 }

// group is the number of values that are packed together, so that they end on a byte.
const group = 8

// Decoder reads a stream piece by piece.
type Decoder[T Value] struct {
	data  []byte
	width uint
	// left counts the values that remain of the current run.
	left     int
	repeated T
	isPacked bool
	// packed starts at the current run and goes on to the end of the stream, so that whole words can be loaded.
	packed []byte
	next   uint
}

// NewDecoder reads values of the given number of bits, which T must be able to hold.
func NewDecoder[T Value](data []byte, width int) Decoder[T] {
	return Decoder[T]{data: data, width: uint(width)}
}

// NewPackedDecoder reads values that are bit-packed with no run header, as plain booleans are.
func NewPackedDecoder[T Value](data []byte, width int) Decoder[T] {
	return Decoder[T]{width: uint(width), isPacked: true, packed: data, left: len(data) * 8 / width}
}

// Read fills dst. It reports false if the stream ends first, is malformed, or holds a value of limit or more.
func (d *Decoder[T]) Read(dst []T, limit int) bool {
	for len(dst) > 0 {
		if d.left == 0 && !d.startRun() {
			return false
		}
		part := dst[:min(len(dst), d.left)]
		if d.isPacked {
			if highest := d.unpack(part); uint64(highest) >= uint64(limit) && !allBelow(part, limit) {
				return false
			}
		} else {
			if uint64(d.repeated) >= uint64(limit) {
				return false
			}
			Fill(part, d.repeated)
		}
		d.left -= len(part)
		dst = dst[len(part):]
	}
	return true
}

func (d *Decoder[T]) startRun() bool {
	header, size := binary.Uvarint(d.data)
	if size <= 0 || header > math.MaxUint32 {
		return false
	}
	d.data = d.data[size:]
	count, width := int(header>>1), int(d.width)
	d.isPacked = header&1 == 1 && width > 0
	switch {
	case d.isPacked:
		// Some writers leave out the padding of the last group.
		size = min(count*width, len(d.data))
		d.packed, d.next, d.left = d.data, 0, size*8/width
	case header&1 == 1:
		size, d.repeated, d.left = 0, 0, count*group
	default:
		if size = (width + 7) / 8; size > len(d.data) {
			return false
		}
		d.repeated, d.left = T(load(d.data)&(1<<(8*size)-1)), count
	}
	d.data = d.data[size:]
	return true
}

// unpack returns the highest value or more.
func (d *Decoder[T]) unpack(dst []T) (highest uint32) {
	for len(dst) > 0 {
		done, high := 0, uint32(0)
		if d.next%group == 0 {
			done, high = unpackGroups(dst, d.packed[d.next/group*d.width:], d.width)
		}
		if done == 0 {
			bit := d.next * d.width
			high = uint32(load(d.packed[bit/8:]) >> (bit % 8) & (1<<d.width - 1))
			dst[0], done = T(high), 1
		}
		d.next += uint(done)
		dst, highest = dst[done:], max(highest, high)
	}
	return highest
}

func load(data []byte) uint64 {
	if len(data) >= 8 {
		return binary.LittleEndian.Uint64(data)
	}
	var word [8]byte
	copy(word[:], data)
	return binary.LittleEndian.Uint64(word[:])
}

func allBelow[T Value](values []T, limit int) bool {
	var highest T
	for ; len(values) >= group; values = values[group:] {
		v := (*[group]T)(values)
		highest = max(highest, max(v[0], v[1], v[2], v[3]), max(v[4], v[5], v[6], v[7]))
	}
	for _, value := range values {
		highest = max(highest, value)
	}
	return uint64(highest) < uint64(limit)
}

// Fill sets every element of dst to the value.
func Fill[T Value](dst []T, value T) {
	filled := 0
	for ; filled < 64 && filled+group <= len(dst); filled += group {
		*(*[group]T)(dst[filled:]) = [group]T{value, value, value, value, value, value, value, value}
	}
	for ; filled < min(len(dst), 64); filled++ {
		dst[filled] = value
	}
	for filled < len(dst) {
		filled += copy(dst[filled:], dst[:filled])
	}
}
