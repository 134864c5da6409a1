package page

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/apache/iceberg-go"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

const noID = -1

type (
	long = iceberg.Int64Type
	text = iceberg.StringType
)

// rawColumn is a leaf's levels and values, for files that pqarrow would not write.
type rawColumn struct {
	values   any
	def, rep []int16
}

func (s *memoryStore) addRaw(t *testing.T, rows int, fields schema.FieldList, columns []rawColumn, options ...parquet.WriterProperty) Input {
	t.Helper()
	var content bytes.Buffer
	root := group("schema", parquet.Repetitions.Required, nil, noID, fields...).(*schema.GroupNode)
	writer := file.NewParquetWriter(&content, root, file.WithWriterProps(parquet.NewWriterProperties(options...)))
	rowGroup, err := writer.AppendRowGroupChecked()
	require.NoError(t, err)
	for _, column := range columns {
		chunk, err := rowGroup.NextColumn()
		require.NoError(t, err)
		switch chunk := chunk.(type) {
		case *file.Int32ColumnChunkWriter:
			_, err = chunk.WriteBatch(column.values.([]int32), column.def, column.rep)
		case *file.Int64ColumnChunkWriter:
			_, err = chunk.WriteBatch(column.values.([]int64), column.def, column.rep)
		case *file.Int96ColumnChunkWriter:
			_, err = chunk.WriteBatch(column.values.([]parquet.Int96), column.def, column.rep)
		case *file.ByteArrayColumnChunkWriter:
			_, err = chunk.WriteBatch(column.values.([]parquet.ByteArray), column.def, column.rep)
		}
		require.NoError(t, err)
	}
	require.NoError(t, writer.Close())
	return s.add(content.Bytes(), rows)
}

func group(name string, repetition parquet.Repetition, logical schema.LogicalType, id int32, fields ...schema.Node) schema.Node {
	return schema.Must(schema.NewGroupNodeLogical(name, repetition, fields, logical, id))
}

func leaf(name string, physical parquet.Type, logical schema.LogicalType, id int32) schema.Node {
	return schema.Must(schema.NewPrimitiveNodeLogical(name, parquet.Repetitions.Required, logical, physical, -1, id))
}

// requireRewritten holds the fast paths, the general path and Scan to the same rows.
func requireRewritten(t *testing.T, store *memoryStore, job Job, want []row) (result Result) {
	t.Helper()
	job.VerifyContent = true
	written := job.Schema
	if job.Lineage {
		written = iceberg.SchemaWithRowLineage(written)
	}
	for _, job.onlyGeneral = range []bool{true, false} {
		var err error
		result, err = Rewrite(context.Background(), job)
		require.NoError(t, err)
		requireRows(t, want, store.readRows(t, written, result.Outputs...))
	}
	job.Schema = written
	requireRows(t, want, scanRows(t, job))
	return result
}

// requireDeclined expects the last input to be left alone, for the given reason.
func requireDeclined(t *testing.T, store *memoryStore, job Job, reason string) {
	t.Helper()
	requireBlamed(t, store, job, fault.Unsupported, reason)
}

func requireBlamed(t *testing.T, store *memoryStore, job Job, class fault.Class, reason string) {
	t.Helper()
	before := store.outputs()
	_, err := Rewrite(context.Background(), job)
	require.ErrorContains(t, err, reason)
	require.Equal(t, class, fault.ClassOf(err))
	require.NotEmpty(t, fault.RemedyOf(err))
	var blamed *InputError
	require.ErrorAs(t, err, &blamed)
	require.Equal(t, len(job.Inputs)-1, blamed.Input)
	require.ErrorContains(t, err, job.Inputs[blamed.Input].Location)
	require.ElementsMatch(t, before, store.outputs())
	require.Zero(t, store.openReaders)
}

func list(items ...any) []any { return append([]any{}, items...) }

