package scheduler

import (
	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

func (w *world) TestCancellingEndsLeasesAndDropsACommitThatWasNeverClaimed() {
	w.start(asOneShot)
	id := w.startCompaction(10, 0, 1)
	a, b := w.take(workTask), w.take(workTask)
	w.write(a)
	w.Equal(cancelled, w.cancel(id).State)
	w.requireFault(w.renew(b, 0), fault.Stale, "has ended")
	_, err := w.claim(w.ctx(), w.nextAnnouncement().taskID)
	w.requireFault(err, fault.Stale, "not ready")
	w.Equal(cancelled, w.cancel(id).State)
	w.idleRun(events)
}

func (w *world) TestCancellingSeesACommitThrough() {
	w.start(asOneShot)
	id, commit := w.reachCommit()
	w.Equal(seracv1.RunState_RUN_STATE_RUNNING, w.cancel(id).State)
	w.Require().NoError(w.renew(commit, 0))
	w.pass(lease)
	w.commit(w.take(commitTask))
	w.Equal([]int64{7}, w.await(id, cancelled).Steps[0].SnapshotIds)
	w.eventually(func() bool { return w.table(events).Health.GetScore() == 100 })
}

func (w *world) setEventsAside() {
	id := w.startCompaction(10, 0, 1, 2)
	a, b, c := w.take(workTask), w.take(workTask), w.take(workTask)
	w.write(a)
	w.giveUp(b, workerv1.Outcome_OUTCOME_SET_ASIDE, "the row counts differ")
	w.requireFault(w.renew(c, 0), fault.Stale, "has ended")
	run := w.await(id, failed)
	w.Contains(run.Problem.Message, "set aside: the row counts differ")
	w.Zero(run.Steps[0].Progress.GroupsCommitted)
}

func (w *world) TestATableThatIsSetAsideRefusesRunsUntilItIsResumed() {
	w.start(asOneShot)
	w.setEventsAside()
	w.Equal("the row counts differ", w.table(events).SetAside.Message)
	_, err := w.tryRun(compaction(events))
	w.requireFault(err, fault.Unsafe, "serac resume "+events)

	response, err := w.tables.ResumeTables(w.ctx(), &seracv1.ResumeTablesRequest{Match: "lake.db"})
	w.Require().NoError(err)
	w.Equal([]string{events}, response.Tables)
	w.idleRun(events)
}

func (w *world) TestSettingAsideAllowsNoFurtherAttemptAtACommit() {
	w.start(asOneShot)
	id := w.startCompaction(10, 0, 1)
	a, b := w.take(workTask), w.take(workTask)
	w.write(a)
	commit := w.take(commitTask)
	w.giveUp(b, workerv1.Outcome_OUTCOME_SET_ASIDE, "the row counts differ")
	w.giveUp(commit, workerv1.Outcome_OUTCOME_RETRY, "timeout")
	w.Regexp("row counts differ.*is unknown", w.await(id, failed).Problem.Message)
}

func (w *world) TestBeingSetAsideFollowsARenameButNotAName() {
	w.start(asOneShot)
	w.setEventsAside()
	w.scanner.set(func(s *fakeScanner) {
		s.tables["lake.db.renamed"], s.tables[events] = s.tables[events], &fakeTable{uuid: "uuid-2"}
	})
	id := w.startRun(compaction("lake.db.renamed"))
	w.plan(w.take(planTask), 10, 0)
	w.Contains(w.await(id, failed).Problem.Message, "lake.db.renamed is set aside")
	w.idleRun(events)
}

func (w *world) TestAOneShotHostEndsItsRunsWhenItCloses() {
	w.start(asOneShot)
	id := w.startCompaction(10, 0)
	w.stop()
	w.start(asFleet)
	w.Contains(w.await(id, failed).Problem.Message, "interrupted")
}

func (w *world) TestTheNextHostEndsTheRunsOfAKilledOneShot() {
	w.startAs(asKilled(w.scheduler()), asOneShot)
	id, _ := w.reachCommit()
	w.stop()
	w.start(asUp)
	w.Regexp("interrupted.*is unknown", w.await(id, failed).Problem.Message)
}

func (w *world) TestTheNextServerResumesRunsAtOnce() {
	w.start(asUp)
	id := w.startCompaction(1, 0, 1)
	leased := w.take(workTask)
	w.nextAnnouncement()
	w.stop()

	w.start(asUp)
	w.requireFault(w.renew(leased, 0), fault.Stale, "has ended")
	w.write(w.take(workTask))
	w.write(w.take(workTask))
	w.commit(w.take(commitTask))
	w.await(id, succeeded)
}

func (w *world) TestAOneShotHostLeavesAServersRunAloneUntilItNeedsTheTable() {
	w.scanner.tables["lake.db.other"] = &fakeTable{uuid: "uuid-2"}
	w.start(asUp)
	leftover, _ := w.reachCommit()
	w.stop()

	// A retry after a pause proves that the reconciler has looked at everything overdue.
	w.start(asOneShot)
	other := w.startRun(compaction("lake.db.other"))
	w.giveUp(w.take(planTask), workerv1.Outcome_OUTCOME_RETRY, "timeout")
	w.pass(2 * lease)
	w.plan(w.take(planTask), 1)
	w.await(other, succeeded)
	w.Equal(seracv1.RunState_RUN_STATE_RUNNING, w.run(leftover).State)

	w.idleRun(events)
	w.Contains(w.await(leftover, cancelled).Problem.Message, "is unknown")
}
