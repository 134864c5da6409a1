package scheduler

import (
	"slices"
	"time"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

func (w *world) droppedTables() (tables []*seracv1.DroppedTable) {
	w.T().Helper()
	request := &seracv1.ListDroppedTablesRequest{PageSize: 1}
	for {
		page, err := w.ledger.ListDroppedTables(w.ctx(), request)
		w.Require().NoError(err)
		tables = append(tables, page.Tables...)
		if request.PageToken = page.NextPageToken; request.PageToken == "" {
			return tables
		}
	}
}

func (w *world) droppedNames() (names []string) {
	w.T().Helper()
	for _, table := range w.droppedTables() {
		names = append(names, table.Name)
	}
	return names
}

func (w *world) drop(name string) (table *fakeTable) {
	w.refresh("")
	w.scanner.set(func(s *fakeScanner) {
		table = s.tables[name]
		delete(s.tables, name)
	})
	return table
}

func (w *world) tryReclaim(table string, overrides policy.Settings) (string, error) {
	response, err := w.ledger.ReclaimDroppedTable(w.ctx(), &seracv1.ReclaimDroppedTableRequest{Table: table, Overrides: overrides, AllowDelete: true})
	return response.GetRun().GetId(), err
}

// reclaim proposes those of the locations that are not held, and returns the run's id.
func (w *world) reclaim(table string, overrides policy.Settings, locations ...string) string {
	w.T().Helper()
	id, err := w.tryReclaim(table, overrides)
	w.Require().NoError(err)
	task := w.take(planTask)
	w.False(task.MeasureHealth)
	w.Equal("s3://lake/"+task.Table.Uuid, task.Departure.Location)
	held := w.held(task)
	w.propose(task, slices.DeleteFunc(locations, func(location string) bool { return slices.Contains(held, location) })...)
	w.reportPlan(task, &workerv1.PlanReport{})
	return id
}

func (w *world) TestOnlyTablesThatAreGoneAndLeftFilesAreReportedAsDropped() {
	w.scanner.catalogs = []string{"lake", "prod", "old"}
	for _, name := range []string{"lake.db.renamed", "lake.db.moved", "lake.db.staged", "lake.db.replaced", "lake.db.purged", "lake.db.denied", "old.db.t"} {
		w.scanner.tables[name] = &fakeTable{uuid: name}
	}
	w.scanner.left = map[string]int64{"s3://lake/lake.db.purged": 0, "s3://lake/lake.db.denied": -1, "s3://lake/uuid-1": 3}
	w.start(asOneShot)
	w.drop(events)
	w.pass(time.Minute)
	w.scanner.rename("lake.db.renamed", "lake.db.new")
	w.scanner.rename("lake.db.moved", "prod.db.moved")
	w.scanner.rename("lake.db.staged", "lake.db.replaced")
	w.scanner.set(func(s *fakeScanner) {
		delete(s.tables, "lake.db.purged")
		delete(s.tables, "lake.db.denied")
		s.catalogs = []string{"lake", "prod"}
	})
	w.Equal([]string{"lake.db.denied", events, "lake.db.replaced"}, w.droppedNames())
	w.Equal(3, w.rowsIn("dropped_tables"))

	w.scanner.set(func(s *fakeScanner) { s.left["s3://lake/uuid-1"] = 0 })
	tables := w.droppedTables()
	w.Equal("access denied", tables[0].Problem.Message)
	w.EqualValues(30, tables[1].Bytes)
	w.pass(time.Hour)
	w.NotContains(w.droppedNames(), events)
	_, err := w.tryReclaim("lake.db.renamed", nil)
	w.requireFault(err, fault.NotFound, "no dropped table")
}

func (w *world) TestAReclaimWaitsBesideANewTableOfTheSameName() {
	w.start(asOneShot)
	w.expireFiles("a")
	w.scanner.set(func(s *fakeScanner) { s.tables[events] = &fakeTable{uuid: "uuid-2"} })
	successor, task := w.startRun(only(expire)), w.take(planTask)

	run := w.await(w.reclaim(events, policy.Settings{"delete.delay": "0s"}, "a", "b"), succeeded)
	w.Nil(run.HealthAfter)
	w.EqualValues(2, run.Steps[0].Effect.FilesFreed)
	w.Contains(run.Steps[1].Remainder.Remedy, "`serac dropped reclaim lake.db.events --allow-delete`")
	w.requireLedger("a waiting, b waiting")
	w.WithinDuration(w.now().Add(7*policy.Day), w.droppedTables()[0].DueTime.AsTime(), 0)
	w.Empty(w.held(task))
	w.plan(task, 1)
	w.Len(w.await(successor, succeeded).Steps, 1)

	id := w.reclaim("uuid-1", policy.Settings{"delete.dropped-wait": "0s"}, "a", "b")
	task = w.take(purgeTask)
	w.NotNil(task.Departure)
	w.False(w.onlyLot(task).Trash)
	w.Equal([]string{"a", "b"}, w.drain(task, deleted))
	w.Zero(w.await(id, succeeded).Steps[0].Effect.FilesFreed)
	w.scanner.set(func(s *fakeScanner) { s.left = map[string]int64{"s3://lake/uuid-1": 0} })
	w.Empty(w.droppedTables())
	w.requireLedger("a deleted, b deleted")
}

func (w *world) TestATableThatComesBackIsNotReclaimed() {
	w.start(asOneShot)
	table := w.drop(events)
	w.reclaim(events, policy.Settings{"delete.dropped-wait": "0s"}, "a", "b", "c")
	task := w.take(purgeTask)
	lot := w.onlyLot(task)
	files := w.batch(task, lot, 2).Files
	w.scanner.set(func(s *fakeScanner) { s.tables["lake.db.back"] = table })
	w.refresh("")
	w.Contains(w.batch(task, lot, 1).Refusal.GetMessage(), "seen as lake.db.back")
	w.record(task, lot, deleted, files[0])
	w.endPurge(task)
	w.requireLedger("a deleted, b kept*")
	w.Empty(w.droppedTables())

	w.drop("lake.db.back")
	id, err := w.tryReclaim("lake.db.back", nil)
	w.Require().NoError(err)
	task = w.take(planTask)
	w.propose(task, "c")
	w.scanner.set(func(s *fakeScanner) { s.tables[events] = table })
	w.refresh("")
	w.reportPlan(task, &workerv1.PlanReport{})
	w.Contains(w.await(id, failed).Problem.Message, "is not dropped")
	w.requireLedger("a deleted, b kept*")
}

func (w *world) TestAServerPurgesADroppedTableUnlessItIsKept() {
	w.env.Config.Switches.Delete = true
	w.start(asUp)
	w.drop(events)
	w.await(w.reclaim(events, nil, "a"), succeeded)
	planning, err := w.tryReclaim(events, nil)
	w.Require().NoError(err)
	response, err := w.ledger.KeepDroppedTable(w.ctx(), &seracv1.KeepDroppedTableRequest{Table: events})
	w.Require().NoError(err)
	w.EqualValues(1, response.Files)
	w.await(planning, cancelled)
	w.requireLedger("")

	w.scanner.set(func(s *fakeScanner) { s.tables[events] = &fakeTable{uuid: "uuid-2"} })
	w.drop(events)
	_, err = w.tryReclaim(events, nil)
	w.requireFault(err, fault.Usage, "uuid-1 (dropped 2027-01-15 08:00 UTC), uuid-2")
	w.await(w.reclaim("uuid-2", nil, "b"), succeeded)
	w.pass(7 * policy.Day)
	task := w.take(purgeTask)
	w.Equal("s3://lake/uuid-2", task.Departure.Location)
	w.Equal([]string{"b"}, w.drain(task, deleted))
}

func (w *world) TestADroppedTableThatWasSetAsideMustBeResumedFirst() {
	w.start(asOneShot)
	w.setEventsAside()
	w.drop(events)
	_, err := w.tryReclaim(events, nil)
	w.requireFault(err, fault.Unsafe, "serac resume "+events)
	_, err = w.tables.ResumeTables(w.ctx(), &seracv1.ResumeTablesRequest{Match: events})
	w.Require().NoError(err)
	w.await(w.reclaim(events, nil, "a"), succeeded)
}