func TestFilesWithoutIDsNeedTheNameMapping(t *testing.T) {
	store, once := newStore(), parquet.Repetitions.Required
	in := store.addRaw(t, 2, schema.FieldList{
		leaf("before_rename", parquet.Types.Int64, nil, noID),
		leaf("never_in_the_table", parquet.Types.Int64, nil, noID),
		group("tags", once, schema.ListLogicalType{}, noID,
			group("bag", parquet.Repetitions.Repeated, nil, noID, leaf("item", parquet.Types.Int64, nil, noID))),
	}, []rawColumn{{values: []int64{1, 2}}, {values: []int64{8, 9}}, {values: []int64{5, 6}, def: []int16{1, 1, 0}, rep: []int16{0, 1, 0}}})
	job := store.job(schemaOf(optional(1, "renamed", long{}), optional(2, "tags", &iceberg.ListType{ElementID: 3, Element: long{}})), in)
	requireDeclined(t, store, job, "no name mapping")

	job.Properties["schema.name-mapping.default"] = `[{"field-id": 7, "names": ["other"]}]`
	requireDeclined(t, store, job, "none of its columns")

	job.Properties["schema.name-mapping.default"] = `[{"field-id": 1, "names": ["renamed", "before_rename"]},
		{"field-id": 2, "names": ["tags"], "fields": [{"field-id": 3, "names": ["element"]}]}]`
	requireRewritten(t, store, job, []row{{1: int64(1), 2: list(int64(5), int64(6))}, {1: int64(2), 2: list()}})

	job.Inputs[0].Constants = map[int]iceberg.Literal{1: iceberg.Int64Literal(42)}
	requireRewritten(t, store, job, []row{{1: int64(42), 2: list(int64(5), int64(6))}, {1: int64(42), 2: list()}})

	job.Inputs = []Input{store.addRaw(t, 1, schema.FieldList{leaf("renamed", parquet.Types.Int64, nil, noID), leaf("other", parquet.Types.Int64, nil, 9)},
		[]rawColumn{{values: []int64{1}}, {values: []int64{2}}})}
	requireDeclined(t, store, job, "only some of its columns")
}

func TestMissingColumnsComeFromThePartitionBeforeTheDefault(t *testing.T) {
	types, id := iceberg.PrimitiveTypes, uuid.MustParse("f79c3e09-677c-4bbd-a479-3f349cb785e7")
	for _, test := range []struct {
		of       iceberg.Type
		constant iceberg.Literal
		want     any
	}{
		{types.Bool, iceberg.BoolLiteral(true), true},
		{types.Int64, iceberg.Int32Literal(-3), int64(-3)},
		{types.Float64, iceberg.Float32Literal(1.5), floatOf(1.5)},
		{types.Date, iceberg.DateLiteral(-1), int64(-1)},
		{types.Timestamp, iceberg.DateLiteral(1), int64(86_400_000_000)},
		{types.TimestampTz, iceberg.TimestampLiteral(7), int64(7)},
		{types.String, iceberg.StringLiteral(""), ""},
		{types.UUID, iceberg.UUIDLiteral(id), string(id[:])},
		{types.Binary, iceberg.BinaryLiteral("\x00\xff"), "\x00\xff"},
		{iceberg.DecimalTypeOf(20, 2), iceberg.DecimalLiteral{Val: decimal(-129), Scale: 2}, decimal(-129)},
		{types.String, nil, nil},
	} {
		store := newStore()
		in := store.addRows(t, schemaOf(required(1, "id", long{})), []row{{1: int64(5)}})
		in.Constants = map[int]iceberg.Literal{1: iceberg.Int64Literal(0), 2: test.constant}
		part := optional(2, "part", test.of)
		part.InitialDefault = "never used"
		requireRewritten(t, store, store.job(schemaOf(required(1, "id", long{}), part), in), []row{{1: int64(5), 2: test.want}})
	}
}

func TestNestedDefaultsFillOnlyWhereTheParentExists(t *testing.T) {
	var table iceberg.Schema
	require.NoError(t, json.Unmarshal([]byte(`{"type": "struct", "fields": [{"id": 1, "name": "items", "required": false, "type":
		{"type": "list", "element-id": 2, "element-required": false, "element": {"type": "struct", "fields": [
			{"id": 4, "name": "point", "required": false, "initial-default": {}, "type": {"type": "struct", "fields": [
				{"id": 5, "name": "x", "required": true, "type": "int", "initial-default": 3},
				{"id": 6, "name": "y", "required": false, "type": "int"}]}},
			{"id": 7, "name": "list", "required": true, "initial-default": [1, null], "type":
				{"type": "list", "element-id": 8, "element-required": false, "element": "long"}},
			{"id": 9, "name": "map", "required": false, "initial-default": {"keys": ["a", "b"], "values": [true, false]}, "type":
				{"type": "map", "key-id": 10, "key": "string", "value-id": 11, "value-required": true, "value": "boolean"}}]}}}]}`), &table))
	dropped := optional(3, "dropped", &iceberg.ListType{ElementID: 20, Element: long{}})
	store := newStore()
	in := store.addRows(t, schemaOf(optional(1, "items", &iceberg.ListType{ElementID: 2, Element: structOf(dropped)})),
		[]row{{1: nil}, {1: list()}, {1: list(row{3: list(int64(1), int64(2))}, nil, row{3: nil})}})

	filled := row{4: row{5: int64(3), 6: nil}, 7: list(int64(1), nil), 9: list(row{10: "a", 11: true}, row{10: "b", 11: false})}
	requireRewritten(t, store, store.job(&table, in), []row{{1: nil}, {1: list()}, {1: list(filled, nil, filled)}})
}

