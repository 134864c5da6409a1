package render

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
)

// Run tells what a run did, or what a dry run would do. It leaves the cause of a failure to an error.
func (s Style) Run(run *seracv1.Run) string { return s.run(run).String() }

// Parts is the text of a run, between whose halves the Orphans of its plan belong, if it found any.
type Parts struct {
	Before, After string
	HasOrphans    bool
}

func (p *page) parts() Parts {
	return Parts{Before: p.String()[:p.gap], After: p.String()[p.gap:], HasOrphans: p.gap > 0}
}

// RunAround is Run in parts. Among many, a table with nothing to do gives the reason of one step only.
func (s Style) RunAround(run *seracv1.Run, amongMany bool) Parts {
	steps := run.GetSteps()
	if amongMany && outcome(run) == idle && len(steps) > 0 && !slices.ContainsFunc(steps, hasSkips) {
		return Parts{Before: s.idleRun(run)}
	}
	return s.run(run).parts()
}

func (s Style) run(run *seracv1.Run) *page {
	p := s.page()
	p.headline(run)
	steps := run.GetSteps()
	if outcome(run) != idle {
		// Why one step had nothing to do matters little when another had.
		steps = slices.DeleteFunc(slices.Clone(steps), func(step *seracv1.RunStep) bool {
			return !hasWork(step) && !hasCommitted(step) && !hasSkips(step) && !hasNotes(step) && step.GetProblem() == nil
		})
	}
	p.steps(run, steps)
	p.howToDecide(run)
	return p
}

// idleRun gives compaction's reason if it can, since that is the step that people expect to see.
func (s Style) idleRun(run *seracv1.Run) string {
	p, steps := s.page(), run.GetSteps()
	chosen := max(0, slices.IndexFunc(steps, func(step *seracv1.RunStep) bool { return step.GetStep() == seracv1.Step_STEP_COMPACT }))
	p.hang([]span{mark(run), spaces(1), bold.text(run.GetTable()), plain.text("  nothing to do: ")}, account(steps[chosen]))
	for _, step := range steps {
		p.notes(word(step.GetStep()), run, step)
	}
	return p.String()
}

// Totals sums up the runs of one command.
func (s Style) Totals(runs []*seracv1.Run, took time.Duration) string {
	outcomes := tallies{}
	for _, run := range runs {
		outcomes[outcome(run)]++
	}
	p := s.page()
	p.line()
	p.line(plain.textf("%s in %s: %s", words.Count(len(runs), "table"), elapsed(took),
		outcomes.list(maintained, planned, started, waiting, idle, refused, rejected, failed, cancelled)))
	return p.String()
}

// Runs lists runs, a line for each.
func (s Style) Runs(runs []*seracv1.Run) string {
	list := grid{align: "llllllrl", clipped: true}
	list.head("run", "table", "state", "trigger", "by", "started", "took", "result")
	for _, run := range runs {
		list.row(plain.text(run.GetId()), plain.text(run.GetTable()), mark(run).ink.text(word(run.GetState())),
			plain.text(triggerName(run)), plain.text(run.GetRequester()), plain.text(ago(run.GetCreateTime())), plain.text(duration(run)), plain.text(result(run)))
	}
	p := s.page()
	p.grid(list)
	return p.String()
}

func mark(run *seracv1.Run) span {
	return map[string]span{
		maintained: green.text("✓"), planned: yellow.text("→"), idle: plain.text("·"),
		started: plain.text("→"), refused: red.text("✗"), failed: red.text("✗"), cancelled: yellow.text("✗"),
		waiting: yellow.text("?"), rejected: yellow.text("✗"),
	}[outcome(run)]
}

func duration(run *seracv1.Run) string {
	if run.GetEndTime() == nil {
		return ""
	}
	start := run.GetCreateTime()
	if run.GetApproval().GetApproved() { // The wait for a person is not the run's time.
		start = run.GetApproval().GetDecideTime()
	} else if run.GetApproval() != nil && isPlan(run) {
		return ""
	}
	return elapsed(run.GetEndTime().AsTime().Sub(start.AsTime()))
}

// about leaves the table's name out of a problem, for where it stands beside it.
func about(run *seracv1.Run, problem *seracv1.Problem) string {
	return strings.TrimPrefix(oneLine(problem.GetMessage()), run.GetTable()+": ")
}

func result(run *seracv1.Run) string {
	switch outcome(run) {
	case failed:
		return about(run, run.GetProblem())
	case idle:
		return "nothing to do"
	case rejected:
		return decision(run.GetApproval())
	}
	parts := []string{about(run, run.GetProblem()), run.GetWaitReason()}
	for _, step := range run.GetSteps() {
		if hasCommitted(step) {
			parts = append(parts, effect(step))
		} else if awaitsApproval(run) && hasWork(step) {
			parts = append(parts, step.GetPlan().GetSummary())
		}
	}
	return joined("; ", parts...)
}

func (p *page) headline(run *seracv1.Run) {
	line := []span{mark(run), spaces(1), bold.text(run.GetTable()), spaces(2)}
	switch outcome(run) {
	case maintained:
		if before, after := run.GetHealthBefore(), run.GetHealthAfter(); before != nil && after != nil {
			if before.GetScore() != after.GetScore() {
				line = append(line, statusAndScore(before), plain.text(" → "))
			}
			line = append(line, statusAndScore(after), spaces(2))
		}
		line = append(line, faint.text(duration(run)))
	case planned:
		if run.GetHealthBefore() != nil {
			line = append(line, statusAndScore(run.GetHealthBefore()))
		}
	case waiting:
		if run.GetHealthBefore() != nil {
			line = append(line, statusAndScore(run.GetHealthBefore()), spaces(2))
		}
		line = append(line, yellow.text(waiting))
	case idle:
		line = append(line, plain.text("nothing to do"))
	case started:
		line = append(line, plain.textf("run %s is %s", run.GetId(), word(run.GetState())))
	default:
		line = append(line, mark(run).ink.text(outcome(run)))
	}
	p.line(line...)
}

// beforeAndAfter compares the whole table, where a step's effect counts only the files that it touched.
func beforeAndAfter(before, after *seracv1.Signals) string {
	var figures []string
	compare := func(label, from, to string) {
		if from != to {
			figures = append(figures, fmt.Sprintf("%s %s → %s", label, from, to))
		}
	}
	compare("files", humanize.Comma(before.GetDataFiles()), humanize.Comma(after.GetDataFiles()))
	compare("size", words.Size(before.GetDataBytes()), words.Size(after.GetDataBytes()))
	if before.GetSortOrder() != "" && before.GetSortOrder() == after.GetSortOrder() {
		compare("clustering depth", mean(before.GetClusteringDepth()), mean(after.GetClusteringDepth()))
	}
	compare("deletes", humanize.Comma(deleteFiles(before)), humanize.Comma(deleteFiles(after)))
	compare("manifests", humanize.Comma(before.GetManifests()), humanize.Comma(after.GetManifests()))
	if after.GetSnapshots() < before.GetSnapshots() { // That each commit adds one is no news.
		compare("snapshots", humanize.Comma(before.GetSnapshots()), humanize.Comma(after.GetSnapshots()))
	}
	return strings.Join(figures, ", ")
}
