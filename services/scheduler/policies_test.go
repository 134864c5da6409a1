package scheduler

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/auth"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/shell"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/policies"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

type policyClient struct {
	seracv1.PolicyServiceClient
	seracv1.LakeServiceClient
	w *world
}

func (w *world) startForPolicies(kind func(*shell.Env)) policyClient {
	env := w.env
	kind(&env)
	conn, stop := w.host(w.scheduler(), env)
	w.replica = &replica{
		tables: seracv1.NewTableServiceClient(conn), runs: seracv1.NewRunServiceClient(conn), admin: seracv1.NewAdminServiceClient(conn),
		tasks: workerv1.NewTaskServiceClient(conn), gate: workerv1.NewGateServiceClient(conn), stop: stop,
	}
	return policyClient{seracv1.NewPolicyServiceClient(conn), seracv1.NewLakeServiceClient(conn), w}
}

func policyFor(match string, pairs ...string) *seracv1.Policy {
	given := &seracv1.Policy{Match: match, Settings: policy.Settings{}}
	for pair := range slices.Chunk(pairs, 2) {
		given.Settings[pair[0]] = pair[1]
	}
	return given
}

func (c policyClient) apply(given ...*seracv1.Policy) []*seracv1.Policy {
	response, err := c.ApplyPolicies(c.w.ctx(), &seracv1.ApplyPoliciesRequest{Policies: given})
	c.w.Require().NoError(err)
	return response.Policies
}

// listed pages through the policies one at a time.
func (c policyClient) listed(match string) (lines []string) {
	for request := (&seracv1.ListPoliciesRequest{Match: match, PageSize: 1}); ; {
		response, err := c.ListPolicies(c.w.ctx(), request)
		c.w.Require().NoError(err)
		for _, listed := range response.Policies {
			lines = append(lines, fmt.Sprintf("%s (%s) %d", listed.Match, listed.Place, listed.Tables))
		}
		if request.PageToken = response.NextPageToken; request.PageToken == "" {
			return lines
		}
	}
}

func (c policyClient) origins(key string) (lines []string) {
	response, err := c.ExplainPolicy(c.w.ctx(), &seracv1.ExplainPolicyRequest{Table: events})
	c.w.Require().NoError(err)
	for _, origin := range response.Values[slices.Index(policy.Keys(), key)].Origins {
		lines = append(lines, strings.TrimSpace(fmt.Sprintln(origin.Value, origin.Source, origin.Match, origin.Place)))
	}
	return lines
}

func (w *world) TestPoliciesOfTheAPIOutrankTheFileOnEveryReplica() {
	w.env.Config.Policies = []policy.Rule{
		{Match: events, Settings: policy.Settings{"mode": "off"}, Place: "line 2"}, {Match: "lake", Place: "line 5"},
	}
	w.scanner.set(func(s *fakeScanner) { s.tables["lake.raw.clicks"] = &fakeTable{uuid: "uuid-2"} })
	asQuietReplica := func(env *shell.Env) { env.OneShot = true }
	reader, writer := w.startForPolicies(asQuietReplica), w.startForPolicies(asQuietReplica)
	const file, fallback = "off POLICY_SOURCE_FILE lake.db.events line 2", "recommend POLICY_SOURCE_DEFAULT"
	w.Equal([]string{file, fallback}, reader.origins("mode"))

	applied := writer.apply(policyFor("lake.raw"), policyFor(" lake ", "mode", "auto"))
	w.Equal([]any{"lake", int32(2), "local"}, []any{applied[1].Match, applied[1].Tables, applied[1].Author})
	writer.apply(policyFor("lake", "mode", "approve"))
	w.Equal([]string{"approve POLICY_SOURCE_API lake the API", file, fallback}, reader.origins("mode"))
	w.Equal([]string{"lake (the API) 2", "lake.raw (the API) 1", events + " (line 2) 1", "lake (line 5) 2"}, reader.listed(""))
	w.Equal([]string{"lake (the API) 2", "lake.raw (the API) 1", "lake (line 5) 2"}, reader.listed("/.*clicks/"))

	_, err := writer.DeletePolicy(w.ctx(), &seracv1.DeletePolicyRequest{Match: "lake"})
	w.Require().NoError(err)
	w.Equal([]string{file, fallback}, reader.origins("mode"))
	_, err = writer.DeletePolicy(w.ctx(), &seracv1.DeletePolicyRequest{Match: "lake"})
	w.requireFault(err, fault.NotFound, "remove it from line 5")
}

