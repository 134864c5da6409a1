// Package trigger says whether a table calls for an automatic run, and when it should next be scanned.
// It is a pure function of the table's health, its policy, its record and the time.
package trigger

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

const (
	// worthwhilePoints is the slack of the health trigger: our own snapshots, or a writer's last few, cost less.
	worthwhilePoints = 5
	// settlingGrace is how long past its time a scheduled run waits for a load that has just ended to settle.
	settlingGrace = time.Hour
	// usualCommits is what a run makes that expires, compacts and rewrites manifests.
	usualCommits = 3
	// floorPoints ranks the recording of a floor, which wins no score, but guards against other hosts.
	floorPoints = 20
)

// Facts are all that a decision rests on, but the time.
type Facts struct {
	// Table's health includes its storage.
	Table  *seracv1.Table
	Policy policy.Policy
	Record Record
	// Commits are the times of Serac's on the table in the last hour, the oldest first.
	Commits []time.Time
}

// Run is a run that a trigger calls for.
type Run struct {
	Trigger seracv1.Trigger
	Reason  string
	Steps   []seracv1.Step
	// SortOrder, if set, is a layout to apply, and takes the place of the steps.
	SortOrder string
	Pool      string
	// Points and Bytes are what it is expected to win and to rewrite.
	Points int32
	Bytes  int64
	// Cures says that the table is unhealthy, and that the run should improve it.
	Cures bool
}

// Decision is a run, or else why there is none.
type Decision struct {
	Run      *Run
	Standing string
	// Review, unless zero, is when time alone may change the decision.
	Review time.Time
	// Scan says that the health is too old to act on.
	Scan bool
	// Record is the table's, with the scheduled times that have passed.
	Record Record
}

// Decide is for a table whose mode allows automatic runs.
func Decide(facts Facts, now time.Time) Decision {
	facts.Record = facts.Record.following(facts.Policy.Trigger, now)
	if standing := barred(facts); standing != "" {
		return Decision{Standing: standing, Record: facts.Record}
	}
	c := consideration{Facts: facts, health: facts.Table.GetHealth(), now: now}
	c.weighWork()
	decision := c.decide()
	decision.Record = c.Record
	return decision
}

// barred gives the reasons that only a scan or a person can take away.
func barred(facts Facts) string {
	table := facts.Table
	switch other := finding(table.GetHealth(), "other-maintainer"); {
	case table.GetSetAside() != nil:
		return "set aside"
	case facts.Policy.Trigger.Manual:
		return "runs only when asked"
	case table.GetProblem() != nil:
		return "its last scan failed"
	case table.GetHealth() == nil:
		return "not scanned yet"
	case finding(table.GetHealth(), "read-only-catalog") != nil:
		return "its catalog takes no commits"
	case other.GetSeverity() >= seracv1.Severity_SEVERITY_WARNING:
		return "another maintainer is rewriting it"
	}
	return ""
}

type consideration struct {
	Facts
	health *seracv1.Health
	now    time.Time
	// hasWork and points leave out the steps that are backing off.
	hasWork bool
	points  int32
	// blocked, if set, is the first step that has work and is backing off.
	blocked *seracv1.Step
}

func (c *consideration) weighWork() {
	work := c.health.GetWork()
	var curable int32
	for _, step := range work.GetSteps() {
		if c.backsOff(step) {
			c.blocked = cmp.Or(c.blocked, &step)
			continue
		}
		c.hasWork, curable = true, curable+c.penalty(step)
	}
	if c.points = work.GetPoints(); c.blocked != nil {
		c.points = min(c.points, curable)
	}
}

func (c *consideration) backsOff(step seracv1.Step) bool {
	return c.now.Before(c.Record.Backoffs[step].Until)
}