func TestTimestampsOfEveryUnitMix(t *testing.T) {
	instants := []time.Time{
		time.Date(1, 1, 1, 0, 0, 0, 1e6, time.UTC),
		time.Date(1969, 12, 31, 23, 59, 59, 999e6, time.UTC),
		time.Date(9999, 12, 31, 12, 0, 0, 0, time.UTC),
	}
	int96 := mapped(instants, func(instant time.Time) (stored parquet.Int96) {
		midnight := instant.Truncate(24 * time.Hour)
		binary.LittleEndian.PutUint64(stored[:], uint64(instant.Sub(midnight)))
		binary.LittleEndian.PutUint32(stored[8:], uint32(midnight.Unix()/86_400+2_440_588))
		return stored
	})
	store := newStore()
	inUnit := func(unit schema.TimeUnitType, values ...int64) Input {
		fields := schema.FieldList{leaf("at", parquet.Types.Int64, schema.NewTimestampLogicalType(true, unit), 1)}
		return store.addRaw(t, len(values), fields, []rawColumn{{values: values}})
	}
	job := store.job(schemaOf(optional(1, "at", iceberg.TimestampTzType{})),
		inUnit(schema.TimeUnitMillis, mapped(instants, time.Time.UnixMilli)...),
		inUnit(schema.TimeUnitMicros, mapped(instants, time.Time.UnixMicro)...),
		store.addRaw(t, 3, schema.FieldList{leaf("at", parquet.Types.Int96, nil, 1)}, []rawColumn{{values: int96}}))
	want := mapped(instants, func(instant time.Time) row { return row{1: instant.UnixMicro()} })
	requireRewritten(t, store, job, slices.Repeat(want, 3))

	job.Inputs = job.Inputs[2:]
	job.Schema = schemaOf(optional(1, "at", iceberg.TimestampTzNsType{}))
	requireDeclined(t, store, job, "cannot be held exactly")
	requireDeclined(t, store, store.job(schemaOf(optional(1, "at", iceberg.TimestampTzType{})), inUnit(schema.TimeUnitNanos, 1001)), "cannot be held exactly")
}

func TestLegacyListsAndMapsAreRead(t *testing.T) {
	repeated, nullable := parquet.Repetitions.Repeated, parquet.Repetitions.Optional
	number := func(id int32) schema.Node { return leaf("n", parquet.Types.Int64, nil, id) }
	numbers := &iceberg.ListType{ElementID: 2, Element: long{}}
	structs := &iceberg.ListType{ElementID: 2, Element: structOf(optional(3, "n", long{}))}
	twoLevels := rawColumn{values: []int64{1, 2}, def: []int16{2, 2, 1, 0}, rep: []int16{0, 1, 0, 0}}
	legacyMap := schema.Must(schema.NewGroupNodeConverted("f", nullable,
		schema.FieldList{group("map", repeated, nil, noID, number(2), number(3))}, schema.ConvertedTypes.MapKeyValue, 1))
	one, two := int64(1), int64(2)
	for name, test := range map[string]struct {
		stored  schema.Node
		columns []rawColumn
		of      iceberg.Type
		want    []any
	}{
		"a repeated primitive": {
			group("f", nullable, schema.ListLogicalType{}, 1, schema.NewInt64Node("element", repeated, 2)),
			[]rawColumn{twoLevels}, numbers, list(list(one, two), list(), nil),
		},
		"a group named array": {
			group("f", nullable, schema.ListLogicalType{}, 1, group("array", repeated, nil, 2, number(3))),
			[]rawColumn{twoLevels}, structs, list(list(row{3: one}, row{3: two}), list(), nil),
		},
		"a group named as a tuple": {
			group("f", nullable, schema.ListLogicalType{}, 1, group("f_tuple", repeated, nil, noID, number(3))),
			[]rawColumn{twoLevels}, structs, list(list(row{3: one}, row{3: two}), list(), nil),
		},
		"no annotation": {
			schema.NewInt64Node("f", repeated, 1),
			[]rawColumn{{values: []int64{1, 2}, def: []int16{1, 1, 0}, rep: []int16{0, 1, 0}}}, numbers, list(list(one, two), list()),
		},
		"MAP_KEY_VALUE for MAP": {
			legacyMap, []rawColumn{twoLevels, twoLevels}, &iceberg.MapType{KeyID: 2, KeyType: long{}, ValueID: 3, ValueType: long{}},
			list(list(row{2: one, 3: one}, row{2: two, 3: two}), list(), nil),
		},
	} {
		t.Run(name, func(t *testing.T) {
			store := newStore()
			in := store.addRaw(t, len(test.want), schema.FieldList{test.stored}, test.columns)
			requireRewritten(t, store, store.job(schemaOf(optional(1, "f", test.of)), in), mapped(test.want, func(value any) row { return row{1: value} }))
		})
	}
}

