package simulate

import (
	"bytes"
	"cmp"
	"slices"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/query/sortkey"
)

const rangeColumns, rangeFiles = 4, 200

// Ranges pictures the files of the largest sampled partition, as they are and under an order. It gives shares of the
// rows and no values. It is nil if there is nothing to picture.
func (s *Simulator) Ranges(key sortkey.Key) *seracv1.FileRanges {
	var axes []int
	for _, field := range slices.Concat(key.Fields, s.Filtered()) {
		if axis := s.table.columnOf(field.ID); !slices.Contains(axes, axis) && len(axes) < rangeColumns {
			axes = append(axes, axis)
		}
	}
	if len(s.models) == 0 || len(axes) == 0 {
		return nil
	}
	m := slices.MaxFunc(s.models, func(a, b *model) int {
		return cmp.Compare(s.partitions[a.partition].rows, s.partitions[b.partition].rows)
	})
	ranges := &seracv1.FileRanges{Partition: s.partitions[m.partition].label, Today: s.rangesToday(m, axes)}
	for _, axis := range axes {
		name, _ := s.table.Schema.FindColumnName(s.columns[axis].field.ID)
		ranges.Columns = append(ranges.Columns, name)
	}
	if ranges.Proposed = ranges.GetToday(); key.Sorts() && s.partitions[m.partition].written.files > 0 {
		ranges.Proposed = s.rangesUnder(m, key, axes)
	}
	return ranges
}

func (s *Simulator) rangesToday(m *model, axes []int) (files []*seracv1.FileRange) {
	for _, batch := range s.table.files {
		if !slices.Contains(batch.GetPartitions(), int32(m.partition)) {
			continue
		}
		lower, upper := make([][][]byte, len(axes)), make([][][]byte, len(axes))
		for i, axis := range axes {
			extents := batch.GetExtents()[axis]
			lower[i], upper[i] = slices.Collect(unpack(extents.GetLower())), slices.Collect(unpack(extents.GetUpper()))
		}
		for row, number := range batch.GetPartitions() {
			if int(number) != m.partition {
				continue
			}
			file := &seracv1.FileRange{}
			for i, axis := range axes {
				least, most := s.codesBetween(axis, lower[i][row], upper[i][row])
				if batch.GetExtents()[axis].GetNulls()[row] == workerv1.Nulls_NULLS_ALL {
					least, most = 0, 0
				}
				m.extend(file, axis, least, most)
			}
			files = append(files, file)
		}
	}
	slices.SortStableFunc(files, func(a, b *seracv1.FileRange) int { return cmp.Compare(a.GetLower()[0], b.GetLower()[0]) })
	return evenly(files)
}

// codesBetween returns the codes of the first and last sampled values within bounds, either of which may be missing.
func (s *Simulator) codesBetween(axis int, lower, upper []byte) (least, most int32) {
	column, ordering := s.columns[axis], s.table.columnAxes[axis].Ordering()
	search := func(bound []byte) (int32, bool) {
		at, found := slices.BinarySearchFunc(column.values[1:], bound, func(value, bound []byte) int {
			normals := normalsOf(ordering, [][]byte{value, bound})
			return bytes.Compare(normals[0], normals[1])
		})
		return int32(at + 1), found
	}
	least, most = 1, column.bounded
	if lower != nil {
		least, _ = search(lower)
	}
	if upper != nil {
		var found bool
		if most, found = search(upper); !found {
			most--
		}
	}
	return least, most
}

func (s *Simulator) rangesUnder(m *model, key sortkey.Key, axes []int) (files []*seracv1.FileRange) {
	arranger := s.arranger(m, key, s.linearRanks(key))
	rows := arranger.sorted(arranger.files)
	count := min(int(s.partitions[m.partition].written.files), len(rows))
	for cell := range count {
		file := &seracv1.FileRange{}
		for _, axis := range axes {
			column := s.columns[axis]
			least, most := column.bounded+1, int32(0)
			for _, row := range rows[cell*len(rows)/count : (cell+1)*len(rows)/count] {
				if code := column.codes[row]; code > 0 && code <= column.bounded {
					least, most = min(least, code), max(most, code)
				}
			}
			m.extend(file, axis, min(least, most), most)
		}
		files = append(files, file)
	}
	return evenly(files)
}

// extend adds a column's range of codes to a file.
func (m *model) extend(file *seracv1.FileRange, axis int, least, most int32) {
	codes := m.codes[axis]
	from, _ := slices.BinarySearch(codes, least)
	to, _ := slices.BinarySearch(codes, most+1)
	rows := float32(max(len(codes), 1))
	file.Lower, file.Upper = append(file.Lower, float32(from)/rows), append(file.Upper, float32(max(from, to))/rows)
}

func evenly(files []*seracv1.FileRange) []*seracv1.FileRange {
	picked := make([]*seracv1.FileRange, min(len(files), rangeFiles))
	for i := range picked {
		picked[i] = files[i*len(files)/len(picked)]
	}
	return picked
}
