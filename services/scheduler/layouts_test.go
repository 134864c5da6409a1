package scheduler

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/bus"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/shell"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

const fakeSchema = `{"type": "struct", "schema-id": 0, "fields": [{"id": 1, "name": "id", "type": "long", "required": true},
	{"id": 2, "name": "tags", "required": false, "type": {"type": "list", "element-id": 3, "element": "string", "element-required": false}}]}`

func (s *fakeScanner) DescribeTable(_ context.Context, request *workerv1.DescribeTableRequest) (*workerv1.DescribeTableResponse, error) {
	var table fakeTable
	s.set(func(s *fakeScanner) { table = *s.tables[policy.NameOf(request.Table)] })
	if table.problem != "" {
		return nil, fault.New(fault.Failed, "%s", table.problem)
	}
	return &workerv1.DescribeTableResponse{Uuid: table.uuid, Schema: []byte(fakeSchema), Policy: request.Policy}, nil
}

type fakeAdvisor struct {
	seracv1.UnimplementedLayoutServiceServer
	workerv1.UnimplementedAdviceServiceServer
	prepared  atomic.Int32
	down      atomic.Bool
	satisfied atomic.Bool
}

func (w *world) hostAdvisor() *fakeAdvisor {
	advisor := &fakeAdvisor{}
	w.env.Telemetry, _ = w.host(func(_ context.Context, env shell.Env) (func(context.Context) error, error) {
		seracv1.RegisterLayoutServiceServer(env.Server, advisor)
		workerv1.RegisterAdviceServiceServer(env.Server, advisor)
		return func(ctx context.Context) error { <-ctx.Done(); return nil }, nil
	}, w.env)
	return advisor
}

func (a *fakeAdvisor) RecommendLayout(context.Context, *seracv1.RecommendLayoutRequest) (*seracv1.RecommendLayoutResponse, error) {
	if a.satisfied.Load() {
		return &seracv1.RecommendLayoutResponse{Recommendation: &seracv1.Recommendation{Verdict: seracv1.Verdict_VERDICT_LEAVE_ALONE}}, nil
	}
	return &seracv1.RecommendLayoutResponse{Recommendation: &seracv1.Recommendation{Verdict: seracv1.Verdict_VERDICT_CHANGE, SortOrder: "id"}}, nil
}

func (a *fakeAdvisor) PrepareLayout(_ context.Context, request *workerv1.PrepareLayoutRequest) (*workerv1.PrepareLayoutResponse, error) {
	if a.prepared.Add(1); a.down.Load() {
		return nil, fault.New(fault.Transient, "telemetry is down")
	}
	return &workerv1.PrepareLayoutResponse{Adoption: &workerv1.Adoption{SortOrder: request.SortOrder, FieldIds: []int32{1}}}, nil
}

func (w *world) tryLayout(order string, overrides policy.Settings) (*seracv1.ApplyLayoutResponse, error) {
	return w.layouts.ApplyLayout(w.ctx(), &seracv1.ApplyLayoutRequest{Table: events, SortOrder: order, Overrides: overrides})
}

// advise recommends the order id, and returns once the scheduler has heard.
func (w *world) advise(longestQuery time.Duration) {
	reason := store.NewID()
	advice := &workerv1.Advice{Table: events, TableUuid: w.table(events).Identity.Uuid, SortOrder: "id", Reason: reason, LongestQuery: durationpb.New(longestQuery)}
	w.Require().NoError(w.env.Bus.Publish(w.ctx(), bus.Layouts, "", advice))
	w.eventually(func() bool { return strings.HasSuffix(w.finding("better-layout").GetSummary(), reason) })
}

func (w *world) finding(code string) *seracv1.Finding {
	findings := w.table(events).Health.GetFindings()
	if i := slices.IndexFunc(findings, func(found *seracv1.Finding) bool { return found.Code == code }); i >= 0 {
		return findings[i]
	}
	return nil
}

func (w *world) TestApplyLayoutTakesTheRecommendationAndIsToldOf() {
	w.governBy(policy.Settings{"owner": "data-team"})
	advisor := w.hostAdvisor()
	w.start(asOneShot)
	applied, err := w.tryLayout("", nil)
	w.Require().NoError(err)
	plan := w.take(planTask)
	w.Equal(seracv1.Step_STEP_LAYOUT, plan.Step)
	w.Equal("id", plan.Adoption.SortOrder)
	w.plan(plan, 1)
	w.await(applied.Run.Id, succeeded)
	w.Contains(strings.Join(w.toldOf(applied.Run.Id), "\n"), "the order was id")

	advisor.satisfied.Store(true)
	applied, err = w.tryLayout("", nil)
	w.Require().NoError(err)
	w.Nil(applied.Run)
	w.Equal(seracv1.Verdict_VERDICT_LEAVE_ALONE, applied.Recommendation.Verdict)
}

