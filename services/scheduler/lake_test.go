package scheduler

import (
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/auth"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/history"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/summary"
)

// scores pages through a table's history.
func (c policyClient) scores(table string, since time.Time) (scores []int32) {
	for request := (&seracv1.ListHealthHistoryRequest{Table: table, StartTime: timestamppb.New(since), PageSize: 2}); ; {
		response, err := c.ListHealthHistory(c.w.ctx(), request)
		c.w.Require().NoError(err)
		for _, point := range response.Points {
			scores = append(scores, point.Score)
		}
		if request.PageToken = response.NextPageToken; request.PageToken == "" {
			return scores
		}
	}
}

func (c policyClient) summary(match string) *seracv1.GetLakeSummaryResponse {
	response, err := c.GetLakeSummary(c.w.ctx(), &seracv1.GetLakeSummaryRequest{Match: match})
	c.w.Require().NoError(err)
	return response
}

func attentionOf(sum *seracv1.GetLakeSummaryResponse) (lines []string) {
	for _, item := range sum.Attention {
		lines = append(lines, item.Code+" "+item.Subject)
	}
	return lines
}

func (w *world) TestLakeHistoryHoldsChangesAndFollowsARename() {
	client := w.startForPolicies(asOneShot)
	scanAfter := func(wait time.Duration, score int32) {
		w.pass(wait)
		w.scanner.set(func(s *fakeScanner) { s.tables[events].score = score })
		w.refresh("")
	}
	scanAfter(0, 40)
	scanAfter(time.Minute, 40)
	scanAfter(time.Minute, 90)
	scanAfter(59*time.Minute, 90)
	scanAfter(time.Minute, 90)
	w.Equal([]int32{90, 90, 40}, client.scores(events, time.Time{}))
	w.Equal([]int32{90}, client.scores(events, w.now()))

	w.scanner.rename(events, "lake.db.renamed")
	w.scanner.set(func(s *fakeScanner) { s.tables[events] = &fakeTable{uuid: "uuid-2", score: 10} })
	w.Equal([]int32{90, 90, 40}, client.scores("lake.db.renamed", time.Time{}))
	w.refresh("")
	w.Equal([]int32{10}, client.scores(events, time.Time{}))
}

func (w *world) TestLakeHistoryIsThinnedToTheWorstOfEachHourAndDay() {
	midnight := w.now().Truncate(policy.Day)
	table := &seracv1.Table{Identity: &seracv1.TableIdentity{Uuid: "uuid-1"}}
	w.Require().NoError(w.openStore().Write(w.ctx(), func(tx store.Tx) error {
		for i, days := range []time.Duration{402, 20, 3, 0} {
			for j, minutes := range []time.Duration{0, 20, 40, 60} {
				table.Health = &seracv1.Health{Score: int32(10*i) + []int32{2, 1, 3, 4}[j]}
				w.Require().NoError(history.Record(tx, table, midnight.Add(minutes*time.Minute-days*policy.Day)))
			}
		}
		return nil
	}))
	client := w.startForPolicies(asUp)
	w.eventually(func() bool { return fmt.Sprint(client.scores(events, time.Time{})) == "[40 34 33 31 32 24 21 11]" })
}

// putTables records tables of the catalog "lake" as if they had been scanned.
func (w *world) putTables(namespace string, views map[string]*seracv1.Table) {
	w.Require().NoError(w.openStore().Write(w.ctx(), func(tx store.Tx) error {
		for name, view := range views {
			view.Identity = &seracv1.TableIdentity{Catalog: "lake", Namespace: []string{namespace}, Name: name}
			view.Name = policy.NameOf(view.Identity)
			w.Require().NoError(tx.AddTables([]*seracv1.TableIdentity{view.Identity}))
			table, err := tx.LockTable(view.Name)
			w.Require().NoError(err)
			table.View = view
			w.Require().NoError(tx.SaveTable(table))
		}
		return nil
	}))
}

