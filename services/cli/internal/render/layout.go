package render

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
)

// shownShapes is how many of the heaviest shapes are listed. Those that would get worse always are.
const shownShapes = 8

// Recommendation gives the verdict, the candidates and the evidence for the best of them.
func (s Style) Recommendation(advice *seracv1.Recommendation) string {
	p, name := s.page(), words.Argument(advice.GetTable())
	verdict, next := plain.text("leave it as it is"), ""
	switch advice.GetVerdict() {
	case seracv1.Verdict_VERDICT_CHANGE:
		verdict, next = green.text("sort by "+advice.GetSortOrder()), "serac layout apply "+name
	case seracv1.Verdict_VERDICT_TOO_LITTLE_EVIDENCE:
		verdict, next = yellow.text("too little evidence"), "serac telemetry import FILE"
	}
	p.line(bold.text(advice.GetTable()), spaces(2), verdict)
	p.hang([]span{spaces(2)}, plain.text(advice.GetReason()))
	if candidates := advice.GetCandidates(); len(candidates) > 0 {
		p.candidates(advice)
		best := max(0, slices.IndexFunc(candidates, func(candidate *seracv1.Simulation) bool { return candidate.GetSortOrder() == advice.GetSortOrder() }))
		p.evidence(candidates[best])
	}
	p.cautions(advice.GetWarnings())
	if next != "" {
		p.line()
		p.line(plain.text("Next: "), bold.text(next))
	}
	return p.String()
}

func (p *page) candidates(advice *seracv1.Recommendation) {
	list := readings("a query reads")
	list.reading(faint.textf("today (%s)", advice.GetCurrentSortOrder()), advice.GetCandidates()[0].GetToday())
	for _, candidate := range advice.GetCandidates() {
		list.reading(plain.text(candidate.GetSortOrder()), candidate.GetProposed())
	}
	p.line()
	p.grid(list)
	p.hang([]span{spaces(2)}, faint.textf("Judged on %s, held out from a search on %s.", words.Count(advice.GetHeldOutQueries(), "query"), number(advice.GetSearchedQueries()).text))
}

// Simulation shows what one order would do.
func (s Style) Simulation(table string, simulation *seracv1.Simulation) string {
	p, list := s.page(), readings("a query reads")
	p.line(bold.text(table), plain.text("  were it sorted by "+simulation.GetSortOrder()))
	list.reading(faint.text("today"), simulation.GetToday())
	list.reading(plain.text("proposed"), simulation.GetProposed())
	p.line()
	p.grid(list)
	p.evidence(simulation)
	p.cautions(simulation.GetWarnings())
	return p.String()
}

func (p *page) evidence(simulation *seracv1.Simulation) {
	p.shapes(simulation.GetShapes(), "files today", "by "+simulation.GetSortOrder())
	p.line()
	p.hang([]span{spaces(2)}, plain.text(rewriteCost(simulation)))
}

func rewriteCost(simulation *seracv1.Simulation) string {
	if simulation.GetRewriteFiles() == 0 {
		return "Nothing would be rewritten."
	}
	cost := "It would rewrite " + words.FilesAndSize(simulation.GetRewriteFiles(), simulation.GetRewriteBytes())
	switch saved := simulation.GetSavedBytesPerDay(); {
	case saved < 0:
		cost += fmt.Sprintf(", and queries would read %s more a day.", words.Size(-saved))
	case simulation.GetPayback() == nil:
		cost += ", and would never pay back."
	default:
		cost += fmt.Sprintf(", save %s of reading a day, and pay back in %s.", words.Size(saved), roughly(simulation.GetPayback().AsDuration()))
	}
	return cost
}

func (p *page) cautions(warnings []*seracv1.Problem) {
	for _, warning := range warnings {
		p.hang([]span{spaces(2), yellow.text("warning: ")}, plain.text(joined(" ", oneLine(warning.GetMessage())+".", warning.GetRemedy())))
	}
}

func (p *page) shapes(shapes []*seracv1.ShapeReading, today, proposed string) {
	if len(shapes) == 0 {
		return
	}
	list := grid{indent: 2, align: "rrrl", clipped: true}
	list.head("weight", today, "", "filter")
	list.rows[0][2] = faint.text(proposed)
	for i, shape := range shapes {
		after := plain.text(mean(shape.GetProposed().GetFiles()))
		if shape.GetProposed() == nil {
			after = faint.text("-")
		} else if shape.GetWorse() {
			after = red.text("worse: " + after.text)
		}
		if i < shownShapes || shape.GetWorse() {
			list.row(plain.text(percent(shape.GetShare())), plain.text(mean(shape.GetToday().GetFiles())), after, plain.text(shape.GetShape()))
		}
	}
	if more := len(shapes) + 1 - len(list.rows); more > 0 {
		list.row(span{}, span{}, span{}, faint.textf("and %s", words.Count(more, "lighter shape")))
	}
	p.line()
	p.grid(list)
}