func (c *consideration) decide() Decision {
	scheduled, due := c.Record.nextScheduled(c.Policy.Trigger)
	isDue := !due.IsZero() && !c.now.Before(due)
	if measured := c.Table.GetScanTime().AsTime(); measured.Before(c.Record.Changed) || isDue && measured.Before(due) {
		return Decision{Standing: "waiting for a scan", Scan: true}
	}
	// A layout comes first, so that no file is rewritten in an order that is about to change.
	run := cmp.Or(c.forLayout(), c.forHealth(), c.forCommits())
	if run == nil && isDue {
		switch work, giveUp := c.health.GetWork(), due.Add(settlingGrace); {
		case c.hasWork || c.sweepIsDue():
			run = c.maintenance(scheduled, "it was due at "+words.Moment(due))
		case c.blocked != nil:
		case work.GetWaitReason() != "" && c.now.Before(giveUp):
			return Decision{Standing: "waiting: " + work.GetWaitReason(), Review: giveUp}
		default:
			c.Record.Served = c.now
		}
	}
	if run = cmp.Or(run, c.forFloor()); run == nil {
		return c.idle()
	}
	run.Pool = c.Policy.Run.Pool
	return c.permit(run)
}

func (c *consideration) forHealth() *Run {
	score := c.health.GetScore()
	worthwhile := c.points >= worthwhilePoints || c.points > 0 && int(score+c.points) >= c.Policy.Health.WarningBelow
	if !c.Policy.Trigger.OnHealth() || !unhealthy(c.health) || !c.hasWork || !worthwhile || c.compactionIsComing() {
		return nil
	}
	return c.maintenance(seracv1.Trigger_TRIGGER_HEALTH, fmt.Sprintf("its score is %d, and a run can win back %d", score, c.points))
}

// compactionIsComing says that most of the gain is still settling. A run now would tidy manifests that the next
// one replaces, and in approve mode its plan would keep the better one from being made.
func (c *consideration) compactionIsComing() bool {
	work, compact := c.health.GetWork(), seracv1.Step_STEP_COMPACT
	return work.GetWaitReason() != "" && !slices.Contains(work.GetSteps(), compact) && !c.backsOff(compact) && c.penalty(compact) > c.points
}

func (c *consideration) penalty(step seracv1.Step) (points int32) {
	for _, found := range c.health.GetFindings() {
		if found.GetStep() == step {
			points += found.GetPenalty()
		}
	}
	return points
}

func (c *consideration) forCommits() *Run {
	if every := int64(c.Policy.Trigger.Commits); every == 0 || c.writes() < every || !c.hasWork && !c.sweepIsDue() {
		return nil
	}
	return c.maintenance(seracv1.Trigger_TRIGGER_COMMITS, words.Count(c.writes(), "commit")+" since its last maintenance")
}

// writes leaves out those that a run has seen, but left no snapshot after.
func (c *consideration) writes() int64 {
	writes := c.health.GetSignals().GetWritesSinceMaintenance()
	if writes >= c.Record.WritesSeen {
		return writes - c.Record.WritesSeen
	}
	return writes
}

func (c *consideration) forFloor() *Run {
	if c.Policy.Mode != policy.ModeAuto || finding(c.health, "unrecorded-floor") == nil ||
		c.backsOff(seracv1.Step_STEP_EXPIRE) || c.now.Before(c.Record.FloorRetry) {
		return nil
	}
	return &Run{
		Trigger: seracv1.Trigger_TRIGGER_LEDGER, Reason: "its retention floor is not recorded on the table",
		Steps: []seracv1.Step{seracv1.Step_STEP_EXPIRE}, Points: floorPoints,
	}
}

// maintenance takes the steps that have no work yet too, since an earlier step may give them some.
func (c *consideration) maintenance(trigger seracv1.Trigger, reason string) *Run {
	run := &Run{Trigger: trigger, Reason: reason, Points: c.points, Cures: unhealthy(c.health) && c.points > 0}
	add := func(step seracv1.Step, wanted bool) {
		if wanted && !c.backsOff(step) {
			run.Steps = append(run.Steps, step)
		}
	}
	// Even with expiry disabled, this step records floors.
	add(seracv1.Step_STEP_EXPIRE, true)
	add(seracv1.Step_STEP_ORPHANS, c.sweepIsDue())
	add(seracv1.Step_STEP_COMPACT, c.Policy.Compact.Enabled)
	add(seracv1.Step_STEP_DELETES, c.Policy.Deletes.Enabled)
	add(seracv1.Step_STEP_MANIFESTS, c.Policy.Manifests.Enabled)
	add(seracv1.Step_STEP_STATS, c.Policy.Stats.Enabled)
	if len(run.Steps) == 0 {
		return nil
	}
	if !c.backsOff(seracv1.Step_STEP_COMPACT) {
		run.Bytes = c.health.GetWork().GetBytes()
	}
	return run
}

