// Package zframe writes standard zstd frames without searching for matches, which is most of a general encoder's work.
// In a page it is known where to look: at the seam between two values, which resembles an earlier seam.
//
// Each way suits some data and is poor on the rest, so the caller tries them against a general encoder.
// RFC 8878 names the parts of a frame.
package zframe

import (
	"encoding/binary"
	"math/bits"

	"github.com/klauspost/compress/huff0"
)

const (
	maxBlock = 128 << 10
	wordSize = 8
	minMatch = 3
	// windowBits limits how far back a match reaches. Spark would refuse a large page that was its own window.
	windowBits = 20

	rawBlock, compressedBlock = 0, 2
	blockHeaderSize           = 3
)

// Encoder keeps the memory that frames are made in. It serves one goroutine at a time, and its zero value is ready.
type Encoder struct {
	literals  []byte
	huffman   huff0.Scratch
	sequences sequences
	// seams has where the last byte array began, by a hash of its length.
	seams [1 << seamBits]uint32
}

// AppendStored makes a frame without compressing.
func AppendStored(dst, src []byte) []byte {
	dst = appendFrameHeader(dst, len(src))
	for last := false; !last; {
		size := min(len(src), maxBlock)
		last = size == len(src)
		dst, src = appendRawBlock(dst, src[:size], last), src[size:]
	}
	return dst
}

// AppendHuffman only gives common bytes shorter codes, which is all that can be done for most packed dictionary codes.
func (e *Encoder) AppendHuffman(dst, src []byte) []byte {
	return appendBlocks(dst, src, func(dst []byte, start, end int) []byte {
		return append(e.appendLiterals(dst, src[start:end]), 0) // No sequences.
	})
}

// appendBlocks has each block compressed, and stores it as it is if that gains nothing.
func appendBlocks(dst, src []byte, compress func(dst []byte, start, end int) []byte) []byte {
	dst = appendFrameHeader(dst, len(src))
	for start, last := 0, false; !last; start += maxBlock {
		end, headerAt := min(start+maxBlock, len(src)), len(dst)
		last = end == len(src)
		dst = compress(append(dst, make([]byte, blockHeaderSize)...), start, end)
		if size := len(dst) - headerAt - blockHeaderSize; size < end-start {
			appendBlockHeader(dst[:headerAt], compressedBlock, size, last)
		} else {
			dst = appendRawBlock(dst[:headerAt], src[start:end], last)
		}
	}
	return dst
}

func appendFrameHeader(dst []byte, size int) []byte {
	const magic, fourBytesOfSize, smallestWindowBits = 0xFD2FB528, 2 << 6, 10
	dst = append(binary.LittleEndian.AppendUint32(dst, magic), fourBytesOfSize, (windowBits-smallestWindowBits)<<3)
	return binary.LittleEndian.AppendUint32(dst, uint32(size))
}

func appendBlockHeader(dst []byte, kind, size int, last bool) []byte {
	header := size<<3 | kind<<1
	if last {
		header |= 1
	}
	return append(dst, byte(header), byte(header>>8), byte(header>>16))
}

func appendRawBlock(dst, content []byte, last bool) []byte {
	return append(appendBlockHeader(dst, rawBlock, len(content), last), content...)
}

// appendLiterals uses the longest form of each header: 20 bits of size if raw, and twice 18 for four Huffman streams.
func (e *Encoder) appendLiterals(dst, literals []byte) []byte {
	const raw, coded, longForm = 0, 2, 3 << 2
	const fewestCoded = 256 // A table does not pay for fewer.
	if len(literals) >= fewestCoded {
		e.huffman.Reuse, e.huffman.WantLogLess = huff0.ReusePolicyNone, 7
		// An error only says that coding would gain nothing, or that all bytes are one.
		if streams, _, err := huff0.Compress4X(literals, &e.huffman); err == nil {
			header := coded | longForm | uint64(len(literals))<<4 | uint64(len(streams))<<22
			return append(append(binary.LittleEndian.AppendUint32(dst, uint32(header)), byte(header>>32)), streams...)
		}
	}
	header := raw | longForm | len(literals)<<4
	return append(append(dst, byte(header), byte(header>>8), byte(header>>16)), literals...)
}

func word(data []byte, at int) uint64 { return binary.LittleEndian.Uint64(data[at : at+wordSize]) }

func highestBit(value uint32) uint8 { return uint8(bits.Len32(value|1) - 1) }
