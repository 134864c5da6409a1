package advise_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/query/expr"
	"github.com/serac-lakehouse/serac/services/internal/query/sortkey"
	"github.com/serac-lakehouse/serac/services/telemetry/internal/simulate"
	"github.com/serac-lakehouse/serac/services/telemetry/internal/workload"
)

// The field ids. Rows arrive by id and day; a and b are spread evenly, kind has 8 values, and url is a's behind a long prefix.
const (
	id = iota + 1
	day
	a
	b
	kind
	url
	domain  = 1_000_000
	rowSize = 1000
)

var (
	now    = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	today  = int(now.Unix() / 86400)
	schema = iceberg.NewSchema(0,
		iceberg.NestedField{ID: id, Name: "id", Type: iceberg.PrimitiveTypes.Int64}, iceberg.NestedField{ID: day, Name: "day", Type: iceberg.PrimitiveTypes.Date},
		iceberg.NestedField{ID: a, Name: "a", Type: iceberg.PrimitiveTypes.Int64}, iceberg.NestedField{ID: b, Name: "b", Type: iceberg.PrimitiveTypes.Int64},
		iceberg.NestedField{ID: kind, Name: "kind", Type: iceberg.PrimitiveTypes.Int64}, iceberg.NestedField{ID: url, Name: "url", Type: iceberg.PrimitiveTypes.String},
	)
)

// row is by field id.
type row [url + 1]int

func urlOf(number int) string { return fmt.Sprintf("https://example.com/%07d", number) }

func (r *row) value(field int) []byte {
	switch field {
	case url:
		return []byte(urlOf(r[url]))
	case day:
		return binary.LittleEndian.AppendUint32(nil, uint32(r[day]))
	default:
		return binary.LittleEndian.AppendUint64(nil, uint64(r[field]))
	}
}

// world is every row of a table, so that it can be rewritten by brute force.
type world struct {
	rows, fileRows, groupRows int
	// days is the number of partitions, or 0 for a table that has none.
	days int
	// One row in rowStep is sampled, of one partition in partitionStep.
	rowStep, partitionStep int
	boundLength            int
	order                  string
	source                 seracv1.OrderSource
	// sorted marks the files as written in the order.
	sorted bool

	partitions [][]row
	sample     []*workerv1.RowBatch
}

func (w world) filled() world {
	random := rand.New(rand.NewPCG(1, 2))
	w.partitions = make([][]row, max(w.days, 1))
	for i := range w.rows {
		next := row{id: i, day: today - max(w.days, 30) + 1 + i*max(w.days, 30)/w.rows, a: random.IntN(domain), b: random.IntN(domain), kind: random.IntN(8)}
		next[url] = next[a]
		w.partitions[i*w.days/w.rows] = append(w.partitions[i*w.days/w.rows], next)
	}
	for number := 0; number < len(w.partitions); number += max(w.partitionStep, 1) {
		batch := &workerv1.RowBatch{Partition: int32(number), Values: packs(url)}
		for i := 0; i < len(w.partitions[number]); i += max(w.rowStep, 1) {
			batch.Count++
			for field, values := range batch.GetValues() {
				pack(values, w.partitions[number][i].value(field+1))
			}
		}
		w.sample = append(w.sample, batch)
	}
	return w
}

func packs(count int) (all []*workerv1.PackedValues) {
	for range count {
		all = append(all, &workerv1.PackedValues{})
	}
	return all
}

func pack(values *workerv1.PackedValues, value []byte) {
	values.Data, values.Lengths = append(values.Data, value...), append(values.Lengths, int32(len(value)))
}

func extents(count int) (all []*workerv1.Extents) {
	for range count {
		all = append(all, &workerv1.Extents{Lower: &workerv1.PackedValues{}, Upper: &workerv1.PackedValues{}})
	}
	return all
}

