package expr_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/serac-lakehouse/serac/services/internal/query/expr"
	"github.com/serac-lakehouse/serac/services/internal/query/sqlparse"
)

var (
	now    = time.Date(2026, 3, 31, 15, 4, 5, 0, time.UTC)
	schema = iceberg.NewSchema(0,
		iceberg.NestedField{ID: 1, Name: "n", Type: iceberg.PrimitiveTypes.Int64},
		iceberg.NestedField{ID: 2, Name: "my name", Type: iceberg.PrimitiveTypes.String},
		iceberg.NestedField{ID: 3, Name: "Day", Type: iceberg.PrimitiveTypes.Date},
		iceberg.NestedField{ID: 4, Name: "event", Type: &iceberg.StructType{FieldList: []iceberg.NestedField{{ID: 5, Name: "ts", Type: iceberg.PrimitiveTypes.TimestampTz}}}},
		iceberg.NestedField{ID: 6, Name: "price", Type: iceberg.DecimalTypeOf(9, 2)},
		iceberg.NestedField{ID: 7, Name: "nanos", Type: iceberg.PrimitiveTypes.TimestampNs},
	)
)

func bind(condition string) (expr.Filter, error) {
	parsed, err := sqlparse.Condition(condition, now)
	if err != nil {
		return expr.Filter{}, err
	}
	return expr.Bind(parsed, schema)
}

func fileWith(t require.TestingT, bounds map[int][2]iceberg.Literal, nulls map[int]int64) iceberg.DataFile {
	builder, err := iceberg.NewDataFileBuilder(*iceberg.UnpartitionedSpec, iceberg.EntryContentData, "f", iceberg.ParquetFile, nil, nil, nil, 1, 1)
	require.NoError(t, err)
	lower, upper := map[int][]byte{}, map[int][]byte{}
	for id, pair := range bounds {
		lower[id], _ = pair[0].MarshalBinary()
		upper[id], _ = pair[1].MarshalBinary()
	}
	return builder.LowerBoundValues(lower).UpperBoundValues(upper).NullValueCounts(nulls).Build()
}

func TestConditionsAsPeopleWriteThemPruneByBounds(t *testing.T) {
	day := iceberg.DateLiteral(now.AddDate(0, 0, -7).Unix() / 86400)
	moment := iceberg.TimestampLiteral(now.Add(-time.Hour).UnixMicro())
	price, err := iceberg.StringLiteral("9.50").To(iceberg.DecimalTypeOf(9, 2))
	require.NoError(t, err)
	file := fileWith(t, map[int][2]iceberg.Literal{
		1: {iceberg.Int32Literal(10), iceberg.Int32Literal(20)}, // Written before the column was promoted.
		2: {iceberg.StringLiteral("it's"), iceberg.StringLiteral("its")},
		3: {day, day}, 5: {moment, moment}, 6: {price, price},
	}, map[int]int64{1: 0})
	for condition, want := range map[string]bool{
		"n = 15": true, "n == 21": false, "N >= 20": true, "n > 20": false, "n < -1": false, "n IS NULL": false, "not n is null": true,
		"n BETWEEN 1 AND 9 OR n IN (21, 30)": false, "n NOT BETWEEN 0 AND 99": false, "NOT (n < 10 OR n > 20) AND true": true, "false": false,
		"`my name` = 'it''s'": true, `"my name" = "other"`: false, "`my name` LIKE 'it%'": true, "`my name` NOT LIKE 'it%'": false,
		"day = current_date() - 7": true, "day < CURRENT_DATE - INTERVAL 1 WEEK": false, "day = date_sub(current_date(), 7)": true,
		"day = '2026-03-24'": true, "day <> DATE '2026-03-24'": false, "day = current_date - interval '1' month + 24": true,
		"event.ts >= current_date()": true, "event.ts > now() - INTERVAL '30 minutes'": false, "event.ts = TIMESTAMP '2026-03-31 16:04:05+02:00'": true,
		"day = '2026-03-24 +02'": true, "day = '2026-03-24 00:00:00-08:00'": true,
		"price = 9.5": true, "price > 10": false,
	} {
		filter, err := bind(condition)
		require.NoError(t, err, condition)
		require.Equal(t, want, filter.MayMatch(file, nil), condition)
	}
}

