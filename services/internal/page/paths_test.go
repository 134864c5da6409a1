package page

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"github.com/serac-lakehouse/serac/services/internal/lake/storage"
	"github.com/serac-lakehouse/serac/services/internal/lake/storage/local"
)

// orders has a column that no dictionary helps, and one that has few values.
func orders() *iceberg.Schema {
	return schemaOf(required(1, "key", long{}), optional(2, "state", text{}))
}

func (g *generator) orders(count int) []row {
	rows := make([]row, count)
	for i := range rows {
		rows[i] = row{1: g.Int64(), 2: pick(g, "open", "paid", "sent")}
	}
	return rows
}

// ordersJob has inputs that were written with the job's own properties.
func ordersJob(t require.TestingT, properties iceberg.Properties, sizes ...int) (store *memoryStore, job Job, rows []row) {
	store, g := newStore(), newGenerator(1)
	job = store.job(orders())
	maps.Copy(job.Properties, properties)
	writer := job
	for _, size := range sizes {
		rows = append(rows, g.orders(size)...)
		job.Inputs = append(job.Inputs, store.addWritten(t, writer, rows[len(rows)-size:]))
	}
	return store, job, rows
}

func pathsOf(result Result) [4]int64 {
	return [4]int64{result.Copied, result.Remapped, result.Recoded, result.General}
}

func TestEachChunkTakesTheCheapestPath(t *testing.T) {
	store, job, rows := ordersJob(t, iceberg.Properties{"write.parquet.page-row-limit": "100"}, 100, 100, 100, 100, 100)
	job.Inputs[4].Dropped = roaring64.BitmapOf(99)
	job.Inputs = append(job.Inputs, store.addRows(t, orders(), rows[:1], parquet.WithDictionaryFor("key", false),
		parquet.WithEncodingFor("key", parquet.Encodings.DeltaBinaryPacked)))
	job.Schema = schemaOf(optional(2, "renamed", text{}), required(1, "key", long{}), optional(3, "added", long{}))
	want := mapped(append(rows[:499:499], rows[0]), func(old row) row { return row{1: old[1], 2: old[2], 3: nil} })

	// The keys of the first file, and of the second, which ends the first page, show that a dictionary does not pay.
	require.Equal(t, [4]int64{2, 5, 4, 1}, pathsOf(requireRewritten(t, store, job, want)))
}

func TestPagesOfARequiredColumnAreCopiedIntoAnOptionalOne(t *testing.T) {
	// Pages on both sides of the sizes at which a zstd frame's header changes its form.
	for _, pageRows := range []int{31, 32, 100, 8223, 8224, 20_000} {
		store, job, rows := ordersJob(t, iceberg.Properties{"write.parquet.page-row-limit": fmt.Sprint(pageRows)}, slices.Repeat([]int{pageRows}, 4)...)
		job.Schema = schemaOf(optional(1, "key", long{}), optional(2, "state", text{}))

		result := requireRewritten(t, store, job, rows)

		require.EqualValues(t, 2, result.Copied, "%d rows a page", pageRows)
		checkOutput(t, store, job, result.Outputs[0], rows)
	}
}

func TestQuickCompressionIsUsedOnlyWhereItCostsNoSpaceAndNoLevelIsSet(t *testing.T) {
	for name, value := range map[string]func(i int) int64{"row number": func(i int) int64 { return int64(i) }, "counter": func(i int) int64 { return int64(4 * i) }, "clock": func(i int) int64 { return 1767225600000000 + int64(i*1000+i*i%250)*1000 }} {
		rows := make([]row, 100_000)
		for i := range rows {
			rows[i] = row{1: value(i), 2: "open"}
		}
		sizes := map[string]int64{}
		for _, level := range []string{"", "1", "3"} {
			store := newStore()
			job := store.job(orders())
			if job.Inputs = []Input{store.addRows(t, orders(), rows)}; level != "" {
				job.Properties["write.parquet.compression-level"] = level
			}
			result, err := Rewrite(context.Background(), job)
			require.NoError(t, err)
			sizes[level] = result.Outputs[0].Size
		}
		require.NotEqual(t, sizes["1"], sizes["3"], name)
		require.LessOrEqual(t, sizes[""], min(sizes["1"], sizes["3"])*102/100, "%s: %v", name, sizes)
	}
}

func TestAJobGivesUpItsMemoryBeforeItsLastFileIsDurableUnlessItReadsAllAgain(t *testing.T) {
	for _, verifies := range []bool{false, true} {
		store, job, rows := ordersJob(t, iceberg.Properties{}, 100, 100)
		spent := make(chan struct{})
		job.Spent, job.VerifyContent = func() { close(spent) }, verifies
		if verifies {
			job.Spent = func() { t.Error("verification needs the memory") }
		} else {
			store.beforeClose = func(content []byte) []byte {
				<-spent
				return content
			}
		}
		result, err := Rewrite(t.Context(), job)
		require.NoError(t, err)
		checkOutput(t, store, job, result.Outputs[0], rows)
	}
}

