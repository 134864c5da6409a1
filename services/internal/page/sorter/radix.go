package sorter

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/serac-lakehouse/serac/services/internal/page/column"
)

const (
	// windowWords is how many eight-byte words of the keys are looked at in one round.
	windowWords = 5
	// Rows are compared once fewer than fewRows are tied, or after maxRounds.
	fewRows   = 48
	maxRounds = 8
	digitBits = 11
)

// radix sorts words that have a row's index in their low bits, and above it as many as fit of the bits in which the
// rows' keys differ. Rows that are still tied go another round on the bits that follow.
type radix struct {
	tags    *column.Values
	rowBits int
}

// sortRows fills order with the rows in the order of their tags. They must be in the order of their origins.
// Only the first round is shared out.
func sortRows(order []uint32, tags *column.Values, words, spare []uint64, fork fork) {
	r := radix{tags: tags, rowBits: bits.Len(uint(len(order)))}
	fork.each(len(words), func(_, from, to int) {
		for row := from; row < to; row++ {
			words[row] = uint64(row)
		}
	})
	if !slices.IsSortedFunc(words, r.compare) {
		r.sort(words, spare, 0, 0, fork)
	}
	fork.each(len(words), func(_, from, to int) {
		for i, word := range words[from:to] {
			order[from+i] = uint32(r.row(word))
		}
	})
}

func (r *radix) row(word uint64) int { return int(word & (1<<(r.rowBits&63) - 1)) }

func (r *radix) compare(a, b uint64) int {
	return bytes.Compare(r.tags.At(r.row(a)), r.tags.At(r.row(b)))
}

// sort orders rows whose keys agree in their first depth bytes.
func (r *radix) sort(words, spare []uint64, depth, round int, fork fork) {
	if len(words) < fewRows || round == maxRounds {
		slices.SortFunc(words, r.compare)
		return
	}
	found := r.survey(words, depth, fork)
	for ; found.differing == [windowWords]uint64{}; found = r.survey(words, depth, fork) {
		if depth += 8 * windowWords; depth >= found.longest {
			return
		}
	}
	spans, width, next := pickBits(found.differing, depth, 64-r.rowBits)
	fork.each(len(words), func(_, from, to int) { r.pack(words[from:to], spans) })
	if sortDigits(words, spare, r.rowBits, width, fork); next >= found.longest {
		return
	}
	ends := make([]int, fork.parts+1)
	for part := range fork.parts {
		ends[part+1] = r.endOfTie(words, max((part+1)*len(words)/fork.parts, ends[part], 1)-1)
	}
	fork.run(func(part int) {
		from, to := ends[part], ends[part+1]
		r.breakTies(words[from:to], spare[from:to], next, round+1)
	})
}

func (r *radix) pack(words []uint64, spans []bitSpan) {
	for i, word := range words {
		row := r.row(word)
		tag, packed := r.tags.At(row), uint64(0)
		for _, span := range spans {
			packed = packed<<(span.width&63) | keyWord(tag, span.offset)<<(span.skip&63)>>((64-span.width)&63)
		}
		words[i] = packed<<(r.rowBits&63) | uint64(row)
	}
}

func (r *radix) endOfTie(words []uint64, start int) int {
	end := start + 1
	for end < len(words) && (words[end]^words[start])>>(r.rowBits&63) == 0 {
		end++
	}
	return end
}

func (r *radix) breakTies(words, spare []uint64, depth, round int) {
	for start, end := 0, 0; start < len(words); start = end {
		if end = r.endOfTie(words, start); end-start > 1 {
			r.sort(words[start:end], spare[start:end], depth, round, serial)
		}
	}
}

// keyWord returns eight bytes of a tag's key, with zeros past its end. No key is a prefix of another, so they tie nothing.
func keyWord(tag []byte, offset int) uint64 {
	left := len(tag) - suffixSize - offset
	if left <= 0 {
		return 0
	}
	return binary.BigEndian.Uint64(tag[offset:]) &^ (^uint64(0) >> (8 * uint(left)))
}

// variety is the bits of a window in which some keys differ, and the length of the longest key.
type variety struct {
	differing [windowWords]uint64
	longest   int
}

func (r *radix) survey(words []uint64, depth int, fork fork) (all variety) {
	model, parts := r.tags.At(r.row(words[0])), make([]variety, fork.parts)
	fork.each(len(words), func(part, from, to int) { parts[part] = r.contrast(words[from:to], depth, model) })
	for _, part := range parts {
		for i, differing := range part.differing {
			all.differing[i] |= differing
		}
		all.longest = max(all.longest, part.longest)
	}
	return all
}

func (r *radix) contrast(words []uint64, depth int, model []byte) variety {
	var expected [windowWords]uint64
	for i := range expected {
		expected[i] = keyWord(model, depth+8*i)
	}
	found := variety{longest: len(keyOf(model))}
	for _, word := range words {
		tag := r.tags.At(r.row(word))
		found.longest = max(found.longest, len(tag)-suffixSize)
		for i := 0; i < windowWords && depth+8*i < found.longest; i++ {
			found.differing[i] |= expected[i] ^ keyWord(tag, depth+8*i)
		}
	}
	return found
}

// bitSpan is width bits of a key, skip bits after the start of the byte at offset.
type bitSpan struct{ offset, skip, width int }

// pickBits chooses at most so many of the first differing bits, in whole bytes less their constant high bits.
// It returns their number, and the depth up to which they tell keys apart.
func pickBits(differing [windowWords]uint64, depth, most int) (spans []bitSpan, width, next int) {
	for i := range 8 * windowWords {
		size := bits.Len8(uint8(differing[i/8] >> (56 - 8*(i%8))))
		if width+size > most {
			return spans, width, depth + i
		}
		last := len(spans) - 1
		if width += size; size == 8 && last >= 0 && 8*spans[last].offset+spans[last].skip+spans[last].width == 8*(depth+i) {
			spans[last].width += size
		} else if size > 0 {
			spans = append(spans, bitSpan{offset: depth + i, skip: 8 - size, width: size})
		}
	}
	return spans, width, depth + 8*windowWords
}

// sortDigits sorts by width bits above the lowest shift, least significant digit first.
func sortDigits(words, spare []uint64, shift, width int, fork fork) {
	if len(words) < 1<<(digitBits-2) {
		slices.Sort(words)
		return
	}
	in, out, places := words, spare, make([]digitPlaces, fork.parts)
	for end := shift + width; shift < end; shift += digitBits {
		fork.each(len(in), func(part, from, to int) { places[part].count(in[from:to], shift) })
		var before uint32
		for digit := range 1 << digitBits {
			for part := range places {
				places[part][digit], before = before, before+places[part][digit]
			}
		}
		fork.each(len(in), func(part, from, to int) { places[part].scatter(out, in[from:to], shift) })
		in, out = out, in
	}
	if &in[0] != &words[0] {
		fork.each(len(in), func(_, from, to int) { copy(words[from:to], in[from:to]) })
	}
}

// digitPlaces has the number of words with each digit, and then where the next of them goes.
type digitPlaces [1 << digitBits]uint32

func (p *digitPlaces) count(words []uint64, shift int) {
	clear(p[:])
	for _, word := range words {
		p[word>>(shift&63)%(1<<digitBits)]++
	}
}

func (p *digitPlaces) scatter(out, words []uint64, shift int) {
	for _, word := range words {
		place := &p[word>>(shift&63)%(1<<digitBits)]
		out[*place] = word
		*place++
	}
}
