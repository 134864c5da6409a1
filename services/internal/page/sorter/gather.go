package sorter

import (
	"unsafe"

	"github.com/serac-lakehouse/serac/services/internal/page/column"
)

const (
	// gatherAtOnce is few enough byte arrays to stay in the first cache between being touched and being copied.
	gatherAtOnce = 128
	// Byte arrays up to shortArray are copied in whole strides, which takes no call and no branch on their lengths.
	stride     = 16
	shortArray = 6 * stride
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

// gather adds the values at some indexes, which may lie far apart in much memory.
func gather(out, from *column.Values, indexes []uint32) {
	if from.Width > 0 {
		out.Gather(from, indexes)
		return
	}
	var starts [gatherAtOnce]uint32
	for len(indexes) > 0 {
		count, size := min(len(indexes), gatherAtOnce), len(out.Data)
		ends := column.Extend(&out.Offsets, count)
		longest := locateArrays(starts[:count], ends, from.Offsets, indexes, uint32(size))
		column.Extend(&out.Data, int(ends[count-1])-size+shortArray)
		touch(from.Data, starts[:count], min(longest, shortArray))
		copyArrays(out.Data, from.Data, starts[:count], ends, uint32(size), longest)
		out.Data, indexes = out.Data[:ends[count-1]], indexes[count:]
	}
}

// Each of the following loops is short and has one kind of cache miss, so that the CPU waits for many at once.

func locateArrays(starts, ends, offsets, indexes []uint32, end uint32) (longest uint32) {
	ends, indexes = ends[:len(starts)], indexes[:len(starts)]
	for i, index := range indexes {
		start := offsets[index]
		size := offsets[index+1] - start
		end += size
		starts[i], ends[i], longest = start, end, max(longest, size)
	}
	return longest
}

//go:noinline
func touch(data []byte, starts []uint32, size uint32) (sum byte) {
	for _, start := range starts {
		if last := int(start + size - 1); last < len(data) {
			sum += data[start] + data[last]
		}
	}
	return sum
}

func copyArrays(out, data []byte, starts, ends []uint32, at, longest uint32) {
	ends = ends[:len(starts)]
	for i, start := range starts {
		if longest > shortArray || int(start)+shortArray > len(data) {
			copy(out[at:ends[i]], data[start:])
		} else {
			to, from := (*[shortArray]byte)(out[at:]), (*[shortArray]byte)(data[start:])
			*(*[stride]byte)(to[:]), *(*[stride]byte)(to[stride:]) = [stride]byte(from[:]), [stride]byte(from[stride:])
			for done := 2 * stride; done < int(longest) && done <= shortArray-stride; done += stride {
				*(*[stride]byte)(to[done:]) = [stride]byte(from[done:])
			}
		}
		at = ends[i]
	}
}

// copyShort copies at least so many bytes. Both slices must have a stride more.
func copyShort(to, from []byte, size int) {
	if size > stride {
		copy(to[:size], from)
	} else {
		*(*[stride]byte)(to) = [stride]byte(from)
	}
}
