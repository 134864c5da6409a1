// Package simulate predicts what a workload reads under any sort order, from a table's manifests and a sample of its
// rows. It writes nothing, and the same inputs give the same figures.
package simulate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"iter"
	"slices"

	"github.com/apache/iceberg-go"

	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/query/expr"
	"github.com/serac-lakehouse/serac/services/internal/query/sortkey"
)

// Table is what a scanner has told of a table. It holds data values, and must not outlive a call.
type Table struct {
	Outline *workerv1.TableOutline
	Schema  *iceberg.Schema
	// Order is what rewrites follow now.
	Order sortkey.Key

	columnAxes, partitionAxes []expr.Axis

	obstacles  map[string]int64
	manifests  []*workerv1.ManifestBatch
	partitions []*workerv1.PartitionBatch
	files      []*workerv1.FileBatch
	rows       []*workerv1.RowBatch
}

// Add takes the next part of a scanner's stream.
func (t *Table) Add(response *workerv1.SampleTableResponse) error {
	switch part := response.GetPart().(type) {
	case *workerv1.SampleTableResponse_Outline:
		return t.setOutline(part.Outline)
	case *workerv1.SampleTableResponse_Obstacles:
		t.obstacles = part.Obstacles.GetFiles()
	case *workerv1.SampleTableResponse_Manifests:
		t.manifests = append(t.manifests, part.Manifests)
	case *workerv1.SampleTableResponse_Partitions:
		t.partitions = append(t.partitions, part.Partitions)
	case *workerv1.SampleTableResponse_Files:
		place, _ := slices.BinarySearchFunc(t.files, part.Files, func(a, b *workerv1.FileBatch) int { return cmp.Compare(a.GetRank(), b.GetRank()) })
		t.files = slices.Insert(t.files, place, part.Files)
	case *workerv1.SampleTableResponse_Rows:
		t.rows = append(t.rows, part.Rows)
	}
	return nil
}

func (t *Table) setOutline(outline *workerv1.TableOutline) (err error) {
	t.Outline, t.Schema = outline, &iceberg.Schema{}
	if err := json.Unmarshal(outline.GetSchema(), t.Schema); err != nil {
		return fmt.Errorf("read the schema: %w", err)
	}
	for _, column := range outline.GetColumns() {
		field, _ := t.Schema.FindFieldByID(int(column.GetFieldId()))
		t.columnAxes = append(t.columnAxes, expr.Axis{Field: field, Transform: iceberg.IdentityTransform{}})
	}
	for _, stated := range outline.GetPartitionFields() {
		transform, err := iceberg.ParseTransform(stated.GetTransform())
		if err != nil {
			return err
		}
		field, _ := t.Schema.FindFieldByID(int(stated.GetSourceId()))
		t.partitionAxes = append(t.partitionAxes, expr.Axis{Field: field, Transform: transform})
	}
	t.Order, err = Bind(outline.GetSortOrder(), t.Schema)
	return err
}

// Bind reads an order, and refuses a column that is unknown or cannot be sorted by.
func Bind(text string, schema *iceberg.Schema) (sortkey.Key, error) {
	key, err := sortkey.Parse(text, schema)
	if err != nil {
		return key, fault.New(fault.Usage, "sort order: %w", err)
	}
	return key, nil
}

// Has reports whether all of a key's columns were sampled.
func (t *Table) Has(key sortkey.Key) bool {
	return !slices.ContainsFunc(key.IDs(), func(id int) bool { return t.columnOf(id) < 0 })
}

// SortedShare is the part of the bytes that Serac has sorted by the table's order.
func (t *Table) SortedShare() float64 {
	var sorted, all int64
	for _, batch := range t.files {
		for i, size := range batch.GetSizes() {
			if all += size; batch.GetSorted()[i] {
				sorted += size
			}
		}
	}
	return float64(sorted) / float64(max(all, 1))
}

// columnOf returns a field's place among the sampled columns, or -1.
func (t *Table) columnOf(fieldID int) int {
	return slices.IndexFunc(t.columnAxes, func(axis expr.Axis) bool { return axis.Field.ID == fieldID })
}

func unpack(values *workerv1.PackedValues) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		data := values.GetData()
		if data == nil {
			data = []byte{} // Nil would turn empty strings into nulls.
		}
		for _, length := range values.GetLengths() {
			var value []byte
			if length >= 0 {
				value, data = data[:length:length], data[length:]
			}
			if !yield(value) {
				return
			}
		}
	}
}

// zonesOf places the extents of some batches on a grid.
func zonesOf[B interface{ GetExtents() []*workerv1.Extents }](grid *expr.Grid, axes int, batches []B) expr.Zones {
	zones := make(expr.Zones, axes)
	inParallel(axes, func(axis int) {
		for _, batch := range batches {
			extents := batch.GetExtents()[axis]
			lower, upper := slices.Collect(unpack(extents.GetLower())), slices.Collect(unpack(extents.GetUpper()))
			for i, nulls := range extents.GetNulls() {
				span := expr.NoSpan()
				if nulls == workerv1.Nulls_NULLS_UNSPECIFIED || nulls == workerv1.Nulls_NULLS_NONE {
					span = grid.Span(axis, lower[i], upper[i])
				}
				span.MayHoldNull = nulls == workerv1.Nulls_NULLS_UNSPECIFIED || nulls == workerv1.Nulls_NULLS_ALL
				zones[axis] = append(zones[axis], span)
			}
		}
	})
	return zones
}