func (w *world) TestOfTwoEditsOfOnePolicyOnlyTheFirstIsApplied() {
	client := w.startForPolicies(asOneShot)
	edit := func(read *seracv1.Policy, owner string) (*seracv1.Policy, error) {
		edited := policyFor(" lake", "owner", owner)
		edited.UpdateTime = read.GetUpdateTime()
		response, err := client.ApplyPolicies(w.ctx(), &seracv1.ApplyPoliciesRequest{Policies: []*seracv1.Policy{edited}, IfUnchanged: true})
		if err != nil {
			return nil, err
		}
		return response.Policies[0], nil
	}
	var read *seracv1.Policy
	for range 2 {
		w.pass(time.Nanosecond)
		saved, err := edit(read, "first")
		w.Require().NoError(err)
		_, err = edit(read, "second")
		w.requireFault(err, fault.Stale, "changed the policy for lake")
		w.Equal("first POLICY_SOURCE_API lake the API", client.origins("owner")[0])
		read = saved
	}

	_, err := client.DeletePolicy(w.ctx(), &seracv1.DeletePolicyRequest{Match: "lake"})
	w.Require().NoError(err)
	_, err = edit(read, "third")
	w.requireFault(err, fault.Stale, "changed the policy for lake")
}

func (w *world) TestPoliciesAreAppliedAllOrNone() {
	client := w.startForPolicies(asOneShot)
	placed := policyFor("lake.db", "health.critical-below", "70")
	placed.Place = "p.yaml, line 4"
	for message, bad := range map[string]*seracv1.Policy{
		`policy 2: unknown policy key "mod"; the nearest is "mode"`: policyFor("lake.db", "mod", "off"),
		`policy 2: mode: "on" is not one of`:                        policyFor("lake.db", "mode", "on"),
		"policy 2: the match lake is also that of policy 1":         policyFor("lake"),
		"is not a valid regular expression":                         policyFor("/(/"),
		"has no match":                                              policyFor(""),
		"over 4096 bytes":                                           policyFor("lake.db", "owner", strings.Repeat("x", 5000)),
		"p.yaml, line 4: health.critical-below (70) is over health.warning-below (60)": placed,
	} {
		_, err := client.ApplyPolicies(w.ctx(), &seracv1.ApplyPoliciesRequest{Policies: []*seracv1.Policy{policyFor("lake", "health.warning-below", "60"), bad}})
		w.requireFault(err, fault.Usage, message)
	}
	tried, err := client.ApplyPolicies(w.ctx(), &seracv1.ApplyPoliciesRequest{Policies: []*seracv1.Policy{policyFor("lake")}, DryRun: true})
	w.Require().NoError(err)
	w.EqualValues(1, tried.Policies[0].Tables)
	w.Empty(client.listed(""))
}

func (w *world) TestPoliciesThatChangeHaveTheirTablesScanned() {
	client := w.startForPolicies(asUp)
	w.eventually(func() bool { return w.table(events).Health != nil })
	client.apply(policyFor("lake.db", "branch", "audit"))
	w.eventually(func() bool { return w.table(events).Health.Score == branchScore })
	_, err := client.DeletePolicy(w.ctx(), &seracv1.DeletePolicyRequest{Match: "lake.db"})
	w.Require().NoError(err)
	w.eventually(func() bool { return w.table(events).Health.Score != branchScore })
}

func (w *world) TestPoliciesThatFitNothingSayWhatWasMeant() {
	client := w.startForPolicies(asOneShot)
	for match, remedy := range map[string]string{
		"lkae.db": "the nearest is lake.", "lake.bd.*": "The nearest name is lake.db.", "lake.db.event": "The nearest name is lake.db.events.",
		`/lake\.db/`: "must match the whole name",
	} {
		warning := client.apply(policyFor(match))[0].Warnings[0]
		w.Equal("the API: the match "+match+" fits no table", warning.Message)
		w.Contains(warning.Remedy, remedy)
	}
	w.scanner.set(func(s *fakeScanner) { s.failing = "lake" })
	w.Contains(client.apply(policyFor("lake.new", "hold", "true"))[0].Warnings[0].Message, "fits no table so far")
}

