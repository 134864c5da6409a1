package scheduler

import (
	"fmt"
	"strings"
	"time"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/ledger"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

func (w *world) TestALotWaitsFromTheMomentItsCommitIsConfirmed() {
	w.start(asOneShot)
	request := only(expire)
	request.Overrides = policy.Settings{"delete.delay": "2h"}
	id, task := w.startRun(request), w.take(planTask)
	w.True(task.StepNamed)
	w.Equal([]string{"delete.delay"}, task.OverriddenKeys)
	w.propose(task, "a")
	w.propose(task, "b", "c")
	w.propose(task, "b", "c")
	w.reportPlan(task, &workerv1.PlanReport{NoWork: true}, &workerv1.Group{})
	w.requireLedger("a proposed, b proposed, c proposed")
	commit := w.take(commitTask)
	w.pass(time.Second)
	w.scanner.set(func(s *fakeScanner) { s.tables[events].score = 90 })
	w.land(commit)

	run := w.await(id, succeeded)
	w.requireLedger("a waiting, b waiting, c waiting")
	entry := w.entries(&seracv1.ListLedgerRequest{})[0]
	w.WithinDuration(w.now().Add(2*time.Hour), entry.DueTime.AsTime(), 0)
	w.Equal([]any{events, id, seracv1.LedgerReason_LEDGER_REASON_EXPIRED}, []any{entry.Table, entry.RunId, entry.Reason})
	w.Equal([]int64{3, 30}, []int64{run.Steps[0].Effect.FilesFreed, run.Steps[0].Effect.BytesFreed})
	w.EqualValues(90, run.HealthAfter.Score, "a commit without a snapshot is a change")
	w.Equal("3 files (30 B) waiting, first due at 2027-01-15 10:00 UTC", run.Steps[1].Plan.Summary)
	w.Contains(run.Steps[1].Remainder.Remedy, "`serac run lake.db.events --only purge --allow-delete`")
}

func (w *world) TestOnlyTheLotOfTheAttemptThatReportsCounts() {
	w.start(asOneShot)
	id, crashed := w.startRun(only(orphans)), w.take(planTask)
	w.propose(crashed, "a", "b")
	w.pass(lease)
	second := w.take(planTask)
	w.requireFault(w.tryPropose(crashed, &workerv1.LedgerFile{Location: "c"}), fault.Stale, "has ended")
	w.Empty(w.held(second))
	w.propose(second, "b")
	w.reportPlan(second, &workerv1.PlanReport{})
	w.await(id, succeeded)
	w.requireLedger("b waiting")
	w.eventually(func() bool { return w.rowsIn("lots")+w.rowsIn("lot_pages") == 2 })
}

func (w *world) TestARefusalFailsItsStepAloneAndFreesNothing() {
	w.start(asOneShot)
	id, task := w.startRun(only(orphans, seracv1.Step_STEP_COMPACT)), w.take(planTask)
	w.propose(task, "a")
	w.reportPlan(task, &workerv1.PlanReport{
		Refusal: &seracv1.Problem{Message: "too many orphans"}, Plan: &seracv1.Plan{Summary: "1 orphan"}, Sweep: &workerv1.Sweep{Files: 1},
	})
	next := w.take(planTask)
	w.Equal("uuid-1", next.Table.Uuid)
	w.plan(next, 1)
	run := w.await(id, failed)
	w.Equal(events+": too many orphans", run.Problem.Message)
	w.Equal("1 orphan", run.Steps[0].Plan.Summary)
	w.Equal(succeeded, run.Steps[1].State)
	w.EqualValues(1, run.HealthAfter.Storage.OrphanFiles)
	w.requireLedger("")
}

func (w *world) TestALotIsWithdrawnWhenItsCommitCannotHaveLanded() {
	w.start(asOneShot)
	for name, ending := range map[string]func(id string){
		"the plan fails": func(string) {
			task := w.take(planTask)
			w.propose(task, "a")
			w.giveUp(task, workerv1.Outcome_OUTCOME_FAILED, "a manifest is unreadable")
		},
		"the run is cancelled before a claim": func(id string) {
			w.planExpiry("a")
			w.cancel(id)
		},
		"the commit is stale": func(string) {
			w.planExpiry("a")
			w.land(w.take(commitTask), 0)
			again := w.take(planTask)
			w.Empty(w.held(again))
			w.plan(again, 1)
		},
		"the commit asks for a new plan": func(string) {
			w.planExpiry("a")
			w.giveUp(w.take(commitTask), workerv1.Outcome_OUTCOME_REPLAN, "a tag appeared")
			w.plan(w.take(planTask), 1)
		},
		"the commit disowns it": func(string) {
			w.planExpiry("a")
			commit := w.take(commitTask)
			w.NoError(w.resolve(commit, w.onlyLot(commit), false))
			w.land(commit)
		},
	} {
		id := w.startRun(only(expire))
		ending(id)
		w.eventually(func() bool { return w.run(id).EndTime != nil })
		w.Zero(w.run(id).Steps[0].Effect.FilesFreed, name)
		w.Empty(w.listed(&seracv1.ListLedgerRequest{}), name)
	}
	w.eventually(func() bool { return w.rowsIn("lots")+w.rowsIn("lot_pages")+w.rowsIn("lot_evidence") == 0 })
}

func (w *world) TestAHostThatIsKilledBeforeTheCommitLeavesNoLot() {
	w.startAs(asKilled(w.scheduler()), asOneShot)
	w.startRun(only(expire))
	w.planExpiry("a")
	w.stop()
	w.start(asOneShot)
	w.requireLedger("")
}

func (w *world) TestALotOfUnknownOutcomeIsHeldUntilALaterRunResolvesIt() {
	w.startAs(asKilled(w.scheduler()), asOneShot)
	w.startRun(only(expire))
	w.planExpiry("v1.metadata.json")
	commit := w.take(commitTask)
	lot := w.onlyLot(commit)
	w.startRun(&seracv1.StartRunRequest{Table: events, DryRun: true})
	dry := w.take(planTask)
	w.Empty(w.lots(dry), "the commit may yet report")
	w.requireFault(w.resolve(dry, lot, true), fault.Usage, "a dry run may not")
	w.stop()

	w.start(asOneShot)
	w.pass(policy.Day)
	w.requireLedger("v1.metadata.json proposed")
	id, task := w.startRun(only(expire)), w.take(planTask)
	w.Equal([]string{"v1.metadata.json"}, w.held(task))
	lot = w.onlyLot(task)
	w.True(lot.Unconfirmed)
	w.Equal("evidence", string(lot.Evidence))
	w.NoError(w.resolve(task, lot, true))
	w.NoError(w.resolve(task, lot, false))
	w.plan(task, 1)
	w.EqualValues(1, w.await(id, succeeded).Steps[0].Effect.FilesFreed)
	w.WithinDuration(w.now().Add(time.Hour), w.entries(&seracv1.ListLedgerRequest{})[0].DueTime.AsTime(), 0)
}

func (w *world) TestAFailedCommitLeavesItsLotToThePurge() {
	w.start(asOneShot)
	request := purging("delete.delay", "0s")
	request.Steps = append(request.Steps, expire)
	id := w.startRun(request)
	w.planExpiry("a")
	w.giveUp(w.take(commitTask), workerv1.Outcome_OUTCOME_FAILED, "forbidden")
	task := w.take(purgeTask)
	lot := w.onlyLot(task)
	w.Empty(w.batch(task, lot, 10).Files)
	w.NoError(w.resolve(task, lot, false))
	w.Empty(w.drain(task, deleted))
	w.await(id, failed)
	w.requireLedger("")
}

func (w *world) TestResumingWithdrawsTheLotThatSetTheTableAside() {
	w.start(asOneShot)
	w.expireFiles("a")
	id := w.startRun(only(expire))
	w.planExpiry("b")
	w.giveUp(w.take(commitTask), workerv1.Outcome_OUTCOME_SET_ASIDE, "a tag was lost")
	w.await(id, failed)
	w.requireLedger("a waiting, b proposed")
	_, err := w.tryRun(purging())
	w.requireFault(err, fault.Unsafe, "a tag was lost")
	_, err = w.tables.ResumeTables(w.ctx(), &seracv1.ResumeTablesRequest{})
	w.Require().NoError(err)
	w.requireLedger("a waiting")
}

func (w *world) TestADryRunsLotIsOnlyEverListedByItsRun() {
	w.start(asOneShot)
	request := only(orphans)
	request.DryRun = true
	dry := w.sweep(request, "a")
	w.Len(dry.Steps, 1)
	w.Equal("a proposed", w.listed(&seracv1.ListLedgerRequest{RunId: dry.Id}))
	w.requireLedger("")
	w.Equal("the ledger has nothing to purge", w.await(w.startRun(purging("delete.delay", "0s")), succeeded).Steps[0].Plan.Summary)
	id, task := w.startRun(only(orphans)), w.take(planTask)
	w.Empty(w.held(task))
	w.cancel(id)
	w.pass(time.Hour)
	w.eventually(func() bool { return w.rowsIn("lots")+w.rowsIn("lot_pages") == 0 })
	_, err := w.ledger.ListLedger(w.ctx(), &seracv1.ListLedgerRequest{RunId: dry.Id})
	w.requireFault(err, fault.NotFound, "there is no run")
}

func (w *world) TestTheLedgerIsListedInOrderAndFiltered() {
	w.start(asOneShot)
	var want []string
	for i := range 600 {
		want = append(want, fmt.Sprint("f", i))
	}
	first := w.expireFiles(want...)
	w.sweep(only(orphans), "x")
	expired := strings.Join(want, " waiting, ") + " waiting"
	w.Equal(expired+", x waiting", w.listed(&seracv1.ListLedgerRequest{Match: "lake.*.eve*", PageSize: 150}))
	w.Equal(expired, w.listed(&seracv1.ListLedgerRequest{RunId: first.Id}))
	w.Equal("x waiting", w.listed(&seracv1.ListLedgerRequest{Reason: seracv1.LedgerReason_LEDGER_REASON_ORPHAN}))
	w.Empty(w.listed(&seracv1.ListLedgerRequest{Match: "lake.db.event"}))

	id := w.startRun(purging("delete.delay", "0s"))
	w.Equal(append(want, "x"), w.drain(w.take(purgeTask), deleted))
	w.await(id, succeeded)
	w.Len(w.entries(&seracv1.ListLedgerRequest{States: []seracv1.LedgerState{deleted}}), 601)
	w.Empty(w.entries(&seracv1.ListLedgerRequest{States: []seracv1.LedgerState{trashed, kept}}))
	_, err := w.ledger.ListLedger(w.ctx(), &seracv1.ListLedgerRequest{PageToken: "nonsense"})
	w.requireFault(err, fault.Usage, "page token")
	_, err = w.ledger.ListLedger(w.ctx(), &seracv1.ListLedgerRequest{States: []seracv1.LedgerState{-1}})
	w.requireFault(err, fault.Usage, "no state -1")
}

func (w *world) TestAListingGoesThroughAnyNumberOfLots() {
	w.start(asOneShot)
	var want []string
	w.Require().NoError(w.openStore().Write(w.ctx(), func(tx store.Tx) error {
		for i := range 130 {
			lot := &store.Lot{ID: store.NewID(), Table: events}
			w.Require().NoError(ledger.Propose(tx, lot, []*workerv1.LedgerFile{{Location: fmt.Sprint(i)}}, w.now()))
			w.Require().NoError(ledger.Accept(tx, lot, nil, policy.Default(), false))
			want = append(want, fmt.Sprint(i, " proposed"))
		}
		return nil
	}))
	w.Equal(strings.Join(want, ", "), w.listed(&seracv1.ListLedgerRequest{Match: events, PageSize: 100}))
}

func (w *world) TestATableThatMovesStaysSetAside() {
	w.scanner.catalogs = []string{"lake", "prod"}
	w.start(asOneShot)
	w.setEventsAside()
	w.scanner.rename(events, "prod.db.moved")
	w.refresh("")
	w.NotNil(w.table("prod.db.moved").SetAside)
}

func (w *world) TestTheLedgerFollowsItsTableAndNotItsName() {
	w.scanner.catalogs = []string{"lake", "prod"}
	w.start(asOneShot)
	w.expireFiles("a")
	w.scanner.rename(events, "lake.db.renamed")
	w.scanner.set(func(s *fakeScanner) { s.tables[events] = &fakeTable{uuid: "uuid-2"} })
	w.refresh("")
	w.Equal("a waiting", w.listed(&seracv1.ListLedgerRequest{Match: "lake.db.renamed"}))
	w.Nil(w.await(w.startRun(purging("delete.delay", "0s")), succeeded).Steps[0].Remainder)

	w.scanner.rename("lake.db.renamed", "prod.db.moved")
	w.refresh("prod")
	w.refresh("lake")
	request := purging("delete.delay", "0s")
	request.Table = "prod.db.moved"
	w.startRun(request)
	w.Equal([]string{"a"}, w.drain(w.take(purgeTask), deleted))

	w.scanner.set(func(s *fakeScanner) { s.tables["prod.db.moved"] = &fakeTable{uuid: "uuid-3"} })
	w.refresh("")
	w.Equal("a deleted", w.listed(&seracv1.ListLedgerRequest{Match: "prod.db.moved"}))
}

func (w *world) TestTheGateRefusesCallsThatMakeNoSense() {
	w.scanner.tables["lake.db.other"] = &fakeTable{uuid: "uuid-2"}
	w.start(asOneShot)
	w.expireFiles("a")
	w.startRun(purging("delete.delay", "0s"))
	purger := w.take(purgeTask)
	lot := w.onlyLot(purger)
	w.requireFault(w.tryPropose(purger, &workerv1.LedgerFile{Location: "b"}), fault.Usage, "may not propose files")
	_, err := w.tryBatch(purger, lot, 1001)
	w.requireFault(err, fault.Usage, "the most is 1000")
	_, err = w.gate.ListLots(w.ctx(), &workerv1.ListLotsRequest{Lease: purger.Lease, TableUuid: "uuid-2"})
	w.requireFault(err, fault.Usage, "has the UUID uuid-1")
	_, err = w.gate.ListLots(w.ctx(), &workerv1.ListLotsRequest{})
	w.requireFault(err, fault.Stale, "has ended")
	files := w.batch(purger, lot, 1).Files
	w.requireFault(w.tryRecord(purger, lot, seracv1.LedgerState_LEDGER_STATE_WAITING, files...), fault.Usage, "impossible outcome")
	w.requireFault(w.tryRecord(purger, lot, deleted, &workerv1.LedgerFile{Ordinal: 2}), fault.Usage, "has no file 2")

	w.startRun(&seracv1.StartRunRequest{Table: "lake.db.other"})
	other := w.take(planTask)
	w.Empty(w.lots(other))
	w.requireFault(w.tryPropose(other, &workerv1.LedgerFile{}), fault.Usage, "no location")
	w.requireFault(w.resolve(other, lot, false), fault.Usage, "not this run's")
	_, err = w.tryBatch(other, lot, 1)
	w.requireFault(err, fault.Usage, "may not take files")
	w.requireLedger("a waiting*")
}

func (w *world) TestHealthShowsSweepsAndTheLedger() {
	w.start(asOneShot)
	w.refresh("")
	w.Nil(w.table(events).Health.Storage)
	dry := only(orphans)
	dry.DryRun = true
	w.sweep(dry, "a", "b")
	dry.Overrides = policy.Settings{"orphans.older-than": "1d"}
	w.sweep(dry, "a", "b", "c")
	health := w.table(events).Health
	w.EqualValues(20, health.Storage.OrphanBytes)
	w.Require().Len(health.Findings, 1)
	w.Equal([]any{"orphan-files", orphans}, []any{health.Findings[0].Code, health.Findings[0].Step})

	health = w.sweep(only(orphans), "a", "b").HealthAfter
	w.Equal([]int64{2, 2}, []int64{health.Storage.OrphanFiles, health.Storage.WaitingFiles})
	w.Empty(health.Findings)
	w.pass(time.Hour)
	w.Equal("waiting-files", w.table(events).Health.Findings[0].Code)

	id, task := w.startRun(purging()), w.take(purgeTask)
	lot := w.onlyLot(task)
	w.record(task, lot, deleted, w.batch(task, lot, 1).Files...)
	w.drain(task, trashed)
	w.Empty(w.await(id, succeeded).HealthAfter.Findings)
	listed, err := w.tables.ListTables(w.ctx(), &seracv1.ListTablesRequest{})
	w.Require().NoError(err)
	storage := listed.Tables[0].Health.Storage
	w.Equal([]int64{0, 0, 10, 10}, []int64{storage.OrphanFiles, storage.WaitingFiles, storage.TrashBytes, storage.DeletedBytes})
	w.refresh("")
	for _, scan := range w.scanner.received() {
		w.Nil(scan.Health.GetStorage())
		w.Empty(scan.Health.GetFindings())
	}
}
