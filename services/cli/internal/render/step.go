package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
)

// stepIndent is where a step's text starts: after the margin and the longest step's name.
const stepIndent = len("  manifests  ")

func (p *page) steps(run *seracv1.Run, steps []*seracv1.RunStep) {
	for _, step := range steps {
		if run.GetDryRun() && hasWork(step) {
			p.plan(step)
		} else {
			p.labelled(StepName(step.GetStep()), account(step))
		}
		p.verifications(step.GetVerifications())
		for _, skip := range skips(step) {
			p.skip(skip)
		}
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
	share := fmt.Sprintf("%d of %s committed", progress.GetGroupsCommitted(), Count(progress.GetGroups(), "group"))
	switch {
	case hasCommitted(step) && succeeded:
		return plain.text(effect(step.GetEffect()))
	case hasCommitted(step):
		return plain.textf("%s: %s", share, effect(step.GetEffect()))
	case hasWork(step):
		return plain.text(share)
	case step.GetPlan() != nil:
		return faint.text(step.GetPlan().GetSummary())
	}
	return faint.text(word(step.GetState(), "RUN_STATE_"))
}

func effect(effect *seracv1.Effect) string {
	var parts []string
	replaced := func(noun string, removed, added int64) {
		if removed+added > 0 {
			parts = append(parts, fmt.Sprintf("%s → %s", Count(removed, noun), number(added).text))
		}
	}
	replaced("data file", effect.GetDataFilesRemoved(), effect.GetDataFilesAdded())
	replaced("delete file", effect.GetDeleteFilesRemoved(), effect.GetDeleteFilesAdded())
	if len(parts) == 0 { // Every commit rewrites manifests, which is news only when it does nothing else.
		replaced("manifest", effect.GetManifestsRemoved(), effect.GetManifestsAdded())
	}
	if rows := effect.GetDeletedRowsDropped(); rows > 0 {
		parts = append(parts, Count(rows, "deleted row")+" dropped")
	}
	if files := effect.GetStatisticsFilesAdded(); files > 0 {
		parts = append(parts, Count(files, "statistics file")+" written")
	}
	return cmp.Or(strings.Join(parts, ", "), "committed")
}

func (p *page) plan(step *seracv1.RunStep) {
	plan := step.GetPlan()
	summary := plan.GetSummary()
	if plan.GetEstimate() {
		summary += " (an estimate: an earlier step changes the table first)"
	}
	p.labelled(StepName(step.GetStep()), plain.text(summary))

	shown := plan.GetActions()[:min(shownRows, len(plan.GetActions()))]
	list := grid{indent: stepIndent, align: "lrlrl"}
	for _, action := range shown {
		list.row(faint.text(partitionName(action.GetPartition()).text), faint.text(Count(action.GetInputFiles(), "file")),
			faint.textf("→ %d", action.GetOutputFiles()), faint.text(size(action.GetInputBytes())), faint.text(action.GetReason()))
	}
	p.grid(list)
	if more := int(plan.GetActionCount()) - len(shown); more > 0 {
		p.labelled("", faint.textf("and %s", Count(more, "more group")))
	}
}

func (p *page) verifications(verifications []*seracv1.Verification) {
	var rows int64
	for _, verification := range verifications {
		rows += verification.GetRows()
	}
	if len(verifications) > 0 {
		p.labelled("", plain.textf("content hashes match for %s in %s", Count(rows, "row"), Count(len(verifications), "group")))
	}
}

func skips(step *seracv1.RunStep) []*seracv1.Skip {
	return slices.Concat(step.GetPlan().GetSkips(), step.GetSkips())
}

func (p *page) skip(skip *seracv1.Skip) {
	p.labelled("", yellow.textf("skipped %s: %s", Count(skip.GetFiles(), "file"), skip.GetReason()))
	if skip.GetExample() != "" {
		p.labelled("", faint.textf("such as %s", skip.GetExample()))
	}
}
