package step_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/intercept"
	"github.com/serac-lakehouse/serac/services/internal/laketest"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

const (
	waiting  = seracv1.LedgerState_LEDGER_STATE_WAITING
	trashed  = seracv1.LedgerState_LEDGER_STATE_TRASHED
	deleted  = seracv1.LedgerState_LEDGER_STATE_DELETED
	kept     = seracv1.LedgerState_LEDGER_STATE_KEPT
	proposed = seracv1.LedgerState_LEDGER_STATE_PROPOSED
)

func TestExpiryFreesExactlyWhatItsPlanSaysAndNothingElseNeeds(t *testing.T) {
	onEveryStore(t, laketest.Options{Partitioned: true}, func(t *testing.T, c *custodian) {
		pinned, tagged := c.churn()
		c.tag("audit", tagged)
		replaced, _ := c.churn()
		c.set("stats.enabled=true")
		c.Delete(2)
		c.Upsert(row{"id": 3, "region": "eu"})
		c.run(stats)
		c.run(compact)
		rows, taggedRows, sizes := c.Rows(), c.Rows(table.WithSnapshotID(tagged)), map[string]int{}
		for _, location := range c.files() {
			sizes[location] = len(c.fixture.Get(location))
		}

		plan := c.preview(expire)
		require.Len(t, plan.GetSnapshots(), c.Snapshots()-2)
		require.Equal(t, "the tag audit", plan.GetPins()[0].GetReason())
		require.Greater(t, plan.GetPins()[0].GetBytes(), int64(sizes[pinned]))
		require.Contains(t, plan.GetWarnings()[0].GetMessage(), "one snapshot")
		gone, bytes := c.clean(expire), 0
		for _, location := range gone {
			bytes += sizes[location]
		}
		require.Contains(t, gone, replaced)
		require.ElementsMatch(t, gone, c.ledger(deleted))
		require.EqualValues(t, len(gone), plan.GetPredicted().GetFilesFreed())
		require.EqualValues(t, bytes, plan.GetPredicted().GetBytesFreed())
		require.Equal(t, rows, c.Rows())
		require.Equal(t, taggedRows, c.Rows(table.WithSnapshotID(tagged)))
		c.requireNoLeak()

		before := c.Load().MetadataLocation()
		require.Empty(t, c.clean(expire, orphans))
		require.Equal(t, before, c.Load().MetadataLocation())
	})
}

func TestPuffinFileStaysWhileOneOfItsVectorsIsLive(t *testing.T) {
	onEveryStore(t, laketest.Options{Version: 3}, func(t *testing.T, c *custodian) {
		c.AppendFiles(1, 2)
		c.AppendFiles(1, 50)
		c.Delete(1, 3)
		vectors := c.DeleteFiles()
		require.Len(t, vectors, 2)
		require.Equal(t, vectors[0].FilePath(), vectors[1].FilePath())
		small, rows := c.holding(1).FilePath(), c.Rows()
		c.set("compact.where=id <= 2")
		c.run(compact)
		require.Len(t, c.DeleteFiles(), 1)

		require.Contains(t, c.clean(expire, orphans), small)
		require.Equal(t, rows, c.Rows())
	})
}

func TestFilesWaitForTheDelayAndAreKeptIfTheTableComesToNeedThem(t *testing.T) {
	onEveryStore(t, laketest.Options{}, func(t *testing.T, c *custodian) {
		c.AppendFiles(1, 3)
		first := c.DataFiles()[0]
		c.Overwrite(1)
		other, _ := c.churn()
		c.set("delete.delay=1h")
		require.Empty(t, c.clean(expire, orphans))
		require.Subset(t, c.ledger(waiting), []string{first.FilePath(), other})

		c.set("delete.delay=0s")
		var loads int
		c.lake.Hook = func(call intercept.Call, do func() error) error {
			// The third is the last look before the deletion, after the proof.
			if call.Operation == intercept.Load {
				if loads++; loads == 3 {
					c.Change(func(tx *table.Transaction) error { return tx.AddDataFiles(t.Context(), []iceberg.DataFile{first}, nil) })
				}
			}
			return do()
		}
		require.Contains(t, c.clean(purge), other)
		require.Equal(t, []string{first.FilePath()}, c.ledger(kept))
	})
}

