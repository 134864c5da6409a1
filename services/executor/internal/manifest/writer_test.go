package manifest_test

import (
	"bytes"
	"encoding/hex"
	"math"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/iceberg-go"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/executor/internal/manifest"
	"github.com/serac-lakehouse/serac/services/internal/lake"
	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
	"github.com/serac-lakehouse/serac/services/internal/lake/partition"
	"github.com/serac-lakehouse/serac/services/internal/lake/storage/local"
	"github.com/serac-lakehouse/serac/services/internal/laketest"
	"github.com/serac-lakehouse/serac/services/internal/plan"
)

// Readers take a null lower bound to mean that every value is null, and skip the manifest.
func TestAnEmptyStringIsAPartitionBound(t *testing.T) {
	ctx, fixture := t.Context(), laketest.New(t)
	events := fixture.CreateTable("db.events", laketest.Options{Partitioned: true})
	events.AppendFiles(1, 1, "")
	source := lake.New(map[string]map[string]string{laketest.CatalogName: fixture.Properties()})
	defer source.Close()
	opened, err := source.Catalog(ctx, laketest.CatalogName)
	require.NoError(t, err)
	table, err := opened.Load(ctx, catalog.Name{Namespace: []string{"db"}, Table: "events"})
	require.NoError(t, err)
	inv, err := inventory.Load(ctx, table, "main", nil)
	require.NoError(t, err)

	writer := manifest.NewWriter(inv, table.Store, plan.Family{}, 1, 1<<20)
	require.NoError(t, inventory.LiveEntries(ctx, table.Store, inv.Manifests, func(entry inventory.Entry) error { return writer.Keep(ctx, entry) }))
	manifests, err := writer.Close(ctx)
	require.NoError(t, err)

	for _, commit := range []string{"adds the manifest", "carries it over"} {
		var list bytes.Buffer
		require.NoError(t, iceberg.WriteManifestList(2, &list, 1, nil, new(int64(2)), 0, manifests))
		manifests, err = iceberg.ReadManifestList(&list)
		require.NoError(t, err)
		summary := manifests[0].Partitions()[0]
		require.Equal(t, &[]byte{}, summary.LowerBound, "in the commit that %s", commit)
		require.Equal(t, &[]byte{}, summary.UpperBound, "in the commit that %s", commit)
	}
}

func TestEdgeValuesOfEveryTypeSurviveWritingAndRewriting(t *testing.T) {
	types, negativeZero := iceberg.PrimitiveTypes, math.Copysign(0, -1)
	decimal := func(unscaled int64) any { return iceberg.Decimal{Val: decimal128.FromI64(unscaled), Scale: 2} }
	for _, test := range []struct {
		typ          iceberg.Type
		values       []any
		lower, upper string
	}{
		{types.Binary, []any{[]byte{}, []byte{0}, nil}, "", "00"},
		{types.String, []any{"é", ""}, "", "c3a9"},
		{types.Float64, []any{0.0, negativeZero, math.NaN()}, "0000000000000080", "0000000000000000"},
		{types.Float32, []any{float32(math.Inf(-1)), float32(1)}, "000080ff", "0000803f"},
		{types.Bool, []any{true, false}, "00", "01"},
		{types.Time, []any{iceberg.Time(0), iceberg.Time(86399999999)}, "0000000000000000", "ff5fd71d14000000"},
		{types.Date, []any{iceberg.Date(-719162), iceberg.Date(2932896)}, "c606f5ff", "a0c02c00"},
		{types.Timestamp, []any{iceberg.Timestamp(-62135596800000000), iceberg.Timestamp(-1)}, "0040d400014023ff", "ffffffffffffffff"},
		{types.TimestampTzNs, []any{iceberg.TimestampNano(math.MinInt64 + 1), iceberg.TimestampNano(1)}, "0100000000000080", "0100000000000000"},
		{iceberg.DecimalTypeOf(38, 2), []any{decimal(-129), decimal(128), decimal(0)}, "ff7f", "0080"},
		{iceberg.FixedTypeOf(1), []any{[]byte{255}, []byte{0}}, "00", "ff"},
		{types.UUID, []any{uuid.Max, uuid.Nil}, strings.Repeat("00", 16), strings.Repeat("ff", 16)},
	} {
		t.Run(test.typ.String(), func(t *testing.T) {
			// Two fields of one type, since Avro names such types and a name may be defined only once.
			inv := tableOf(t, t.TempDir(), 3, test.typ, test.typ)
			if _, isDecimal := test.typ.(iceberg.DecimalType); isDecimal {
				_, err := inv.Specs.Get(0)
				require.ErrorContains(t, err, "two decimal fields")
				inv = tableOf(t, t.TempDir(), 3, test.typ)
			}
			var files []*workerv1.File
			var want []partition.Key
			for _, value := range test.values {
				key, err := inv.Specs[0].KeyOf(map[int]any{1000: value, 1001: value})
				require.NoError(t, err)
				files, want = append(files, &workerv1.File{Location: "f", Format: "PARQUET", Tuple: []byte(key.Tuple)}), append(want, key)
			}
			writer := manifest.NewWriter(inv, local.Store{}, plan.Family{}, 1, 1<<20)
			require.NoError(t, writer.Add(t.Context(), files))
			added, err := writer.Close(t.Context())
			require.NoError(t, err)
			inv = committed(t, inv, added)
			for _, written := range [][]iceberg.ManifestFile{added, requireLibraryAgrees(t, inv, inv.Manifests)} {
				summary := written[0].Partitions()[0]
				require.Equal(t, []string{test.lower, test.upper}, []string{hex.EncodeToString(*summary.LowerBound), hex.EncodeToString(*summary.UpperBound)})
				for i, entry := range readByLibrary(t, written) {
					key, err := inv.Specs[0].KeyOf(entry.DataFile().Partition())
					require.NoError(t, err)
					require.Equal(t, want[i], key)
				}
			}
		})
	}
}