func (w *world) TestLakeSummaryCountsWhatTheCallerMayView() {
	w.env.Config.Policies = []policy.Rule{
		{Match: "lake.auto", Settings: policy.Settings{"mode": "auto"}},
		{Match: "lake.auto.manual", Settings: policy.Settings{"trigger.manual": "true"}},
		{Match: "lake.hand.typo", Place: "line 9"},
	}
	client := w.startForPolicies(asOneShot)
	_, err := w.tables.RefreshTables(w.ctx(), &seracv1.RefreshTablesRequest{DiscoverOnly: true})
	w.Require().NoError(err)
	health := func(status seracv1.HealthStatus, work *seracv1.Work, findings ...*seracv1.Finding) *seracv1.Health {
		return &seracv1.Health{Status: status, Work: work, Findings: findings, Signals: &seracv1.Signals{DataBytes: 100}}
	}
	const good, poor, bad = seracv1.HealthStatus_HEALTH_STATUS_HEALTHY, seracv1.HealthStatus_HEALTH_STATUS_WARNING, seracv1.HealthStatus_HEALTH_STATUS_CRITICAL
	work := &seracv1.Work{Bytes: 30, Steps: []seracv1.Step{seracv1.Step_STEP_COMPACT}}
	w.putTables("auto", map[string]*seracv1.Table{
		"queued": {Health: health(bad, work)},
		"manual": {Health: health(bad, work)},
		"stuck":  {Health: health(bad, &seracv1.Work{})},
		"shared": {Health: health(good, work, &seracv1.Finding{Code: "other-maintainer", Severity: seracv1.Severity_SEVERITY_WARNING})},
	})
	w.putTables("hand", map[string]*seracv1.Table{
		"left":   {Health: health(bad, nil)},
		"eager":  {Health: health(poor, nil), PropertySettings: policy.Settings{"mode": "auto"}},
		"broken": {Problem: &seracv1.Problem{Message: "access denied"}},
	})
	_, err = w.tables.PauseTables(w.ctx(), &seracv1.PauseTablesRequest{Match: "lake.auto.q*"})
	w.Require().NoError(err)
	w.flip(seracv1.SwitchName_SWITCH_NAME_EXECUTE, "", false)

	sum := client.summary("")
	w.Equal([]int32{8, 1, 1, 4, 2, 4}, []int32{sum.Tables, sum.Healthy, sum.Warning, sum.Critical, sum.Unmeasured, sum.BacklogTables})
	w.Equal([]int64{600, 60}, []int64{sum.DataBytes, sum.BacklogBytes})
	w.Equal(map[string]int32{"auto": 4, "recommend": 4}, sum.Modes)
	w.Equal([]string{
		"critical-unmaintained lake.auto.manual", "critical-unmaintained lake.auto.stuck", "critical-unmaintained lake.hand.left",
		"policy-fits-nothing line 9", "execute-off lake", "scan-failed lake.hand.broken", "setting-refused lake.hand.eager",
		"other-maintainer lake.auto.shared", "paused lake.auto.q*",
	}, attentionOf(sum))

	for _, scope := range []string{"lake.auto", "lake.hand"} {
		viewer := auth.With(w.ctx(), auth.Principal{Grants: []auth.Grant{{Role: auth.Viewer, Scope: scope}}})
		own, err := summary.Of(viewer, w.desk(), policy.Match{})
		w.Require().NoError(err)
		w.Equal(client.summary(scope).String(), own.String())
		w.Len(own.Modes, 1)
		w.EqualValues(map[string]int{"lake.auto": 5, "lake.hand": 4}[scope], own.AttentionCount)
	}
}

func (w *world) TestLakeSummaryFollowsRunsAndTheLedger() {
	client := w.startForPolicies(asOneShot)
	id, commit := w.reachCommit()
	w.EqualValues(1, client.summary("").ActiveRuns)
	w.commit(commit)
	compacted := w.await(id, succeeded).Steps[0].Effect
	w.pass(time.Minute)
	w.expireFiles("a")
	w.pass(3 * time.Hour)
	id = w.startRun(compaction(events))
	w.giveUp(w.take(planTask), workerv1.Outcome_OUTCOME_SET_ASIDE, "the row counts differ")
	w.await(id, failed)
	w.scanner.set(func(s *fakeScanner) { s.failing = "lake" })
	w.refresh("")

	sum := client.summary("")
	w.Equal([]int32{0, 2, 1}, []int32{sum.ActiveRuns, sum.RunsSucceeded, sum.RunsFailed})
	w.Positive(compacted.DataFilesRemoved)
	w.GreaterOrEqual(sum.Effect.DataFilesRemoved, compacted.DataFilesRemoved)
	w.Equal([]string{"catalog-unlisted lake", "set-aside " + events, "run-failed " + events, "files-overdue lake"}, attentionOf(sum))
	w.Zero(client.summary("lake.other").RunsSucceeded)

	w.pass(2 * policy.Day)
	_, err := w.tables.ResumeTables(w.ctx(), &seracv1.ResumeTablesRequest{Match: events})
	w.Require().NoError(err)
	w.Contains(attentionOf(client.summary("")), "run-failed "+events)
	w.Zero(client.summary("").RunsFailed)
}

func (w *world) TestLakeSummaryShowsAPlanThatAwaitsApproval() {
	w.env.Config.Policies = []policy.Rule{{Match: "lake", Settings: policy.Settings{"mode": "approve"}}}
	client := w.startForPolicies(asOneShot)
	id := w.startCompaction(10, 0)
	w.eventually(func() bool { return w.run(id).State == seracv1.RunState_RUN_STATE_AWAITING_APPROVAL })
	sum := client.summary("")
	w.Contains(attentionOf(sum), "awaiting-approval "+events)
	w.Zero(sum.ActiveRuns)
}
