package simulate

import (
	"cmp"
	"math"
	"slices"

	"github.com/serac-lakehouse/serac/pkg/sortorder"
	"github.com/serac-lakehouse/serac/services/internal/query/expr"
	"github.com/serac-lakehouse/serac/services/internal/query/sortkey"
)

// edgeGaps is how near the sample's edge a cell must come, in mean gaps between its rows, to be taken to reach it.
const edgeGaps = 4

// arranger puts a model's rows in a key's order.
type arranger struct {
	model   *model
	key     sortkey.Key
	columns []*column
	// linear has the ranks of each field's codes, and on a curve scaled has those of its rows.
	linear [][]int32
	scaled [][]uint32
	// scales hold only the grid. If there is one, the order depends on the number of files.
	scales  []sortkey.Scale
	hasGrid bool
	// files is how many the model's partition would have, with the last as a fraction.
	files float64
}

func (s *Simulator) arranger(m *model, key sortkey.Key, linear [][]int32) *arranger {
	a := &arranger{model: m, key: key, linear: linear, scales: make([]sortkey.Scale, len(key.Fields))}
	a.files = s.partitions[m.partition].written.bytes / float64(s.table.Outline.GetTargetFileSize())
	for i, field := range key.Fields {
		index := s.table.columnOf(field.ID)
		if a.columns = append(a.columns, s.columns[index]); key.Kind.IsCurve() {
			a.scaled = append(a.scaled, m.scaled(a.columns[i], field, rankKey{index, key.RankBits()}))
		}
	}
	a.hasGrid = key.Kind.IsCurve() && key.FitGrid(a.scales, a.scaled, a.files)
	return a
}

// sorted returns the rows as a rewrite into so many files would order them, ties in the order in which they arrived.
func (a *arranger) sorted(files float64) []int32 {
	type entry struct {
		key uint64
		row int32
	}
	if a.hasGrid {
		a.key.SetGrid(a.scales, files)
	}
	linear, columns := a.linear, a.columns
	entries, ranks := make([]entry, a.model.end-a.model.start), make([]uint32, len(a.scaled))
	for i := range entries {
		row := int32(a.model.start + i)
		if a.key.Kind == sortorder.Linear {
			entries[i] = entry{uint64(linear[0][columns[0].codes[row]]), row}
			continue
		}
		for field := range ranks {
			ranks[field] = a.scaled[field][i]
		}
		entries[i] = entry{a.key.Place(ranks, a.scales), row}
	}
	slices.SortFunc(entries, func(a, b entry) int {
		order := cmp.Compare(a.key, b.key)
		for field := 1; order == 0 && field < len(linear); field++ {
			order = cmp.Compare(linear[field][columns[field].codes[a.row]], linear[field][columns[field].codes[b.row]])
		}
		return cmp.Or(order, cmp.Compare(a.row, b.row))
	})
	rows := make([]int32, len(entries))
	for i, entry := range entries {
		rows[i] = entry.row
	}
	return rows
}

// scaled returns each row's rank on a curve. The engine too makes a scale for each partition.
func (m *model) scaled(column *column, field sortkey.Field, key rankKey) []uint32 {
	if known, found := m.ranks.Load(key); found {
		return known.([]uint32)
	}
	values := make([][]byte, m.end-m.start)
	for i := range values {
		values[i] = column.values[column.codes[m.start+i]]
	}
	_, ranks := sortkey.RankSample(normalsOf(field, values), key.bits)
	m.ranks.Store(key, ranks)
	return ranks
}

// cut is a model's sorted rows as so many files or row groups.
type cut struct {
	cells int
	// borrowed is own without the local columns, which say nothing of another partition.
	own, borrowed expr.Zones
}

// cutInto gives each cell but the last so large a part of the rows.
func (s *Simulator) cutInto(m *model, key sortkey.Key, rows []int32, cells int, part float64) cut {
	made := cut{cells: cells, own: make(expr.Zones, len(s.columns)), borrowed: make(expr.Zones, len(s.columns))}
	for axis, column := range s.columns {
		recorded := column.plain
		if slices.Contains(key.IDs(), column.field.ID) {
			recorded = column.sorted
		}
		if !recorded.counted {
			continue
		}
		made.own[axis] = make([]expr.Span, cells)
		for cell, start := 0, 0; cell < cells; cell++ {
			end := len(rows)
			if cell < cells-1 {
				end = min(end, int(math.Round(float64(cell+1)*part*float64(len(rows)))))
			}
			made.own[axis][cell], start = m.spanOf(column, axis, rows[start:end], recorded.spans(), s.envelopes[axis][m.partition]), end
		}
		if !s.local[axis] {
			made.borrowed[axis] = made.own[axis]
		}
	}
	return made
}

// spanOf estimates the bounds of the file that some rows were sampled from. Its true ends lie on average one gap
// between its rows beyond theirs, and one that comes near the end of the sample is taken for the partition's own.
func (m *model) spanOf(column *column, axis int, rows []int32, spans []expr.Span, envelope expr.Span) expr.Span {
	span, least, most, count := expr.NoSpan(), int32(math.MaxInt32), int32(0), 0
	for _, row := range rows {
		if code := column.codes[row]; code == 0 {
			span.MayHoldNull = true
		} else if code <= column.bounded {
			least, most, count = min(least, code), max(most, code), count+1
		}
	}
	switch {
	case count == 0:
		return span
	case spans == nil:
		return span.Union(expr.Span{Upper: expr.AnySpan().Upper})
	case m.complete:
		return span.Union(spans[least]).Union(spans[most])
	}
	codes := m.codes[axis]
	from, _ := slices.BinarySearch(codes, least+1)
	to, _ := slices.BinarySearch(codes, most)
	from--
	gap := float64(max(to-from, 0)) / float64(max(count-1, 1))
	reach := int(math.Round(gap))
	span = span.Union(spans[codes[max(from-reach, 0)]]).Union(spans[codes[min(to+reach, len(codes)-1)]])
	if float64(from) <= edgeGaps*gap {
		span.Lower = min(span.Lower, envelope.Lower)
	}
	if float64(len(codes)-1-to) <= edgeGaps*gap {
		span.Upper = max(span.Upper, envelope.Upper)
	}
	// Nulls that are too rare for most cells to show one are in every file, unless the order gathers them.
	if nulls := m.end - m.start - len(codes); envelope.MayHoldNull && nulls*len(rows) < edgeGaps*(m.end-m.start) && 2*(to-from) > len(codes) {
		span.MayHoldNull = true
	}
	return span
}
