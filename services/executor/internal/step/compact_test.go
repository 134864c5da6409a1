package step_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/lake/intercept"
	"github.com/serac-lakehouse/serac/services/internal/laketest"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

func TestCompactionKeepsRowsAndWritesExactTotals(t *testing.T) {
	inVersions(t, []int{1, 2, 3}, func(t *testing.T, version int) {
		h := newHarness(t, laketest.Options{Version: version, Partitioned: true})
		h.AppendFiles(3, 10, "eu", "us")
		h.AppendFiles(1, 10, "eu", "alone")
		h.Summary = iceberg.Properties{"flink.job-id": "a"}
		h.AppendFiles(1, 1)
		require.Contains(t, h.summary().Properties, "flink.job-id")
		planned := h.Load().CurrentSnapshot()

		effect := h.plan(compact).work().land().GetEffect()

		require.EqualValues(t, 8, effect.GetDataFilesRemoved())
		require.EqualValues(t, 2, effect.GetDataFilesAdded())
		var bytes int64
		for _, entry := range h.Entries() {
			if bytes += entry.DataFile().FileSizeBytes(); entry.Status() == iceberg.EntryStatusADDED && entry.DataFile().Count() > 10 {
				require.Equal(t, planned.SequenceNumber, entry.SequenceNum())
			}
		}
		require.Equal(t, table.OpReplace, h.summary().Operation)
		require.Subset(t, h.summary().Properties, iceberg.Properties{
			"total-data-files": "3", "total-records": "81", "total-files-size": strconv.FormatInt(bytes, 10), "deleted-records": "71", "added-records": "71",
		})
		require.NotContains(t, h.summary().Properties, "flink.job-id")
		require.Len(t, h.Rows(table.WithRowFilter(iceberg.EqualTo(iceberg.Reference("region"), "us"))), 30)
		h.requireSettled()
		h.AppendFiles(1, 1)
		require.Len(t, h.Rows(), 82)
	})
}

func TestRemovedFilesLeaveTombstonesForOtherEnginesConflictChecks(t *testing.T) {
	h := newHarness(t, laketest.Options{})
	h.AppendFiles(3, 2)
	want := map[string]int64{}
	for _, entry := range h.Entries() {
		want[entry.DataFile().FilePath()] = entry.SequenceNum()
	}
	snapshotID := h.plan(compact).work().land().GetSnapshotId()

	fileIO, err := h.Load().FS(t.Context())
	require.NoError(t, err)
	got := map[string]int64{}
	for _, manifest := range h.Manifests() {
		for entry, err := range manifest.Entries(fileIO, false) {
			if require.NoError(t, err); entry.Status() == iceberg.EntryStatusDELETED && entry.SnapshotID() == snapshotID {
				got[entry.DataFile().FilePath()] = entry.SequenceNum()
			}
		}
	}
	require.Equal(t, want, got)
}

func TestOversizedFileIsSplitIntoTheBand(t *testing.T) {
	h := newHarness(t, laketest.Options{}, "compact.target-file-size=40KiB")
	h.AppendFiles(1, 20_000)
	h.AppendFiles(2, 5)
	h.run(compact)

	require.Greater(t, len(h.DataFiles()), 3)
	for _, file := range h.DataFiles() {
		require.InDelta(t, 51<<10, file.FileSizeBytes(), 21<<10)
	}
	h.requireSettled()
}

func TestTargetThatNoFileCanMeetCommitsNothing(t *testing.T) {
	h := newHarness(t, laketest.Options{}, "compact.target-file-size=100")
	h.AppendFiles(1, 3)
	before := h.stored()

	planned := h.plan(compact).work()
	require.Zero(t, planned.land().GetSnapshotId())
	require.Contains(t, planned.skips[0].GetReason(), "would not bring the files closer")
	require.Equal(t, before, h.stored())
}

func TestWhereLeavesOtherFilesAlone(t *testing.T) {
	h := newHarness(t, laketest.Options{Partitioned: true}, "compact.where=region = 'eu' AND id > 4")
	h.AppendFiles(4, 2, "eu", "us")

	require.EqualValues(t, 3, h.plan(compact).work().land().GetEffect().GetDataFilesRemoved())

	h.set("compact.where=regoin = 'eu'")
	_, err := h.begin(compact).tryPlan()
	require.EqualError(t, err, `compact.where: the table has no column "regoin"`)
}