func TestRefMadeWhileAnExpiryIsOnItsWay(t *testing.T) {
	races := map[string]func(c *custodian, snapshotID int64){
		"tag": func(c *custodian, id int64) { c.tag("late", id) },
		"rollback": func(c *custodian, id int64) {
			c.update(table.NewSetSnapshotRefUpdate("main", id, table.BranchRef, 0, 0, 0))
		},
	}
	for _, name := range []string{"tag", "rollback", "rollback over REST"} {
		t.Run(name+" survives", func(t *testing.T) {
			onEveryStore(t, laketest.Options{}, func(t *testing.T, c *custodian) {
				race, isREST := strings.CutSuffix(name, " over REST")
				if isREST {
					c.alterTables(asREST)
				}
				_, id := c.churn()
				c.churn()
				rows := c.Rows(table.WithSnapshotID(id))
				c.set("expire.keep-staged=0s")
				c.beforeCommit(func() { races[race](c, id) })
				require.NotEmpty(t, c.clean(expire))
				require.Equal(t, rows, c.Rows(table.WithSnapshotID(id)))
			})
		})
	}
	for _, dies := range []bool{false, true} {
		t.Run(fmt.Sprint("tag over REST is lost, and holds every purge; executor dies=", dies), func(t *testing.T) {
			onEveryStore(t, laketest.Options{}, func(t *testing.T, c *custodian) {
				c.alterTables(asREST)
				_, id := c.churn()
				files, sent := c.files(), false
				c.abandon = dies
				c.lake.Hook = func(call intercept.Call, do func() error) error {
					if sent && dies {
						return errInjected
					}
					if call.Operation == intercept.Commit {
						c.tag("late", id)
						sent = true
					}
					return do()
				}
				run := c.take(expire)
				if c.lake.Hook = nil; dies {
					c.AppendFiles(1, 1)
					run = c.take(purge)
				}
				require.Contains(t, run.GetProblem().GetMessage(), `tag "late"`)
				require.Subset(t, c.files(), files)
				_, err := seracv1.NewRunServiceClient(c.conn).StartRun(t.Context(), &seracv1.StartRunRequest{Table: c.Name, Steps: []seracv1.Step{purge}})
				require.ErrorContains(t, err, "set aside")

				_, err = seracv1.NewTableServiceClient(c.conn).ResumeTables(t.Context(), &seracv1.ResumeTablesRequest{Match: c.Name})
				require.NoError(t, err)
				require.Empty(t, c.clean(purge), "the lost snapshot's files are for the trash, and not for outright deletion")
			})
		})
	}
}

func TestFloorsAreRecordedAndBindASeracThatWasNeverToldOfThem(t *testing.T) {
	for key, value := range map[string]string{"hold": "true", "expire.minimum": "90d"} {
		t.Run(key, func(t *testing.T) {
			onEveryStore(t, laketest.Options{}, func(t *testing.T, elsewhere *custodian) {
				elsewhere.churn()
				admin := newCustodian(elsewhere.harness, policy.Rule{Settings: policy.Settings{key: value}})
				require.Empty(t, admin.clean(expire))
				require.Equal(t, value, admin.Load().Properties()["serac."+key])

				files := elsewhere.files()
				elsewhere.take(expire, orphans)
				require.Equal(t, files, elsewhere.files())
				require.Equal(t, 2, elsewhere.Snapshots())
			})
		})
	}
}

func TestHoldOrGCDisabledAfterTheExpiryStopsThePurge(t *testing.T) {
	onEveryStore(t, laketest.Options{}, func(t *testing.T, c *custodian) {
		replaced, _ := c.churn()
		c.set("delete.delay=1h")
		c.clean(expire)
		c.set("delete.delay=0s")

		c.before("TakeBatch", func() { c.setProperty("serac.hold", "case 12") })
		require.Empty(t, c.clean(purge))
		c.setProperty("serac.hold", "false")
		c.setProperty("gc.enabled", "false")
		c.refuse("gc.enabled", purge)
		c.setProperty("gc.enabled", "TRUE")
		require.Contains(t, c.clean(purge), replaced)
	})
}

func TestSwitchThatGoesOffStopsTheNextBatch(t *testing.T) {
	onEveryStore(t, laketest.Options{}, func(t *testing.T, c *custodian) {
		c.AppendFiles(1, 1)
		for i := range 30 {
			c.plant(fmt.Sprint("data/", i))
		}
		c.set("delete.rate=25", "orphans.max-share=100%")
		c.before(intercept.Delete, func() {
			_, err := seracv1.NewAdminServiceClient(c.conn).SetSwitch(t.Context(), &seracv1.SetSwitchRequest{Name: seracv1.SwitchName_SWITCH_NAME_DELETE, Catalog: "lake"})
			require.NoError(t, err)
		})
		require.Len(t, c.clean(orphans), 25)
		require.Len(t, c.ledger(waiting), 5)
	})
}