type lockedLog struct {
	mutex sync.Mutex
	text  strings.Builder
}

func (l *lockedLog) Write(line []byte) (int, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.text.Write(line)
}

func (l *lockedLog) count(text string) int {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return strings.Count(l.text.String(), text)
}

func (w *world) TestPoliciesThatFitNothingAreLoggedOnceTheirCatalogIsListed() {
	log := &lockedLog{}
	w.env.Log = slog.New(slog.NewTextHandler(log, nil))
	w.env.Config.Policies = []policy.Rule{{Match: "lake.db", Place: "line 1"}, {Match: "lake.x", Place: "line 2"}, {Match: "down.x", Place: "line 3"}}
	w.scanner.set(func(s *fakeScanner) { s.catalogs, s.failing = []string{"down", "lake"}, "down" })
	w.start(asUp)
	w.eventually(func() bool { return log.count("line 2") > 0 })
	w.Zero(log.count("line 3"))
	w.scanner.set(func(s *fakeScanner) { s.failing = "" })
	w.refresh("down")
	w.eventually(func() bool { return log.count("line 3") > 0 })
	w.Equal([]int{0, 1, 1}, []int{log.count("line 1"), log.count("line 2"), log.count("line 3")})
}

func (w *world) desk() *policies.Desk {
	return &policies.Desk{
		Book: policies.NewBook(w.env.Config.Policies), Store: w.openStore(), Scanner: workerv1.NewScannerServiceClient(w.env.Scanner), Now: w.now,
	}
}

func (w *world) TestPoliciesThatAffectDeletionAreUndoneOnlyByAnAdmin() {
	w.startForPolicies(asOneShot).apply(policyFor("lake.db", "hold", "true"))
	desk, operator := w.desk(), auth.With(w.ctx(), auth.Principal{Grants: []auth.Grant{{Role: auth.Operator}}})
	_, err := desk.Apply(operator, &seracv1.ApplyPoliciesRequest{Policies: []*seracv1.Policy{policyFor("lake.db")}})
	w.requireFault(err, fault.Denied, "hold")
	w.requireFault(desk.Remove(operator, "lake.db"), fault.Denied, "hold")
}

func (w *world) TestPoliciesKeepAnApprovalThatATablesPropertyWouldLift() {
	w.env.Config.Policies = []policy.Rule{{Match: "lake", Settings: policy.Settings{"mode": "approve"}}}
	desk := w.desk()
	w.Require().NoError(desk.Store.Write(w.ctx(), func(tx store.Tx) error {
		rules, err := desk.Book.Read(tx.Reader)
		w.Require().NoError(err)
		lowered := &seracv1.Table{Name: events, PropertySettings: policy.Settings{"mode": "recommend"}}
		w.Equal("recommend", rules.Settings(lowered)["mode"])
		w.True(rules.NeedsApproval(lowered))
		w.False(rules.NeedsApproval(&seracv1.Table{Name: "other.db.events"}))
		return nil
	}))
}

func (w *world) TestADryRunOfPoliciesSaysWhichValuesWouldChange() {
	client := w.startForPolicies(asOneShot)
	client.apply(policyFor(events, "owner", "web", "mode", "approve"))
	preview := func(given *seracv1.Policy) (lines []string) {
		response, err := client.ApplyPolicies(w.ctx(), &seracv1.ApplyPoliciesRequest{Policies: []*seracv1.Policy{given}, DryRun: true})
		w.Require().NoError(err)
		w.Len(response.Changes, int(response.ChangedTables))
		for _, change := range response.Changes {
			if change.Table == events {
				lines = append(lines, fmt.Sprint(change.Before, change.After))
			}
		}
		return lines
	}
	w.Empty(preview(policyFor("lake", "owner", "platform")), "the table's own policy outranks it")
	w.Equal([]string{"map[] map[run.timeout:1h]"}, preview(policyFor("lake", "owner", "platform", "run.timeout", "1h")))
	w.Equal([]string{"map[mode:approve owner:web] map[owner:shop]"}, preview(policyFor(events, "owner", "shop")))
}
