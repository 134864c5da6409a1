package step_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/serac-lakehouse/serac/services/internal/lake/intercept"
	"github.com/serac-lakehouse/serac/services/internal/laketest"
)

// smallOnly makes files of a few rows small, and files of 500 rows well-sized.
var smallOnly = []string{"compact.min-file-size=4KiB"}

func TestCompactionAppliesEveryKindOfDeleteAndLeavesNoDeadOne(t *testing.T) {
	inVersions(t, []int{2, 3}, func(t *testing.T, version int) {
		h := newHarness(t, laketest.Options{Version: version, Partitioned: true})
		h.AppendFiles(2, 2, "eu", "us")
		h.Upsert(row{"id": 1, "region": "eu", "note": "second"})
		h.Upsert(row{"id": 1, "region": "eu", "note": "third"})
		h.Delete(2, 3)

		effect := h.plan(compact).work().land().GetEffect()

		require.Equal(t, "1 4 5 6 7 8", h.ids())
		require.Contains(t, strings.Join(h.Rows(), ""), "third")
		require.EqualValues(t, 4, effect.GetDeletedRowsDropped())
		require.Empty(t, h.DeleteFiles())
		h.requireSettled()
	})
}

func TestGroupWhoseRowsAreAllDeletedLeavesNoFile(t *testing.T) {
	h := newHarness(t, laketest.Options{})
	h.AppendFiles(2, 1)
	h.DeleteEqual(byID, row{"id": 1}, row{"id": 2})
	h.run(compact)
	require.Empty(t, h.Entries())
}

func TestDeleteThresholdsChooseWellSizedFiles(t *testing.T) {
	h := newHarness(t, laketest.Options{}, smallOnly...)
	h.AppendFiles(2, 500)
	h.Delete(1)
	h.Delete(2, 501)
	require.Empty(t, h.plan(compact).groups)

	for _, setting := range []string{"compact.delete-file-threshold=2", "compact.delete-ratio-threshold=0.4%"} {
		h.policy["compact.delete-file-threshold"] = "3"
		h.set(setting)
		require.Equal(t, "1 file over a delete threshold", h.plan(compact).groups[0].GetAction().GetReason())
	}
	h.run(compact)
	require.Len(t, h.DeleteFiles(), 1, "the other file is under both thresholds")
}

func TestSharedDeleteFileStaysUntilItsLastTargetIsCompacted(t *testing.T) {
	h := newHarness(t, laketest.Options{}, smallOnly...)
	h.AppendFiles(2, 2)
	h.AppendFiles(4, 500)
	h.DeletePosition(0, h.holding(1), h.holding(5))

	h.run(compact)
	require.Len(t, h.DeleteFiles(), 1)
	require.Len(t, h.Rows(), 2002)

	h.set("compact.where=id BETWEEN 5 AND 9", "compact.rewrite-all=true")
	h.run(compact)
	require.Empty(t, h.DeleteFiles(), "its content shows that it is for none of the files that it could be for")
}

func TestVectorThatSharesAPuffinFileOutlivesItsNeighbour(t *testing.T) {
	h := newHarness(t, laketest.Options{Version: 3}, smallOnly...)
	h.AppendFiles(2, 2)
	h.AppendFiles(1, 500)
	h.Delete(1, 5)
	require.Equal(t, h.DeleteFiles()[0].FilePath(), h.DeleteFiles()[1].FilePath())

	h.run()

	require.Len(t, h.DeleteFiles(), 1)
	require.Len(t, h.Rows(), 502)
}

func TestEqualityDeleteBindsItsOwnSpecAndPartition(t *testing.T) {
	h := newHarness(t, laketest.Options{}, "compact.rewrite-all=true")
	key := func(region, note string) row { return row{"id": 1, "region": region, "note": note} }
	h.Append(key("eu", "unpartitioned"))
	h.partitionBy("region", iceberg.IdentityTransform{}, "region")
	h.Append(key("eu", "deleted"), key("us", "other partition"))
	h.unpartition("region")
	h.partitionBy("note", iceberg.IdentityTransform{}, "note")
	h.Append(key("look-alike", "eu"))
	h.update(table.NewSetDefaultSpecUpdate(1))
	h.DeleteEqual(byID, key("eu", ""))

	h.run(compact)
	require.Len(t, h.Rows(), 3)
	require.NotContains(t, strings.Join(h.Rows(), ""), "deleted")

	h.update(table.NewSetDefaultSpecUpdate(0))
	h.DeleteEqual(byID, key("", ""))
	h.run(compact)
	require.Empty(t, h.Entries(), "under an unpartitioned spec it is global")
}

