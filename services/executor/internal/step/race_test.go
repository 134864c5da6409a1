package step_test

import (
	"fmt"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/laketest"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

func TestAppendDuringAnyStepsCommitSurvivesAndCostsNoWork(t *testing.T) {
	for _, name := range []seracv1.Step{compact, deletes, manifests, stats} {
		t.Run(name.String(), func(t *testing.T) {
			h := newHarness(t, laketest.Options{Partitioned: true}, "stats.enabled=true")
			for range 3 {
				h.AppendFiles(1, 3)
			}
			h.Delete(1)
			h.Delete(2)
			planned := h.plan(name).work()
			h.beforeCommit(func() { h.Append(row{"id": 99, "region": "eu"}) })

			report := planned.commit()

			require.Empty(t, report.GetStaleUnits())
			require.NotEmpty(t, report.GetEffect().String())
			require.Equal(t, "3 4 5 6 7 8 99 9", h.ids())
		})
	}
}

func TestLatePositionDeletesFollowTheirRows(t *testing.T) {
	inVersions(t, []int{2, 3}, func(t *testing.T, version int) {
		h := newHarness(t, laketest.Options{Version: version, Partitioned: true}, "compact.target-file-size=30KiB")
		h.AppendFiles(8, 1000)
		h.Delete(1, 2, 1500)
		h.DeleteEqual(byID, row{"id": 3, "region": "eu"}, row{"id": 4000, "region": "eu"})
		planned := h.plan(compact).work()
		h.Delete(4, 1501, 4001, 8000)
		h.beforeCommit(func() { h.Delete(5, 7000) })

		require.Empty(t, planned.commit().GetStaleUnits())

		require.Len(t, h.Rows(), 8000-11)
		gone := iceberg.IsIn(iceberg.Reference("id"), int64(1), 2, 3, 4, 5, 1500, 1501, 4000, 4001, 7000, 8000)
		require.Empty(t, h.Rows(table.WithRowFilter(gone)))
		require.Greater(t, len(h.DataFiles()), 1, "the deletes must cross outputs")
		var carried int64
		for _, file := range h.DeleteFiles() {
			carried += file.Count()
			require.Equal(t, map[int]any{1000: "eu"}, file.Partition())
		}
		require.EqualValues(t, 6, carried, "only the late deletes are left")
	})
}

func TestLatePositionDeleteOfARowThatEqualityDroppedDeletesNoOther(t *testing.T) {
	h := newHarness(t, laketest.Options{})
	h.AppendFiles(2, 3)
	h.DeleteEqual(byID, row{"id": 2})
	planned := h.plan(compact).work()
	h.DeletePosition(1, h.holding(1), h.holding(4))

	planned.land()

	require.Equal(t, "1 3 4 6", h.ids())
	require.Len(t, h.DeleteFiles(), 1)
}

func TestLatePositionDeleteFollowsAMovedRowToItsPartition(t *testing.T) {
	h := newHarness(t, laketest.Options{})
	h.AppendFiles(2, 2, "eu", "us")
	h.partitionBy("region", iceberg.IdentityTransform{}, "region")
	planned := h.plan(compact).work()
	h.DeletePosition(1, h.holding(5))

	planned.land()

	require.Equal(t, "1 2 3 4 5 7 8", h.ids())
	require.Equal(t, map[int]any{1000: "us"}, h.DeleteFiles()[0].Partition())
	require.EqualValues(t, 1, h.DeleteFiles()[0].SpecID())
}

func TestLatePositionDeleteReplansAMoveThatWasStaged(t *testing.T) {
	h := newHarness(t, laketest.Options{})
	h.AppendFiles(2, 100)
	h.partitionBy("id", iceberg.BucketTransform{NumBuckets: 20}, "bucket")
	planned := h.plan(compact).work()
	h.DeletePosition(0, h.holding(1))
	planned.lose()
}

func TestLateEqualityDeleteAppliesToTheOutputs(t *testing.T) {
	h := newHarness(t, laketest.Options{})
	h.AppendFiles(3, 1)
	planned := h.plan(compact).work()
	h.DeleteEqual(byID, row{"id": 2})
	h.AppendFiles(1, 1)

	planned.land()
	require.Equal(t, "1 3 4", h.ids())

	h.set("manifests.min-input-files=2")
	h.plan(manifests).work().land()
	require.Equal(t, "1 3 4", h.ids())
}

func TestLateEqualityDeleteOnAColumnThatTheOutputsLackReplans(t *testing.T) {
	h := newHarness(t, laketest.Options{})
	h.AppendFiles(2, 1)
	withNote := h.Load().Schema().ID
	h.dropColumn("note")
	planned := h.plan(compact).work()
	h.update(table.NewSetCurrentSchemaUpdate(withNote))
	h.DeleteEqual([]int{laketest.FieldNote}, row{"note": "any"})
	planned.lose()
}

func TestGroupWhoseInputWasRemovedIsDroppedAndOthersCommit(t *testing.T) {
	h := newHarness(t, laketest.Options{Partitioned: true}, "compact.rewrite-all=true")
	h.AppendFiles(3, 2, "eu", "us")
	planned := h.plan(compact).work()
	h.Overwrite(1)
	before := h.Rows()

	report := planned.commit()
	require.Equal(t, []int32{0}, report.GetStaleUnits())
	require.EqualValues(t, 3, report.GetEffect().GetDataFilesRemoved())

	again, err := planned.tryPlan(planned.staleGroups(report)...)
	require.NoError(t, err)
	require.Len(t, again.groups, 1, "only the group that lost is planned again")
	again.work().land()
	require.Len(t, h.DataFiles(), 2)
	require.Equal(t, before, h.Rows())
}

func TestSecondCompactionOfTheSameFilesCommitsNothing(t *testing.T) {
	h := newHarness(t, laketest.Options{})
	h.AppendFiles(3, 1)
	first, second := h.plan(compact).work(), h.plan(compact).work()
	first.land()
	second.lose()
}

func TestRollbackPastThePlanCommitsNothing(t *testing.T) {
	h := newHarness(t, laketest.Options{})
	h.AppendFiles(2, 2)
	beforeDelete := h.Load().CurrentSnapshot().SnapshotID
	h.DeleteEqual(byID, row{"id": 1})
	planned := h.plan(compact).work()
	h.Change(func(tx *table.Transaction) error { return tx.RollbackToSnapshot(beforeDelete) })
	h.AppendFiles(1, 1)

	planned.lose()
	require.Equal(t, "1 2 3 4 5", h.ids())
}

func TestDeleteThatIsTakenAwayAfterThePlanReplans(t *testing.T) {
	for name, remove := range map[string]func(h *harness){
		"position": func(h *harness) { h.Delete(1) },
		"equality": func(h *harness) { h.DeleteEqual(byID, row{"id": 1}) },
	} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t, laketest.Options{})
			h.AppendFiles(2, 2)
			undeleted := *h.Load().CurrentSnapshot()
			remove(h)
			planned := h.plan(compact).work()
			head := h.Load().CurrentSnapshot()
			undeleted.SnapshotID, undeleted.ParentSnapshotID, undeleted.SequenceNumber, undeleted.TimestampMs = 7, &head.SnapshotID, head.SequenceNumber+1, head.TimestampMs
			h.update(table.NewAddSnapshotUpdate(&undeleted), table.NewSetSnapshotRefUpdate("main", 7, table.BranchRef, 0, 0, 0))

			planned.lose()
			require.Equal(t, "1 2 3 4", h.ids())
		})
	}
}

