package zframe

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

const (
	seamBits = 12
	// lengthSize is the size of the length before each byte array.
	lengthSize = 4
	// shortCopy is the size up to which literals are copied by one move, with whatever follows them.
	shortCopy = 32
)

// AppendSeams matches the end of each value and the start of the next with an earlier such seam. That finds the bytes
// that counters, timestamps and decimals share with the value before, and what ids, paths and addresses have in common.
//
// The values begin at the given offset, and are byte arrays if their width is 0. That only says where to look: every
// match is compared byte for byte, so the frame is right whatever the page holds.
func (e *Encoder) AppendSeams(dst, src []byte, valuesAt, width int) []byte {
	if width <= 0 {
		clear(e.seams[:])
	}
	seam := valuesAt
	return appendBlocks(dst, src, func(dst []byte, start, end int) []byte {
		e.literals = slices.Grow(e.literals[:0], maxBlock+shortCopy)
		m := matcher{src: src[:end], literals: e.literals[:maxBlock+shortCopy], found: e.sequences.list[:0], done: start}
		switch max(width, 0) {
		case 0:
			seam = m.matchArrays(src, seam, &e.seams)
		case wordSize:
			seam = m.matchWords(seam)
		default:
			seam = m.matchFixed(seam, width)
		}
		e.sequences.list = m.found
		return e.sequences.appendTo(e.appendLiterals(dst, append(m.literals[:m.literalCount], src[m.done:end]...)))
	})
}

// matcher parts one block into literals and sequences.
type matcher struct {
	// src ends with the block.
	src          []byte
	literals     []byte
	literalCount int
	found        []sequence
	// done is the end of the last match.
	done int
}

// matchFixed holds each seam against the one before, and returns the first that is past the block.
func (m *matcher) matchFixed(seam, width int) int {
	for ; seam <= len(m.src); seam += width {
		m.try(seam, width, minMatch)
	}
	return seam
}

// matchWords is matchFixed for numbers of 8 bytes, of which only the high ones are worth matching.
func (m *matcher) matchWords(seam int) int {
	src, literals, count, found, done := m.src, m.literals, m.literalCount, m.found, m.done
	for seam < max(done, wordSize) {
		seam += wordSize
	}
	for ; seam+wordSize <= len(src); seam += wordSize {
		pair := (*[2 * wordSize]byte)(src[seam-wordSize:])
		value := word(pair[:], wordSize)
		same := bits.LeadingZeros64(value^word(pair[:], 0)) / 8
		switch start := seam + wordSize - same; {
		case same < minMatch:
			continue
		case start == done && len(found) > 0:
			found[len(found)-1].match += wordSize
		default:
			if done < seam {
				count += copy(literals[count:], src[done:seam])
			}
			binary.LittleEndian.PutUint64(literals[count:count+wordSize], value)
			count += start - seam
			found = append(found, sequence{literals: uint32(start - done), match: uint32(same - minMatch), offset: wordSize})
		}
		done = seam + wordSize
	}
	m.literalCount, m.found, m.done = count, found, done
	return seam
}

// matchArrays holds each seam against the last at which a value of the same length began.
func (m *matcher) matchArrays(page []byte, seam int, seams *[1 << seamBits]uint32) int {
	for previous := 0; seam <= len(m.src) && seam+lengthSize <= len(page); {
		length := binary.LittleEndian.Uint32(page[seam:])
		slot := &seams[length*0x9E3779B1>>(32-seamBits)]
		offset, shortest := seam-int(*slot), 2*minMatch // Below that, a new offset costs more than the literals would.
		if offset == previous {
			shortest = minMatch
		}
		m.try(seam, offset, shortest)
		*slot, previous = uint32(seam), offset
		seam += lengthSize + int(length)
	}
	return seam
}

// try extends a match both ways from a seam, and takes it if it is long enough.
func (m *matcher) try(seam, offset, shortest int) {
	src, done := m.src, m.done
	if seam < done || offset <= 0 || offset > min(seam, 1<<windowBits) {
		return
	}
	start, end := seam, seam
	for start > done && start-offset >= wordSize {
		if differences := word(src, start-wordSize) ^ word(src, start-offset-wordSize); differences != 0 {
			start -= bits.LeadingZeros64(differences) / 8
			break
		}
		start -= wordSize
	}
	for end+wordSize <= len(src) {
		if differences := word(src, end) ^ word(src, end-offset); differences != 0 {
			end += bits.TrailingZeros64(differences) / 8
			break
		}
		end += wordSize
	}
	if start = max(start, done); end-start < shortest {
		return
	}
	if start-done <= shortCopy && done+shortCopy <= len(src) {
		*(*[shortCopy]byte)(m.literals[m.literalCount:]) = [shortCopy]byte(src[done:])
	} else {
		copy(m.literals[m.literalCount:], src[done:start])
	}
	m.found = append(m.found, sequence{literals: uint32(start - done), match: uint32(end - start - minMatch), offset: uint32(offset)})
	m.literalCount, m.done = m.literalCount+start-done, end
}
