//go:build !purego

package sorter

// gatherAhead is gatherShortArrays with prefetching, for which Go has no words. It needs an end for each index.
//
//go:noescape
func gatherAhead(out, data []byte, offsets, indexes, ends []uint32, at int) (count, size int)
