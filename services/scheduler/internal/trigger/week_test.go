package trigger_test

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"
	"github.com/dustin/go-humanize"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/timestamppb"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/config"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/rank"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/trigger"
)

// bytesPerMinute is what one run rewrites.
const bytesPerMinute = 50 * mib * 60

func TestAWeekOf500TablesBesideASchedule(t *testing.T) {
	datadriven.RunTest(t, "testdata/week", func(t *testing.T, _ *datadriven.TestData) string {
		autopilot := newPilot()
		nightly, hourly, serac := simulate(&schedule{first: 2 * 60, period: day}), simulate(&schedule{period: 60}), simulate(autopilot)
		require.Less(t, autopilot.peak, serac.limits.BytesPerDay, "the schedules have no such limit, so it must not bind")
		for _, table := range serac.tables {
			if table.kind == idle && table.degraded == 0 {
				require.Zero(t, table.runs, table.name)
			}
			require.Zero(t, table.record.Fruitless, table.name)
		}
		return report(nightly, hourly, serac)
	})
	golden, err := os.ReadFile("testdata/week")
	require.NoError(t, err)
	manual, err := os.ReadFile("../../../../docs/automation.md")
	require.NoError(t, err)
	_, figures, _ := strings.Cut(string(golden), "----\n")
	require.True(t, strings.Contains(string(manual), figures), "docs/automation.md must give the figures of testdata/week")
}

// tracked is a table with all that the week keeps of it.
type tracked struct {
	*model
	score                    int32
	degraded, critical, runs int64
	rewritten                int64
	// job is the run under way, which ends at jobEnd.
	job    work
	jobEnd int
	piloted
}

type week struct {
	tables  []*tracked
	limits  config.Limits
	running int
}

// maintainer starts runs.
type maintainer interface {
	step(w *week, now int)
	ended(table *tracked, now int)
}

func simulate(by maintainer) *week {
	w := &week{limits: config.Default().Limits}
	for _, m := range newLake() {
		table := &tracked{model: m, jobEnd: never}
		table.rescore(0)
		w.tables = append(w.tables, table)
	}
	for now := range 7 * day {
		for _, table := range w.tables {
			if table.jobEnd == now {
				table.commit(now)
				table.rescore(now)
				table.jobEnd, w.running = never, w.running-1
				by.ended(table, now)
			}
			if table.nextWrite == now {
				table.write(now)
				table.rescore(now)
			}
			if table.score < 80 {
				if table.degraded++; table.score < 50 {
					table.critical++
				}
			}
		}
		by.step(w, now)
	}
	return w
}

func (t *tracked) rescore(now int) {
	t.score, t.changed = max(0, 100-t.plan(planning{now: now}).points()), true
}

// start takes a minute more than the rewriting does, in whole minutes.
func (w *week) start(table *tracked, how planning) {
	table.job = table.plan(how)
	table.jobEnd, table.tidiesManifests = how.now+1+int(table.job.bytes/bytesPerMinute), table.job.manifests > 0
	table.runs, table.rewritten, w.running = table.runs+1, table.rewritten+table.job.bytes, w.running+1
}

// schedule takes every table in turn, as a DAG of Spark's procedures does. A pass that is late waits for the last.
type schedule struct {
	first, period int
	queue         []*tracked
}

func (s *schedule) step(w *week, now int) {
	if now >= s.first && len(s.queue) == 0 && w.running == 0 {
		s.queue, s.first = w.tables, s.first+s.period
	}
	for ; len(s.queue) > 0 && w.running < w.limits.ConcurrentRuns; s.queue = s.queue[1:] {
		w.start(s.queue[0], planning{now: now, takeUpTo: math.MaxInt64})
	}
}

func (*schedule) ended(*tracked, int) {}

// pilot does in memory what package autopilot does in the database.
type pilot struct {
	rules policy.Policy
	// spent has the bytes of the runs that started in each of the last day's minutes.
	spent       [day]int64
	total, peak int64
}

type piloted struct {
	view                 *seracv1.Table
	record               trigger.Record
	changed              bool
	change, scan, review int
	called               *trigger.Run
	since                int
	run                  *seracv1.Run
}

func newPilot() *pilot {
	rules := policy.Default()
	rules.Mode = policy.ModeAuto
	return &pilot{rules: rules}
}

func at(minute int) time.Time { return monday.Add(time.Duration(minute) * time.Minute) }

func minuteOf(when time.Time) int {
	if when.IsZero() {
		return never
	}
	return int((when.Sub(monday) + time.Minute - 1) / time.Minute)
}

