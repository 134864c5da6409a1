package page

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"github.com/serac-lakehouse/serac/services/internal/lake/storage"
	"github.com/serac-lakehouse/serac/services/internal/lake/storage/local"
	"github.com/serac-lakehouse/serac/services/internal/page/column"
	"github.com/serac-lakehouse/serac/services/internal/page/sorter"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

var byKey = []modelField{{path: []int{1}}}

// notes has keys with many ties, and text that does not compress away.
func (g *generator) notes(count, length int) []row {
	rows := make([]row, count)
	for i := range rows {
		rows[i] = row{1: g.Int64N(2000) - 1000, 2: fmt.Sprintf("%x", randomBytes(g.Rand, length/2))}
	}
	return rows
}

func notesJob(t testing.TB, store *memoryStore, order string, inputs ...[]row) SortJob {
	job := SortJob{Job: store.job(orders()), Key: keyOf(t, order, orders()), Scratch: t.TempDir()}
	job.Memory, job.Properties["write.parquet.compression-codec"], job.Properties["write.parquet.page-size-bytes"] = minMemory, "snappy", "32768"
	writer := job.Job
	for _, rows := range inputs {
		job.Inputs = append(job.Inputs, store.addWritten(t, writer, rows))
	}
	return job
}

func TestSortedInputsAreMergedWithoutScratchAndOneRowOutOfPlaceIsFound(t *testing.T) {
	store, g := newStore(), newGenerator(1)
	first, second := sortedBy(byKey, g.notes(3000, 900)), sortedBy(byKey, g.notes(3000, 900))
	inputs := [][]row{first[:1000], second, first[1000:2000], first[2000:]}
	job := notesJob(t, store, "key", inputs...)
	result := sortInRanges(t, job, nil)
	require.Equal(t, []int64{4, 0}, []int64{int64(result.Merged), result.Spilled})
	requireRows(t, sortedBy(byKey, slices.Concat(inputs...)), store.readRows(t, orders(), result.Outputs...))

	second[len(second)-1][1] = int64(0)
	result = sortInRanges(t, notesJob(t, store, "key", inputs...), nil)
	require.Equal(t, 3, result.Merged)
	require.Positive(t, result.Spilled)
	requireRows(t, sortedBy(byKey, slices.Concat(inputs...)), store.readRows(t, orders(), result.Outputs...))
}

func TestSortedInputsAreNotMergedIfARowOfEachWouldOutgrowTheMerge(t *testing.T) {
	store, g := newStore(), newGenerator(1)
	large, small := sortedBy(byKey, g.notes(2, minMemory/12)), sortedBy(byKey, g.notes(100, 1000))
	result := sortInRanges(t, notesJob(t, store, "key", large, small), nil)
	require.Equal(t, 1, result.Merged)
	requireRows(t, sortedBy(byKey, slices.Concat(large, small)), store.readRows(t, orders(), result.Outputs...))
}

func TestTextThatCompressesWellIsSpilledWithinTheScratchSpaceAskedFor(t *testing.T) {
	store, g := newStore(), newGenerator(1)
	rows := g.notes(8000, 40)
	for _, row := range rows {
		row[2] = strings.Repeat(row[2].(string), 25)
	}
	job := notesJob(t, store, "key", rows)
	result := sortInRanges(t, job, nil)
	require.Positive(t, result.Spilled)
	require.Less(t, result.Spilled, sorter.SpillGrowth*job.Inputs[0].Size)
	requireRows(t, sortedBy(byKey, rows), store.readRows(t, orders(), result.Outputs...))
}

func TestCurvesKeepBothColumnsNarrowInEachRangeHoweverSkewed(t *testing.T) {
	store, g := newStore(), newGenerator(1)
	const prefix, side = "https://example.com/a/long/path/that/all/share/", 64
	var rows []row
	for _, cell := range g.Perm(side * side) {
		x := int64(cell / side)
		rows = append(rows, row{1: x * x * x * x * x, 2: fmt.Sprintf("%s%03d", prefix, cell%side)})
	}
	for _, curve := range []string{"zorder", "hilbert"} {
		job := notesJob(t, store, curve+"(key, state)", rows[:1500], rows[1500:])
		job.Memory, job.VerifyContent = 128<<20, true
		whole := store.readRows(t, orders(), sortInRanges(t, job, nil).Outputs...)
		scales, cuts, err := Split(context.Background(), job, 4)
		require.NoError(t, err)
		job.Scales = scales
		result := sortInRanges(t, job, cuts)
		requireRows(t, whole, store.readRows(t, orders(), result.Outputs...))
		require.Len(t, result.Outputs, 4)
		for tile := range slices.Chunk(whole, 16*16) {
			for id := 1; id <= 2; id++ {
				values := map[any]bool{}
				for _, row := range tile {
					values[row[id]] = true
				}
				require.Len(t, values, 16, curve)
			}
		}
	}
}