func TestNamedBranchIsMaintainedAloneAndKeepsItsRetention(t *testing.T) {
	h := newHarness(t, laketest.Options{}, "branch=audit")
	h.AppendFiles(3, 1)
	head := h.Load().CurrentSnapshot().SnapshotID
	h.update(table.NewSetSnapshotRefUpdate("audit", head, table.BranchRef, 1000, 2000, 3), table.NewSetSnapshotRefUpdate("v1", head, table.TagRef, 0, 0, 0))
	h.AppendFiles(1, 1)

	snapshotID := h.plan(compact).work().land().GetSnapshotId()

	require.Len(t, h.DataFiles(), 4)
	require.Equal(t, "1 2 3", h.ids(table.WithSnapshotID(snapshotID)))
	for name, ref := range h.Load().Metadata().Refs() {
		if name == "audit" {
			require.Equal(t, table.SnapshotRef{
				SnapshotID: snapshotID, SnapshotRefType: table.BranchRef, MaxRefAgeMs: new(int64(1000)), MaxSnapshotAgeMs: new(int64(2000)), MinSnapshotsToKeep: new(3),
			}, ref)
		}
	}
	h.set("branch=v1")
	_, err := h.begin(compact).tryPlan()
	require.ErrorContains(t, err, `no branch named "v1"`)
}

func TestOldFilesMoveToTheCurrentSpec(t *testing.T) {
	for _, buckets := range []int{3, 40} {
		t.Run(fmt.Sprint(buckets, " buckets"), func(t *testing.T) {
			h := newHarness(t, laketest.Options{Version: 3}, "compact.verify=full")
			h.AppendFiles(2, 400)
			h.Delete(5, 500)
			h.partitionBy("id", iceberg.BucketTransform{NumBuckets: buckets}, "bucket")
			lineage := h.Rows(table.WithRowLineage())

			h.run(compact)

			require.Len(t, h.DataFiles(), buckets)
			require.Equal(t, lineage, h.Rows(table.WithRowLineage()))
			for _, id := range []int64{1, 77, 800} {
				require.Equal(t, fmt.Sprint(id), h.ids(table.WithRowFilter(iceberg.EqualTo(iceberg.Reference("id"), id))))
			}
			scratch, _ := os.ReadDir(h.fixture.Dir + "/scratch")
			require.Empty(t, scratch)
			h.requireSettled()
		})
	}
}

func TestOldSpecWhoseSourceWasDroppedKeepsItsValues(t *testing.T) {
	h := newHarness(t, laketest.Options{})
	h.partitionBy("region", iceberg.IdentityTransform{}, "region")
	h.Change(func(tx *table.Transaction) error {
		return tx.UpdateSpec(true).RenameField("region", "region_then").Commit()
	})
	for range 3 {
		h.AppendFiles(1, 1, "eu", "us")
	}
	h.unpartition("region_then")
	h.dropColumn("region")
	before := describeEntries(h)

	h.run(manifests)
	require.Len(t, h.Manifests(), 1)
	require.Equal(t, before, describeEntries(h))
	require.Contains(t, strings.Join(before, ""), "1000:us")

	h.run(compact)
	require.Len(t, h.DataFiles(), 1)
}

func TestRowLineageSurvivesAnUpgradeAndAWriter(t *testing.T) {
	h := newHarness(t, laketest.Options{})
	h.AppendFiles(2, 3)
	h.AppendFiles(1, 3)
	h.upgradeToV3()

	first := h.plan(compact).work()
	stale := first.staleGroups(first.commit())
	require.Len(t, h.DataFiles(), 3, "ids are assigned before anything is rewritten")
	second, err := first.tryPlan(stale...)
	require.NoError(t, err)
	second.work()
	h.AppendFiles(1, 2)
	lineage := h.Rows(table.WithRowLineage())
	second.land()

	require.Len(t, h.DataFiles(), 2)
	require.NotContains(t, strings.Join(lineage, ""), "null")
	require.Equal(t, lineage, h.Rows(table.WithRowLineage()))
	h.AppendFiles(1, 2)
	rowIDs := regexp.MustCompile(`"_row_id":\d+`).FindAllString(strings.Join(h.Rows(table.WithRowLineage()), ""), -1)
	require.Len(t, slices.Compact(slices.Sorted(slices.Values(rowIDs))), 13, "later rows get ids of their own")
}