func TestTableRecreatedUnderItsNameGetsNoCommit(t *testing.T) {
	h := newHarness(t, laketest.Options{})
	h.AppendFiles(2, 1)
	planned := h.plan(compact).work()
	h.beforeCommit(func() {
		require.NoError(t, h.fixture.Catalog.DropTable(t.Context(), h.Identifier))
		h.fixture.CreateTable("db.events", laketest.Options{}).AppendFiles(1, 1)
	})

	_, err := planned.tryCommit("task", planned.groups...)

	require.ErrorContains(t, err, "dropped, and another was created")
	require.Equal(t, 1, h.Snapshots())
}

func TestDroppedTableIsNotCreatedByACommit(t *testing.T) {
	h := newHarness(t, laketest.Options{})
	h.AppendFiles(2, 1)
	planned := h.plan(compact).work()
	h.beforeCommit(func() { require.NoError(t, h.fixture.Catalog.DropTable(t.Context(), h.Identifier)) })

	_, err := planned.tryCommit("task", planned.groups...)

	require.True(t, fault.Is(err, fault.NotFound), err)
	exists, err := h.fixture.Catalog.CheckTableExists(t.Context(), h.Identifier)
	require.NoError(t, err)
	require.False(t, exists)
}

func TestUpgradeDuringACommitReplans(t *testing.T) {
	h := newHarness(t, laketest.Options{})
	h.AppendFiles(2, 1)
	planned := h.plan(compact).work()
	h.beforeCommit(func() { h.upgradeToV3() })

	require.Len(t, planned.commit().GetStaleUnits(), 1)
	require.Equal(t, 1, h.Snapshots())
}