func (w *world) TestARefusedLayoutLeavesTelemetrysPredictionAlone() {
	advisor := w.hostAdvisor()
	w.start(asOneShot)
	refused := func(order string, overrides policy.Settings, class fault.Class, words string) {
		_, err := w.tryLayout(order, overrides)
		w.requireFault(err, class, words)
	}
	refused("idd", nil, fault.Usage, `no column "idd"`)
	refused("zorder(id, tags)", nil, fault.Usage, `column "tags" is of type list`)
	refused("id", policy.Settings{"compact.sort-order": "none"}, fault.Usage, "would outrank")
	refused("id", policy.Settings{"mode": "off"}, fault.Unsafe, "mode is off")
	w.pauseTables(events)
	refused("id", nil, fault.Unsafe, "is paused")
	w.resumeTables(events)

	w.stop()
	w.governBy(policy.Settings{"layout.mode": "off"})
	w.start(asOneShot)
	refused("id", policy.Settings{"layout.mode": "auto"}, fault.Unsafe, "layout.mode is off")
	_, err := w.tryLayout("none", nil)
	w.Require().NoError(err)
	w.Zero(advisor.prepared.Load())
}

func (w *world) TestAdviceIsAppliedOnceAndAgainOnlyAfterAResume() {
	advisor := w.hostAdvisor()
	w.automate(policy.Settings{"layout.mode": "auto"}, map[string]int32{"events": 95})
	w.start(asUp)
	w.awaitStanding("events", "healthy")
	advisor.down.Store(true)
	w.advise(0)
	w.eventually(func() bool { return advisor.prepared.Load() == 1 })
	w.awaitStanding("events", "healthy")
	advisor.down.Store(false)
	w.pass(time.Hour)

	plan := w.take(planTask)
	w.Equal("id", plan.Adoption.SortOrder)
	w.giveUp(plan, workerv1.Outcome_OUTCOME_FAILED, "the catalog says no")
	w.Equal(seracv1.Trigger_TRIGGER_LAYOUT, w.await(plan.RunId, seracv1.RunState_RUN_STATE_FAILED).Trigger)
	w.pass(policy.Day)
	w.advise(0)
	w.awaitStanding("events", "healthy")
	w.Len(w.history(""), 1)

	w.resumeTables(events)
	plan = w.take(planTask)
	w.plan(plan, 1)
	w.await(plan.RunId, succeeded)
	w.Nil(w.finding("better-layout"))
}

func (w *world) TestAdviceWarnsOfRetentionThatAQueryCouldOutlast() {
	w.governBy(policy.Settings{"expire.older-than": "1h", "delete.delay": "1h"})
	w.start(asUp)
	w.refresh("")
	w.advise(time.Hour)
	w.Nil(w.finding("short-retention"))
	w.advise(61 * time.Minute)
	w.Contains(w.finding("short-retention").GetSummary(), "under twice the longest query")

	for age, warnings := range map[string]int{"1h": 1, "2h": 0} {
		id := w.startRun(&seracv1.StartRunRequest{
			Table: events, Steps: []seracv1.Step{seracv1.Step_STEP_EXPIRE}, DryRun: true, Overrides: policy.Settings{"expire.older-than": age},
		})
		w.plan(w.take(planTask), 1)
		w.Len(w.await(id, succeeded).Steps[0].Plan.Warnings, warnings, age)
	}
}

func (w *world) TestASortOrderThatDoesNotFitIsRefusedWhenItIsSet() {
	w.scanner.tables["lake.db.broken"] = &fakeTable{uuid: "uuid-2", problem: "access denied"}
	client := w.startForPolicies(asOneShot)
	for _, dryRun := range []bool{true, false} {
		_, err := client.ApplyPolicies(w.ctx(), &seracv1.ApplyPoliciesRequest{Policies: []*seracv1.Policy{policyFor("lake", "compact.sort-order", "idd")}, DryRun: dryRun})
		w.requireFault(err, fault.Usage, `does not fit lake.db.events: the table has no column "idd"`)
	}
	w.Empty(client.listed(""))

	applied := client.apply(policyFor("lake", "compact.sort-order", "idd"), policyFor(events, "compact.sort-order", "ID desc"))
	w.Require().Len(applied[0].Warnings, 1)
	w.Contains(applied[0].Warnings[0].Message, "not checked against lake.db.broken: access denied")
	w.Empty(applied[1].Warnings)

	_, err := w.tryRun(&seracv1.StartRunRequest{Table: events, Overrides: policy.Settings{"compact.sort-order": "tags"}})
	w.requireFault(err, fault.Usage, `column "tags" is of type list`)
	w.Empty(w.history(""))
}
