package step_test

import (
	"fmt"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/intercept"
	"github.com/serac-lakehouse/serac/services/internal/laketest"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

// commitAs stores a real data file at one location, and commits it under another.
func (h *harness) commitAs(stored, named string) {
	source := h.WriteFiles(h.NewRows(2))[0]
	h.fixture.Put(stored, h.fixture.Get(source.FilePath()))
	h.fixture.Remove(source.FilePath())
	builder, err := iceberg.NewDataFileBuilder(h.Load().Spec(), iceberg.EntryContentData, named, iceberg.ParquetFile, nil, nil, nil, source.Count(), source.FileSizeBytes())
	require.NoError(h.t, err)
	h.Change(func(tx *table.Transaction) error {
		return tx.NewRowDelta(nil).AddRows(builder.Build()).Commit(h.t.Context())
	})
}

func (c *custodian) onS3() bool { return strings.HasPrefix(c.Location(), "s3") }

func TestEverySpellingOfAStoreIsOneAndOnlyThePlantedOrphanGoes(t *testing.T) {
	onEveryStore(t, laketest.Options{}, func(t *testing.T, c *custodian) {
		from, spellings := "file://", []string{"file:", "file://", "file://localhost", ""}
		if c.onS3() {
			from, spellings = "s3://", []string{"s3://", "s3a://", "s3n://"}
		}
		for i, spelling := range spellings {
			stored := fmt.Sprintf("%s/data/p=a%%3Ab c+d/%d.parquet", c.Location(), i)
			c.commitAs(stored, strings.Replace(stored, from, spelling, 1))
		}
		orphan, before := c.plant("data/p=a%3Ab c+d/orphan.parquet"), c.files()
		require.Nil(t, c.take(orphans).GetProblem())
		require.ElementsMatch(t, before, append(c.files(), orphan))
	})
}

func TestAnUnknownAuthorityStopsTheSweepAndTheExpiry(t *testing.T) {
	onEveryStore(t, laketest.Options{}, func(_ *testing.T, c *custodian) {
		replaced, _ := c.churn()
		_, key, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(replaced, "file://"), "s3://"), "/")
		c.commitAs(c.fixture.Warehouse()+"/elsewhere", "hdfs://cluster/"+key)
		c.plant("data/orphan")
		c.refuse("hdfs://cluster", expire)
		c.update(table.NewRemoveSnapshotsUpdate([]int64{c.Load().Metadata().Snapshots()[0].SnapshotID}, false))
		c.refuse("hdfs://cluster", orphans)
	})
}

func TestNearMatchesAndHiddenFilesStay(t *testing.T) {
	onEveryStore(t, laketest.Options{}, func(t *testing.T, c *custodian) {
		root := c.Location()
		c.update(table.NewSetLocationUpdate(root + "/"))
		c.commitAs(root+"//data/doubled.parquet", root+"//data/doubled.parquet")
		c.commitAs(root+"/data/p=a%3Ab/escaped.parquet", root+"/data/p=a%3Ab/escaped.parquet")
		if c.onS3() {
			c.plant("data/doubled.parquet")
		}
		for _, name := range []string{"data/p=a:b/escaped.parquet", "metadata/version-hint.text", "_x", ".x", "data/_temporary/0/part", "data/.hive/part"} {
			c.plant(name)
		}
		orphan := c.plant("data/orphan")
		require.Contains(t, c.preview(orphans).GetSkips()[0].GetReason(), "nearly the same path")
		require.Equal(t, []string{orphan}, c.clean(orphans))
	})
}

func TestPartitionThatLooksHiddenIsSwept(t *testing.T) {
	onEveryStore(t, laketest.Options{}, func(t *testing.T, c *custodian) {
		c.partitionBy("id", iceberg.BucketTransform{NumBuckets: 2}, "_bucket")
		c.plant("data/_other=1/orphan")
		orphan := c.plant("data/_bucket=1/orphan")
		require.Equal(t, []string{orphan}, c.clean(orphans))
	})
}