func TestFilesKeepTheirSpecBesideEqualityDeletesUnlessAskedToMove(t *testing.T) {
	h := newHarness(t, laketest.Options{Partitioned: true})
	h.AppendFiles(2, 2)
	h.DeleteEqual(byID, row{"id": 1, "region": "eu"})
	h.partitionBy("id", iceberg.BucketTransform{NumBuckets: 1}, "bucket")
	h.run(compact)
	require.EqualValues(t, 0, h.DataFiles()[0].SpecID())

	h.Upsert(row{"id": 9, "region": "eu"})
	h.set("compact.move-equality-deleted=true", "compact.rewrite-all=true")
	h.run(compact)
	for _, file := range h.DataFiles() {
		require.EqualValues(t, 1, file.SpecID())
	}
}

func TestMoveReplansOnANewEqualityDeleteInEitherSpec(t *testing.T) {
	for specID := range 2 {
		t.Run(fmt.Sprint("spec ", specID), func(t *testing.T) {
			h := newHarness(t, laketest.Options{Partitioned: true})
			h.AppendFiles(2, 2)
			h.partitionBy("id", iceberg.BucketTransform{NumBuckets: 1}, "bucket")
			planned := h.plan(compact).work()
			if specID == 0 {
				h.update(table.NewSetDefaultSpecUpdate(0))
			}
			h.DeleteEqual(byID, row{"id": 1, "region": "eu"})
			planned.lose()
		})
	}
}

func TestWriterThatAlwaysWinsEndsInARetryWithItsCause(t *testing.T) {
	h := newHarness(t, laketest.Options{Properties: map[string]string{"commit.retry.num-retries": "1", "commit.retry.min-wait-ms": "1"}})
	h.AppendFiles(2, 1)
	planned := h.plan(compact).work()
	race := func(send func() error) error {
		h.AppendFiles(1, 1)
		return send()
	}
	h.onCommit(race, race)

	_, err := planned.tryCommit("task", planned.groups...)
	require.ErrorContains(t, err, "other writers committed first 2 times")
	require.Equal(t, fault.Transient, fault.ClassOf(err))

	planned.land()
}

func TestFilesKeepTheirSpecAfterCompactionHasRetiredTheEqualityDeletes(t *testing.T) {
	h := newHarness(t, laketest.Options{Partitioned: true}, "compact.rewrite-all=true")
	h.AppendFiles(2, 2)
	h.Upsert(row{"id": 1, "region": "eu"})
	h.partitionBy("id", iceberg.BucketTransform{NumBuckets: 2}, "bucket")
	h.run(compact)
	require.Empty(t, h.DeleteFiles())
	h.run(compact)

	h.update(table.NewSetDefaultSpecUpdate(0)) // The writer has not been restarted.
	h.Upsert(row{"id": 1, "region": "eu"})
	require.Equal(t, "1 2 3 4", h.ids())
}

func TestWriterOnAnotherBranchIsAConflictLikeAnyOther(t *testing.T) {
	h := newHarness(t, laketest.Options{Properties: map[string]string{"commit.retry.min-wait-ms": "1"}}, "branch=audit")
	h.AppendFiles(2, 1)
	h.update(table.NewSetSnapshotRefUpdate("audit", h.Load().CurrentSnapshot().SnapshotID, table.BranchRef, 0, 0, 0))
	planned := h.plan(compact).work()
	race := func(send func() error) error {
		h.AppendFiles(1, 1)
		return send()
	}
	h.onCommit(race, race, race, race)

	require.Equal(t, "1 2", h.ids(table.WithSnapshotID(planned.commit().GetSnapshotId())))
}

func TestDeleteFileThatAWriterCommittedTwiceIsAppliedByItsNewerEntry(t *testing.T) {
	for _, name := range []seracv1.Step{compact, deletes} {
		t.Run(name.String(), func(t *testing.T) {
			h := newHarness(t, laketest.Options{}, "deletes.convert-equality=true")
			h.AppendFiles(2, 2)
			h.DeleteEqual(byID, row{"id": 1})
			h.Append(row{"id": 1}, row{"id": 9})
			h.DeleteEqual(byID, row{"id": 9})
			early := h.plan(name).work()
			replayed := h.DeleteFiles()
			h.Change(func(tx *table.Transaction) error {
				return tx.NewRowDelta(nil).AddDeletes(replayed...).Commit(t.Context())
			})

			early.commit()
			require.Equal(t, "2 3 4", h.ids())

			h.run()
			require.Equal(t, "2 3 4", h.ids())
			for _, file := range h.DeleteFiles() {
				require.NotEqual(t, iceberg.EntryContentEqDeletes, file.ContentType())
			}
		})
	}
}