func TestTheFilesOfAZOrderHardlyOverlapAlsoWhenRangesWriteThem(t *testing.T) {
	store, g := newStore(), newGenerator(1)
	table, rows := schemaOf(required(1, "x", long{}), required(2, "y", long{})), make([]row, 20_000)
	const side = 1 << 40
	for i := range rows {
		rows[i] = row{1: g.Int64N(side), 2: g.Int64N(side)}
	}
	job := SortJob{Job: store.job(table), Key: keyOf(t, "zorder(x, y)", table), Scratch: t.TempDir()}
	job.Properties["write.parquet.compression-codec"], job.Properties["parquet.enable.dictionary"] = "uncompressed", "false"
	job.Inputs, job.VerifyContent = []Input{store.addWritten(t, job.Job, rows)}, true
	job.TargetFileSize = job.Inputs[0].Size / 21
	job.MaxFileSize = job.TargetFileSize * 7 / 4
	for _, parts := range []int{1, 3} {
		scales, cuts, err := Split(context.Background(), job, parts)
		require.NoError(t, err)
		ranged := job
		if parts > 1 {
			ranged.Scales = scales
		}
		var covered float64
		for _, output := range sortInRanges(t, ranged, cuts).Outputs {
			width := func(id int) float64 {
				return float64(column.Int(output.Metrics.UpperBounds[id])-column.Int(output.Metrics.LowerBounds[id])) / side
			}
			covered += width(1) * width(2)
			require.GreaterOrEqual(t, output.Size, job.TargetFileSize*3/4)
			require.LessOrEqual(t, output.Size, job.MaxFileSize)
		}
		require.InDelta(t, 1.1, covered, 0.15, "the bare curve covers each point about twice")
	}
}

func TestASortIsSpentOnceAllIsWrittenUnlessItMustReadItBack(t *testing.T) {
	for _, verifies := range []bool{false, true} {
		store, calls := newStore(), 0
		job := notesJob(t, store, "key", newGenerator(1).notes(100, 10))
		job.VerifyContent, job.Spent = verifies, func() { calls++ }
		sortInRanges(t, job, nil)
		require.Equal(t, !verifies, calls == 1)
	}
}

func TestARangeDecodesOnlyKeysWhereItTakesNothing(t *testing.T) {
	store, g := newStore(), newGenerator(1)
	rows := g.notes(2000, 100)
	job := notesJob(t, store, "key", rows)
	content := store.files[job.Inputs[0].Location]
	content[len(content)/2]++ // It is in the text.
	job.From, _ = job.Key.Fields[0].Append(nil, []byte{0, 0, 1, 0})
	result, err := Sort(context.Background(), job)
	require.NoError(t, err)
	require.Equal(t, SortResult{Taken: []Taken{{}}}, result)

	job.From = nil
	_, err = Sort(context.Background(), job)
	require.ErrorContains(t, err, "fails its checksum")
}

func TestSplitMakesEvenPartsAndNoEmptyOnes(t *testing.T) {
	store, g := newStore(), newGenerator(1)
	job := notesJob(t, store, "key DESC", sortedBy(byKey, g.notes(8000, 2)), g.notes(2000, 2))
	_, cuts, err := Split(context.Background(), job, 5)
	require.NoError(t, err)
	outputs := sortInRanges(t, job, cuts).Outputs
	require.InDeltaSlice(t, []int64{2000, 2000, 2000, 2000, 2000}, mapped(outputs, func(output Output) int64 { return output.Rows }), 200)

	_, cuts, err = Split(context.Background(), notesJob(t, store, "key", slices.Repeat(g.notes(1, 2), 100)), 5)
	require.NoError(t, err)
	require.Empty(t, cuts)
}

