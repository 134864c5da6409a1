package render

import (
	"fmt"
	"slices"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
)

// stepIndent is where a step's text starts: after the margin and the longest step's name.
const stepIndent = len("  manifests  ")

func (p *page) steps(run *seracv1.Run, steps []*seracv1.RunStep) {
	for _, step := range steps {
		switch {
		case isPlan(run) && hasWork(step) && step.GetProblem() == nil:
			p.plan(step)
		case step.GetRemainder() != nil && !hasCommitted(step) && step.GetProblem() == nil:
			// What is left is all that there is to say.
			p.notes(word(step.GetStep()), run, step)
			continue
		default:
			p.labelled(word(step.GetStep()), account(step))
		}
		if step.GetStep() == seracv1.Step_STEP_ROLLBACK && hasCommitted(step) {
			p.snapshots(step.GetPlan())
		}
		if step.GetStep() == seracv1.Step_STEP_TRIAL {
			p.trial(run.GetTrial())
		}
		p.verifications(step.GetVerifications())
		for _, skip := range skips(step) {
			p.skip(skip)
		}
		p.notes("", run, step)
	}
	if before, after := run.GetHealthBefore(), run.GetHealthAfter(); before != nil && after != nil && Commits(run) > 0 {
		if figures := beforeAndAfter(before.GetSignals(), after.GetSignals()); figures != "" {
			p.labelled("table", plain.text(figures))
		}
	}
}

func (p *page) labelled(label string, text span) {
	p.hang([]span{faint.textf("  %-*s", stepIndent-2, label)}, text)
}

// account says what has become of a step.
func account(step *seracv1.RunStep) span {
	progress, succeeded := step.GetProgress(), step.GetState() == seracv1.RunState_RUN_STATE_SUCCEEDED
	share := fmt.Sprintf("%d of %s committed", progress.GetGroupsCommitted(), words.Count(progress.GetGroups(), "group"))
	switch {
	case hasCommitted(step) && (succeeded || progress.GetGroups() == 0):
		return plain.text(effect(step))
	case hasCommitted(step):
		return plain.textf("%s: %s", share, effect(step))
	case step.GetProblem() != nil && isPurge(step): // It may have dealt with files that it could not report.
		return red.text("stopped")
	case step.GetProblem() != nil && progress.GetGroups() == 0:
		return red.text("stopped, and changed nothing")
	case hasWork(step) && progress.GetGroups() > 0:
		return plain.text(share)
	case hasWork(step) && succeeded && !isPurge(step): // An approved step is planned again before it starts.
		return faint.text("nothing was left to do")
	case step.GetPlan() != nil:
		return faint.text(step.GetPlan().GetSummary())
	}
	return faint.text(word(step.GetState()))
}

func (p *page) plan(step *seracv1.RunStep) {
	plan := step.GetPlan()
	summary := plan.GetSummary()
	if step.GetStep() == seracv1.Step_STEP_PURGE { // Its summary would repeat its remainder.
		summary = toPurge(plan.GetPredicted())
	}
	if plan.GetEstimate() {
		summary += " (an estimate: an earlier step changes the table first)"
	}
	p.labelled(word(step.GetStep()), plain.text(summary))
	switch step.GetStep() {
	case seracv1.Step_STEP_ORPHANS:
		p.gap = p.out.Len()
	case seracv1.Step_STEP_EXPIRE, seracv1.Step_STEP_ROLLBACK:
		p.snapshots(plan)
		p.refs(plan.GetRefs())
	default:
		p.actions(plan)
	}
}

func (p *page) actions(plan *seracv1.Plan) {
	shown := plan.GetActions()[:min(shownRows, len(plan.GetActions()))]
	list := grid{indent: stepIndent, align: "lrlrl"}
	for _, action := range shown {
		list.row(faint.text(partitionName(action.GetPartition()).text), faint.text(words.Count(action.GetInputFiles(), "file")),
			faint.textf("→ %d", action.GetOutputFiles()), faint.text(words.Size(action.GetInputBytes())), faint.text(action.GetReason()))
	}
	p.grid(list)
	if more := int(plan.GetActionCount()) - len(shown); more > 0 {
		p.labelled("", faint.textf("and %s", words.Count(more, "more group")))
	}
}

func (p *page) verifications(verifications []*seracv1.Verification) {
	var rows int64
	for _, verification := range verifications {
		rows += verification.GetRows()
	}
	if len(verifications) > 0 {
		p.labelled("", plain.textf("content hashes match for %s in %s", words.Count(rows, "row"), words.Count(len(verifications), "group")))
	}
}

func skips(step *seracv1.RunStep) []*seracv1.Skip {
	return slices.Concat(step.GetPlan().GetSkips(), step.GetSkips())
}

func (p *page) skip(skip *seracv1.Skip) {
	p.labelled("", yellow.textf("skipped %s: %s", words.Count(skip.GetFiles(), "file"), skip.GetReason()))
	if skip.GetExample() != "" {
		p.labelled("", faint.textf("such as %s", skip.GetExample()))
	}
}
