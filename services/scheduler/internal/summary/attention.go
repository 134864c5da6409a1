package summary

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/auth"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

const (
	maxAttention = 100
	// purgeGrace is how long files may be due before that needs a person.
	purgeGrace = time.Hour

	info     = seracv1.Severity_SEVERITY_INFO
	warning  = seracv1.Severity_SEVERITY_WARNING
	critical = seracv1.Severity_SEVERITY_CRITICAL
)

// The codes of what needs attention.
const (
	catalogUnlisted   = "catalog-unlisted"
	setAside          = "set-aside"
	unmaintained      = "critical-unmaintained"
	awaitingApproval  = "awaiting-approval"
	policyFitsNothing = "policy-fits-nothing"
	executeOff        = "execute-off"
	runFailed         = "run-failed"
	scanFailed        = "scan-failed"
	settingRefused    = "setting-refused"
	otherMaintainer   = "other-maintainer"
	filesOverdue      = "files-overdue"
	paused            = "paused"
)

type concern struct {
	code     string
	severity seracv1.Severity
}

// concerns has the most urgent first.
var concerns = []concern{
	{catalogUnlisted, critical}, {setAside, critical}, {unmaintained, critical},
	{awaitingApproval, warning}, {policyFitsNothing, warning}, {executeOff, warning}, {runFailed, warning},
	{scanFailed, warning}, {settingRefused, warning}, {otherMaintainer, warning},
	{paused, info}, {filesOverdue, info},
}

func urgencyOf(code string) int {
	return slices.IndexFunc(concerns, func(concern concern) bool { return concern.code == code })
}

func (t *tally) note(code, subject string, problem *seracv1.Problem) *seracv1.Attention {
	item := &seracv1.Attention{Subject: subject, Code: code, Severity: concerns[urgencyOf(code)].severity, Problem: problem}
	t.sum.Attention = append(t.sum.Attention, item)
	return item
}

func (t *tally) rankAttention() {
	items := t.sum.Attention
	slices.SortStableFunc(items, func(a, b *seracv1.Attention) int {
		return cmp.Or(cmp.Compare(b.Severity, a.Severity), urgencyOf(a.Code)-urgencyOf(b.Code), cmp.Compare(a.Subject, b.Subject))
	})
	t.sum.Attention, t.sum.AttentionCount = items[:min(len(items), maxAttention)], int32(len(items))
}

func (t *tally) noteTable(table *seracv1.Table, rules policy.Policy, refused []policy.Warning) {
	if table.SetAside != nil {
		t.note(setAside, table.Name, table.SetAside)
	} else if table.Health.GetStatus() == seracv1.HealthStatus_HEALTH_STATUS_CRITICAL {
		t.noteCritical(table, rules)
	}
	if table.Problem != nil {
		t.note(scanFailed, table.Name, table.Problem)
	}
	if len(refused) > 0 {
		t.note(settingRefused, table.Name, &seracv1.Problem{Message: refused[0].Message, Remedy: refused[0].Remedy})
	}
	for _, finding := range table.Health.GetFindings() {
		if finding.Code == otherMaintainer {
			t.note(otherMaintainer, table.Name, &seracv1.Problem{Message: finding.Summary, Remedy: finding.Remedy}).Severity = finding.Severity
		}
	}
}

func (t *tally) noteCritical(table *seracv1.Table, rules policy.Policy) {
	name := words.Argument(table.Name)
	var cause string
	remedy := fmt.Sprintf("Run `serac run %s`, or change its policy.", name)
	switch {
	case rules.Mode == policy.ModeOff:
		cause, remedy = "its mode is off", fmt.Sprintf("`serac policy explain %s` says where the mode is set.", name)
	case !rules.Mode.Triggered():
		cause = "its mode is " + string(rules.Mode)
	case rules.Trigger.Manual:
		cause = "its trigger is manual"
	case isBeyondRuns(table.Health):
		cause, remedy = "its policy leaves a run nothing to do", fmt.Sprintf("`serac plan %s` says why.", name)
	default:
		return
	}
	t.note(unmaintained, table.Name, &seracv1.Problem{Message: fmt.Sprintf("its score is %d, and %s", table.Health.Score, cause), Remedy: remedy})
}

