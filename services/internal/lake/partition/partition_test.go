package partition_test

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/serac-lakehouse/serac/services/internal/lake/partition"
)

func specOf(t require.TestingT, name string, transform iceberg.Transform, types ...iceberg.Type) *partition.Spec {
	var columns []iceberg.NestedField
	var fields []iceberg.PartitionField
	for i, typ := range types {
		columns = append(columns, iceberg.NestedField{ID: i + 1, Name: strings.Repeat("c", i+1), Type: typ})
		fields = append(fields, iceberg.PartitionField{SourceIDs: []int{i + 1}, FieldID: 1000 + i, Name: strings.Repeat(name, i+1), Transform: transform})
	}
	declared := iceberg.NewPartitionSpec(fields...)
	metadata, err := table.NewMetadata(iceberg.NewSchema(0, columns...), &declared, table.UnsortedSortOrder, "/t", nil)
	require.NoError(t, err)
	return partition.SpecsOf(metadata)[0]
}

func keyOf(t require.TestingT, spec *partition.Spec, values ...any) partition.Key {
	byID := map[int]any{}
	for i, value := range values {
		byID[1000+i] = value
	}
	key, err := spec.KeyOf(byID)
	require.NoError(t, err)
	return key
}

func TestKeysRoundTripAndSortAsTheirValues(t *testing.T) {
	types := iceberg.PrimitiveTypes
	spec := specOf(t, "p", iceberg.IdentityTransform{}, types.Binary, types.Int64, types.Float64)
	type tuple struct {
		Text    []byte
		Integer int64
		Float   float64
	}
	tuples := rapid.Custom(func(t *rapid.T) tuple {
		return tuple{rapid.SliceOfN(rapid.SampledFrom([]byte{0, 1, 255}), 0, 3).Draw(t, "text"), rapid.Int64Range(-2, 2).Draw(t, "integer"), rapid.Float64Range(-9, -1).Draw(t, "float")}
	})
	rapid.Check(t, func(t *rapid.T) {
		a, b := tuples.Draw(t, "a"), tuples.Draw(t, "b")
		keyA, keyB := keyOf(t, spec, a.Text, a.Integer, a.Float), keyOf(t, spec, b.Text, b.Integer, b.Float)
		require.Equal(t, []iceberg.Literal{iceberg.BinaryLiteral(string(a.Text)), iceberg.Int64Literal(a.Integer), iceberg.Float64Literal(a.Float)}, spec.Values(keyA))
		require.Equal(t, cmp.Or(slices.Compare(a.Text, b.Text), cmp.Compare(a.Integer, b.Integer), cmp.Compare(a.Float, b.Float)), keyA.Compare(keyB))
	})
}

func TestPartitionEqualityFollowsTheSpec(t *testing.T) {
	long, double := specOf(t, "p", iceberg.IdentityTransform{}, iceberg.PrimitiveTypes.Int64), specOf(t, "p", iceberg.IdentityTransform{}, iceberg.PrimitiveTypes.Float64)

	require.Equal(t, keyOf(t, long, int32(-7)), keyOf(t, long, int64(-7)), "a promoted column keeps its partitions")
	require.Equal(t, keyOf(t, double, float32(1.5)), keyOf(t, double, 1.5))
	require.Equal(t, keyOf(t, double, math.NaN()), keyOf(t, double, math.Float64frombits(0xFFF8000000000123)))
	require.NotEqual(t, keyOf(t, double, 0.0), keyOf(t, double, math.Copysign(0, -1)))
	require.Negative(t, keyOf(t, long, nil).Compare(keyOf(t, long, int64(math.MinInt64))))

	_, err := long.KeyOf(map[int]any{})
	require.ErrorContains(t, err, "no value for partition field", "a value that is missing is not a null")
	_, err = long.KeyOf(map[int]any{1000: "7"})
	require.ErrorContains(t, err, "stored as string")
}

// A wrong transform would hide moved rows from filtered reads, so we hold iceberg-go to values worked out from the spec.
func TestTransformsPlaceRowsWhereTheSpecSays(t *testing.T) {
	types, all := iceberg.PrimitiveTypes, iceberg.BucketTransform{NumBuckets: math.MaxInt32}
	decimal := func(unscaled int64) iceberg.Literal {
		return iceberg.DecimalLiteral{Val: decimal128.FromI64(unscaled), Scale: 2}
	}
	for _, test := range []struct {
		transform iceberg.Transform
		typ       iceberg.Type
		value     iceberg.Literal
		want      string
	}{
		{all, types.Int32, iceberg.Int32Literal(34), "2017239379"},
		{all, types.String, iceberg.StringLiteral("iceberg"), "1210000089"},
		{all, types.UUID, iceberg.UUIDLiteral(uuid.MustParse("f79c3e09-677c-4bbd-a479-3f349cb785e7")), "1488055340"},
		{all, iceberg.DecimalTypeOf(9, 2), decimal(1420), "1646729059"},
		{all, types.Date, iceberg.DateLiteral(17486), "1494153226"},
		{all, types.TimestampTz, iceberg.TimestampLiteral(1510871468000000), "99539207"},
		{iceberg.TruncateTransform{Width: 10}, types.Int64, iceberg.Int64Literal(-1), "-10"},
		{iceberg.TruncateTransform{Width: 50}, iceberg.DecimalTypeOf(9, 2), decimal(-1065), "-11.00"},
		{iceberg.TruncateTransform{Width: 2}, types.String, iceberg.StringLiteral("é😀z"), "é😀"},
		{iceberg.HourTransform{}, types.Timestamp, iceberg.TimestampLiteral(-1), "1969-12-31-23"},
		{iceberg.DayTransform{}, types.Timestamp, iceberg.TimestampLiteral(-1), "1969-12-31"},
		{iceberg.DayTransform{}, types.Timestamp, iceberg.TimestampLiteral(-86_400_000_000), "1969-12-31"},
		{iceberg.MonthTransform{}, types.TimestampTz, iceberg.TimestampLiteral(-1), "1969-12"},
		{iceberg.MonthTransform{}, types.Date, iceberg.DateLiteral(2932896), "9999-12"},
		{iceberg.YearTransform{}, types.Date, iceberg.DateLiteral(-719162), "1"},
		{iceberg.DayTransform{}, types.Date, nil, "null"},
	} {
		spec := specOf(t, "p", test.transform, test.typ)
		tuple, err := spec.Fields[0].AppendTransformed(nil, test.value)
		require.NoError(t, err)
		require.Equal(t, "p="+test.want, spec.Label(partition.Key{Tuple: string(tuple)}), "%s of %v", test.transform, test.value)
	}
}

func TestAwkwardNamesAndValuesMakeUsableManifestsAndPaths(t *testing.T) {
	spec := specOf(t, "1my-col", iceberg.IdentityTransform{}, iceberg.PrimitiveTypes.String)

	require.Equal(t, "_1my_x2Dcol", spec.ForManifests.Field(0).Name)
	require.Equal(t, "1my-col=..%2Fa+b", spec.Path(keyOf(t, spec, "../a b")))
	require.LessOrEqual(t, len(spec.Path(keyOf(t, spec, strings.Repeat("é", 1000)))), 255)
}