func TestFilesWeCannotRewriteAreSkippedAndTheRestGoOn(t *testing.T) {
	h := newHarness(t, laketest.Options{})
	h.AppendFiles(3, 2)
	loaded := h.Load()
	orc, err := iceberg.NewDataFileBuilder(loaded.Spec(), iceberg.EntryContentData, loaded.Location()+"/data/a.orc", iceberg.OrcFile, nil, nil, nil, 1, 10)
	require.NoError(t, err)
	bare := h.WriteWithoutFieldIDs(h.NewRows(2)...)
	h.Change(func(tx *table.Transaction) error {
		return tx.AddDataFiles(t.Context(), []iceberg.DataFile{orc.Build(), bare}, nil, table.WithoutAutoNameMapping())
	})
	h.Change(func(tx *table.Transaction) error { return tx.RemoveProperties([]string{"schema.name-mapping.default"}) })

	planned := h.plan(compact).work()

	require.Equal(t, "the file is ORC, and Serac reads only Parquet", planned.report.GetPlan().GetSkips()[0].GetReason())
	require.Contains(t, planned.report.GetHealth().String(), "the file is ORC")
	require.Equal(t, bare.FilePath(), planned.skips[0].GetExample())
	require.EqualValues(t, 3, planned.commit().GetEffect().GetDataFilesRemoved())
	require.Len(t, h.DataFiles(), 3)
}

func TestEncryptedTableIsLeftAloneWithAReason(t *testing.T) {
	h := newHarness(t, laketest.Options{})
	h.AppendFiles(2, 1)
	h.update(table.NewSetPropertiesUpdate(iceberg.Properties{"encryption.key-id": "k"}))

	planned := h.plan(compact)
	require.Empty(t, planned.groups)
	require.Equal(t, "the table is encrypted", planned.report.GetPlan().GetSummary())
}

func TestMissingOrCorruptInputFailsByNameAndLeavesNothing(t *testing.T) {
	for name, damage := range map[string]func(path string) error{
		"missing": os.Remove,
		"corrupt": func(path string) error { return os.Truncate(path, 100) },
	} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t, laketest.Options{})
			h.AppendFiles(3, 2)
			victim := h.holding(5)
			require.NoError(t, damage(laketest.Path(victim)))
			before := h.stored()

			planned := h.plan(compact)
			err := planned.tryWork(planned.groups[0])

			require.ErrorContains(t, err, victim.FilePath())
			require.Equal(t, fault.Failed, fault.ClassOf(err))
			require.NotEmpty(t, fault.RemedyOf(err))
			require.Equal(t, before, h.stored())
		})
	}
}

func TestFullVerificationRecordsAHashOfTheRowsWhateverTheirFiles(t *testing.T) {
	hashOf := func(files, rowsPerFile int, deleted ...int64) string {
		h := newHarness(t, laketest.Options{}, "compact.verify=full")
		if h.AppendFiles(files, rowsPerFile); len(deleted) > 0 {
			h.Delete(deleted...)
		}
		planned := h.plan(compact)
		report, _, err := planned.task("work", workerv1.TaskKind_TASK_KIND_WORK, planned.groups[0])
		require.NoError(t, err)
		require.EqualValues(t, 12, report.GetWork().GetVerification().GetRows())
		return report.GetWork().GetVerification().GetContentHash()
	}
	require.Equal(t, hashOf(2, 6), hashOf(7, 2, 13, 14))
	require.NotEqual(t, hashOf(2, 6), hashOf(7, 2, 1, 14))
}

func TestFilesGoWhereTheTablesPropertiesSay(t *testing.T) {
	h := newHarness(t, laketest.Options{Partitioned: true})
	h.AppendFiles(2, 1)
	elsewhere := h.fixture.Dir + "/warehouse/elsewhere"
	h.update(table.NewSetPropertiesUpdate(iceberg.Properties{
		"write.data.path": elsewhere + "/data/", "write.metadata.path": elsewhere + "/meta",
		"write.object-storage.enabled": "true", "write.metadata.compression-codec": "gzip",
	}))
	h.run(compact)

	require.Regexp(t, `/elsewhere/data/([01]{4}/){3}[01]{8}/db.db/events/region=eu/[^/]+\.parquet$`, h.DataFiles()[0].FilePath())
	require.Regexp(t, `/elsewhere/meta/00003-.*\.gz\.metadata\.json$`, h.Load().MetadataLocation())
	require.Contains(t, h.Manifests()[0].FilePath(), "/elsewhere/meta/")
}

func TestFullVerificationCatchesDamageThatStorageDidNotReport(t *testing.T) {
	h := newHarness(t, laketest.Options{}, "compact.verify=full")
	h.AppendFiles(2, 500)
	before := h.stored()
	h.lake.Hook = func(call intercept.Call, do func() error) error {
		if err := do(); err != nil || call.Operation != intercept.Close {
			return err
		}
		path := strings.TrimPrefix(call.Location, "file://")
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		content[200] ^= 1
		return os.WriteFile(path, content, 0o600)
	}
	planned := h.plan(compact)

	err := planned.tryWork(planned.groups[0])

	require.Equal(t, fault.Unsafe, fault.ClassOf(err), err)
	require.Equal(t, before, h.stored())
}
