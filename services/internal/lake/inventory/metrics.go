package inventory

import (
	"bytes"
	"slices"

	"github.com/serac-lakehouse/serac/services/internal/lake/container"
)

// Extent returns what the entry says of one column.
func (e Entry) Extent(field int) Extent {
	nulls := e.Record.Get(e.fields.nulls).Lookup(field)
	return Extent{
		Lower:  bytes.Clone(e.Record.Get(e.fields.lower).Lookup(field).Bytes()),
		Upper:  bytes.Clone(e.Record.Get(e.fields.upper).Lookup(field).Bytes()),
		NoNull: !nulls.IsNull() && nulls.Long() == 0, SomeNull: nulls.Long() > 0, AllNull: !nulls.IsNull() && nulls.Long() == e.Rows,
	}
}

// Splits counts the file's split offsets.
func (e Entry) Splits() (count int64) {
	for range e.Record.Get(e.fields.splits).Items() {
		count++
	}
	return count
}

// Metrics are an entry's metrics of some columns, as iceberg-go's data files give them.
type Metrics struct {
	Entry
	Columns []int
}

// ValueCounts is by field id.
func (m Metrics) ValueCounts() map[int]int64 { return pick(m, m.fields.values, container.Value.Long) }

// NullValueCounts is by field id.
func (m Metrics) NullValueCounts() map[int]int64 {
	return pick(m, m.fields.nulls, container.Value.Long)
}

// NaNValueCounts is by field id.
func (m Metrics) NaNValueCounts() map[int]int64 { return pick(m, m.fields.nans, container.Value.Long) }

// LowerBoundValues is by field id.
func (m Metrics) LowerBoundValues() map[int][]byte {
	return pick(m, m.fields.lower, container.Value.Bytes)
}

// UpperBoundValues is by field id.
func (m Metrics) UpperBoundValues() map[int][]byte {
	return pick(m, m.fields.upper, container.Value.Bytes)
}

func pick[T any](metrics Metrics, field *container.Field, read func(container.Value) T) map[int]T {
	picked := make(map[int]T, len(metrics.Columns))
	for id, value := range metrics.Record.Get(field).Pairs() {
		if slices.Contains(metrics.Columns, id) && !value.IsNull() {
			picked[id] = read(value)
		}
	}
	return picked
}
