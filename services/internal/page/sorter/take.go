package sorter

import (
	"github.com/serac-lakehouse/serac/services/internal/page/column"
)

// view returns some consecutive rows, which stay the store's.
func (s *store) view(from, to int) column.Batch {
	first, end := s.entryAt(from), s.entryAt(to)
	batch := column.Batch{Entries: end - first, MaxDef: s.MaxDef, Dictionary: s.Dictionary}
	if len(s.Def) > 0 {
		batch.Def = s.Def[first:end]
	}
	if len(s.Rep) > 0 {
		batch.Rep = s.Rep[first:end]
	}
	if s.Dictionary != nil {
		batch.Codes = s.Codes[s.valueAt(from):s.valueAt(to)]
	} else {
		batch.Values = s.Values.Slice(s.valueAt(from), s.valueAt(to))
	}
	return batch
}

// take returns the given rows in the worker's memory.
func (s *store) take(w *worker, rows []uint32) *column.Batch {
	out, values := &w.taken, rows
	out.Reset(s.leaf)
	if out.Entries = len(rows); len(s.Rep) > 0 {
		values = s.takeRepeated(out, rows, w.indexes[:0])
		w.indexes = values
	} else if len(s.Def) > 0 {
		values = s.takeOptional(out, rows, column.Resize(&w.indexes, len(rows)))
	}
	if out.Dictionary = s.Dictionary; s.Dictionary == nil {
		gather(&out.Values, &s.Values, values)
		return out
	}
	gatherItems(column.Resize(&out.Codes, len(values)), s.Codes, values)
	return out
}

// takeOptional and takeRepeated take the rows' levels, and return the indexes of their values.
func (s *store) takeOptional(out *column.Batch, rows, values []uint32) []uint32 {
	def, count := column.Resize(&out.Def, len(rows)), 0
	levels, firsts, highest := s.Def, s.firstValue, s.MaxDef
	for i, row := range rows {
		def[i], values[i] = levels[row], firsts[row]
	}
	for i, level := range def {
		values[count] = values[i]
		count += isValue(level, highest)
	}
	return values[:count]
}

// isValue returns 1 or 0, with no branch to mispredict.
func isValue(level, highest uint8) int { return int((uint(level^highest) - 1) >> 8 & 1) }

func (s *store) takeRepeated(out *column.Batch, rows, values []uint32) []uint32 {
	for _, row := range rows {
		first, end := s.entryAt(int(row)), s.entryAt(int(row)+1)
		out.Def, out.Rep = append(out.Def, s.Def[first:end]...), append(out.Rep, s.Rep[first:end]...)
		for value, end := s.valueAt(int(row)), s.valueAt(int(row)+1); value < end; value++ {
			values = append(values, uint32(value))
		}
	}
	out.Entries = len(out.Def)
	return values
}

// weigh bounds the bytes that each row from the given one on takes, coded or not. It returns what all have in common,
// and adds the rest to their weights.
func (s *store) weigh(from int, weights []int64) (common int64) {
	const shortValue, index = 32, 4
	// A code is as large as an offset, and larger than some values.
	each, varies := max(s.leaf.Width, index), s.leaf.Width == 0
	if varies && s.Dictionary != nil && s.Dictionary.Longest <= shortValue {
		each, varies = index+s.Dictionary.Longest, false
	}
	if len(s.Def) > 0 {
		common = 2 * index
	}
	if !varies && len(s.Rep) == 0 {
		return common + int64(each) + 1
	}
	for i := range weights {
		first, end := s.valueAt(from+i), s.valueAt(from+i+1)
		size := 2*(s.entryAt(from+i+1)-s.entryAt(from+i)) + (end-first)*(each+index*min(len(s.Rep), 1))
		if varies && s.Dictionary != nil {
			size += plainSize(s.Dictionary, s.Codes[first:end])
		} else if varies {
			size += int(s.Values.Offsets[end] - s.Values.Offsets[first])
		}
		weights[i] += int64(size)
	}
	return common
}