func (t *tally) noteApproval(run *seracv1.Run) {
	t.note(awaitingApproval, run.Table, &seracv1.Problem{
		Message: fmt.Sprintf("run %s awaits approval until %s", run.Id, words.Moment(run.Approval.GetExpireTime().AsTime())),
		Remedy:  fmt.Sprintf("Read its plan with `serac runs show %s`, then approve or reject it.", run.Id),
	})
}

func (t *tally) noteFailures() error {
	runs, err := t.state.LastRunsFailed(t.match.Prefix())
	for _, run := range runs {
		if view := run.View; t.counts(view.Table) {
			t.note(runFailed, view.Table, &seracv1.Problem{
				Message: "its last run failed: " + view.Problem.GetMessage(),
				Remedy:  cmp.Or(view.Problem.GetRemedy(), fmt.Sprintf("See `serac runs show %s`.", view.Id)),
			})
		}
	}
	return err
}

func (t *tally) noteCatalogs() error {
	catalogs, err := t.state.Catalogs()
	for _, listed := range catalogs {
		name := listed.Catalog
		_, hasTables := t.catalogs[name]
		switch {
		case listed.Problem == nil || !t.match.MaySelectUnder(name):
		case t.caller.May(auth.Viewer, name):
			t.note(catalogUnlisted, name, listed.Problem)
		case hasTables:
			// The problem may name a namespace that the caller is not to know of.
			t.note(catalogUnlisted, name, &seracv1.Problem{Message: "its last listing failed", Remedy: "Tell whoever runs Serac."})
		}
		if mayExecute, _ := t.switches.On(seracv1.SwitchName_SWITCH_NAME_EXECUTE, name); t.catalogs[name] && !mayExecute {
			t.note(executeOff, name, &seracv1.Problem{
				Message: "the execute switch is off, so no automatic run starts",
				Remedy:  fmt.Sprintf("Turn it on with `serac switch execute on %s`.", words.Argument(name)),
			})
		}
	}
	return err
}

func (t *tally) notePauses() error {
	pauses, err := t.state.Pauses()
	rules := make([]policy.Rule, len(pauses))
	for i, pause := range pauses {
		rules[i].Match = pause.Match
	}
	index, covered := policy.NewIndex(rules), make([]int, len(pauses))
	for _, name := range t.names {
		for _, i := range index.Matching(name) {
			covered[i]++
		}
	}
	for i, pause := range pauses {
		if covered[i] == 0 && !t.counts(policy.ParseMatch(pause.Match).Scope()) {
			continue
		}
		message := fmt.Sprintf("%s paused since %s", words.Count(covered[i], "table"), words.Moment(pause.CreateTime.AsTime()))
		if pause.Reason != "" {
			message += ": " + pause.Reason
		}
		t.note(paused, pause.Match, &seracv1.Problem{Message: message, Remedy: fmt.Sprintf("Lift it with `serac resume %s`.", words.Argument(pause.Match))})
	}
	return err
}

// noteArrears speaks once for a catalog whose delete switch is off, where every table would say the same.
func (t *tally) noteArrears() error {
	overdue, err := t.state.Arrears(t.now.Add(-purgeGrace))
	held := map[string][]time.Time{}
	for _, arrears := range overdue {
		switch mayDelete, _ := t.switches.On(seracv1.SwitchName_SWITCH_NAME_DELETE, arrears.Catalog); {
		case !t.counts(arrears.Table):
		case !mayDelete:
			held[arrears.Catalog] = append(held[arrears.Catalog], arrears.Since)
		default:
			t.note(filesOverdue, arrears.Table, &seracv1.Problem{
				Message: "files on the ledger have been due since " + words.Moment(arrears.Since),
				Remedy:  fmt.Sprintf("`serac plan %s --only purge` says what holds them.", words.Argument(arrears.Table)),
			}).Severity = warning
		}
	}
	for _, catalog := range slices.Sorted(maps.Keys(held)) {
		t.note(filesOverdue, catalog, &seracv1.Problem{
			Message: fmt.Sprintf("the delete switch is off, and files of %s have been due since %s",
				words.Count(len(held[catalog]), "table"), words.Moment(held[catalog][0])),
			Remedy: fmt.Sprintf("Turn it on with `serac switch delete on %s`.", words.Argument(catalog)),
		})
	}
	return err
}
