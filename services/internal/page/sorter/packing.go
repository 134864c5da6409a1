package sorter

import (
	"encoding/binary"
	"math/bits"
	"unsafe"

	"github.com/serac-lakehouse/serac/services/internal/page/column"
)

// Numbers and tags have packings of their own. A general codec is slow on them, since it finds many short matches.

type number interface{ int32 | int64 }

func isNumber(width int) bool { return width == 4 || width == 8 }

// numbersIn views values as numbers. The machine's byte order does not matter, since it alone reads them back.
func numbersIn[T number](data []byte) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/int(unsafe.Sizeof(T(0))))
}

// packNumbers stores the lowest, and then each one's distance from it in as many bytes as the largest needs.
func packNumbers[T number](block []byte, numbers []T) []byte {
	low, high := numbers[0], numbers[0]
	for _, number := range numbers {
		low, high = min(low, number), max(high, number)
	}
	size := (bits.Len64(uint64(high)-uint64(low)) + 7) / 8
	block = append(binary.LittleEndian.AppendUint64(block, uint64(low)), byte(size))
	out, at := column.Extend(&block, size*len(numbers)+8), 0
	for _, number := range numbers {
		binary.LittleEndian.PutUint64(out[at:at+8], uint64(number)-uint64(low))
		at += size
	}
	return block
}

// packedNumbers are those that have not been unpacked yet.
type packedNumbers struct {
	low  uint64
	size int
	data []byte
}

func openNumbers(packed []byte) packedNumbers {
	return packedNumbers{low: binary.LittleEndian.Uint64(packed), size: int(packed[8]), data: packed[9:]}
}

func unpackNumbers[T number](numbers []T, packed *packedNumbers) {
	low, size, data, at := packed.low, packed.size, packed.data, 0
	mask := ^uint64(0) >> (64 - 8*size)
	for i := range numbers {
		numbers[i] = T(low + binary.LittleEndian.Uint64(data[at:at+8])&mask)
		at += size
	}
	packed.data = data[at:]
}

// tagParts has a number of each kind for each tag.
type tagParts struct{ shared, own, input, position, weight []int64 }

func (p *tagParts) all() [5]*[]int64 {
	return [...]*[]int64{&p.shared, &p.own, &p.input, &p.position, &p.weight}
}

func (p *tagParts) resize(count int) {
	for _, part := range p.all() {
		column.Resize(part, count)
	}
}

// packTags leaves out what each key has in common with the one before, which in a run is most of it.
func packTags(block []byte, tags *column.Values, p *tagParts) []byte {
	p.resize(tags.Len())
	start := len(block)
	out, at := column.Extend(&block, 8+tags.Size()+stride), 8
	var previous []byte
	for i := range p.shared {
		tag := tags.At(i)
		key, origin := keyOf(tag), originOf(tag)
		shared := min(sharedPrefix(previous, tag), len(key), max(len(previous)-suffixSize, 0))
		if own := tag[shared:cap(tag)]; len(own) >= stride {
			copyShort(out[at:], own, len(key)-shared)
		} else {
			copy(out[at:], key[shared:])
		}
		p.shared[i], p.own[i], p.weight[i] = int64(shared), int64(len(key)-shared), int64(weightOf(tag))
		p.input[i], p.position[i] = int64(inputOf(origin)), positionOf(origin)
		at, previous = at+len(key)-shared, tag
	}
	binary.LittleEndian.PutUint32(out, uint32(tags.Size()))
	binary.LittleEndian.PutUint32(out[4:], uint32(at))
	block = block[:start+at]
	for _, part := range p.all() {
		block = packNumbers(block, *part)
	}
	return block
}

func sharedPrefix(a, b []byte) (size int) {
	most := min(len(a), len(b))
	for ; size+8 <= most; size += 8 {
		if differing := binary.LittleEndian.Uint64(a[size:size+8]) ^ binary.LittleEndian.Uint64(b[size:size+8]); differing != 0 {
			return size + bits.TrailingZeros64(differing)/8
		}
	}
	for size < most && a[size] == b[size] {
		size++
	}
	return size
}

// unpackTags replaces the tags.
func unpackTags(tags *column.Values, packed []byte, count int, p *tagParts) {
	p.resize(count)
	size, rest := int(binary.LittleEndian.Uint32(packed)), packed[binary.LittleEndian.Uint32(packed[4:]):]
	for _, part := range p.all() {
		numbers := openNumbers(rest)
		unpackNumbers(*part, &numbers)
		rest = numbers.data[8:]
	}
	data, offsets := refit(&tags.Data, size+stride), refit(&tags.Offsets, count+1)
	at, previous, owns := 0, 0, packed[8:]
	for i := range count {
		shared, own := int(p.shared[i]), int(p.own[i])
		offsets[i] = uint32(at)
		binary.LittleEndian.PutUint32(data[at:], uint32(shared+own+suffixSize))
		at += 4
		copyShort(data[at:], data[previous:], shared)
		copyShort(data[at+shared:], owns, own)
		previous, at, owns = at, at+shared+own+suffixSize, owns[own:]
		putSuffix(data[at-suffixSize:], originAt(int(p.input[i]), p.position[i]), uint32(p.weight[i]))
	}
	offsets[count], tags.Data = uint32(at), data[:at]
}

// refit is Resize for one of many slices that share a budget. Each would otherwise come to hold as much as it ever did.
func refit[T any](slice *[]T, count int) []T {
	if count > cap(*slice) || cap(*slice) > count+count/2+64 {
		*slice = make([]T, count, count+count/8)
	}
	*slice = (*slice)[:count]
	return *slice
}
