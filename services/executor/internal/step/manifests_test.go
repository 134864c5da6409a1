package step_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"github.com/serac-lakehouse/serac/services/internal/laketest"
)

// describeEntries prints all that a manifest rewrite must keep of each live entry.
func describeEntries(h *harness) (entries []string) {
	for _, entry := range h.Entries() {
		file := entry.DataFile()
		entries = append(entries, fmt.Sprintln(file.FilePath(), file.SpecID(), file.Partition(), entry.SnapshotID(), entry.SequenceNum(),
			show(entry.FileSequenceNum()), show(file.FirstRowID()), show(file.ReferencedDataFile()), show(file.ContentOffset()), show(file.SortOrderID()),
			file.EqualityFieldIDs(), file.Count(), file.FileSizeBytes(), file.SplitOffsets(), file.ValueCounts(), file.LowerBoundValues(), file.UpperBoundValues()))
	}
	slices.Sort(entries)
	return entries
}

func show[T any](optional *T) string {
	if optional == nil {
		return "nil"
	}
	return fmt.Sprint(*optional)
}

func TestManifestRewriteKeepsLiveEntriesAndRevivesNoTombstone(t *testing.T) {
	inVersions(t, []int{1, 2, 3}, func(t *testing.T, version int) {
		h := newHarness(t, laketest.Options{Version: version, Partitioned: true}, "manifests.min-input-files=2")
		h.AppendFiles(2, 3, "eu", "")
		remove := h.Delete
		if version == 1 {
			remove = h.Overwrite
		}
		remove(1)
		h.run(compact)
		h.AppendFiles(1, 2, "eu", "us")
		remove(2)
		remove(3)
		before := describeEntries(h)

		h.plan(manifests).work().land()

		require.Equal(t, before, describeEntries(h))
		require.Len(t, h.Manifests(), min(version, 2))
		require.Empty(t, h.plan(manifests).groups)
	})
}

func TestManifestsAreSplitAndClusteredByPartitionInSeveralPasses(t *testing.T) {
	h := newHarness(t, laketest.Options{Partitioned: true}, "manifests.target-file-size=4KiB")
	h.memory = 4 << 20
	regions := make([]string, 60)
	for i := range regions {
		regions[i] = fmt.Sprintf("r%02d", i)
	}
	h.AppendFiles(3, 1, regions...)
	before := describeEntries(h)

	h.run(manifests)

	require.Equal(t, before, describeEntries(h))
	rewritten := h.Manifests()
	require.Greater(t, len(rewritten), 2)
	for i, manifest := range rewritten[1:] {
		require.LessOrEqual(t, string(*rewritten[i].Partitions()[0].UpperBound), string(*manifest.Partitions()[0].LowerBound))
	}
	require.Empty(t, h.plan(manifests).groups)
}

func TestARewrittenManifestHasItsPartitionsInOrder(t *testing.T) {
	h := newHarness(t, laketest.Options{Partitioned: true})
	for range 3 {
		h.AppendFiles(1, 1, "us", "eu", "asia")
	}

	h.run(manifests)

	fileIO, err := h.Load().FS(t.Context())
	require.NoError(t, err)
	var regions []string
	for entry, err := range h.Manifests()[0].Entries(fileIO, true) {
		require.NoError(t, err)
		regions = append(regions, fmt.Sprint(entry.DataFile().Partition()[1000]))
	}
	require.Equal(t, strings.Fields("asia asia asia eu eu eu us us us"), regions)
}

func TestManifestRewriteReplansWhenAWriterReplacedOneOrGaveItRowIDs(t *testing.T) {
	for name, interfere := range map[string]func(h *harness){
		"replaced": func(h *harness) { h.plan(compact).work().land() },
		"row ids":  func(h *harness) { h.AppendFiles(1, 1) },
	} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t, laketest.Options{})
			for range 3 {
				h.AppendFiles(1, 1)
			}
			if name == "row ids" {
				h.upgradeToV3()
			}
			planned := h.plan(manifests).work()
			interfere(h)
			planned.lose()
		})
	}
}