func TestNullKeyMatchesOnlyNull(t *testing.T) {
	for want, key := range map[string]any{"0 1": nil, "1 null": 0} {
		h := newHarness(t, laketest.Options{})
		h.Append(row{"id": nil}, row{"id": 0})
		h.Append(row{"id": 1})
		h.DeleteEqual(byID, row{"id": key})
		h.run(compact)
		require.Equal(t, want, h.ids())
	}
}

func TestEqualityColumnThatWasDroppedAndWhoseNameWasReusedStillDeletes(t *testing.T) {
	h := newHarness(t, laketest.Options{})
	h.Append(row{"id": 1, "note": "gone"}, row{"id": 2, "note": "kept"}, row{"id": 3})
	h.DeleteEqual([]int{laketest.FieldNote}, row{"note": "gone"})
	h.dropColumn("note")
	h.addColumn("note", iceberg.PrimitiveTypes.String)
	h.Append(row{"id": 4, "note": "gone"})

	h.plan(compact).work().commit()

	require.Equal(t, "2 3 4", h.ids())
	require.NotContains(t, strings.Join(h.Rows(), ""), "kept")
}

func TestEqualityDeleteThatLacksItsKeyColumnIsLeftAlone(t *testing.T) {
	h := newHarness(t, laketest.Options{}, "deletes.convert-equality=true")
	h.AppendFiles(2, 2)
	keyless := h.WriteFiles(h.NewRows(1))[0]
	h.addColumn("later", iceberg.PrimitiveTypes.String)
	entry, err := iceberg.NewDataFileBuilder(h.Load().Spec(), iceberg.EntryContentEqDeletes, keyless.FilePath(), iceberg.ParquetFile, nil, nil, nil, 1, keyless.FileSizeBytes())
	require.NoError(t, err)
	h.Change(func(tx *table.Transaction) error {
		return tx.NewRowDelta(nil).AddDeletes(entry.EqualityFieldIDs([]int{laketest.FieldAmount + 1}).Build()).Commit(t.Context())
	})

	for _, planned := range []*round{h.plan(compact), h.plan(deletes)} {
		require.Zero(t, planned.work().commit().GetSnapshotId())
		require.Contains(t, planned.skips[0].GetReason(), `lacks the column "later"`)
	}
}

func TestEqualityDeletesBeyondTheBudgetSpillAndAreReadOnce(t *testing.T) {
	h := newHarness(t, laketest.Options{})
	h.memory = 16 << 20
	padding := strings.Repeat("k", 400)
	rowsFrom := func(first, step, count int) (rows []row) {
		for i := range count {
			rows = append(rows, row{"id": first + i*step, "note": fmt.Sprint(padding, first+i*step)})
		}
		return rows
	}
	h.Append(rowsFrom(0, 1, 3000)...)
	for i := range 10 {
		h.DeleteEqual([]int{laketest.FieldNote}, rowsFrom(i/2*9000+i%2, 3, 3000)...) // 12 MB of keys in all.
	}
	h.Append(rowsFrom(0, 3, 10)...)
	var mutex sync.Mutex
	reads := map[string]int{}
	h.lake.Hook = func(call intercept.Call, do func() error) error {
		mutex.Lock()
		defer mutex.Unlock()
		reads[call.Location]++
		return do()
	}
	deleteFiles := h.DeleteFiles()

	planned := h.plan(compact).work()
	planned.land()

	require.Empty(t, planned.skips)
	require.Len(t, h.Rows(), 1010)
	require.DirExists(t, h.fixture.Dir+"/scratch")
	for _, file := range deleteFiles {
		require.Equal(t, 1, reads[file.FilePath()])
	}
}

func TestSmallPositionDeletesMergeByTheTablesGranularity(t *testing.T) {
	for granularity, want := range map[string]int{"file": 2, "partition": 1} {
		h := newHarness(t, laketest.Options{Properties: map[string]string{"write.delete.granularity": granularity}}, smallOnly...)
		h.AppendFiles(2, 500)
		for position := range 3 {
			h.DeletePosition(position, h.holding(1))
			h.DeletePosition(position, h.holding(501))
		}
		newest := h.Load().CurrentSnapshot().SequenceNumber

		h.run()

		require.Len(t, h.DeleteFiles(), want, granularity)
		for _, entry := range h.Entries() {
			require.LessOrEqual(t, entry.SequenceNum(), newest)
		}
		h.requireSettled()
	}
}

// rewriteAsAnotherEngine replaces every data file, and leaves the delete files as Spark does.
func rewriteAsAnotherEngine(h *harness, rows ...row) {
	h.DropDataFiles()
	h.Append(rows...)
}

