package encode

import (
	"bytes"
	"math"
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/serac-lakehouse/serac/services/executor/internal/page/column"
	"github.com/serac-lakehouse/serac/services/executor/internal/page/rle"
)

// unmapped marks an input code that has no output code yet.
const unmapped = math.MaxUint32

// dictionary gives each distinct value a code. Values are equal when their bytes are, so -0 and each NaN survive.
type dictionary struct {
	values column.Values
	// slots is an open-addressing table, at most half full.
	slots []slot
	shift uint
	// exact says that values are short enough for equal keys to mean equal values.
	exact bool
}

type slot struct {
	key uint64
	// next is the code plus one, so that an empty slot is zero.
	next uint32
}

func newDictionary(width int) *dictionary {
	const initialBits = 6
	d := &dictionary{slots: make([]slot, 1<<initialBits), shift: 64 - initialBits, exact: width == 4 || width == 8}
	d.values.Reset(width)
	return d
}

func (d *dictionary) footprint() int {
	return cap(d.values.Data) + 4*cap(d.values.Offsets) + 16*len(d.slots)
}

// codeWidth returns the bits that a code takes.
func (d *dictionary) codeWidth() int { return bits.Len(uint(max(d.values.Len()-1, 1))) }

// encode fills codes with the code of each value.
func (d *dictionary) encode(codes []uint32, values *column.Values) {
	if !d.exact {
		for i := range codes {
			codes[i] = d.code(values.At(i))
		}
		return
	}
	// Most numbers are found at their first probe, which is worth having inline.
	for i, width := 0, values.Width; i < len(codes); i++ {
		value := values.Data[i*width : (i+1)*width]
		key := uint64(column.Int(value))
		if found := d.slots[d.home(key)]; found.key == key && found.next != 0 {
			codes[i] = found.next - 1
		} else {
			codes[i] = d.find(key, value)
		}
	}
}

// remap fills codes with this dictionary's code for each of another's. Only values in use are taken over.
func (d *dictionary) remap(codes, from []uint32, source *column.Dictionary) {
	if source.RemappedTo != d {
		source.RemappedTo = d
		rle.Fill(column.Resize(&source.Remap, source.Values.Len()), unmapped)
	}
	for done := translate(codes, from, source.Remap); done < len(from); done += translate(codes[done:], from[done:], source.Remap) {
		source.Remap[from[done]] = d.code(source.Values.At(int(from[done])))
	}
}

// translate stops at the first code that is not known yet, and returns its index. With no call in it, the loop keeps
// to registers.
//
//go:noinline
func translate(codes, from, known []uint32) int {
	codes = codes[:len(from)]
	for i, old := range from {
		code := known[old]
		if code == unmapped {
			return i
		}
		codes[i] = code
	}
	return len(from)
}

func (d *dictionary) code(value []byte) uint32 {
	if d.exact {
		return d.find(uint64(column.Int(value)), value)
	}
	return d.find(xxh3.Hash(value), value)
}

func (d *dictionary) find(key uint64, value []byte) uint32 {
	for index := d.home(key); ; index = (index + 1) & (len(d.slots) - 1) {
		found := &d.slots[index]
		if found.next == 0 {
			return d.insert(found, key, value)
		}
		if found.key == key && (d.exact || bytes.Equal(d.values.At(int(found.next-1)), value)) {
			return found.next - 1
		}
	}
}

// home spreads keys by Fibonacci hashing, after folding in the high half, where floats differ.
func (d *dictionary) home(key uint64) int {
	return int((key ^ key>>32) * 0x9E3779B97F4A7C15 >> (d.shift & 63))
}

func (d *dictionary) insert(empty *slot, key uint64, value []byte) uint32 {
	d.values.Append(value)
	count := d.values.Len()
	*empty = slot{key: key, next: uint32(count)}
	if 2*count > len(d.slots) {
		d.grow()
	}
	return uint32(count - 1)
}

func (d *dictionary) grow() {
	old := d.slots
	d.slots, d.shift = make([]slot, 2*len(old)), d.shift-1
	for _, moved := range old {
		if moved.next == 0 {
			continue
		}
		index := d.home(moved.key)
		for d.slots[index].next != 0 {
			index = (index + 1) & (len(d.slots) - 1)
		}
		d.slots[index] = moved
	}
}
