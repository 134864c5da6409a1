package render

import (
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
)

// RunInFull tells all that is known of a run.
func (s Style) RunInFull(run *seracv1.Run) Parts {
	p := s.page()
	p.headline(run)
	p.steps(run, run.GetSteps())
	p.comparison(run)
	p.line()
	p.record(run)
	p.howToDecide(run)
	return p.parts()
}

// measure is one figure of an effect.
type measure struct {
	label string
	of    func(*seracv1.Effect) int64
	write func(int64) string
}

func measures() []measure {
	return []measure{
		{"data files in", (*seracv1.Effect).GetDataFilesRemoved, humanize.Comma},
		{"data files out", (*seracv1.Effect).GetDataFilesAdded, humanize.Comma},
		{"bytes in", (*seracv1.Effect).GetDataBytesRemoved, words.Size},
		{"bytes out", (*seracv1.Effect).GetDataBytesAdded, words.Size},
		{"delete files in", (*seracv1.Effect).GetDeleteFilesRemoved, humanize.Comma},
		{"delete files out", (*seracv1.Effect).GetDeleteFilesAdded, humanize.Comma},
		{"manifests in", (*seracv1.Effect).GetManifestsRemoved, humanize.Comma},
		{"manifests out", (*seracv1.Effect).GetManifestsAdded, humanize.Comma},
		{"statistics files", (*seracv1.Effect).GetStatisticsFilesAdded, humanize.Comma},
		{"snapshots expired", (*seracv1.Effect).GetSnapshotsExpired, humanize.Comma},
		{"commits undone", (*seracv1.Effect).GetSnapshotsUndone, humanize.Comma},
		{"files freed", (*seracv1.Effect).GetFilesFreed, humanize.Comma},
		{"bytes freed", (*seracv1.Effect).GetBytesFreed, words.Size},
		{"files trashed", (*seracv1.Effect).GetFilesTrashed, humanize.Comma},
		{"files restored", (*seracv1.Effect).GetFilesRestored, humanize.Comma},
		{"files deleted", (*seracv1.Effect).GetFilesDeleted, humanize.Comma},
		{"bytes reclaimed", (*seracv1.Effect).GetBytesDeleted, words.Size},
	}
}

// comparison sets what each step was to do beside what it did, and what that cost.
func (p *page) comparison(run *seracv1.Run) {
	if isPlan(run) {
		return
	}
	list := grid{indent: 2, align: "llrr"}
	list.head("", "", "predicted", "actual")
	for _, step := range run.GetSteps() {
		if !hasWork(step) && !hasCommitted(step) {
			continue
		}
		name := faint.textf("%-*s", stepIndent-4, word(step.GetStep()))
		add := func(label, predicted, actual string) {
			list.row(name, plain.text(label), plain.text(predicted), plain.text(actual))
			name = span{}
		}
		for _, measure := range measures() {
			if predicted, actual := measure.of(step.GetPlan().GetPredicted()), measure.of(step.GetEffect()); predicted > 0 {
				add(measure.label, measure.write(predicted), measure.write(actual))
			} else if actual > 0 {
				add(measure.label, "", measure.write(actual))
			}
		}
		if step.GetStartTime() != nil && step.GetEndTime() != nil {
			add("time", "", elapsed(step.GetEndTime().AsTime().Sub(step.GetStartTime().AsTime())))
		}
		if step.GetCpuSeconds() > 0 {
			add("CPU", "", cpu(step.GetCpuSeconds()))
		}
	}
	if len(list.rows) > 1 {
		p.line()
		p.grid(list)
	}
}

func (p *page) record(run *seracv1.Run) {
	list := grid{indent: 2, align: "ll"}
	list.fact("run", run.GetId())
	list.fact("trigger", joined(": ", triggerName(run), run.GetReason()))
	list.fact("requester", run.GetRequester())
	list.fact("started", clock(run.GetCreateTime())+" "+zone(run.GetCreateTime()))
	list.fact("took", cost(run))
	list.fact("waiting", run.GetWaitReason())
	list.fact("approval", decision(run.GetApproval()))
	for _, key := range slices.Sorted(maps.Keys(run.GetOverrides())) {
		list.fact("set", key+"="+run.GetOverrides()[key])
	}
	for _, step := range run.GetSteps() {
		for _, id := range step.GetSnapshotIds() {
			list.row(faint.text("snapshot"), plain.textf("%d (%s)", id, word(step.GetStep())))
		}
	}
	for _, problem := range Problems(run) {
		if !isRejection(run.GetApproval()) { // The approval has said it.
			list.row(red.text("problem"), plain.text(strings.TrimSpace(oneLine(problem.GetMessage())+". "+problem.GetRemedy())))
		}
	}
	p.grid(list)
}

func triggerName(run *seracv1.Run) string {
	if run.GetTrigger() == seracv1.Trigger_TRIGGER_UNSPECIFIED {
		return ""
	}
	return word(run.GetTrigger())
}

func cost(run *seracv1.Run) string {
	var seconds float64
	for _, step := range run.GetSteps() {
		seconds += step.GetCpuSeconds()
	}
	if seconds == 0 {
		return duration(run)
	}
	return joined(", and ", duration(run), cpu(seconds)+" of CPU")
}