// Layout shows a table's order, and predicted against realised.
func (s Style) Layout(layout *seracv1.Layout) string {
	p := s.page()
	if layout.GetSortOrder() == "none" {
		p.line(bold.text(layout.GetTable()), plain.text("  has no sort order"))
	} else {
		source := orderSource(layout.GetSource())
		if layout.GetAdoptTime() != nil {
			source += " " + ago(layout.GetAdoptTime())
		}
		p.line(bold.text(layout.GetTable()), plain.text("  sorted by "+layout.GetSortOrder()), faint.textf(" (%s)", source))
		p.line(plain.textf("  Serac has sorted %s of its bytes.", percent(layout.GetSortedShare())))
	}
	list := readings("a query reads")
	list.reading(faint.text("before"), layout.GetBefore())
	list.reading(plain.text("predicted"), layout.GetPredicted())
	list.reading(bold.text("now"), layout.GetRealised())
	if len(list.rows) > 1 {
		p.line()
		p.grid(list)
	}
	if layout.GetPredicted() != nil {
		p.shapes(layout.GetShapes(), "files now", "PREDICTED")
	}
	p.cautions(layout.GetWarnings())
	if advice := layout.GetRecommendation(); advice.GetVerdict() == seracv1.Verdict_VERDICT_CHANGE && advice.GetSortOrder() != layout.GetSortOrder() {
		p.line()
		p.line(plain.textf("Recommended %s: %s. To see why: ", ago(advice.GetCreateTime()), advice.GetSortOrder()), bold.textf("serac layout recommend %s", words.Argument(layout.GetTable())))
	}
	return p.String()
}

// Adoption tells of a run that adopts the given order, or else the recommended one.
func (s Style) Adoption(response *seracv1.ApplyLayoutResponse, order string) string {
	p, run := s.page(), response.GetRun()
	if advice := response.GetRecommendation(); advice != nil {
		p.hang([]span{bold.text("Recommended: ")}, plain.text(advice.GetReason()))
	}
	p.out.WriteString(s.Run(run))
	if run.GetState() == seracv1.RunState_RUN_STATE_SUCCEEDED && !run.GetDryRun() && order != "none" {
		p.line(plain.text("The next compaction clusters the table. To do that now: "), bold.textf("serac run %s", words.Argument(run.GetTable())))
	}
	return p.String()
}

func (p *page) trial(trial *seracv1.Trial) {
	if trial.GetAfter() == nil {
		return
	}
	list := readings("a query read")
	list.indent = stepIndent
	list.reading(faint.text(partitionName(trial.GetPartition()).text), trial.GetBefore())
	list.reading(plain.text("in the trial"), trial.GetAfter())
	p.grid(list)
}

func orderSource(source seracv1.OrderSource) string {
	return map[seracv1.OrderSource]string{
		seracv1.OrderSource_ORDER_SOURCE_POLICY: "by policy", seracv1.OrderSource_ORDER_SOURCE_LAYOUT: "adopted", seracv1.OrderSource_ORDER_SOURCE_TABLE: "declared by the table",
	}[source]
}

func readings(title string) grid {
	list := grid{indent: 2, align: "lrrrrr"}
	list.head(title, "files", "skipped", "row groups", "bytes", "manifests")
	return list
}

// reading adds a row, unless the reading is absent or of no files.
func (g *grid) reading(label span, reading *seracv1.Reading) {
	if reading.GetTotalFiles() == 0 {
		return
	}
	of := func(part float64, total int64) span {
		return plain.textf("%s of %s", mean(part), humanize.Comma(total))
	}
	g.row(label, of(reading.GetFiles(), reading.GetTotalFiles()), plain.text(skipped(reading)), of(reading.GetRowGroups(), reading.GetTotalRowGroups()),
		plain.text(words.Size(int64(reading.GetBytes()))), of(reading.GetManifests(), reading.GetTotalManifests()))
}

// skipped never rounds up to all, which is where the best orders differ.
func skipped(reading *seracv1.Reading) string {
	share := max(0, 1-reading.GetFiles()/float64(reading.GetTotalFiles()))
	if share > 0.99 && share < 1 {
		return fmt.Sprintf("%.1f%%", min(100*share, 99.9))
	}
	return percent(share)
}

func mean(value float64) string {
	if value >= 100 {
		return humanize.Comma(int64(value + 0.5))
	}
	return fmt.Sprintf("%.1f", value)
}