func (p *pilot) step(w *week, now int) {
	p.peak = max(p.peak, p.total)
	p.total, p.spent[now%day] = p.total-p.spent[now%day], 0
	var candidates []rank.Candidate
	for _, table := range w.tables {
		if table.jobEnd != never {
			continue
		}
		// A scan of an unchanged table finds what the last one did, so it is left out.
		if now >= table.scan && (table.changed || now >= table.change) {
			table.measure(now)
		}
		if now >= table.review {
			p.decide(table, now)
		}
		if run := table.called; run != nil {
			candidates = append(candidates, rank.Candidate{Table: table.name, Points: run.Points, Bytes: run.Bytes, Since: at(table.since)})
		}
	}
	rank.Sort(candidates, at(now))
	room := rank.NewRoom(w.limits)
	room.Use("", w.running, p.total)
	for _, candidate := range candidates {
		if grant := room.Ask(candidate, at(now)); grant.Refusal == "" {
			i, _ := slices.BinarySearchFunc(w.tables, candidate.Table, func(t *tracked, name string) int { return strings.Compare(t.name, name) })
			table := w.tables[i]
			table.run = &seracv1.Run{Trigger: table.called.Trigger, CreateTime: timestamppb.New(at(now)), HealthBefore: table.view.Health}
			table.record, table.called = table.record.Starting(table.called), nil
			w.start(table, planning{now: now, paced: true, takeUpTo: grant.MaxBytes})
			room.Use("", 1, table.job.bytes)
			p.total, p.spent[now%day] = p.total+table.job.bytes, p.spent[now%day]+table.job.bytes
		}
	}
}

func (p *pilot) decide(table *tracked, now int) {
	decision := trigger.Decide(trigger.Facts{Table: table.view, Policy: p.rules, Record: table.record}, at(now))
	if table.called == nil {
		table.since = now
	}
	table.called, table.record, table.review = decision.Run, decision.Record, minuteOf(decision.Review)
}

func (t *tracked) measure(now int) {
	ready := t.plan(planning{now: now, paced: true})
	health := healthOf(t.score)
	health.Work = &seracv1.Work{Points: ready.points(), Bytes: ready.bytes}
	for i, points := range []int32{ready.compact, ready.deletes, ready.manifests} {
		if points > 0 {
			health.Work.Steps = append(health.Work.Steps, seracv1.Step_STEP_COMPACT+seracv1.Step(i))
		}
	}
	if ready.waits {
		health.Work.WaitReason = "a partition is hot"
		health.Findings = []*seracv1.Finding{{Step: seracv1.Step_STEP_COMPACT, Penalty: t.plan(planning{now: now}).compact}}
	}
	if ready.change != never {
		health.Work.ChangeTime = timestamppb.New(at(ready.change))
	}
	health.Signals = &seracv1.Signals{WriteTime: timestamppb.New(at(t.lastWrite))}
	if t.period > 0 {
		health.Signals.CommitsPerHour = 60 / float64(t.period)
	}
	t.view = &seracv1.Table{Health: health, ScanTime: timestamppb.New(at(now))}
	t.changed, t.change, t.review = false, ready.change, now
	t.scan = minuteOf(trigger.NextScan(t.view, config.Default().Scan.Interval, at(now)))
}

func (p *pilot) ended(table *tracked, now int) {
	table.measure(now)
	run, job := table.run, table.job
	run.State, run.EndTime, run.HealthAfter = seracv1.RunState_RUN_STATE_SUCCEEDED, timestamppb.New(at(now)), table.view.Health
	add := func(step seracv1.Step, points int32, effect *seracv1.Effect) {
		if points > 0 {
			run.Steps = append(run.Steps, &seracv1.RunStep{Step: step, State: run.State, Effect: effect, SnapshotIds: []int64{1}})
		}
	}
	add(seracv1.Step_STEP_COMPACT, job.compact, &seracv1.Effect{DataFilesRemoved: job.inputs, DataFilesAdded: job.outputs, DeletedRowsDropped: job.deletedBytes})
	add(seracv1.Step_STEP_DELETES, job.deletes, &seracv1.Effect{DeleteFilesRemoved: job.deleteFiles})
	add(seracv1.Step_STEP_MANIFESTS, job.manifests, &seracv1.Effect{ManifestsRemoved: 10, ManifestsAdded: 1})
	table.record = table.record.After(run, p.rules)
}

func report(weeks ...*week) string {
	var out strings.Builder
	out.WriteString("| In one week | Nightly | Hourly | Serac |\n|---|--:|--:|--:|\n")
	row := func(title string, only kind, unit int64, measure func(*tracked) int64) {
		out.WriteString("| " + title + " |")
		for _, w := range weeks {
			var sum int64
			for _, table := range w.tables {
				if only == "" || table.kind == only {
					sum += measure(table)
				}
			}
			fmt.Fprintf(&out, " %s |", humanize.Comma((sum+unit/2)/unit))
		}
		out.WriteString("\n")
	}
	byKind := func(title string, unit int64, measure func(*tracked) int64) {
		row("**"+title+"**", "", unit, measure)
		for _, only := range []kind{streaming, batch, mergeHeavy, idle} {
			row("… "+string(only), only, unit, measure)
		}
	}
	byKind("Table-hours degraded", 60, func(t *tracked) int64 { return t.degraded })
	row("**Table-hours critical**", "", 60, func(t *tracked) int64 { return t.critical })
	byKind("GiB rewritten", gib, func(t *tracked) int64 { return t.rewritten })
	row("**Runs**", "", 1, func(t *tracked) int64 { return t.runs })
	return out.String()
}