func (w world) addExtent(extents *workerv1.Extents, rows []row, field int) {
	least, most := &rows[0], &rows[0]
	for i := range rows {
		if rows[i][field] < least[field] {
			least = &rows[i]
		} else if rows[i][field] > most[field] {
			most = &rows[i]
		}
	}
	lower, upper := least.value(field), most.value(field)
	if field == url && w.boundLength > 0 {
		lower, upper = lower[:w.boundLength], upper[:w.boundLength]
		upper[w.boundLength-1]++
	}
	pack(extents.GetLower(), lower)
	pack(extents.GetUpper(), upper)
	extents.Nulls = append(extents.Nulls, workerv1.Nulls_NULLS_NONE)
}

// table is what a scanner would tell. Each partition has a manifest.
func (w world) table(t testing.TB) *simulate.Table {
	encoded, err := json.Marshal(schema)
	require.NoError(t, err)
	target := int64(w.fileRows * rowSize)
	outline := &workerv1.TableOutline{
		Uuid: "u", Schema: encoded, SortOrder: "none", SortOrderSource: w.source,
		TargetFileSize: target, RowGroupSize: target,
	}
	if w.order != "" {
		outline.SortOrder = w.order
	}
	if w.groupRows > 0 {
		outline.RowGroupSize = int64(w.groupRows * rowSize)
	}
	for field := range int32(url) {
		length := int32(1 << 30)
		if w.boundLength > 0 {
			length = int32(w.boundLength)
		}
		outline.Columns = append(outline.Columns, &workerv1.SampledColumn{FieldId: field + 1, BoundLength: length, SortedBoundLength: length})
	}
	partitions, files := &workerv1.PartitionBatch{Extents: extents(min(w.days, 1))}, &workerv1.FileBatch{Extents: extents(url)}
	if w.days > 0 {
		outline.PartitionFields = []*workerv1.PartitionField{{SourceId: day, Transform: "identity"}}
	}
	for number, rows := range w.partitions {
		if partitions.Labels = append(partitions.Labels, fmt.Sprint("day=", number)); w.days > 0 {
			w.addExtent(partitions.GetExtents()[0], rows, day)
		}
		partitions.Outputs = append(partitions.Outputs, int64((len(rows)+w.fileRows-1)/w.fileRows))
		for file := range slices.Chunk(rows, w.fileRows) {
			size := int64(len(file) * rowSize)
			files.Partitions, files.RowGroups = append(files.Partitions, int32(number)), append(files.RowGroups, int32(1+(size-1)/outline.GetRowGroupSize()))
			files.Sizes, files.Rows = append(files.Sizes, size), append(files.Rows, int64(len(file)))
			files.Sorted, files.Fates = append(files.Sorted, w.sorted), append(files.Fates, workerv1.Fate_FATE_SORTED)
			for field, extents := range files.GetExtents() {
				w.addExtent(extents, file, field+1)
			}
		}
	}
	parts := []*workerv1.SampleTableResponse{
		{Part: &workerv1.SampleTableResponse_Outline{Outline: outline}},
		{Part: &workerv1.SampleTableResponse_Partitions{Partitions: partitions}},
		{Part: &workerv1.SampleTableResponse_Manifests{Manifests: &workerv1.ManifestBatch{Count: int32(len(w.partitions)), Extents: partitions.GetExtents()}}},
		{Part: &workerv1.SampleTableResponse_Files{Files: files}},
	}
	for _, batch := range w.sample {
		parts = append(parts, &workerv1.SampleTableResponse{Part: &workerv1.SampleTableResponse_Rows{Rows: batch}})
	}
	table := &simulate.Table{}
	for _, part := range parts {
		require.NoError(t, table.Add(part))
	}
	return table
}

func keyOf(t testing.TB, order string) sortkey.Key {
	key, err := simulate.Bind(order, schema)
	require.NoError(t, err)
	return key
}