func TestDecimalsOfAnyLengthAreRead(t *testing.T) {
	store := newStore()
	in := store.addRaw(t, 3, schema.FieldList{leaf("d", parquet.Types.ByteArray, schema.NewDecimalLogicalType(5, 2), 1)},
		[]rawColumn{{values: []parquet.ByteArray{{0xff}, {0x00, 0x80}, {0xff, 0xff, 0xff, 0xff, 0xff, 0x7f}}}})
	for _, precision := range []int{5, 18, 30} {
		job := store.job(schemaOf(required(1, "d", iceberg.DecimalTypeOf(precision, 2))), in)
		result := requireRewritten(t, store, job, []row{{1: decimal(-1)}, {1: decimal(128)}, {1: decimal(-129)}})
		require.Equal(t, []byte{0xff, 0x7f}, result.Outputs[0].Metrics.LowerBounds[1])
		require.Equal(t, []byte{0x00, 0x80}, result.Outputs[0].Metrics.UpperBounds[1])
	}
}

// addFixedThenDelta makes a chunk of fixed-length values that goes on in DELTA_BYTE_ARRAY, which arrow-go cannot write.
func (s *memoryStore) addFixedThenDelta(t *testing.T, table *iceberg.Schema, first, rest []row, options ...parquet.WriterProperty) Input {
	t.Helper()
	version2 := parquet.WithDataPageVersion(parquet.DataPageV2)
	head := s.addRows(t, table, first, append(options, version2)...)
	tail := s.addRows(t, schemaOf(optional(1, "f", iceberg.BinaryType{})), rest, version2,
		parquet.WithDictionaryDefault(false), parquet.WithEncoding(parquet.Encodings.DeltaByteArray))
	footer := s.parquet(t, Output{Location: head.Location}).MetaData()
	chunk := footer.RowGroups[0].Columns[0].MetaData
	delta := s.parquet(t, Output{Location: tail.Location}).MetaData().RowGroups[0].Columns[0].MetaData
	content := bytes.NewBuffer(slices.Concat(s.files[head.Location][:4+chunk.TotalCompressedSize], s.files[tail.Location][4:][:delta.TotalCompressedSize]))
	rows := head.Rows + tail.Rows
	footer.NumRows, footer.RowGroups[0].NumRows, chunk.NumValues = rows, rows, rows
	chunk.TotalCompressedSize, chunk.Encodings = int64(content.Len()-4), append(chunk.Encodings, delta.Encodings...)
	size, err := footer.WriteTo(content, nil)
	require.NoError(t, err)
	return s.add(append(binary.LittleEndian.AppendUint32(content.Bytes(), uint32(size)), "PAR1"...), int(rows))
}

