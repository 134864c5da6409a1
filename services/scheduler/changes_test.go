package scheduler

import (
	"fmt"
	"time"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

func (w *world) TestAModeThatChangesInMidRunStopsTheNextCommit() {
	client := w.startForPolicies(asOneShot)
	for mode, why := range map[string]string{"off": "mode is off", "recommend": "allows no automatic run", "approve": "come to need approval"} {
		client.apply(policyFor("lake", "mode", "auto"))
		id := w.startAutomatic(0, compactStep)
		w.plan(w.take(planTask), 10, 0)
		w.write(w.take(workTask))
		commit := w.take(commitTask)
		client.apply(policyFor("lake", "mode", mode))
		w.Require().Contains(w.askToCommit(commit).GetMessage(), why)
		w.giveUp(commit, workerv1.Outcome_OUTCOME_FAILED, why)
		w.await(id, cancelled)
	}
}

func (w *world) TestRetentionThatChangesInMidRunHolds() {
	client := w.startForPolicies(asOneShot)
	client.apply(policyFor("lake", "expire.older-than", "1h"))
	id := w.startRun(only(expire))
	w.planExpiry("a")
	commit := w.take(commitTask)
	client.apply(policyFor("lake", "expire.older-than", "1h", "owner", "data"))
	w.Nil(w.askToCommit(commit))
	client.apply(policyFor("lake", "expire.older-than", "1h", "hold", "true"))
	w.Require().Contains(w.askToCommit(commit).GetMessage(), "hold has changed")
	w.giveUp(commit, workerv1.Outcome_OUTCOME_FAILED, "refused")
	w.await(id, cancelled)

	client.apply(policyFor("lake", "orphans.trash", "0s"))
	w.startRun(only(expire, orphans))
	first := w.take(planTask)
	client.apply(policyFor("lake", "orphans.older-than", "30d"))
	w.plan(first, 1)
	w.Equal(policy.Settings{"orphans.older-than": "30d"}, w.take(planTask).Policy)
}

func (w *world) TestAnApprovedRunObeysWhatItsNextPlanFindsOnTheTable() {
	w.governBy(policy.Settings{"mode": "approve"})
	w.start(asOneShot)
	id := w.draftCompaction()
	w.approvePlan(id)
	w.reportPlan(w.take(planTask), &workerv1.PlanReport{Policy: policy.Settings{"mode": "off"}}, &workerv1.Group{})
	w.Contains(w.run(id).Problem.GetMessage(), "mode is off")
}

func (w *world) TestAPoolWithoutExecutorsKeepsNoPlacesFromTheOthers() {
	w.automate(nil, map[string]int32{"events": 100, "far1": 40, "far2": 50})
	w.env.Config.Policies = append(w.env.Config.Policies, policy.Rule{Match: "lake.db.far*", Settings: policy.Settings{"run.pool": "gone"}})
	w.env.Config.Limits.ConcurrentRuns = 1
	w.start(asFleet)
	w.eventually(func() bool { return len(w.history("")) == 1 })
	w.setScore(70)
	w.refresh("")
	w.pass(lease)
	w.cure(w.reachCompaction())
	w.Len(w.history(""), 2)
	w.Contains(w.table("lake.db.far1").Standing+w.table("lake.db.far2").Standing, "no executor of the pool gone")
}

func (w *world) TestAnExpiryIsToldOnlyOfTheMetadataFilesOnTheLedger() {
	w.start(asOneShot)
	var metadata []string
	for lot := range 3 {
		id, task := w.startRun(only(expire)), w.take(planTask)
		metadata = append(metadata, fmt.Sprint(lot, ".metadata.json"))
		w.Require().NoError(w.tryPropose(task, &workerv1.LedgerFile{Location: fmt.Sprint(lot, ".parquet")}, &workerv1.LedgerFile{Location: metadata[lot]}))
		w.reportPlan(task, &workerv1.PlanReport{NoWork: true}, &workerv1.Group{})
		w.land(w.take(commitTask))
		w.await(id, succeeded)
	}
	w.startRun(only(expire))
	w.ElementsMatch(metadata, w.held(w.take(planTask)))
}

func (w *world) TestRestoringAllTellsOfTheFilesThatADeadPurgeHadInHand() {
	w.start(asOneShot)
	w.trashFiles("a")
	w.sweep(only(orphans), "b", "c")
	id, task := w.startRun(purging("delete.delay", "0s")), w.take(purgeTask)
	w.Len(w.batch(task, w.onlyLot(task), 1).Files, 1)
	w.cancel(id)

	id, err := w.restore()
	w.Require().NoError(err)
	w.Equal([]string{"a"}, w.drain(w.take(purgeTask), restored))
	w.Contains(w.await(id, failed).Problem.Message, "a purge has 1 file in hand")
}

func (w *world) TestARunOfStorageStepsAsksForNoMeasure() {
	w.start(asOneShot)
	for request, storageOnly := range map[*seracv1.StartRunRequest]bool{only(expire, orphans): true, only(expire, compactStep): false} {
		id := w.startRun(request)
		for range 2 {
			task := w.take(planTask)
			w.Equal(storageOnly, task.StorageOnly)
			w.plan(task, 1)
		}
		w.await(id, succeeded)
		scans := w.scanner.received()
		w.Equal(storageOnly, scans[len(scans)-1].StorageOnly)
		w.pass(time.Second)
	}
}