func TestExecutorThatWakesAfterItsLeaveDeletesNothing(t *testing.T) {
	onEveryStore(t, laketest.Options{}, func(t *testing.T, c *custodian) {
		replaced, _ := c.churn()
		c.set("delete.delay=1h")
		c.clean(expire)
		c.set("delete.delay=0s")
		c.paused = true
		c.refuse("leave ran out", purge)
		c.paused = false
		require.Contains(t, c.clean(purge), replaced)
	})
}

func TestAgedRefGoesWithItsFilesAndIsNotTakenForALostOne(t *testing.T) {
	onEveryStore(t, laketest.Options{}, func(t *testing.T, c *custodian) {
		c.alterTables(asREST)
		freed, aged := c.churn()
		pinned, lasting := c.churn()
		c.update(table.NewSetSnapshotRefUpdate("aged", aged, table.TagRef, policy.Day.Milliseconds(), 0, 0))
		c.tag("lasting", lasting)
		gone := c.clean(expire)
		require.Contains(t, gone, freed)
		require.NotContains(t, gone, pinned)
		require.Nil(t, c.Load().SnapshotByName("aged"))
	})
}

func TestOldMetadataFilesGoOnceTheyAreOffTheLog(t *testing.T) {
	options := laketest.Options{Properties: map[string]string{"write.metadata.previous-versions-max": "2", "write.metadata.compression-codec": "gzip"}}
	onEveryStore(t, options, func(t *testing.T, c *custodian) {
		for range 5 {
			c.AppendFiles(1, 1)
		}
		c.set("expire.older-than=30d")
		require.Empty(t, c.clean(expire))
		c.setProperty("write.metadata.delete-after-commit.enabled", "true")
		gone := c.clean(expire)
		require.NotEmpty(t, gone)
		require.False(t, slices.ContainsFunc(gone, func(location string) bool { return !catalog.IsMetadataFile(location) }))
		c.requireNoLeak()
	})
}

func TestUnusedSchemasAndSpecsGoButNotOneThatADeleteNeeds(t *testing.T) {
	onEveryStore(t, laketest.Options{Partitioned: true}, func(t *testing.T, c *custodian) {
		c.AppendFiles(2, 3)
		c.unpartition("region")
		c.run(compact)
		c.Append(row{"id": 100, "note": "doomed"}, row{"id": 101, "note": "fine"})
		c.DeleteEqual([]int{laketest.FieldNote}, row{"note": "doomed"})
		c.dropColumn("note")
		c.addColumn("extra", iceberg.PrimitiveTypes.String)
		c.Append(row{"id": 102})
		c.Append(row{"id": 103})
		ids := c.ids()
		require.NotContains(t, ids, "100")

		c.clean(expire)
		var schemas []int
		for _, schema := range c.Load().Metadata().Schemas() {
			schemas = append(schemas, schema.ID)
		}
		require.Equal(t, []int{0, 2}, schemas)
		require.Equal(t, ids, c.ids())

		c.run(compact, deletes, manifests)
		c.Append(row{"id": 104})
		c.clean(expire)
		require.Len(t, c.Load().Metadata().Schemas(), 1)
		require.Len(t, c.Load().Metadata().PartitionSpecs(), 1)
		require.Equal(t, ids, strings.Replace(c.ids(), " 104", "", 1))
	})
}

func TestExpiryThatLosesARaceReadsNoManifestListAgain(t *testing.T) {
	c := newCustodian(newHarness(t, laketest.Options{}))
	c.AppendFiles(1, 1)
	c.addColumn("extra", iceberg.PrimitiveTypes.String)
	for range 4 {
		c.AppendFiles(1, 1)
	}
	c.set("expire.retain-last=3", "delete.delay=1h")
	old, commits := c.Load().CurrentSnapshot().ManifestList, 0
	var rereads atomic.Int64
	c.lake.Hook = func(call intercept.Call, do func() error) error {
		if call.Operation == intercept.Commit {
			if commits++; commits == 1 {
				c.AppendFiles(1, 1)
			}
		} else if call.Location == old && commits == 1 {
			rereads.Add(1)
		}
		return do()
	}
	c.clean(expire)
	require.Equal(t, 2, commits)
	require.Len(t, c.Load().Metadata().Schemas(), 1)
	require.Zero(t, rereads.Load(), "a writer that commits more often than the lists can be read would win every race")
}

func TestExpiryThatNeverLandedIsNotConfirmedByACatalogThatLeavesSnapshotsOut(t *testing.T) {
	onEveryStore(t, laketest.Options{}, func(t *testing.T, c *custodian) {
		c.churn()
		c.alterTables(withOnlyMain)
		c.set("delete.delay=1h")
		c.abandon, c.lake.Hook = true, func(call intercept.Call, do func() error) error {
			if call.Operation == intercept.Commit {
				return errInjected
			}
			return do()
		}
		require.NotNil(t, c.take(expire).GetProblem())
		c.lake.Hook = nil
		c.clean(purge)
		require.Empty(t, c.ledger(waiting, proposed))
	})
}