func TestLiveFileThatTheListingLacksStopsTheSweep(t *testing.T) {
	onEveryStore(t, laketest.Options{}, func(_ *testing.T, c *custodian) {
		c.commitAs(c.Location()+"/data/renamed.parquet", c.Location()+"/data/named.parquet")
		c.refuse("data/named.parquet", orphans)
	})
}

func TestSweepOutlastsAWriterThatDeletesItsOldMetadata(t *testing.T) {
	onEveryStore(t, laketest.Options{}, func(t *testing.T, c *custodian) {
		c.AppendFiles(1, 1)
		orphan, walked := c.plant("data/orphan"), c.Load().MetadataLocation()
		c.before(intercept.List, func() {
			c.setProperty("write.metadata.delete-after-commit.enabled", "true")
			c.fixture.Remove(walked)
		})
		require.Contains(t, c.clean(orphans), orphan)
	})
}

func TestAllThatMetadataNamesStaysHoweverOld(t *testing.T) {
	onEveryStore(t, laketest.Options{Partitioned: true}, func(t *testing.T, c *custodian) {
		c.AppendFiles(2, 4)
		c.Delete(1)
		c.Upsert(row{"id": 2, "region": "eu"})
		c.upgradeToV3()
		c.Delete(6)
		c.set("stats.enabled=true")
		c.run(stats)
		c.update(table.NewSetStatisticsUpdate(table.StatisticsFile{SnapshotID: c.head(), StatisticsPath: c.plant("metadata/sketches.stats"), BlobMetadata: []table.BlobMetadata{}}))
		c.alterTables(withOnlyMain)
		c.ahead = 1000 * policy.Day
		require.Empty(t, c.clean(orphans))
	})
}

func TestUnreadableManifestOrListStopsEverything(t *testing.T) {
	onEveryStore(t, laketest.Options{}, func(t *testing.T, c *custodian) {
		_, tagged := c.churn()
		c.tag("old", tagged)
		c.churn()
		c.plant("data/orphan")
		fileIO, err := c.Load().FS(t.Context())
		require.NoError(t, err)
		snapshot := c.Load().SnapshotByID(tagged)
		listed, err := snapshot.Manifests(fileIO)
		require.NoError(t, err)
		for _, location := range []string{snapshot.ManifestList, listed[0].FilePath()} {
			whole := c.fixture.Get(location)
			headerEnd := strings.Index(string(whole), string(whole[len(whole)-16:])) + 16
			for _, content := range [][]byte{nil, whole[:len(whole)-3], whole[:headerEnd]} {
				c.fixture.Put(location, content)
				c.refuse(path.Base(location), expire, orphans)
			}
			c.fixture.Remove(location)
			c.refuse(path.Base(location), expire, orphans)
			c.fixture.Put(location, whole)
		}
	})
}

func TestYoungAndUndatedFilesStay(t *testing.T) {
	onEveryStore(t, laketest.Options{}, func(t *testing.T, c *custodian) {
		c.AppendFiles(3, 2)
		uncommitted, orphan := c.plan(compact).work(), c.plant("data/orphan")
		c.set("orphans.older-than=24h")
		c.ahead = 23 * time.Hour
		require.Empty(t, c.clean(orphans))
		uncommitted.land()

		c.ahead = 25 * time.Hour
		c.alterTables(func(loaded *catalog.Table) { loaded.Store = undated{loaded.Store} })
		require.Empty(t, c.clean(orphans))
		c.serve = nil
		require.Equal(t, []string{orphan}, c.clean(orphans))
	})
}

