package render

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"google.golang.org/protobuf/proto"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
)

// snapshots lists a few of those that expire, and all that a rollback undoes: someone has to agree to lose these.
func (p *page) snapshots(plan *seracv1.Plan) {
	shown := plan.GetSnapshots()
	total := max(int64(len(shown)), plan.GetPredicted().GetSnapshotsUndone(), plan.GetPredicted().GetSnapshotsExpired())
	if plan.GetPredicted().GetSnapshotsExpired() > 0 {
		shown = shown[:min(shownRows, len(shown))]
	}
	list := grid{indent: stepIndent, align: "rrll"}
	for _, snapshot := range shown {
		list.row(faint.textf("%d", snapshot.GetId()), faint.text(ago(snapshot.GetCommitTime())),
			faint.text(snapshot.GetOperation()), faint.text(rowsChanged(snapshot)))
	}
	p.grid(list)
	if more := total - int64(len(shown)); more > 0 {
		p.labelled("", faint.textf("and %s", words.Count(more, "older snapshot")))
	}
}

func rowsChanged(snapshot *seracv1.Snapshot) string {
	var parts []string
	if snapshot.GetOperation() != "replace" { // That one removes and adds the same rows.
		if rows := snapshot.GetRowsAdded(); rows > 0 {
			parts = append(parts, words.Count(rows, "row")+" added")
		}
		if rows := snapshot.GetRowsRemoved(); rows > 0 {
			parts = append(parts, words.Count(rows, "row")+" removed")
		}
	}
	if snapshot.GetEngine() != "" {
		parts = append(parts, "by "+snapshot.GetEngine())
	}
	return strings.Join(parts, ", ")
}

func (p *page) refs(refs []string) {
	if len(refs) > 0 {
		p.labelled("", plain.textf("refs past their maximum age: %s", strings.Join(refs, ", ")))
	}
}

func hasNotes(step *seracv1.RunStep) bool {
	return len(step.GetPlan().GetPins())+len(step.GetPlan().GetWarnings()) > 0 || step.GetRemainder() != nil
}

// notes tells why storage is not given back yet. The first line takes the label.
func (p *page) notes(label string, run *seracv1.Run, step *seracv1.RunStep) {
	note := func(text span) {
		if text.text != "" {
			p.labelled(label, text)
			label = ""
		}
	}
	for _, pin := range step.GetPlan().GetPins() {
		note(faint.text(pinned(pin)))
	}
	for _, warning := range step.GetPlan().GetWarnings() {
		note(yellow.textf("warning: %s", about(run, warning)))
		note(faint.text(warning.GetRemedy()))
	}
	note(plain.text(about(run, step.GetRemainder())))
	note(faint.text(step.GetRemainder().GetRemedy()))
}

func pinned(pin *seracv1.Pin) string {
	until := "with no end date"
	if pin.GetEndTime() != nil {
		until = "until " + pin.GetEndTime().AsTime().Format("2006-01-02 15:04 MST")
	}
	return fmt.Sprintf("pinned: %s in %s, %s: %s", words.Size(pin.GetBytes()), words.Count(pin.GetSnapshots(), "snapshot"), until, pin.GetReason())
}

// Warned remembers which table had each warning first, so that a policy's fault is spelled out once among many.
type Warned map[string]string

// Abridge returns a copy of the run in which known warnings only point to their first table.
func (w Warned) Abridge(run *seracv1.Run) *seracv1.Run {
	run = proto.CloneOf(run)
	for _, step := range run.GetSteps() {
		for _, warning := range step.GetPlan().GetWarnings() {
			key := warning.GetMessage() + warning.GetRemedy()
			if first, isKnown := w[key]; isKnown {
				warning.Message, warning.Remedy = "as for "+first, ""
			} else {
				w[key] = run.GetTable()
			}
		}
	}
	return run
}

// Orphans lists the candidates of a dry run, a page at a time.
func (s Style) Orphans(entries []*seracv1.LedgerEntry) string {
	list := grid{indent: stepIndent, align: "rrl", whole: true, widths: []int{len("1000 KiB"), len("100 days ago"), 0}}
	for _, entry := range entries {
		list.row(faint.text(words.Size(entry.GetSize())), faint.text(ago(entry.GetModifyTime())), faint.text(entry.GetLocation()))
	}
	p := s.page()
	p.grid(list)
	return p.String()
}

// FewOrphans is Orphans for the first few, with a count of the rest.
func (s Style) FewOrphans(run *seracv1.Run, first []*seracv1.LedgerEntry) string {
	p := s.page()
	for _, step := range run.GetSteps() {
		if more := step.GetPlan().GetPredicted().GetFilesFreed() - int64(len(first)); more > 0 && step.GetStep() == seracv1.Step_STEP_ORPHANS {
			p.labelled("", faint.textf("and %s more; a plan of this table alone lists them all", humanize.Comma(more)))
		}
	}
	return s.Orphans(first) + p.String()
}