func TestFixedLengthValuesInDeltaEncodingAreRead(t *testing.T) {
	store, table := newStore(), schemaOf(optional(1, "f", iceberg.FixedTypeOf(4)))
	coded := slices.Repeat([]row{{1: "abcd"}, {1: nil}, {1: "wxyz"}}, 20)
	deltas := []row{{1: "abcd"}, {1: "abce"}, {1: nil}, {1: "abce"}, {1: "\x00\x00\xff\x00"}}
	requireRewritten(t, store, store.job(table, store.addFixedThenDelta(t, table, coded, deltas)), slices.Concat(coded, deltas))

	uneven := store.addFixedThenDelta(t, table, coded, []row{{1: "abc"}, {1: "defgh"}})
	requireBlamed(t, store, store.job(table, uneven), fault.Failed, "does not have its column's length")
	plain := store.addFixedThenDelta(t, table, coded, deltas, parquet.WithDictionaryDefault(false))
	requireDeclined(t, store, store.job(table, plain), "both plain and delta pages")
}

func TestFilesThatDoNotFitTheTableAreDeclined(t *testing.T) {
	withDefault := optional(9, "added", long{})
	withDefault.InitialDefault = float64(math.MaxInt64)
	stored := schemaOf(optional(1, "n", long{}), optional(2, "s", structOf(optional(3, "d", iceberg.DecimalTypeOf(9, 2)))))
	for reason, field := range map[string]iceberg.NestedField{
		"of type int":                 optional(1, "n", iceberg.Int32Type{}),
		"of type timestamp":           optional(1, "n", iceberg.TimestampType{}),
		"of type decimal(9, 3)":       optional(2, "s", structOf(optional(3, "d", iceberg.DecimalTypeOf(9, 3)))),
		"of type list":                optional(2, "s", &iceberg.ListType{ElementID: 3, Element: long{}}),
		"under another parent":        optional(3, "d", iceberg.DecimalTypeOf(9, 2)),
		"the table requires a value":  required(1, "n", long{}),
		"lacks the required field":    required(9, "added", long{}),
		"cannot be read as an exact ": withDefault,
	} {
		store := newStore()
		requireDeclined(t, store, store.job(schemaOf(field), store.addRows(t, stored, []row{{}})), reason)
	}
}

func TestUnknownColumnsAreNotStoredAndVariantsAreDeclined(t *testing.T) {
	store := newStore()
	in := store.addRows(t, schemaOf(required(2, "id", long{})), []row{{2: int64(1)}})
	job := store.job(schemaOf(optional(1, "later", iceberg.UnknownType{}), required(2, "my id", long{})), in)
	result, err := Rewrite(context.Background(), job)
	require.NoError(t, err)
	columns := store.parquet(t, result.Outputs[0]).MetaData().Schema
	require.Equal(t, 1, columns.NumColumns())
	require.Equal(t, "my_x20id", columns.Column(0).Name())
	requireRows(t, []row{{1: nil, 2: int64(1)}}, scanRows(t, job))

	job.Schema = schemaOf(optional(1, "v", iceberg.VariantType{}))
	_, err = Rewrite(context.Background(), job)
	require.True(t, fault.Is(err, fault.Unsupported), err)
}

func TestRowsKeepTheirLineage(t *testing.T) {
	const rowID, updated = iceberg.RowIDFieldID, iceberg.LastUpdatedSequenceNumberFieldID
	store, table := newStore(), schemaOf(required(1, "id", long{}))
	lineage := func(id, row64, sequence any) row { return row{1: id, rowID: row64, updated: sequence} }
	appended := store.addRows(t, table, []row{{1: int64(0)}, {1: int64(1)}, {1: int64(2)}}, parquet.WithMaxRowGroupLength(2))
	appended.FirstRowID, appended.SequenceNumber, appended.Dropped = new(int64(100)), 5, roaring64.BitmapOf(0)
	merged := store.addWritten(t, store.job(iceberg.SchemaWithRowLineage(table)), []row{
		lineage(int64(3), int64(7), int64(2)), lineage(int64(4), int64(8), nil), lineage(int64(5), nil, nil),
	})
	merged.FirstRowID, merged.SequenceNumber = new(int64(200)), 6
	unassigned := store.addRows(t, table, []row{{1: int64(6)}})

	job := store.job(table, appended, merged, unassigned)
	job.Lineage = true
	job.Properties["write.parquet.page-row-limit"] = "1"
	requireRewritten(t, store, job, []row{
		lineage(int64(1), int64(101), int64(5)), lineage(int64(2), int64(102), int64(5)),
		lineage(int64(3), int64(7), int64(2)), lineage(int64(4), int64(8), int64(6)), lineage(int64(5), int64(202), int64(6)),
		lineage(int64(6), nil, nil),
	})
}
