package sorter

import (
	"github.com/serac-lakehouse/serac/services/internal/page/column"
	"github.com/serac-lakehouse/serac/services/internal/page/rle"
)

// store holds one column of a buffer's rows. Here, as in all of the package's own batches, Def is empty for as long
// as every row has exactly one value.
type store struct {
	column.Batch
	leaf column.Leaf
	room *room
	rows int
	// firstValue is where each row starts if there are definition levels, and firstEntry if there are repetition levels.
	firstValue, firstEntry []uint32
}

func (s *store) reset(leaf column.Leaf) {
	s.Reset(leaf)
	s.leaf, s.rows, s.firstValue, s.firstEntry = leaf, 0, s.firstValue[:0], s.firstEntry[:0]
}

func (s *store) size() int { return s.Footprint() + 4*(len(s.firstValue)+len(s.firstEntry)) }

// valueAt returns the number of values before a row, and entryAt that of entries.
func (s *store) valueAt(row int) int {
	switch {
	case len(s.Def) == 0:
		return row
	case row == s.rows:
		return s.Present()
	default:
		return int(s.firstValue[row])
	}
}

func (s *store) entryAt(row int) int {
	switch {
	case len(s.Rep) == 0:
		return row
	case row == s.rows:
		return s.Entries
	default:
		return int(s.firstEntry[row])
	}
}

// add keeps codes as they are for as long as all are into the lexicon, which may be nil.
// If there is no room, the store must be truncated before it is used again.
func (s *store) add(batch *column.Batch, lexicon *column.Dictionary) error {
	rows, before := s.rows+batch.Rows(), s.Present()
	if !s.addValues(batch, lexicon, rows) || !s.addLevels(batch, before, rows) {
		return errNoRoom
	}
	s.Entries, s.rows = s.Entries+batch.Entries, rows
	return nil
}

func (s *store) addValues(batch *column.Batch, lexicon *column.Dictionary, rows int) bool {
	count := batch.Present()
	if count == 0 {
		return true
	}
	if batch.Dictionary != nil && batch.Dictionary == lexicon && s.Values.Len() == 0 {
		if !reserve(s.room, &s.Codes, count, rows) {
			return false
		}
		s.Codes, s.Dictionary = append(s.Codes, batch.Codes...), lexicon
		return true
	}
	if s.Dictionary != nil {
		if !s.decode(s.Dictionary, s.Codes, s.rows) {
			return false
		}
		s.Dictionary = nil
		release(s.room, &s.Codes)
	}
	if batch.Dictionary != nil {
		return s.decode(batch.Dictionary, batch.Codes, rows)
	}
	if !s.reserveValues(count, batch.Values.Size(), rows) {
		return false
	}
	s.Values.AppendRange(&batch.Values, 0, count)
	return true
}

func (s *store) decode(dictionary *column.Dictionary, codes []uint32, rows int) bool {
	if !s.reserveValues(len(codes), plainSize(dictionary, codes), rows) {
		return false
	}
	s.Values.Gather(&dictionary.Values, codes)
	return true
}

func plainSize(dictionary *column.Dictionary, codes []uint32) (size int) {
	if dictionary.Values.Width > 0 {
		return len(codes) * dictionary.Values.Width
	}
	for _, code := range codes {
		size += dictionary.Values.SizeAt(int(code))
	}
	return size
}

func (s *store) reserveValues(count, size, rows int) bool {
	return reserve(s.room, &s.Values.Data, size, rows) && (s.leaf.Width > 0 || reserve(s.room, &s.Values.Offsets, count, rows))
}

// addLevels is told the number of values before the batch.
func (s *store) addLevels(batch *column.Batch, value, rows int) bool {
	if len(s.Def) == 0 && s.leaf.MaxRep == 0 && batch.Present() == batch.Entries {
		return true
	}
	entries := s.Entries + batch.Entries
	if !reserve(s.room, &s.Def, entries-len(s.Def), rows) || !reserve(s.room, &s.firstValue, rows-len(s.firstValue), rows) ||
		s.leaf.MaxRep > 0 && (!reserve(s.room, &s.Rep, batch.Entries, rows) || !reserve(s.room, &s.firstEntry, rows-s.rows, rows)) {
		return false
	}
	for row := len(s.Def); row < s.Entries; row++ { // The rows before the first null.
		s.Def, s.firstValue = append(s.Def, s.MaxDef), append(s.firstValue, uint32(row))
	}
	def := column.Extend(&s.Def, batch.Entries)
	if copy(def, batch.Def) == 0 {
		rle.Fill(def, s.MaxDef)
	}
	if len(batch.Rep) == 0 {
		firsts, highest := column.Extend(&s.firstValue, len(def)), s.MaxDef
		for i, level := range def {
			firsts[i] = uint32(value)
			value += isValue(level, highest)
		}
		return true
	}
	s.Rep = append(s.Rep, batch.Rep...)
	for i, level := range def {
		if batch.Rep[i] == 0 {
			s.firstValue, s.firstEntry = append(s.firstValue, uint32(value)), append(s.firstEntry, uint32(s.Entries+i))
		}
		value += isValue(level, s.MaxDef)
	}
	return true
}

// extent is how much a store holds.
type extent struct{ rows, entries, values int }

func (s *store) extent() extent { return extent{s.rows, s.Entries, s.Present()} }

func (s *store) truncate(to extent) {
	s.rows, s.Entries = to.rows, to.entries
	s.Def, s.Rep = s.Def[:min(len(s.Def), to.entries)], s.Rep[:min(len(s.Rep), to.entries)]
	s.firstValue, s.firstEntry = s.firstValue[:min(len(s.firstValue), to.rows)], s.firstEntry[:min(len(s.firstEntry), to.rows)]
	switch values := &s.Values; {
	case s.Dictionary != nil:
		s.Codes = s.Codes[:to.values]
	case values.Width > 0:
		values.Data = values.Data[:to.values*values.Width]
	default:
		values.Data, values.Offsets = values.Data[:values.Offsets[to.values]], values.Offsets[:to.values+1]
	}
}
