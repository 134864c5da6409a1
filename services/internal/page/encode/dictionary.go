package encode

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/serac-lakehouse/serac/services/internal/page/column"
	"github.com/serac-lakehouse/serac/services/internal/page/rle"
)

const (
	// unmapped marks an input code that has no output code yet. It has every bit set, and no code has the highest.
	unmapped = math.MaxUint32
	// lookups is the number of slots that are loaded before any is looked at, so that their cache misses overlap.
	lookups = 32
)

// dictionary gives each distinct value a code. Values are equal when their bytes are, so -0 and each NaN survive.
type dictionary struct {
	values column.Values
	// slots is an open-addressing table, at most half full. Each is zero if it is empty. Otherwise it holds a code plus
	// one, below the bits of the value's hash that did not choose the slot. It holds no keys, so that the dictionaries
	// of hundreds of columns fit in memory together.
	slots []uint32
	ruler ruler
}

func newDictionary(width int) *dictionary {
	d := &dictionary{slots: make([]uint32, 64)}
	d.values.Reset(width)
	return d
}

func (d *dictionary) footprint() int {
	return cap(d.values.Data) + 4*(cap(d.values.Offsets)+len(d.slots)+len(d.ruler.codes))
}

// codeWidth returns the bits that a code takes.
func (d *dictionary) codeWidth() int { return bits.Len(uint(max(d.values.Len()-1, 1))) }

// codeAll fills codes with the code of each of the batch's values.
func (d *dictionary) codeAll(codes []uint32, batch *column.Batch) {
	if batch.Dictionary != nil {
		d.remap(codes, batch.Codes, batch.Dictionary)
	} else {
		d.encode(codes, &batch.Values)
	}
}

// encode fills codes with the code of each value.
func (d *dictionary) encode(codes []uint32, values *column.Values) {
	isRead := d.ruler.exists()
	if isRead && d.ruler.read(codes, values) {
		return
	}
	var hashes [lookups]uint32
	for start := 0; start < len(codes); start += lookups {
		codes, values := codes[start:min(start+lookups, len(codes))], values.Slice(start, min(start+lookups, len(codes)))
		if isRead && !slices.Contains(codes, unmapped) {
			continue
		}
		d.hashAll(hashes[:len(codes)], &values)
		for missed := d.guess(codes, hashes[:len(codes)], &values); missed != 0; missed &= missed - 1 {
			i := bits.TrailingZeros32(missed)
			codes[i] = d.code(values.At(i), hashes[i])
		}
	}
}

// guess looks only at the first two slots of each value, where most are, and returns a bit for each that is not.
// It does not branch on what it finds, which no CPU can predict.
func (d *dictionary) guess(codes, hashes []uint32, values *column.Values) (missed uint32) {
	if d.values.Len() == 0 {
		return 1<<len(codes) - 1
	}
	slots, mask := d.slots, uint32(len(d.slots)-1)
	for i, hash := range hashes {
		slot, next := slots[hash&mask], slots[(hash+1)&mask]
		if slot^hash > mask {
			slot = next
		}
		codes[i] = max(slot&mask, 1) - 1
	}
	known, given := d.values.Data, values.Data
	switch values.Width {
	case 4:
		for i, code := range codes {
			missed |= bit([4]byte(known[4*int(code):]) != [4]byte(given[4*i:])) << (i & 31)
		}
	case 8:
		for i, code := range codes {
			missed |= bit([8]byte(known[8*int(code):]) != [8]byte(given[8*i:])) << (i & 31)
		}
	default:
		for i, code := range codes {
			missed |= bit(!bytes.Equal(d.values.At(int(code)), values.At(i))) << (i & 31)
		}
	}
	return missed
}

func bit(isSet bool) uint32 {
	if isSet {
		return 1
	}
	return 0
}

