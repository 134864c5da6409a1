package sorter

import (
	"unsafe"

	"github.com/serac-lakehouse/serac/services/internal/page/column"
)

// Short values are copied in whole strides, which takes no call and no branch on their lengths.
const (
	stride     = 16
	shortArray = 4 * stride
)

const cacheLine = 64

// warm reads a store's values into the cache if they fit, which is far quicker than to miss each line in turn.
func (s *store) warm() {
	const cacheSize = 8 << 20
	if s.size() <= cacheSize {
		warm(s.Codes)
		warm(s.Values.Offsets)
		warm(s.Values.Data)
	}
}

// warm returns a sum only so that the compiler keeps the reads.
//
//go:noinline
func warm[T byte | uint32](items []T) (sum T) {
	for i := 0; i < len(items); i += cacheLine / int(unsafe.Sizeof(sum)) {
		sum += items[i]
	}
	return sum
}

// gather adds the values at some indexes. Its loops are short, so that the CPU waits for many cache misses at once.
func gather(out, from *column.Values, indexes []uint32) {
	switch from.Width {
	case 0:
		gatherArrays(out, from, indexes)
	case 4:
		gatherItems(numbersIn[int32](column.Extend(&out.Data, 4*len(indexes))), numbersIn[int32](from.Data), indexes)
	case 8:
		gatherItems(numbersIn[int64](column.Extend(&out.Data, 8*len(indexes))), numbersIn[int64](from.Data), indexes)
	default:
		out.Gather(from, indexes)
	}
}

//go:noinline
func gatherItems[T any](out, from []T, indexes []uint32) {
	out = out[:len(indexes)]
	for i, index := range indexes {
		out[i] = from[index]
	}
}

func gatherArrays(out, from *column.Values, indexes []uint32) {
	ends := column.Extend(&out.Offsets, len(indexes))
	for i := 0; i < len(indexes); i++ {
		count, size := gatherAhead(out.Data[:cap(out.Data)], from.Data, from.Offsets, indexes[i:], ends[i:], len(out.Data))
		if out.Data, i = out.Data[:size], i+count; i < len(indexes) {
			out.Data = append(out.Data, from.Data[from.Offsets[indexes[i]]:from.Offsets[indexes[i]+1]]...)
			ends[i] = uint32(len(out.Data))
		}
	}
}

// gatherShortArrays stops at one that is long or near the end of either's memory. It returns how far it came.
func gatherShortArrays(out, data []byte, offsets, indexes, ends []uint32, at int) (count, size int) {
	for i, index := range indexes {
		start, end := int(offsets[index]), int(offsets[index+1])
		if end-start > shortArray || start+shortArray > len(data) || at+shortArray > len(out) {
			return i, at
		}
		target, array := (*[shortArray]byte)(out[at:at+shortArray]), (*[shortArray]byte)(data[start:start+shortArray])
		*(*[stride]byte)(target[:]) = [stride]byte(array[:])
		*(*[stride]byte)(target[stride:]) = [stride]byte(array[stride:])
		*(*[stride]byte)(target[2*stride:]) = [stride]byte(array[2*stride:])
		*(*[stride]byte)(target[3*stride:]) = [stride]byte(array[3*stride:])
		at += end - start
		ends[i] = uint32(at)
	}
	return len(indexes), at
}

// copyShort copies at least so many bytes. Both slices must have a stride more.
func copyShort(to, from []byte, size int) {
	if size > stride {
		copy(to[:size], from)
	} else {
		*(*[stride]byte)(to) = [stride]byte(from)
	}
}