func TestAFailedSortNamesTheCauseAndLeavesNothing(t *testing.T) {
	g := newGenerator(1)
	inputs := [][]row{sortedBy(byKey, g.notes(500, 600)), g.notes(2000, 1200), g.notes(10, 2)}
	for reason, test := range map[string]struct {
		blamed int
		harm   func(*memoryStore, *SortJob)
	}{
		"no such file":       {2, func(s *memoryStore, job *SortJob) { delete(s.files, job.Inputs[2].Location) }},
		"fails its checksum": {0, func(s *memoryStore, job *SortJob) { s.files[job.Inputs[0].Location][job.Inputs[0].Size*9/10]++ }},
		"sorting a row of": {2, func(_ *memoryStore, job *SortJob) {
			ballast := optional(3, "ballast", text{})
			ballast.InitialDefault = strings.Repeat("x", 1<<20)
			job.Schema = schemaOf(append(orders().Fields(), ballast)...)
			job.Inputs[0].Constants = map[int]iceberg.Literal{3: nil}
			job.Inputs[1].Constants = job.Inputs[0].Constants
		}},
		"spill sorted rows to": {-1, func(_ *memoryStore, job *SortJob) {
			job.Scratch = filepath.Join(job.Scratch, "file")
			require.NoError(t, os.WriteFile(job.Scratch, nil, 0o600))
		}},
		"verification failed": {-1, func(s *memoryStore, _ *SortJob) {
			s.beforeClose = func(content []byte) []byte { content[len(content)-1]++; return content }
		}},
	} {
		store := newStore()
		job := notesJob(t, store, "key", inputs...)
		job.TargetFileSize = 200 << 10
		test.harm(store, &job)
		_, err := Sort(context.Background(), job)
		require.ErrorContains(t, err, reason)
		require.NotEmpty(t, fault.RemedyOf(err))
		if blamed := new(InputError); test.blamed < 0 {
			require.NotErrorAs(t, err, &blamed)
		} else {
			require.ErrorAs(t, err, &blamed)
			require.Equal(t, test.blamed, blamed.Input, reason)
		}
		require.Empty(t, store.outputs())
		require.Zero(t, store.openReaders)
	}
}

func TestACancelledSortLeavesNothing(t *testing.T) {
	store, g := newStore(), newGenerator(1)
	job := notesJob(t, store, "key", sortedBy(byKey, g.notes(500, 600)), g.notes(2000, 1200))
	for _, tenths := range []int64{1, 6, 9} {
		ctx, cancel := context.WithCancel(context.Background())
		left := (job.Inputs[0].Size + job.Inputs[1].Size) * tenths / 10
		job.TargetFileSize, job.Progress = 200<<10, func(bytes int64) {
			if left -= bytes; left < 0 {
				cancel()
			}
		}
		_, err := Sort(ctx, job)
		cancel()
		require.ErrorIs(t, err, context.Canceled)
		require.Empty(t, store.outputs())
		require.Zero(t, store.openReaders)
	}
}

func TestASortStartsAgainIfALargeRowOverflowsItsRowGroup(t *testing.T) {
	store, g := newStore(), newGenerator(1)
	rows := append(sortedBy(byKey, g.notes(1220, 1000)), row{1: int64(5000), 2: g.notes(1, 450<<10)[0][2]})
	job := notesJob(t, store, "key", rows[1220:], rows[:1220])
	job.Properties["write.parquet.compression-codec"] = "uncompressed"
	result := sortInRanges(t, job, nil)
	requireRows(t, rows, store.readRows(t, orders(), result.Outputs...))
	require.Len(t, store.outputs(), 1)
	require.Len(t, result.Outputs[0].SplitOffsets, 2)
}

func TestARowWithinTheLimitIsSortedHoweverItsColumnsShareIt(t *testing.T) {
	fields, large := []iceberg.NestedField{required(1, "key", long{})}, row{1: int64(1)}
	for id := 2; id < 18; id++ {
		fields, large[id] = append(fields, optional(id, fmt.Sprint("f", id), text{})), strings.Repeat("x", minMemory/8/17)
	}
	store, table := newStore(), schemaOf(fields...)
	inputs := slices.Repeat([]Input{store.addRows(t, table, []row{large})}, 7)
	job := SortJob{Job: store.job(table, inputs...), Key: keyOf(t, "f2", table), Scratch: t.TempDir()}
	job.Memory, job.Properties["write.parquet.compression-codec"] = minMemory, "snappy"
	requireRows(t, slices.Repeat([]row{large}, len(inputs)), store.readRows(t, table, sortInRanges(t, job, nil).Outputs...))
}