func TestDanglingDeletesOfAllKindsGoButAnUpsertDuringTheSweepStays(t *testing.T) {
	h := newHarness(t, laketest.Options{Partitioned: true})
	h.AppendFiles(2, 3)
	h.DeletePosition(0, h.holding(1), h.holding(4))
	h.DeleteEqual(byID, row{"id": 2, "region": "eu"})
	h.upgradeToV3()
	h.AppendFiles(1, 2)
	h.Delete(7)
	h.DropDataFiles()
	require.Len(t, h.DeleteFiles(), 3)
	planned := h.plan(deletes).work()
	h.beforeCommit(func() { h.Upsert(row{"id": 1, "region": "new"}) })

	require.EqualValues(t, 3, planned.commit().GetEffect().GetDeleteFilesRemoved())

	require.Len(t, h.DeleteFiles(), 1)
	require.Equal(t, table.OpReplace, h.summary().Operation)
}

func TestEqualityDeletesConvertToPositionsAsAnOverwrite(t *testing.T) {
	inVersions(t, []int{2, 3}, func(t *testing.T, version int) {
		h := newHarness(t, laketest.Options{Partitioned: true}, smallOnly...)
		h.AppendFiles(3, 500)
		h.DeletePosition(0, h.holding(1), h.holding(501))
		if version == 3 {
			h.upgradeToV3()
		}
		h.Delete(1001)
		h.DeleteEqual(byID, row{"id": 2, "region": "eu"}, row{"id": 1002, "region": "eu"})
		h.unpartition("region")
		h.DeleteEqual(byID, row{"id": 3})
		h.set("deletes.min-input-files=9")
		require.Empty(t, h.plan(deletes).groups, "conversion is by opt-in")
		h.set("deletes.convert-equality=true")

		h.plan(deletes).work().land()

		require.Len(t, h.Rows(), 1494)
		require.Equal(t, table.OpOverwrite, h.summary().Operation)
		for _, entry := range h.Entries() {
			file := entry.DataFile()
			require.NotEqual(t, iceberg.EntryContentEqDeletes, file.ContentType())
			if file.ContentType() == iceberg.EntryContentPosDeletes && entry.SnapshotID() == h.Load().CurrentSnapshot().SnapshotID {
				require.Equal(t, h.Load().CurrentSnapshot().SequenceNumber, entry.SequenceNum())
			}
		}
		if version == 3 {
			require.Len(t, h.DeleteFiles(), 3, "one vector for each data file, and nothing else")
		}
	})
}

func TestConversionReplansWhenItsDataFilesOrTheirVectorsChange(t *testing.T) {
	for name, interfere := range map[string]func(h *harness){
		"new vector": func(h *harness) { h.Delete(2) },
		"rewrite":    func(h *harness) { rewriteAsAnotherEngine(h, row{"id": 2}) },
	} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t, laketest.Options{Version: 3}, "deletes.convert-equality=true")
			h.AppendFiles(1, 3)
			h.DeleteEqual(byID, row{"id": 1})
			planned := h.plan(deletes).work()
			interfere(h)
			planned.lose()
		})
	}
}

func TestConversionReplansWhenAnEarlierPlannedRewriteLandsFirst(t *testing.T) {
	h := newHarness(t, laketest.Options{}, "deletes.convert-equality=true")
	h.AppendFiles(2, 2)
	rewriting := h.plan(compact).work()
	h.DeleteEqual(byID, row{"id": 1})
	converting := h.plan(deletes).work()
	rewriting.land()
	converting.lose()
}

func TestRewritePlannedBeforeAConversionKeepsTheRowGone(t *testing.T) {
	inVersions(t, []int{2, 3}, func(t *testing.T, version int) {
		h := newHarness(t, laketest.Options{Version: version}, "deletes.convert-equality=true")
		h.AppendFiles(2, 2)
		rewriting := h.plan(compact).work()
		h.DeleteEqual(byID, row{"id": 1})
		h.run(deletes)
		rewriting.land()
		require.Equal(t, "2 3 4", h.ids())
	})
}

func TestPositionDeleteFilesBecomeVectorsAfterAnUpgrade(t *testing.T) {
	h := newHarness(t, laketest.Options{})
	h.AppendFiles(2, 5)
	h.DeletePosition(0, h.holding(1), h.holding(6))
	h.DeletePosition(1, h.holding(1))
	h.upgradeToV3()

	h.run(deletes)

	require.Len(t, h.DeleteFiles(), 2)
	for _, file := range h.DeleteFiles() {
		require.Equal(t, iceberg.PuffinFile, file.FileFormat())
	}
}
