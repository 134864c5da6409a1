package scheduler

import (
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

func (w *world) TestAnOrphanWaitsGoesToTheTrashAndThenIsDeleted() {
	w.start(asOneShot)
	w.sweep(only(orphans), "a", "b")
	w.pass(time.Hour - time.Second)
	w.Contains(w.await(w.startRun(purging()), succeeded).Steps[0].Remainder.Message, "2 files (20 B) waiting, first due at")

	w.pass(time.Second)
	dry := only(orphans)
	dry.DryRun = true
	planned := w.sweep(dry).Steps[1]
	w.Equal("Purge them with `serac run lake.db.events --only purge --allow-delete`.", planned.Remainder.Remedy)
	plan := planned.Plan
	w.EqualValues(2, plan.Predicted.FilesTrashed)
	w.Equal("2 files (20 B) to move to the trash; 2 files (20 B) waiting, first due now", plan.Summary)

	request := compaction(events)
	request.AllowDelete = true
	id := w.startRun(request)
	w.plan(w.take(planTask), 1)
	task := w.take(purgeTask)
	w.True(w.onlyLot(task).Trash)
	w.Equal([]string{"a", "b"}, w.drain(task, trashed))
	w.EqualValues(20, w.await(id, succeeded).Steps[1].Effect.BytesTrashed)
	w.requireLedger("a trashed, b trashed")

	w.pass(7 * policy.Day)
	id, task = w.startRun(purging()), w.take(purgeTask)
	lot := w.onlyLot(task)
	batch := w.batch(task, lot, 10)
	w.Equal(lease, batch.Validity.AsDuration())
	w.Equal("_trash/a", batch.Files[0].TrashLocation)
	w.record(task, lot, deleted, batch.Files[0])
	w.record(task, lot, deleted, batch.Files[0])
	w.record(task, lot, restored, batch.Files[1])
	w.endPurge(task)
	step := w.await(id, succeeded).Steps[0]
	w.Equal("1 file (10 B) deleted; 1 file restored", step.Plan.Summary)
	w.Nil(step.Remainder)
	w.requireLedger("a deleted, b restored")
	w.Len(w.run(w.idleRun(events)).Steps, 1)
}

func (w *world) TestFilesFoundInTheTrashAreAdoptedWithTheirOwnTimes() {
	w.start(asOneShot)
	request := only(orphans)
	request.AllowDelete = true
	id, task := w.startRun(request), w.take(planTask)
	w.Require().NoError(w.tryPropose(task,
		&workerv1.LedgerFile{Location: "young", TrashLocation: "_trash/young", ModifyTime: timestamppb.New(w.now().Add(-6 * policy.Day))},
		&workerv1.LedgerFile{Location: "old", TrashLocation: "_trash/old", ModifyTime: timestamppb.New(w.now().Add(-8 * policy.Day))},
		&workerv1.LedgerFile{Location: "undated", TrashLocation: "_trash/undated"},
		&workerv1.LedgerFile{Location: "new"}))
	w.reportPlan(task, &workerv1.PlanReport{})
	w.Equal([]string{"old"}, w.drain(w.take(purgeTask), deleted))
	run := w.await(id, succeeded)
	w.EqualValues(1, run.Steps[0].Effect.FilesFreed)
	w.EqualValues(1, run.Steps[1].Plan.Predicted.FilesDeleted)

	w.pass(policy.Day)
	id = w.startRun(purging())
	w.Equal([]string{"young", "new"}, w.drain(w.take(purgeTask), asItWas))
	w.await(id, succeeded)
	w.startRun(purging("orphans.trash", "0s", "delete.delay", "30d"))
	w.Equal([]string{"young", "undated"}, w.drain(w.take(purgeTask), deleted))
}

func (w *world) TestEachBatchNeedsLeaveAsThingsAreThen() {
	w.env.Config.Switches.Delete = true
	w.env.Config.Policies = []policy.Rule{{Match: "lake.db.held", Settings: policy.Settings{"hold": "true"}}}
	other := w.start(asFleet)
	w.start(asFleet)
	w.expireFiles("a", "b", "c")
	id, task := w.startRun(purging("delete.delay", "0s")), w.take(purgeTask)
	lot := w.onlyLot(task)
	w.record(task, lot, deleted, w.batch(task, lot, 1).Files...)
	requireRefusal := func(why string) {
		for _, limit := range []int32{0, 1} {
			batch := w.batch(task, lot, limit)
			w.Contains(batch.Refusal.GetMessage(), why)
			w.Empty(batch.Files)
			w.Nil(batch.Validity)
		}
	}
	w.flip(deleteSwitch, "lake", false)
	w.replica = other
	requireRefusal("delete switch is off")
	w.flip(deleteSwitch, "lake", true)
	w.flip(executeSwitch, "", false)
	requireRefusal("execute switch is off")
	w.flip(executeSwitch, "", true)
	renewal := w.batch(task, lot, 0)
	w.Empty(renewal.Files)
	w.NotNil(renewal.Validity)
	w.record(task, lot, kept, w.batch(task, lot, 1).Files...)

	w.scanner.rename(events, "lake.db.held")
	w.refresh("")
	requireRefusal("on hold")
	w.endPurge(task)
	w.Contains(w.await(id, succeeded).Steps[0].Remainder.Remedy, "hold is taken out")
	w.requireLedger("a deleted, b kept, c waiting")
}

func (w *world) TestAServerObeysItsSwitchWhateverARunAsks() {
	w.start(asUp)
	w.expireFiles("a")
	remainder := w.await(w.startRun(purging("delete.delay", "0s")), succeeded).Steps[0].Remainder
	w.Equal(events+": 1 file (10 B) waiting, first due now; the delete switch is off", remainder.Message)
	w.Contains(remainder.Remedy, "`serac switch delete on`")
}

func (w *world) TestASuggestedCommandQuotesTheTablesName() {
	w.scanner.tables["lake.db.it's; odd"] = &fakeTable{uuid: "uuid-2"}
	w.start(asOneShot)
	request := only(orphans)
	request.Table = "lake.db.it's; odd"
	w.Contains(w.sweep(request, "a").Steps[1].Remainder.Remedy, `serac run 'lake.db.it'\''s; odd' --only purge`)
}

func (w *world) TestAPurgeThatCrashesGoesOnAndBelievesALateReport() {
	w.start(asOneShot)
	w.expireFiles("a", "b", "c")
	id, crashed := w.startRun(purging("delete.delay", "0s")), w.take(purgeTask)
	lot := w.onlyLot(crashed)
	files := w.batch(crashed, lot, 2).Files
	w.requireLedger("a waiting*, b waiting*, c waiting")
	w.pass(lease)
	second := w.take(purgeTask)
	_, err := w.tryBatch(crashed, lot, 1)
	w.requireFault(err, fault.Stale, "has ended")
	w.Len(w.batch(second, lot, 2).Files, 2)

	w.record(crashed, lot, deleted, files[0], &workerv1.LedgerFile{Ordinal: 3})
	w.record(crashed, lot, kept, files[1])
	w.requireLedger("a deleted, b waiting*, c waiting")
	w.record(second, lot, deleted, files...)
	w.drain(second, deleted)
	w.EqualValues(3, w.await(id, succeeded).Steps[0].Effect.FilesDeleted)
}

func (w *world) TestAPurgeRunsOutOfAttemptsOnlyWithoutProgress() {
	w.start(asOneShot)
	w.expireFiles("a", "b", "c", "d", "e", "f")
	id := w.startRun(purging("delete.delay", "0s"))
	for attempt := range 8 {
		task, outcome := w.take(purgeTask), deleted
		if attempt >= 5 {
			outcome = asItWas
		}
		lot := w.onlyLot(task)
		w.record(task, lot, outcome, w.batch(task, lot, 1).Files...)
		w.giveUp(task, workerv1.Outcome_OUTCOME_RETRY, "slow down")
		w.pass(5 * time.Second)
	}
	run := w.await(id, failed)
	w.Equal("slow down (after 4 attempts)", run.Problem.Message)
	w.Equal("5 files (50 B) deleted; 1 file (10 B) waiting, first due now", run.Steps[0].Plan.Summary)
}

func (w *world) TestCancellingEndsAPurgeButItsLastBatchGoesOnRecord() {
	w.start(asOneShot)
	w.expireFiles("a", "b")
	id, task := w.startRun(purging("delete.delay", "0s")), w.take(purgeTask)
	lot := w.onlyLot(task)
	files := w.batch(task, lot, 1).Files
	w.Equal(cancelled, w.cancel(id).State)
	_, err := w.tryBatch(task, lot, 0)
	w.requireFault(err, fault.Stale, "has ended")
	w.record(task, lot, deleted, files...)
	w.EqualValues(1, w.run(id).Steps[0].Effect.FilesDeleted)
	w.requireLedger("a deleted, b waiting")
}

// requireNoPurgeStarts sends a retry through the reconciler, which proves that it has looked at all that is due.
func (w *world) requireNoPurgeStarts() {
	w.T().Helper()
	before := len(w.history(""))
	id := w.startRun(&seracv1.StartRunRequest{Table: events, DryRun: true})
	for range 2 {
		w.giveUp(w.take(planTask), workerv1.Outcome_OUTCOME_RETRY, "timeout")
		w.pass(3 * time.Second)
	}
	w.take(planTask)
	w.cancel(id)
	w.Require().Len(w.history(""), before)
}

func (w *world) TestServersPurgeByThemselvesAndRestAfterTrouble() {
	w.env.Config.Switches.Delete = true
	w.start(asOneShot)
	w.expireFiles("a")
	w.pass(time.Hour)
	w.requireNoPurgeStarts()
	w.flip(deleteSwitch, "", false)
	w.stop()

	w.start(asFleet)
	w.start(asFleet)
	w.requireNoPurgeStarts()
	w.flip(deleteSwitch, "lake", true)
	w.pass(lease)
	task := w.take(purgeTask)
	w.Equal("uuid-1", task.Table.Uuid)
	w.giveUp(task, workerv1.Outcome_OUTCOME_FAILED, "forbidden")
	w.requireNoPurgeStarts()
	w.pass(time.Hour)
	w.drain(w.take(purgeTask), asItWas)
	w.requireNoPurgeStarts()
	w.pass(time.Hour)
	w.Equal([]string{"a"}, w.drain(w.take(purgeTask), deleted))
	w.Len(w.history(""), 4)
}

func (w *world) TestAServerPurgesAFewTablesAtATimeAndResolvesLots() {
	w.start(asUp)
	for i := range 5 {
		request := only(expire)
		request.Table = fmt.Sprint("lake.db.t", i)
		w.scanner.set(func(s *fakeScanner) { s.tables[request.Table] = &fakeTable{uuid: fmt.Sprint("uuid-t", i)} })
		id := w.startRun(request)
		w.planExpiry("a")
		w.giveUp(w.take(commitTask), workerv1.Outcome_OUTCOME_FAILED, "forbidden")
		w.await(id, failed)
	}
	w.flip(deleteSwitch, "", true)
	w.pass(3 * time.Second)
	tasks := []claim{w.take(purgeTask), w.take(purgeTask), w.take(purgeTask), w.take(purgeTask)}
	w.requireNoPurgeStarts()
	w.NoError(w.resolve(tasks[0], w.onlyLot(tasks[0]), true))
	w.endPurge(tasks[0])
	w.pass(3 * time.Second)
	w.Equal("t4", w.take(purgeTask).Table.Name)
}

func (w *world) restore(locations ...string) (string, error) {
	response, err := w.ledger.RestoreTrash(w.ctx(), &seracv1.RestoreTrashRequest{Table: events, Locations: locations, All: len(locations) == 0})
	return response.GetRun().GetId(), err
}

func (w *world) TestRestoringNeedsOnlyTheExecuteSwitch() {
	w.start(asOneShot)
	id, err := w.restore()
	w.Require().NoError(err)
	w.Equal("the trash is empty", w.await(id, succeeded).Steps[0].Plan.Summary)
	w.trashFiles("a", "b", "c")
	w.sweep(only(orphans), "d", "e")
	w.expireFiles("f")
	w.setEventsAside()
	w.stop()
	w.env.Config.Policies = []policy.Rule{{Match: "lake", Settings: policy.Settings{"hold": "true", "mode": "off"}}}
	w.start(asOneShot)

	_, err = w.restore("a", "d", "f")
	w.requireFault(err, fault.NotFound, "f is not in the trash")
	id, err = w.restore("d")
	w.Require().NoError(err)
	w.await(id, succeeded)
	id, err = w.restore("b", "e", "b")
	w.Require().NoError(err)
	w.Equal([]string{"b"}, w.drain(w.take(purgeTask), restored))
	run := w.await(id, succeeded)
	w.Len(run.Steps, 1)
	w.EqualValues(2, run.Steps[0].Effect.FilesRestored)
	w.requireLedger("a trashed, b restored, c trashed, d restored, e restored, f waiting")

	id, err = w.restore()
	w.Require().NoError(err)
	task := w.take(purgeTask)
	lot := w.onlyLot(task)
	w.record(task, lot, restored, w.batch(task, lot, 1).Files...)
	w.flip(executeSwitch, "lake", false)
	w.Contains(w.batch(task, lot, 1).Refusal.GetRemedy(), "`serac switch execute on lake`")
	w.endPurge(task)
	w.Contains(w.await(id, cancelled).Problem.Message, "1 file of 2 could not be restored; the execute switch is off")

	w.startRun(&seracv1.StartRunRequest{Table: events, DryRun: true})
	w.plan(w.take(planTask), 1)
	w.Equal([]string{"a", "b", "c", "d", "e", "f"}, w.held(w.take(planTask)))
}