func TestATimeMeansTheSameInEveryEnginesSpelling(t *testing.T) {
	moment := iceberg.TimestampLiteral(time.Date(2026, 3, 5, 7, 4, 0, 0, time.UTC).UnixMicro())
	file := fileWith(t, map[int][2]iceberg.Literal{5: {moment, moment}}, nil)
	for _, value := range []string{
		"'2026-03-05 07:04:00.000 UTC'", "'2026-03-05 07:04:00+00'", "'2026-03-04 23:04:00 -0800'", "'2026-03-05T12:34+05:30'", "'2026-3-5 7:04'", "'2026-03-05T07:04Z'",
		"TIMESTAMP '2026-03-05 09:04:00 +02:00'", "TIMESTAMP '2026-03-05 02:04:00 America/New_York'",
	} {
		equal, err := bind("event.ts = " + value)
		require.NoError(t, err, value)
		require.True(t, equal.MayMatch(file, nil), value)
	}
}

func TestBadConditionsNameTheCause(t *testing.T) {
	for condition, want := range map[string]string{
		"m = 1":                     `no column "m"`,
		"n = 'x'":                   `column "n" is of type long, and "x" is no such value`,
		"n = 99999999999999999999":  "no such value",
		"day > current_timestamp()": "no such value",
		"day = '03/04/2026'":        "no such value",
		"nanos < '9999-12-31'":      "no such value",
		"day = '2026-03-04-05'":     "no such value",
		"event.ts < TIMESTAMP '2026-03-04 10:00 Mars'": "a date such as",
		"`my name` = `n`":            `expected a constant at "n"`,
		"n LIKE '1%'":                "LIKE needs a string",
		"`my name` LIKE '%x'":        "'prefix%'",
		"n = 1 n":                    `expected AND, OR or the end at "n"`,
		"(n = 1":                     "expected ) at the end",
		"lower(n) = 1":               `expected a comparison`,
		"n = 'open":                  "cannot read",
		"day > now() - interval 1 x": "a unit of time",
		strings.Repeat("(", 1<<17):   "longer than",
	} {
		_, err := bind(condition)
		require.ErrorContains(t, err, want)
	}
}

func TestNoFileWithAMatchingRowIsPruned(t *testing.T) {
	tests := map[string]func(a, b int64) bool{
		"=": func(a, b int64) bool { return a == b }, "<": func(a, b int64) bool { return a < b }, ">": func(a, b int64) bool { return a > b },
	}
	transforms := []iceberg.Transform{iceberg.IdentityTransform{}, iceberg.TruncateTransform{Width: 4}, iceberg.BucketTransform{NumBuckets: 3}}
	pruned := 0
	rapid.Check(t, func(t *rapid.T) {
		values, constant := rapid.SliceOfN(rapid.Int64Range(-9, 9), 1, 3).Draw(t, "values"), rapid.Int64Range(-9, 9).Draw(t, "constant")
		operator, negation := rapid.SampledFrom([]string{"=", "<", ">"}).Draw(t, "operator"), rapid.SampledFrom([]string{"", "NOT"}).Draw(t, "negation")
		filter, err := bind(fmt.Sprint(negation, " n ", operator, " ", constant))
		require.NoError(t, err)
		matches := func(value int64) bool { return tests[operator](value, constant) == (negation == "") }

		byBounds := filter.MayMatch(fileWith(t, map[int][2]iceberg.Literal{1: {iceberg.Int64Literal(slices.Min(values)), iceberg.Int64Literal(slices.Max(values))}}, nil), nil)
		require.True(t, byBounds || !slices.ContainsFunc(values, matches))

		transform := rapid.SampledFrom(transforms).Draw(t, "transform")
		byPartition := filter.MayMatch(fileWith(t, nil, nil), []expr.PartitionValue{{
			Field: iceberg.PartitionField{SourceIDs: []int{1}, Transform: transform},
			Value: transform.Apply(iceberg.Optional[iceberg.Literal]{Val: iceberg.Int64Literal(values[0]), Valid: true}).Val,
		}})
		if require.True(t, byPartition || !matches(values[0])); !byPartition {
			pruned++
		}
	})
	require.Positive(t, pruned)
}

func TestAConstantThatWrapsWhenTruncatedPrunesNothing(t *testing.T) {
	filter, err := bind("n >= -9223372036854775807")
	require.NoError(t, err)
	require.True(t, filter.MayMatch(fileWith(t, nil, nil), []expr.PartitionValue{{
		Field: iceberg.PartitionField{SourceIDs: []int{1}, Transform: iceberg.TruncateTransform{Width: 10}}, Value: iceberg.Int64Literal(0),
	}}))
}