func TestFlinkCheckpointStaysUntilItIsCommitted(t *testing.T) {
	onEveryStore(t, laketest.Options{}, func(t *testing.T, c *custodian) {
		job, operator := strings.Repeat("a", 32), strings.Repeat("b", 32)
		c.AppendFiles(1, 1)
		base := c.head()
		c.AppendFiles(1, 1)
		// That snapshot's manifest, under Flink's name, is a checkpoint's once the snapshot is gone.
		pending, staged := c.holding(2).FilePath(), fmt.Sprintf("%s/metadata/%s-%s-00000-0-8-00001.avro", c.Location(), job, operator)
		c.fixture.Put(staged, c.fixture.Get(c.Manifests()[0].FilePath()))
		c.update(table.NewSetSnapshotRefUpdate("main", base, table.BranchRef, 0, 0, 0), table.NewRemoveSnapshotsUpdate([]int64{c.head()}, false))
		commit := func(checkpoint string) {
			c.Summary = iceberg.Properties{"flink.job-id": job, "flink.operator-id": operator, "flink.max-committed-checkpoint-id": checkpoint}
			c.AppendFiles(1, 1)
		}
		// A job with a fixed id counts from one again when it starts without its state.
		commit("900")
		commit("7")
		require.NotEmpty(t, c.clean(orphans))
		require.Subset(t, c.files(), []string{pending, staged})
		// Nor has it committed what was rolled back.
		seventh := c.head()
		commit("8")
		c.update(table.NewSetSnapshotRefUpdate("main", seventh, table.BranchRef, 0, 0, 0))
		require.Empty(t, c.clean(orphans))
		commit("8")
		require.ElementsMatch(t, []string{pending, staged}, c.clean(orphans))
	})
}

func TestImplausiblyManyOrphansWaitForAnAdmin(t *testing.T) {
	onEveryStore(t, laketest.Options{}, func(t *testing.T, c *custodian) {
		c.AppendFiles(5, 1)
		for i := range 21 {
			c.plant(fmt.Sprint("data/", i))
		}
		c.refuse("orphans.max-share", orphans)
		c.set("orphans.max-share=100%")
		require.Len(t, c.clean(orphans), 21)
	})
}

func TestCommandThatReviewsManyOrphansIsSafeToPaste(t *testing.T) {
	t.Parallel()
	c := newCustodian(newHarnessOn(t, laketest.New(t), laketest.Options{}))
	c.Table = c.fixture.CreateTable("db.r&d", laketest.Options{Location: c.fixture.Warehouse() + "/research"})
	c.AppendFiles(1, 1)
	for i := range 21 {
		c.plant(fmt.Sprint("data/", i))
	}
	require.Contains(t, c.take(orphans).GetProblem().GetRemedy(), "`serac plan 'lake.db.r&d' --only orphans")
}

func TestWritePathElsewhereIsSweptOnlyOnRequest(t *testing.T) {
	onEveryStore(t, laketest.Options{}, func(t *testing.T, c *custodian) {
		elsewhere := c.fixture.Warehouse() + "/shared"
		c.setProperty("write.data.path", elsewhere)
		replaced, _ := c.churn()
		require.Contains(t, replaced, elsewhere)
		c.fixture.Put(elsewhere+"/somebody", []byte("x"))
		require.Contains(t, c.clean(expire, orphans), replaced)
		require.Contains(t, c.preview(orphans).GetWarnings()[0].GetMessage(), elsewhere)
		c.set("orphans.write-paths=true")
		require.Equal(t, []string{elsewhere + "/somebody"}, c.clean(orphans))
	})
}

func TestOrphanThatIsWrittenAgainBeforeThePurgeStays(t *testing.T) {
	onEveryStore(t, laketest.Options{}, func(t *testing.T, c *custodian) {
		rewritten, orphan := c.plant("data/rewritten"), c.plant("data/orphan")
		c.before("TakeBatch", func() { c.fixture.Put(rewritten, []byte("new")) })
		require.Equal(t, []string{orphan}, c.clean(orphans))
		require.Equal(t, []string{rewritten}, c.ledger(kept))
	})
}

func (c *custodian) restore(locations ...string) *seracv1.Run {
	started, err := seracv1.NewLedgerServiceClient(c.conn).RestoreTrash(c.t.Context(), &seracv1.RestoreTrashRequest{Table: c.Name, Locations: locations})
	require.NoError(c.t, err)
	return c.finish(started.GetRun())
}