// sortCopies sorts many copies of a file on disk, and returns the most that was live meanwhile.
func sortCopies(t *testing.T, table *iceberg.Schema, order string, rows []row, copies int, memory int64) (result SortResult, most int64) {
	ctx, store, directory := context.Background(), newStore(), t.TempDir()
	in := store.addRows(t, table, rows, parquet.WithDataPageSize(32<<10), parquet.WithBatchSize(16), parquet.WithDictionaryPageSizeLimit(32<<10))
	content := store.files[in.Location]
	in.Location = filepath.Join(directory, "in")
	require.NoError(t, storage.WriteAll(ctx, local.Store{}, in.Location, content))
	clear(store.files)

	job := SortJob{Job: store.job(table, slices.Repeat([]Input{in}, copies)...), Key: keyOf(t, order, table), Scratch: directory}
	job.Store, job.Memory, job.Properties["write.parquet.compression-codec"] = local.Store{}, memory, "uncompressed"
	job.VerifyContent, job.NextLocation = true, func() string { return filepath.Join(directory, store.name("out")) }
	runtime.GC() // Pooled buffers take two collections to go.
	before, due := liveBytes(), int64(0)
	job.Progress = func(bytes int64) {
		if due -= bytes; due < 0 {
			most, due = max(most, liveBytes()-before), in.Size*int64(copies)/40
		}
	}
	result, err := Sort(ctx, job)
	require.NoError(t, err)
	require.Equal(t, slices.Repeat([]Taken{result.Taken[0]}, copies), result.Taken)
	require.EqualValues(t, len(rows), result.Taken[0].Rows)
	runtime.KeepAlive(rows)
	return result, most
}

func TestASortInSeveralPassesStaysWithinItsBudget(t *testing.T) {
	const copies, rows, length = 40, 1000, 1000
	result, most := sortCopies(t, orders(), "key", newGenerator(1).notes(rows, length), copies, minMemory)
	require.Greater(t, most, int64(minMemory/2))
	require.Less(t, most, int64(minMemory))
	require.Greater(t, result.Spilled, int64(5*minMemory))
}

func BenchmarkSort(b *testing.B) {
	table := schemaOf(required(1, "key", long{}), optional(2, "state", text{}), optional(3, "day", iceberg.DateType{}),
		optional(4, "note", text{}), optional(5, "scores", &iceberg.ListType{ElementID: 6, Element: iceberg.Float64Type{}}))
	g, store := newGenerator(1), newStore()
	var inputs []Input
	for range 10 {
		rows := g.orders(100_000)
		for _, row := range rows {
			row[3], row[4], row[5] = g.Int64N(365), fmt.Sprint("order ", g.Int64()), list(floatOf(g.Float64()), nil)
		}
		inputs = append(inputs, store.addWritten(b, store.job(table), rows))
	}
	for _, order := range []string{"day, key", "note", "zorder(day, key)", "hilbert(day, key)"} {
		for _, memory := range []int64{32 << 20, 1 << 30} {
			job := SortJob{Job: store.job(table, inputs...), Key: keyOf(b, order, table), Scratch: b.TempDir()}
			job.Memory = memory
			b.Run(fmt.Sprintf("%s/memory=%dMiB", order, memory>>20), func(b *testing.B) {
				b.SetBytes(inputs[0].Size * int64(len(inputs)))
				for b.Loop() {
					result, err := Sort(context.Background(), job)
					require.NoError(b, err)
					delete(store.files, result.Outputs[0].Location)
				}
			})
		}
	}
}

func TestRangesAreVerifiedThroughARowGroupThatIsHashedInParts(t *testing.T) {
	store, g := newStore(), newGenerator(1)
	table, rows := schemaOf(required(1, "key", long{})), make([]row, 80_000)
	for i := range rows {
		rows[i] = row{1: g.Int64N(1 << 40)}
	}
	job := SortJob{Job: store.job(table), Key: keyOf(t, "key", table), Scratch: t.TempDir()}
	job.Inputs = []Input{store.addWritten(t, job.Job, rows)}
	job.Memory, job.VerifyContent = minMemory, true
	_, cuts, err := Split(context.Background(), job, 2)
	require.NoError(t, err)
	require.Len(t, cuts, 1)

	var written int64
	for _, output := range sortInRanges(t, job, cuts).Outputs {
		written += output.Rows
	}

	require.EqualValues(t, len(rows), written)
}
