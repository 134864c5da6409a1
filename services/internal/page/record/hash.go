package record

import (
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"github.com/serac-lakehouse/serac/services/internal/page/column"
)

// Hasher hashes a run of rows, a leaf at a time. A row's hash chains all its entries in order, so that it changes if
// a value moves to another row, column or place in a list.
type Hasher struct {
	rows []uint64
	// started counts the rows that the current leaf has begun.
	started int
	words   []uint64
	plain   column.Values
}

// Start begins a run of rows.
func (h *Hasher) Start(rows int) { clear(column.Resize(&h.rows, rows)) }

// StartLeaf must come before the batches of each leaf.
func (h *Hasher) StartLeaf() { h.started = 0 }

// Add takes the leaf's next entries.
func (h *Hasher) Add(batch *column.Batch) {
	words := h.wordsOf(batch)
	if len(batch.Rep) == 0 && len(words) == batch.Entries {
		rows, def := h.rows[h.started:][:len(words)], batch.MaxDef
		for i, word := range words {
			rows[i] = chain(rows[i], word, def, 0)
		}
		h.started += len(words)
		return
	}
	rows, started := h.rows, h.started
	for i := range batch.Entries {
		def, rep := batch.Levels(i)
		if rep == 0 {
			started++
		}
		var word uint64
		if def == batch.MaxDef {
			word, words = words[0], words[1:]
		}
		rows[started-1] = chain(rows[started-1], word, def, rep)
	}
	h.started = started
}

// wordsOf returns a word for each value: the value itself if it is a number or short, and otherwise its hash.
func (h *Hasher) wordsOf(batch *column.Batch) []uint64 {
	values := &batch.Values
	if batch.Dictionary != nil {
		values = &h.plain
		values.Reset(batch.Dictionary.Values.Width)
		values.Gather(&batch.Dictionary.Values, batch.Codes)
	}
	words, data := column.Resize(&h.words, batch.Present()), values.Data
	switch values.Width {
	case 8:
		for i := range words {
			words[i] = binary.LittleEndian.Uint64(data[8*i : 8*i+8])
		}
	case 4:
		for i := range words {
			words[i] = uint64(binary.LittleEndian.Uint32(data[4*i : 4*i+4]))
		}
	default:
		for i := range words {
			switch value := values.At(i); {
			case len(value) >= 8:
				words[i] = xxh3.Hash(value)
			case cap(value) >= 8:
				words[i] = shortWord(value[:8], len(value))
			default:
				words[i] = shortWord(append(make([]byte, 0, 8), value...)[:8], len(value))
			}
		}
	}
	return words
}

// shortWord keeps the first of eight bytes, and marks where they end.
func shortWord(eight []byte, size int) uint64 {
	end := uint64(1) << (8 * size & 63)
	return binary.LittleEndian.Uint64(eight)&(end-1) | end
}

// golden is 2^64 over the golden ratio. It spreads the levels, so that no small change of a word makes up for theirs.
const golden = 0x9e3779b97f4a7c15

// chain is one to one in the hash and in the word, so a row in which one word differs never hashes the same.
func chain(hash, word uint64, def, rep uint8) uint64 {
	return mix(hash^word) + (1+uint64(def)+uint64(rep)<<8)*golden
}

// mix is the finalizer of SplitMix64.
func mix(word uint64) uint64 {
	word = (word ^ word>>30) * 0xbf58476d1ce4e5b9
	word = (word ^ word>>27) * 0x94d049bb133111eb
	return word ^ word>>31
}

// Sum adds up the rows' hashes in two ways. They are mixed first, or the last entries' levels could change rows unseen.
func (h *Hasher) Sum() (sum [2]uint64) {
	for _, row := range h.rows {
		sum[0], sum[1] = sum[0]+mix(row), sum[1]+mix(row^golden)
	}
	return sum
}