func TestTrashIsRestoredEmptiedOrBroughtBackWhenNeeded(t *testing.T) {
	onEveryStore(t, laketest.Options{}, func(t *testing.T, c *custodian) {
		c.AppendFiles(1, 1)
		late := c.WriteFiles(c.NewRows(2))
		wanted, unwanted, occupied := c.plant("data/a b+c%3A"), c.plant("unwanted"), c.plant("occupied")
		c.set("orphans.trash=7d")
		require.ElementsMatch(t, []string{wanted, unwanted, occupied, late[0].FilePath()}, c.clean(orphans))
		require.Len(t, c.fixture.Files(c.Location()+"/_serac-trash"), 4)
		require.Empty(t, c.clean(orphans))
		require.Len(t, c.ledger(trashed), 4)

		c.fixture.Put(occupied, []byte("orphan OCCUPIED"))
		require.Contains(t, c.restore(wanted, occupied).GetProblem().GetMessage(), "another file is there")
		require.Equal(t, "orphan data/a b+c%3A", string(c.fixture.Get(wanted)))
		require.Equal(t, "orphan OCCUPIED", string(c.fixture.Get(occupied)))
		require.Empty(t, c.clean(orphans), "a restored file is swept again")

		c.Change(func(tx *table.Transaction) error { return tx.NewRowDelta(nil).AddRows(late...).Commit(t.Context()) })
		c.set("orphans.trash=0s")
		c.clean(purge)
		require.Empty(t, c.fixture.Files(c.Location()+"/_serac-trash"))
		require.Len(t, c.Rows(), 3)
		require.ElementsMatch(t, []string{unwanted, occupied}, c.ledger(deleted))
	})
}

func TestTrashOutlivesTheLossOfTheLedger(t *testing.T) {
	onEveryStore(t, laketest.Options{}, func(t *testing.T, lost *custodian) {
		orphan := lost.plant("data/orphan")
		lost.set("orphans.trash=7d")
		lost.clean(orphans)

		c := newCustodian(lost.harness)
		c.set("orphans.trash=7d")
		require.Empty(t, c.clean(orphans))
		require.Nil(t, c.restore(strings.TrimPrefix(orphan, "file://")).GetProblem())
		require.Equal(t, "orphan data/orphan", string(c.fixture.Get(orphan)))
	})
}

func TestCopyInTheTrashIsNeverEmptiedAsItsOriginalGoes(t *testing.T) {
	onEveryStore(t, laketest.Options{}, func(t *testing.T, c *custodian) {
		// A purge made the copy and died, and its ledger was lost.
		orphan, copied := c.plant("data/orphan"), c.Location()+"/_serac-trash/data/orphan"
		c.fixture.Put(copied, c.fixture.Get(orphan))
		c.set("orphans.trash=1ms")
		c.clean(orphans)
		require.True(t, c.fixture.Exists(orphan) || c.fixture.Exists(copied), "it went without its time in the trash")

		c.set("orphans.trash=0s")
		c.clean(purge)
		c.clean(orphans)
		c.requireNoLeak()
	})
}

func TestFileThatTheTableNamesInTheTrashStays(t *testing.T) {
	onEveryStore(t, laketest.Options{}, func(t *testing.T, c *custodian) {
		c.plant("rescued.parquet")
		c.set("orphans.trash=7d")
		c.clean(orphans)
		inTrash := c.Location() + "/_serac-trash/rescued.parquet"
		c.commitAs(inTrash, inTrash)
		c.set("orphans.trash=0s")
		require.Empty(t, c.clean(purge))

		asked := c.plant("asked.parquet")
		c.set("orphans.trash=7d")
		c.clean(orphans)
		c.commitAs(c.Location()+"/_serac-trash/asked.parquet", c.Location()+"/_serac-trash/asked.parquet")
		c.fixture.Put(c.Location()+"/_serac-trash/asked.parquet", []byte("orphan asked.parquet")) // As the ledger knows it.
		require.Nil(t, c.restore(asked).GetProblem())
		require.True(t, c.fixture.Exists(asked))
		c.requireIntact()
	})
}