func TestSmallPagesAreCopiedOnlyIfThatCostsLittleSpace(t *testing.T) {
	for rowsPerFile, wantCopies := range map[int]bool{10: false, 400: true} {
		store, job, rows := ordersJob(t, iceberg.Properties{"write.parquet.page-row-limit": "1000"}, slices.Repeat([]int{rowsPerFile}, 150)...)
		require.Equal(t, wantCopies, requireRewritten(t, store, job, rows).Copied > 0, "%d rows a file", rowsPerFile)
	}
}

func TestOnlyLargeRowGroupsAreStitched(t *testing.T) {
	store, job, rows := ordersJob(t, iceberg.Properties{"write.parquet.row-group-size-bytes": "100000"}, 500, 500, 9000, 500)
	result := requireRewritten(t, store, job, rows)
	checkOutput(t, store, job, result.Outputs[0], rows)
	reader := store.parquet(t, result.Outputs[0])
	require.Equal(t, 3, reader.NumRowGroups())
	require.EqualValues(t, 9000, reader.RowGroup(1).NumRows())
	require.EqualValues(t, 2, result.Copied)

	job.Properties["write.parquet.page-version"] = "v2"
	require.Equal(t, 1, store.parquet(t, requireRewritten(t, store, job, rows).Outputs[0]).NumRowGroups())
}

func TestRowsThatSpanPagesStayWhole(t *testing.T) {
	column, store := rawColumn{values: make([]int64, 700), def: slices.Repeat([]int16{1}, 700)}, newStore()
	var rows []row
	for i := range column.values.([]int64) {
		if i%7 == 0 {
			rows = append(rows, row{1: list()})
		}
		column.values.([]int64)[i], column.rep = int64(i), append(column.rep, int16(min(i%7, 1)))
		rows[i/7][1] = append(rows[i/7][1].([]any), int64(i))
	}
	in := store.addRaw(t, len(rows), schema.FieldList{schema.NewInt64Node("f", parquet.Repetitions.Repeated, 1)}, []rawColumn{column},
		parquet.WithBatchSize(5), parquet.WithDataPageSize(1), parquet.WithDictionaryDefault(false))
	pages, err := store.parquet(t, Output{Location: in.Location}).RowGroup(0).GetColumnPageReader(0)
	require.NoError(t, err)
	require.True(t, pages.Next())
	require.EqualValues(t, 5, pages.Page().NumValues())

	in.Dropped = roaring64.BitmapOf(0)
	job := store.job(schemaOf(required(1, "f", &iceberg.ListType{ElementID: 2, Element: long{}, ElementRequired: true})), in)
	job.Properties = iceberg.Properties{
		"write.parquet.compression-codec": "uncompressed", "write.parquet.page-row-limit": "2", "write.parquet.row-group-size-bytes": "2000",
	}
	checkOutput(t, store, job, requireRewritten(t, store, job, rows[1:]).Outputs[0], rows[1:])
}

func TestOutputsRollAtTheTargetAndTheLastTakesASmallRemainder(t *testing.T) {
	const target = 100_000
	store, job, _ := ordersJob(t, nil, 300, 20_000, 300, 5000)
	for repeats := 1; repeats <= 6; repeats++ {
		job := job
		job.Inputs, job.TargetFileSize, job.MaxFileSize = slices.Repeat(job.Inputs, repeats), target, target*9/5
		result, err := Rewrite(context.Background(), job)
		require.NoError(t, err)
		for i, output := range result.Outputs {
			if require.Len(t, store.files[output.Location], int(output.Size)); i < len(result.Outputs)-1 {
				require.InEpsilon(t, target, output.Size, 0.12)
			}
			require.Greater(t, output.Size, int64(target*2/3))
			require.LessOrEqual(t, output.Size, job.MaxFileSize)
		}
	}
}

func TestNoRowsMakeNoFile(t *testing.T) {
	store, job, _ := ordersJob(t, nil, 2)
	job.Inputs[0].Dropped = roaring64.BitmapOf(0, 1)
	job.Inputs = append(job.Inputs, store.addRows(t, orders(), nil))
	require.Equal(t, Result{}, requireRewritten(t, store, job, nil))
	require.Empty(t, store.outputs())
}

func TestReadsAreFewAndLarge(t *testing.T) {
	const footerRequests = 2
	store, job, _ := ordersJob(t, nil, slices.Repeat([]int{10}, 200)...)
	store.requests = 0
	_, err := Rewrite(context.Background(), job)
	require.NoError(t, err)
	require.Equal(t, len(job.Inputs)+footerRequests, store.requests)

	store, job, rows := ordersJob(t, iceberg.Properties{"write.parquet.row-group-size-bytes": "10000"}, 60_000)
	job.Memory, job.Properties, store.requests = minMemory, nil, 0
	result, err := Rewrite(context.Background(), job)
	require.NoError(t, err)
	require.Less(t, store.requests, 10)
	requireRows(t, rows, store.readRows(t, job.Schema, result.Outputs...))
}