func (c *consideration) sweepIsDue() bool {
	last := latest(c.health.GetStorage().GetSweepTime().AsTime(), c.Record.Swept)
	return c.Policy.Orphans.Enabled && !c.Policy.Hold && !c.backsOff(seracv1.Step_STEP_ORPHANS) && c.now.Sub(last) >= c.Policy.Orphans.Interval
}

// permit holds back a run that is called for, until whatever stands in its way has passed.
func (c *consideration) permit(run *Run) Decision {
	wait := func(why string, until time.Time) Decision {
		return Decision{Standing: why + " until " + words.Moment(until), Review: until}
	}
	// A run that had to wait for a commit would hold a place that another table could use.
	budget := c.Policy.Run.CommitsPerHour
	excess := len(c.Commits) + max(1, min(usualCommits, budget/4)) - budget
	switch opening, paced := c.Policy.Trigger.NextOpening(c.now), c.Record.Paid.Add(-commitBurst); {
	case c.now.Before(c.Record.RestUntil):
		return wait(c.Record.RestReason+"; resting", c.Record.RestUntil)
	case c.now.Before(opening):
		return wait("outside its window", opening)
	case c.now.Before(paced):
		return wait("spacing its commits", paced)
	case excess > 0:
		return wait("spacing its commits", c.Commits[excess-1].Add(time.Hour))
	}
	return Decision{Run: run}
}

func (c *consideration) idle() Decision {
	triggers := c.Policy.Trigger
	_, due := c.Record.nextScheduled(triggers)
	decision := Decision{Review: c.firstAhead(due, c.Record.FloorRetry, c.Record.LayoutRetry)}
	for _, backoff := range c.Record.Backoffs {
		decision.Review = c.firstAhead(decision.Review, backoff.Until)
	}
	switch wait := c.health.GetWork().GetWaitReason(); {
	case c.blocked != nil:
		backoff := c.Record.Backoffs[*c.blocked]
		decision.Standing = fmt.Sprintf("backing off until %s, after %s of its %s step",
			words.Moment(backoff.Until), words.Count(backoff.Failures, "failure"), words.Enum(*c.blocked))
	case triggers.OnHealth() && !unhealthy(c.health):
		decision.Standing = "healthy"
	case triggers.OnHealth() && wait != "":
		decision.Standing = "waiting: " + wait
	case triggers.OnHealth():
		decision.Standing = "too little to gain from a run"
	case !due.IsZero():
		decision.Standing = "next due at " + words.Moment(due)
	case triggers.Commits == 0:
		decision.Standing = "no trigger is set"
	case c.writes() < int64(triggers.Commits):
		decision.Standing = fmt.Sprintf("%d of %s so far", c.writes(), words.Count(triggers.Commits, "commit"))
	default:
		decision.Standing = "nothing to do"
	}
	return decision
}

// firstAhead returns the first of the times that are still to come, or zero.
func (c *consideration) firstAhead(times ...time.Time) (first time.Time) {
	for _, when := range times {
		if when.After(c.now) && (first.IsZero() || when.Before(first)) {
			first = when
		}
	}
	return first
}

func unhealthy(health *seracv1.Health) bool {
	return health.GetStatus() > seracv1.HealthStatus_HEALTH_STATUS_HEALTHY
}

func finding(health *seracv1.Health, code string) *seracv1.Finding {
	if i := slices.IndexFunc(health.GetFindings(), func(found *seracv1.Finding) bool { return found.GetCode() == code }); i >= 0 {
		return health.GetFindings()[i]
	}
	return nil
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