func TestPartitionStatisticsCountEachKindOfFile(t *testing.T) {
	h := newHarness(t, laketest.Options{Version: 3, Partitioned: true})
	h.AppendFiles(2, 3, "us", "eu")
	h.Delete(1, 3)
	h.DeleteEqual(byID, row{"id": 2, "region": "eu"})
	require.Equal(t, "stats.enabled is false", h.plan(stats).report.GetPlan().GetSummary())
	h.set("stats.enabled=true")

	h.run(stats)

	statistics := slices.Collect(h.Load().Metadata().PartitionStatistics())
	require.Equal(t, h.Load().CurrentSnapshot().SnapshotID, statistics[0].SnapshotID)
	file, err := os.Open(strings.TrimPrefix(statistics[0].StatisticsPath, "file://"))
	require.NoError(t, err)
	read, err := pqarrow.ReadTable(t.Context(), file, nil, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
	require.NoError(t, err)
	column := func(name string) string {
		return read.Column(read.Schema().FieldIndices(name)[0]).Data().Chunk(0).String()
	}
	require.Equal(t, `["eu" "us"]`, read.Column(0).Data().Chunk(0).(*array.Struct).Field(0).String())
	for name, want := range map[string]string{
		"data_record_count": "[6 6]", "data_file_count": "[2 2]", "position_delete_record_count": "[0 2]", "dv_count": "[0 1]",
		"position_delete_file_count": "[0 0]", "equality_delete_file_count": "[1 0]", "total_record_count": "[(null) (null)]",
	} {
		require.Equal(t, want, column(name), name)
	}
	require.Empty(t, h.plan(stats).groups)
}

func TestPartitionValuesOfEveryTypeSurviveCompactionAndManifestRewrites(t *testing.T) {
	types := iceberg.PrimitiveTypes
	for _, field := range []struct {
		typ       iceberg.Type
		transform iceberg.Transform
		value     any
	}{
		{types.Bool, iceberg.IdentityTransform{}, true},
		{types.Int32, iceberg.TruncateTransform{Width: 10}, -11},
		{types.Float32, iceberg.IdentityTransform{}, -1.5},
		{types.Date, iceberg.MonthTransform{}, "1969-12-31"},
		{types.Time, iceberg.IdentityTransform{}, "23:59:59.000001"},
		{types.Timestamp, iceberg.DayTransform{}, "1969-12-31T23:59:59"},
		{types.TimestampTz, iceberg.IdentityTransform{}, "2026-01-01T00:00:00Z"},
		{types.TimestampNs, iceberg.IdentityTransform{}, "2026-01-01T00:00:00.000000001"},
		{iceberg.DecimalTypeOf(20, 2), iceberg.IdentityTransform{}, "-12.34"},
		{types.UUID, iceberg.IdentityTransform{}, "f79c3e09-677c-4bbd-a479-3f349cb785e7"},
		{types.Binary, iceberg.IdentityTransform{}, []byte{1, 2}},
		{iceberg.FixedTypeOf(2), iceberg.IdentityTransform{}, []byte{1, 2}},
	} {
		t.Run(field.typ.String(), func(t *testing.T) {
			h := newHarness(t, laketest.Options{Version: 3, BarePaths: true}, "compact.rewrite-all=true", "manifests.min-input-files=2", "stats.enabled=true")
			h.addColumn("source", field.typ)
			h.Append(row{"id": 1, "source": field.value}, row{"id": 2})
			h.partitionBy("source", field.transform, "part")
			h.Append(row{"id": 3, "source": field.value}, row{"id": 4})
			partitions := func() map[string]bool {
				found := map[string]bool{}
				for _, file := range h.DataFiles() {
					if file.SpecID() == 1 {
						found[fmt.Sprint(file.Partition())] = true
					}
				}
				return found
			}
			want := partitions()

			h.run()
			h.run()

			require.Len(t, h.DataFiles(), 2, "moved rows join the partitions that iceberg-go wrote")
			require.Equal(t, want, partitions())
		})
	}
}