// remap fills codes with this dictionary's code for each of another's. Only values in use are taken over.
func (d *dictionary) remap(codes, from []uint32, source *column.Dictionary) {
	if source.RemappedTo != d {
		source.RemappedTo = d
		if column.Resize(&source.Remap, source.Values.Len()); d.ruler.exists() {
			d.ruler.read(source.Remap, &source.Values)
		} else {
			rle.Fill(source.Remap, unmapped)
		}
	}
	reach := 4 * lookups
	for done := translate(codes, from, source.Remap); done < len(from); done += translate(codes[done:], from[done:], source.Remap) {
		// Writers number values as they first meet them, so the next ones in use are the next ones in the dictionary.
		first, count := from[done], 0
		for _, old := range from[done:min(done+reach, len(from))] {
			count += int(bit(old == first+uint32(count)))
		}
		if reach = max(reach/2, 4); count > 1 { // That does not hold for sorted rows.
			reach = 4 * lookups
		}
		values := source.Values.Slice(int(first), int(first)+count)
		d.encode(source.Remap[first:][:count], &values)
	}
}

// translate stops at the first code that is not known yet, and returns its index. With no call in it, the loop keeps
// to registers.
//
//go:noinline
func translate(codes, from, known []uint32) (done int) {
	codes = codes[:len(from)]
	for ; done+4 <= len(from); done += 4 {
		old, out := (*[4]uint32)(from[done:done+4]), (*[4]uint32)(codes[done:done+4])
		a, b, c, d := known[old[0]], known[old[1]], known[old[2]], known[old[3]]
		if a|b|c|d == unmapped {
			break
		}
		out[0], out[1], out[2], out[3] = a, b, c, d
	}
	for ; done < len(from) && known[from[done]] != unmapped; done++ {
		codes[done] = known[from[done]]
	}
	return done
}

func (d *dictionary) code(value []byte, hash uint32) uint32 {
	mask := uint32(len(d.slots) - 1)
	index := hash & mask
	for ; d.slots[index] != 0; index = (index + 1) & mask {
		if slot := d.slots[index]; slot^hash <= mask && bytes.Equal(d.values.At(int(slot&mask-1)), value) {
			return slot&mask - 1
		}
	}
	d.values.Append(value)
	count := d.values.Len()
	d.ruler.mark(value, uint32(count-1))
	if d.slots[index] = hash&^mask | uint32(count); 2*count > len(d.slots) {
		d.grow()
	}
	return uint32(count - 1)
}

func (d *dictionary) hashAll(hashes []uint32, values *column.Values) {
	// Two rounds of Fibonacci hashing, so that the low bits depend on all of a number's.
	mix := func(key uint64) uint32 {
		const golden = 0x9E3779B97F4A7C15
		high, low := bits.Mul64(key, golden)
		return uint32((high ^ low) * golden >> 32)
	}
	switch data := values.Data; values.Width {
	case 4:
		for i := range hashes {
			hashes[i] = mix(uint64(binary.LittleEndian.Uint32(data[4*i:])))
		}
	case 8:
		for i := range hashes {
			hashes[i] = mix(binary.LittleEndian.Uint64(data[8*i:]))
		}
	default:
		for i := range hashes {
			hashes[i] = uint32(xxh3.Hash(values.At(i)))
		}
	}
}

func (d *dictionary) grow() {
	d.slots, d.ruler = make([]uint32, 2*len(d.slots)), newRuler(&d.values)
	slots, mask := d.slots, uint32(len(d.slots)-1)
	var hashes [lookups]uint32
	for start, count := 0, d.values.Len(); start < count; start += lookups {
		values := d.values.Slice(start, min(start+lookups, count))
		d.hashAll(hashes[:values.Len()], &values)
		for i, hash := range hashes[:values.Len()] {
			index := hash & mask
			for slots[index] != 0 {
				index = (index + 1) & mask
			}
			slots[index] = hash&^mask | uint32(start+i+1)
		}
	}
}