// rewritten sorts every row by the key that the engine would give it.
func (w world) rewritten(t testing.TB, key sortkey.Key) world {
	w.partitions = slices.Clone(w.partitions)
	for number, rows := range w.partitions {
		scales, ranks := make([]sortkey.Scale, len(key.Fields)), make([][]uint32, len(key.Fields))
		for f, field := range key.Fields {
			var normals [][]byte
			for i := 0; key.Kind.IsCurve() && i < len(rows); i += 1 + len(rows)/4096 {
				normal, _ := field.Append(nil, rows[i].value(field.ID))
				normals = append(normals, normal)
			}
			scales[f], ranks[f] = sortkey.RankSample(normals, key.RankBits())
		}
		key.FitGrid(scales, ranks, float64(len(rows))/float64(w.fileRows))
		keys, indexes := make([][]byte, len(rows)), make([]int, len(rows))
		for i := range rows {
			var values [][]byte
			for _, field := range key.Fields {
				values = append(values, rows[i].value(field.ID))
			}
			var err error
			if keys[i], err = key.Append(nil, values, scales); err != nil {
				t.Fatal(err)
			}
			keys[i], indexes[i] = binary.BigEndian.AppendUint32(keys[i], uint32(i)), i
		}
		slices.SortFunc(indexes, func(i, j int) int { return bytes.Compare(keys[i], keys[j]) })
		w.partitions[number] = make([]row, len(rows))
		for i, index := range indexes {
			w.partitions[number][i] = rows[index]
		}
	}
	return w
}

func test(field int, operator expr.Operator, value any) expr.Condition {
	return expr.Condition{Operator: operator, FieldID: field, Value: expr.Value{Text: fmt.Sprint(value)}}
}

func and(terms ...expr.Condition) expr.Condition {
	return expr.Condition{Operator: expr.And, Terms: terms}
}

func daysAgo(days int) string { return now.AddDate(0, 0, -days).Format(time.DateOnly) }

var conditions = map[string]func(*rand.Rand) expr.Condition{
	"a":    func(r *rand.Rand) expr.Condition { return test(a, expr.Equal, r.IntN(domain)) },
	"b":    func(r *rand.Rand) expr.Condition { return test(b, expr.Equal, r.IntN(domain)) },
	"kind": func(r *rand.Rand) expr.Condition { return test(kind, expr.Equal, r.IntN(8)) },
	"url":  func(r *rand.Rand) expr.Condition { return test(url, expr.Equal, urlOf(r.IntN(domain))) },
	"id":   func(r *rand.Rand) expr.Condition { return test(id, expr.Equal, r.IntN(4000)) },
	"day":  func(r *rand.Rand) expr.Condition { return test(day, expr.GreaterOrEqual, daysAgo(r.IntN(10))) },
	"all":  func(*rand.Rand) expr.Condition { return and() },
	"a range": func(r *rand.Rand) expr.Condition {
		from := r.IntN(domain * 7 / 10)
		return and(test(a, expr.GreaterOrEqual, from), test(a, expr.Less, from+domain*3/10))
	},
	"a and b": func(r *rand.Rand) expr.Condition {
		return and(test(a, expr.Equal, r.IntN(domain)), test(b, expr.Equal, r.IntN(domain)))
	},
	"a and kind": func(r *rand.Rand) expr.Condition {
		return and(test(a, expr.Equal, r.IntN(domain)), test(kind, expr.Equal, r.IntN(8)))
	},
	"a lately": func(r *rand.Rand) expr.Condition {
		return and(test(a, expr.Equal, r.IntN(domain)), test(day, expr.GreaterOrEqual, daysAgo(r.IntN(10))))
	},
	"a beyond": func(*rand.Rand) expr.Condition { return test(a, expr.Greater, domain) },
	"a unknown": func(*rand.Rand) expr.Condition {
		return expr.Condition{Operator: expr.Equal, FieldID: a, Value: expr.Value{Unknown: true}}
	},
}

func shape(name string, perDay float64) workload.Shape {
	made := workload.Shape{Text: name, Scans: int64(perDay), PerDay: perDay, Weight: perDay}
	random := rand.New(rand.NewPCG(uint64(len(name)), uint64(name[0])))
	for range min(made.Scans, 32) {
		made.Samples = append(made.Samples, workload.Sample{Condition: conditions[name](random), Start: now, Hash: random.Uint64()})
	}
	return made
}

func viewOf(shapes ...workload.Shape) workload.View {
	return workload.View{Shapes: shapes, First: now, Last: now}
}