func TestExpiryLandsOnARESTCatalogThatRemovesOneSnapshotAtATime(t *testing.T) {
	c := newCustodian(newHarness(t, laketest.Options{}))
	c.serve = func(source catalog.Catalog) catalog.Catalog { return olderJava{quirky{Catalog: source, alter: asREST}} }
	c.churn()
	replaced, _ := c.churn()
	require.Contains(t, c.clean(expire), replaced)
	require.Equal(t, 1, c.Snapshots())
}

func TestOrphansThatCannotBeProvenHoldUpNoExpiredFile(t *testing.T) {
	c := newCustodian(newHarness(t, laketest.Options{}))
	replaced, orphan := c.neglect()
	c.set("delete.delay=1h")
	c.clean(orphans)
	c.clean(expire)
	c.fixture.CreateTable("db.child", laketest.Options{Location: c.Location() + "/child"})
	c.set("delete.delay=0s", "delete.ignore-tables=lake.db.child")
	require.Contains(t, c.take(purge).GetProblem().GetMessage(), "lake.db.child")
	require.True(t, c.fixture.Exists(orphan))
	require.False(t, c.fixture.Exists(replaced))
}

func TestWriterMarkersStayInReachAndAreNeverCopied(t *testing.T) {
	onEveryStore(t, laketest.Options{}, func(t *testing.T, c *custodian) {
		c.churn()
		for _, job := range []string{"a", "b", "b"} {
			c.Summary = iceberg.Properties{"flink.job-id": job, "flink.max-committed-checkpoint-id": "7"}
			c.AppendFiles(2, 1)
			c.run(compact)
		}
		require.NotEmpty(t, c.clean(expire))
		var jobs []string
		for _, snapshot := range table.AncestorsOf(c.head(), c.Load().Metadata().SnapshotByID) {
			jobs = append(jobs, snapshot.Summary.Properties["flink.job-id"])
		}
		require.Equal(t, []string{"", "b", "", "b", "", "a"}, jobs)

		c.ahead = 15 * policy.Day
		c.clean(expire)
		require.Equal(t, 1, c.Snapshots())
	})
}

func TestEachDistinctManifestIsReadOnceByAPlan(t *testing.T) {
	c := newCustodian(newHarness(t, laketest.Options{}))
	for range 30 {
		c.AppendFiles(1, 1)
	}
	var mutex sync.Mutex
	var reads map[string]int
	c.lake.Hook = func(call intercept.Call, do func() error) error {
		mutex.Lock()
		if call.Operation == intercept.List {
			reads = map[string]int{} // Measuring health comes before this.
		} else if call.Operation == intercept.Read && reads != nil {
			reads[call.Location]++
		}
		mutex.Unlock()
		return do()
	}
	require.Len(t, c.preview(expire).GetSnapshots(), 29)
	require.Len(t, reads, 60)
	for location, count := range reads {
		require.Equal(t, 1, count, location)
	}
}

func TestRollbackFromADamagedHeadLetsTheDamageExpire(t *testing.T) {
	onEveryStore(t, laketest.Options{}, func(t *testing.T, c *custodian) {
		c.AppendFiles(1, 3)
		good, rows := c.head(), c.Rows()
		c.AppendFiles(1, 3)
		damaged := c.Load().CurrentSnapshot()
		c.fixture.Remove(damaged.ManifestList)
		rollback := func(to, head int64) *seracv1.Run {
			started, err := seracv1.NewRunServiceClient(c.conn).RollbackTable(t.Context(), &seracv1.RollbackTableRequest{Table: c.Name, SnapshotId: to, HeadSnapshotId: head})
			require.NoError(t, err)
			return c.finish(started.GetRun())
		}
		require.Contains(t, rollback(good, good).GetProblem().GetMessage(), "another commit")
		require.Equal(t, damaged.SnapshotID, rollback(good, damaged.SnapshotID).GetSteps()[0].GetPlan().GetSnapshots()[0].GetId())
		require.Equal(t, rows, c.Rows())
		require.Contains(t, rollback(damaged.SnapshotID, 0).GetProblem().GetMessage(), "is damaged")

		c.clean(expire, orphans)
		c.requireNoLeak()

		c.AppendFiles(1, 3)
		c.beforeCommit(func() { c.AppendFiles(1, 3) })
		require.Contains(t, rollback(good, 0).GetProblem().GetMessage(), "another commit")
		require.Len(t, c.Rows(), 9)
	})
}