func TestALargeRowGroupIsReadLittleMoreThanOnce(t *testing.T) {
	store, job, rows := ordersJob(t, iceberg.Properties{"write.parquet.page-row-limit": "500"}, 150_000)
	job.Memory, job.TargetFileSize, store.bytesRead = minMemory, 700_000, 0
	result, err := Rewrite(context.Background(), job)
	require.NoError(t, err)
	require.Less(t, store.bytesRead, int(job.Inputs[0].Size*3/2))
	requireRows(t, rows, store.readRows(t, job.Schema, result.Outputs...))
}

func TestOneLargeColumnIsCompressedByAllWorkersInOrder(t *testing.T) {
	store, g := newStore(), newGenerator(1)
	rows := make([]row, 4000)
	for i := range rows {
		rows[i] = row{1: int64(i), 2: strings.Repeat(fmt.Sprint(g.Int64()), 20)}
	}
	job := store.job(orders(), store.addRows(t, orders(), rows))
	job.Parallelism, job.Properties["write.parquet.page-size-bytes"] = 4, "20000"
	checkOutput(t, store, job, requireRewritten(t, store, job, rows).Outputs[0], rows)
}

func TestScanReadsOnlyItsColumnsAndStopsWhenTold(t *testing.T) {
	store, job, rows := ordersJob(t, nil, 100_000)
	job.Schema, store.bytesRead = schemaOf(optional(2, "state", text{})), 0
	requireRows(t, mapped(rows, func(all row) row { return row{2: all[2]} }), scanRows(t, job))
	require.Less(t, store.bytesRead, int(job.Inputs[0].Size/2))

	for record, err := range Scan(context.Background(), Source{Store: store, Schema: job.Schema}, job.Inputs[0]) {
		require.NoError(t, err)
		require.Less(t, record.NumRows(), job.Inputs[0].Rows)
		break
	}
	require.Zero(t, store.openReaders)
}

func TestMemoryStaysWithinTheBudgetForARowGroupFarLarger(t *testing.T) {
	const rows, memory = 4 << 20, 8 << 20
	keys, g, ctx := make([]int64, rows), newGenerator(1), context.Background()
	for i := range keys {
		keys[i] = g.Int64()
	}
	store, directory := newStore(), t.TempDir()
	in := store.addRaw(t, rows, schema.FieldList{leaf("key", parquet.Types.Int64, nil, 1)}, []rawColumn{{values: keys}},
		parquet.WithDictionaryDefault(false), parquet.WithDataPageSize(64<<10), parquet.WithCompression(compress.Codecs.Snappy))
	content := store.files[in.Location]
	in.Location, in.Dropped = filepath.Join(directory, "in"), roaring64.BitmapOf(5, rows/2)
	require.NoError(t, storage.WriteAll(ctx, local.Store{}, in.Location, content))
	clear(store.files)

	job := store.job(orders(), in)
	job.Store, job.Memory, job.Properties["write.parquet.compression-codec"] = local.Store{}, memory, "snappy"
	job.NextLocation = func() string { return filepath.Join(directory, store.name("out")) }
	before, most, samples := liveBytes(), int64(0), 0
	job.Progress = func(int64) {
		if samples++; samples%4 == 0 {
			most = max(most, liveBytes()-before)
		}
	}
	result, err := Rewrite(ctx, job)
	require.NoError(t, err)
	require.EqualValues(t, rows-2, result.Outputs[0].Rows)
	require.Greater(t, most, int64(memory/4))
	require.Less(t, most, int64(memory))
}

func liveBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func BenchmarkRewrite(b *testing.B) {
	table := schemaOf(required(1, "key", long{}), optional(2, "state", text{}), optional(3, "day", iceberg.DateType{}),
		optional(4, "note", text{}), optional(5, "scores", &iceberg.ListType{ElementID: 6, Element: iceberg.Float64Type{}}))
	for _, rowsPerFile := range []int{1000, 50_000} {
		g, store := newGenerator(1), newStore()
		rows := g.orders(rowsPerFile)
		for _, row := range rows {
			row[3], row[4], row[5] = g.Int64N(365), fmt.Sprint("order ", g.Int64()), list(floatOf(g.Float64()), nil)
		}
		own := store.addWritten(b, store.job(table), rows)
		sparse := own
		sparse.Dropped = roaring64.New()
		for range rowsPerFile / 20 {
			sparse.Dropped.AddInt(g.IntN(rowsPerFile))
		}
		foreign := store.addRows(b, table, rows, parquet.WithCompression(compress.Codecs.Zstd))
		for name, in := range map[string]Input{"trusted": own, "dropped": sparse, "dictionaries": foreign} {
			job := store.job(table, slices.Repeat([]Input{in}, 1_000_000/rowsPerFile)...)
			b.Run(fmt.Sprintf("%s/rows=%d", name, rowsPerFile), func(b *testing.B) {
				b.SetBytes(in.Size * int64(len(job.Inputs)))
				for b.Loop() {
					result, err := Rewrite(context.Background(), job)
					require.NoError(b, err)
					delete(store.files, result.Outputs[0].Location)
				}
			})
		}
	}
}
