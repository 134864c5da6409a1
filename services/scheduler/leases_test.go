package scheduler

import (
	"sync"
	"sync/atomic"
	"time"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// race has two replicas each make a call four times at once, and counts the successes. The rest must be fault.Stale.
func (w *world) race(replicas [2]*replica, call func(*replica) error) int {
	var successes atomic.Int32
	var calls sync.WaitGroup
	for i := range 8 {
		calls.Go(func() {
			if err := call(replicas[i%2]); err == nil {
				successes.Add(1)
			} else {
				w.Equal(fault.Stale, fault.ClassOf(err), err)
			}
		})
	}
	calls.Wait()
	return int(successes.Load())
}

func (w *world) TestOnlyOneOfManyStartsAndClaimsSucceeds() {
	replicas, ctx := [2]*replica{w.start(asFleet), w.start(asFleet)}, w.ctx()
	w.Equal(1, w.race(replicas, func(r *replica) error {
		_, err := r.runs.StartRun(ctx, compaction(events))
		return err
	}))
	taskID := w.nextAnnouncement().taskID
	w.Equal(1, w.race(replicas, func(r *replica) error {
		_, err := r.claim(ctx, taskID)
		return err
	}))
}

func (w *world) TestAnExpiredLeaseIsFenced() {
	w.start(asFleet)
	id := w.startCompaction(10, 0)
	paused := w.take(workTask)
	w.Equal(lease, paused.LeaseDuration.AsDuration())
	w.pass(lease)
	successor := w.take(workTask)
	w.Equal(paused.Lease.Epoch+1, successor.Lease.Epoch)

	w.requireFault(w.renew(paused, 0), fault.Stale, "another executor")
	w.requireFault(w.send(paused, workReport(paused)), fault.Stale, "another executor")
	w.write(successor)
	w.requireFault(w.send(paused, workReport(paused)), fault.Stale, "another executor")
	w.commit(w.take(commitTask))
	w.EqualValues(1, w.await(id, succeeded).Steps[0].Progress.GroupsWritten)
}

func (w *world) TestRenewingKeepsALeaseAndShowsProgress() {
	w.start(asOneShot)
	id := w.startCompaction(10, 0, 1)
	renewed, idle := w.take(workTask), w.take(workTask)
	w.pass(lease - time.Second)
	w.Require().NoError(w.renew(renewed, 30))
	w.pass(time.Second)
	w.Equal(idle.payloads(), w.take(workTask).payloads())
	w.EqualValues(30, w.run(id).Steps[0].Progress.BytesDone)
	w.Require().NoError(w.renew(renewed, 2*groupBytes))
	w.EqualValues(groupBytes, w.run(id).Steps[0].Progress.BytesDone)
}

func (w *world) TestARepeatedReportIsAcceptedEvenAfterTheRun() {
	w.start(asOneShot)
	id := w.startCompaction(10, 0)
	work := w.take(workTask)
	w.write(work)
	w.write(work)
	commit := w.take(commitTask)
	w.commit(commit)
	w.commit(commit)
	w.await(id, succeeded)
	w.write(work)
	step := w.run(id).Steps[0]
	w.EqualValues(1, step.Progress.GroupsWritten)
	w.Len(step.SnapshotIds, 1)
}

func (w *world) TestAMalformedReportChangesNothing() {
	w.start(asOneShot)
	id := w.startRun(compaction(events))
	task := w.take(planTask)
	w.requireFault(w.send(task, &workerv1.Report{Outcome: workerv1.Outcome_OUTCOME_DONE}), fault.Usage, "no plan result")
	w.requireFault(w.send(task, &workerv1.Report{}), fault.Usage, "no known outcome")
	empty, err := w.tasks.ReportTask(w.ctx())
	w.Require().NoError(err)
	_, err = empty.CloseAndRecv()
	w.requireFault(err, fault.Usage, "must come first")
	w.plan(task, 1)
	w.await(id, succeeded)
}

func (w *world) TestALostMessageIsSentAgain() {
	w.start(asFleet)
	w.startRun(compaction(events))
	lost := w.nextAnnouncement()
	// A copy is dropped if it meets the first, which may not have been acknowledged yet.
	w.eventually(func() bool {
		w.pass(lease)
		return len(w.announced) > 0
	})
	w.Equal(lost, w.nextAnnouncement())
}

func (w *world) TestHandingBackIsNoAttempt() {
	w.start(asOneShot)
	id := w.startRun(compaction(events))
	for range 10 {
		w.giveUp(w.take(planTask), workerv1.Outcome_OUTCOME_HANDED_BACK, "")
	}
	w.plan(w.take(planTask), 1)
	w.await(id, succeeded)
}

func (w *world) TestACommitKeepsItsUnitsAndIsTheOnlyOne() {
	w.start(asOneShot)
	id := w.startCompaction(10, 0, 1)
	a, b := w.take(workTask), w.take(workTask)
	w.write(a)
	first := w.take(commitTask)
	w.write(b)
	w.pass(lease)
	again := w.take(commitTask)
	w.Equal(first.Lease.TaskId, again.Lease.TaskId)
	w.Equal([]string{"a"}, again.payloads())
	w.commit(again)
	last := w.take(commitTask)
	w.Equal([]string{"b"}, last.payloads())
	w.commit(last)
	w.await(id, succeeded)
}

func (w *world) TestACommitThatNobodyReportsOnHasAnUnknownOutcome() {
	w.start(asOneShot)
	id, _ := w.reachCommit()
	for range 5 {
		w.pass(lease)
		w.take(commitTask)
	}
	w.pass(lease)
	message := w.await(id, failed).Problem.Message
	w.Contains(message, "stopped answering during a commit task (after 6 attempts)")
	w.Contains(message, "is unknown")
}

func (w *world) TestAFailedCommitIsUnknownOnlyAfterAnEarlierAttempt() {
	w.start(asOneShot)
	id, commit := w.reachCommit()
	w.giveUp(commit, workerv1.Outcome_OUTCOME_FAILED, "forbidden")
	w.Equal("forbidden", w.await(id, failed).Problem.Message)

	id, _ = w.reachCommit()
	w.pass(lease)
	w.giveUp(w.take(commitTask), workerv1.Outcome_OUTCOME_FAILED, "forbidden")
	w.Contains(w.await(id, failed).Problem.Message, "is unknown")
}

func (w *world) TestAnotherReplicaFinishesARun() {
	first := w.start(asFleet)
	id := w.startCompaction(10, 0)
	work := w.take(workTask)
	watch, err := w.runs.WatchRun(w.ctx(), &seracv1.WatchRunRequest{Id: id})
	w.Require().NoError(err)
	_, err = watch.Recv()
	w.Require().NoError(err)

	w.start(asFleet)
	w.write(work)
	seen, err := watch.Recv()
	w.Require().NoError(err)
	w.EqualValues(1, seen.Run.Steps[0].Progress.GroupsWritten)
	first.stop()
	_, err = watch.Recv()
	w.requireFault(err, fault.Transient, "stopping")

	w.commit(w.take(commitTask))
	w.await(id, succeeded)
}
