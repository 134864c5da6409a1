package scheduler

import (
	"fmt"
	"strings"
	"time"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

const (
	awaitingApproval = seracv1.RunState_RUN_STATE_AWAITING_APPROVAL
	compactStep      = seracv1.Step_STEP_COMPACT
)

// governBy gives the next host one policy for the whole catalog.
func (w *world) governBy(settings policy.Settings) {
	w.env.Config.Policies = []policy.Rule{{Match: "lake", Settings: settings}}
}

func (w *world) tryApprove(id string) (*seracv1.Run, error) {
	response, err := w.runs.ApproveRun(w.ctx(), &seracv1.ApproveRunRequest{Id: id, Comment: "go"})
	return response.GetRun(), err
}

func (w *world) approvePlan(id string) *seracv1.Run {
	w.T().Helper()
	run, err := w.tryApprove(id)
	w.Require().NoError(err)
	return run
}

// draftCompaction leaves a plan of one group waiting.
func (w *world) draftCompaction() string {
	w.T().Helper()
	id := w.startCompaction(10, 0)
	w.Require().Equal(awaitingApproval, w.run(id).State)
	return id
}

func (w *world) TestAnApprovedRunDoesNoMoreThanItsPlan() {
	w.governBy(policy.Settings{"mode": "approve"})
	w.start(asOneShot)
	request := only(expire, orphans, compactStep)
	request.Overrides, request.AllowDelete = policy.Settings{"mode": "auto", "delete.delay": "0s"}, true
	id, task := w.startRun(request), w.take(planTask)
	w.True(task.DryRun)
	w.Equal([]any{"approve", []string{"delete.delay"}}, []any{task.Policy["mode"], task.OverriddenKeys})
	w.propose(task, "a", "b")
	w.reportPlan(task, &workerv1.PlanReport{NoWork: true}, &workerv1.Group{Payload: []byte("expiry")})
	w.reportPlan(w.take(planTask), &workerv1.PlanReport{})
	w.plan(w.take(planTask), 10, 0, 1)

	watch, err := w.runs.WatchRun(w.ctx(), &seracv1.WatchRunRequest{Id: id})
	w.Require().NoError(err)
	seen, err := watch.Recv()
	w.Require().NoError(err)
	w.Equal(awaitingApproval, seen.Run.State)
	w.True(seen.Run.Approval.Deletes)
	w.Len(seen.Run.Steps[2].Plan.Actions, 2)
	w.requireLedger("")
	w.Equal("a proposed, b proposed", w.listed(&seracv1.ListLedgerRequest{RunId: id}))

	w.stop()
	w.start(asOneShot)
	w.pass(2 * policy.Day)
	approval := w.approvePlan(id).Approval
	w.Equal([]any{true, "local", "go"}, []any{approval.Approved, approval.Decider, approval.Comment})
	w.approvePlan(id)
	task = w.take(planTask)
	w.Equal([]any{true, false, true, "uuid-1"}, []any{task.Approved, task.DryRun, task.StepNamed, task.Table.Uuid})
	w.Equal([]string{"expiry"}, task.payloads())
	w.True(task.groups[0].Approved)
	w.propose(task, "b", "new")
	w.propose(task, "newer")
	w.reportPlan(task, &workerv1.PlanReport{NoWork: true}, &workerv1.Group{})
	w.land(w.take(commitTask))

	task = w.take(planTask)
	w.Equal([]any{compactStep, []string{"a", "b"}}, []any{task.Step, task.payloads()})
	w.plan(task, 10, 0)
	w.giveUp(w.take(workTask), workerv1.Outcome_OUTCOME_REPLAN, "an input is gone")
	task = w.take(planTask)
	w.Equal([]bool{false, true, true}, []bool{task.groups[0].Approved, task.groups[1].Approved, task.groups[2].Approved})
	w.plan(task, 10, 0)
	w.write(w.take(workTask))
	w.commit(w.take(commitTask))

	run := w.await(id, succeeded)
	w.Equal("2 groups", run.Steps[2].Plan.Summary)
	w.Len(run.Steps[2].Plan.Actions, 2)
	w.Contains(run.Steps[3].Remainder.Message, "the delete switch is off")
	w.Equal("b waiting", w.listed(&seracv1.ListLedgerRequest{RunId: id}))
	w.Zero(w.rowsIn("drafted_groups"))
	w.eventually(func() bool { return w.rowsIn("lots") == 1 })
	w.Equal(succeeded, w.approvePlan(id).State)
}

func (w *world) TestApprovalBoundsALotOfManyBatches() {
	w.governBy(policy.Settings{"mode": "approve"})
	w.start(asOneShot)
	var files []string
	for i := range 3000 {
		files = append(files, fmt.Sprint("file-", i))
	}
	id, task := w.startRun(only(orphans)), w.take(planTask)
	w.propose(task, files[:2500]...)
	w.reportPlan(task, &workerv1.PlanReport{})
	w.approvePlan(id)
	task = w.take(planTask)
	w.propose(task, files[400:]...)
	w.Require().NoError(w.tryPropose(task, &workerv1.LedgerFile{Location: files[0], TrashLocation: "_trash/elsewhere"}))
	w.reportPlan(task, &workerv1.PlanReport{})
	w.EqualValues(2100, w.await(id, succeeded).Steps[0].Effect.FilesFreed)
}

func (w *world) TestWhatHasNothingToApproveDoesNotWait() {
	w.start(asOneShot)
	w.expireFiles("a")
	w.stop()
	w.governBy(policy.Settings{"mode": "approve"})
	w.start(asOneShot)
	w.await(w.startRun(purging()), succeeded)

	w.pass(time.Hour)
	request := compaction(events)
	request.AllowDelete = true
	id := w.startRun(request)
	w.plan(w.take(planTask), 10)
	w.Equal([]string{"a"}, w.drain(w.take(purgeTask), deleted))
	w.Nil(w.await(id, succeeded).Approval)
	w.rollBack()
}

func (w *world) rollBack() {
	w.T().Helper()
	started, err := w.runs.RollbackTable(w.ctx(), &seracv1.RollbackTableRequest{Table: events, SnapshotId: 5})
	w.Require().NoError(err)
	w.reportPlan(w.take(planTask), &workerv1.PlanReport{NoWork: true}, &workerv1.Group{})
	commit := w.take(commitTask)
	w.Nil(w.askToCommit(commit))
	w.land(commit)
	w.await(started.Run.Id, succeeded)
}

func (w *world) TestAWaitingPlanIsRejectedCancelledSupersededOrLapses() {
	w.governBy(policy.Settings{"mode": "approve", "run.approval-timeout": "1h"})
	w.start(asOneShot)
	requireEnded := func(id, why string) {
		w.T().Helper()
		w.Contains(w.await(id, cancelled).Problem.GetMessage(), why)
		_, err := w.tryApprove(id)
		w.requireFault(err, fault.Stale, "has ended")
	}
	id := w.draftCompaction()
	w.False(w.run(id).Approval.Deletes)
	_, err := w.runs.RejectRun(w.ctx(), &seracv1.RejectRunRequest{Id: id, Comment: strings.Repeat("x", 1025)})
	w.requireFault(err, fault.Usage, "the most is 1024")
	for range 2 {
		rejected, err := w.runs.RejectRun(w.ctx(), &seracv1.RejectRunRequest{Id: id, Comment: "not today"})
		w.Require().NoError(err)
		w.Equal("not today", rejected.Run.Approval.Comment)
	}
	requireEnded(id, "rejected by local")

	id = w.draftCompaction()
	w.cancel(id)
	requireEnded(id, "")

	older := w.draftCompaction()
	w.idleRun(events)
	w.Equal(awaitingApproval, w.run(older).State)
	id = w.draftCompaction()
	requireEnded(older, "superseded by that of run "+id)

	w.pass(time.Hour)
	requireEnded(id, "lapsed")
	w.Zero(w.rowsIn("drafted_groups"))
}

func (w *world) TestAPlanThatCannotGoAheadKeepsWaiting() {
	w.governBy(policy.Settings{"mode": "approve"})
	w.start(asOneShot)
	id := w.draftCompaction()
	holder, task := w.startRun(compaction(events)), w.take(planTask)
	_, err := w.tryApprove(id)
	w.requireFault(err, fault.Stale, "run "+holder+" is under way")
	_, err = w.tryApprove(holder)
	w.requireFault(err, fault.Stale, "still planning")
	busy, err := w.openStore().Read(w.ctx()).BusyTables()
	w.Require().NoError(err)
	w.Equal(map[string]seracv1.RunState{events: seracv1.RunState_RUN_STATE_RUNNING}, busy)
	w.plan(task, 10)
	w.await(holder, succeeded)

	w.pauseTables("lake")
	_, err = w.tryApprove(id)
	w.requireFault(err, fault.Unsafe, "is paused")
	w.resumeTables("lake")

	w.stop()
	w.governBy(policy.Settings{"mode": "approve", "hold": "true", "trigger.manual": "true"})
	w.start(asUp)
	w.approvePlan(id)
	w.Equal("true", w.take(planTask).Policy["hold"], "a hold that came after the plan holds too")
	_, err = w.runs.RejectRun(w.ctx(), &seracv1.RejectRunRequest{Id: id})
	w.requireFault(err, fault.Stale, "serac runs cancel "+id)
	w.stop()
	w.start(asUp)
	w.True(w.take(planTask).Approved, "the run now belongs to the server")
}

func (w *world) TestTheFirstPlanCompletesThePolicyAndItsModeIsJudgedAgain() {
	w.governBy(policy.Settings{"mode": "auto"})
	w.start(asOneShot)
	findMode := func(id, mode string) *seracv1.Run {
		task := w.take(planTask)
		w.propose(task, "a")
		w.reportPlan(task, &workerv1.PlanReport{NoWork: true, Policy: policy.Settings{"mode": mode, "delete.delay": "9h"}}, &workerv1.Group{})
		return w.run(id)
	}
	run := findMode(w.startRun(only(expire)), "off")
	w.Equal([]any{failed, events + ": its policy's mode is off"}, []any{run.State, run.Problem.Message})
	run = findMode(w.startAutomatic(0, expire), "recommend")
	w.Equal(cancelled, run.State)
	w.Contains(run.Problem.Message, "allows no automatic run")
	w.Contains(findMode(w.startRun(only(expire)), "sometimes").Problem.Message, "its policy is not valid")
	w.requireLedger("")

	run = findMode(w.startAutomatic(0, expire), "approve")
	w.Equal(awaitingApproval, run.State)
	w.requireLedger("")
	_, err := w.tryAutomatic(0, expire)
	w.requireFault(err, fault.Stale, "awaits approval")

	findMode(w.startRun(only(expire)), "recommend")
	w.Equal("9h", w.take(commitTask).Policy["delete.delay"])
}
