package render

import (
	"cmp"
	"fmt"
	"strings"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
)

// Summary tells how the lake is doing, and what needs a person.
func (s Style) Summary(summary *seracv1.GetLakeSummaryResponse) string {
	p, list := s.page(), grid{indent: 2, align: "ll"}
	p.line(bold.text(words.Count(summary.GetTables(), "table")), plain.textf(", %s", words.Size(summary.GetDataBytes())))
	p.line()
	health := tallies{
		"critical": int(summary.GetCritical()), "warning": int(summary.GetWarning()),
		"healthy": int(summary.GetHealthy()), "not measured": int(summary.GetUnmeasured()),
	}
	list.fact("health", health.list("critical", "warning", "healthy", "not measured"))
	list.fact("coverage", coverage(summary))
	list.fact("backlog", backlog(summary))
	if summary.GetActiveRuns() > 0 {
		list.fact("under way", words.Count(summary.GetActiveRuns(), "run"))
	}
	list.fact("last day", lastDay(summary))
	for _, change := range lakeChanges(summary.GetEffect()) {
		list.fact("", change)
	}
	p.grid(list)
	p.line()
	p.attention(summary)
	return p.String()
}

func coverage(summary *seracv1.GetLakeSummaryResponse) string {
	if summary.GetTables() == 0 {
		return ""
	}
	modes := tallies{}
	for mode, count := range summary.GetModes() {
		modes[mode] = int(count)
	}
	return fmt.Sprintf("%s of %s looked after: %s", number(int64(modes["auto"]+modes["approve"])).text,
		words.Count(summary.GetTables(), "table"), modes.list("auto", "approve", "recommend", "off"))
}

func backlog(summary *seracv1.GetLakeSummaryResponse) string {
	switch {
	case summary.GetBacklogTables() == 0:
		return "none"
	case summary.GetBacklogBytes() == 0:
		return words.Count(summary.GetBacklogTables(), "table")
	}
	return fmt.Sprintf("%s, with %s to rewrite", words.Count(summary.GetBacklogTables(), "table"), words.Size(summary.GetBacklogBytes()))
}

func lastDay(summary *seracv1.GetLakeSummaryResponse) string {
	runs := summary.GetRunsSucceeded() + summary.GetRunsFailed()
	if runs == 0 {
		return "no runs"
	}
	outcomes := tallies{"succeeded": int(summary.GetRunsSucceeded()), "failed": int(summary.GetRunsFailed())}
	return fmt.Sprintf("%s: %s; %s of CPU", words.Count(runs, "run"), outcomes.list("succeeded", "failed"), cpu(summary.GetCpuSeconds()))
}

func lakeChanges(effect *seracv1.Effect) []string {
	if bytes := effect.GetDataBytesRemoved(); bytes > 0 {
		return append([]string{words.Size(bytes) + " rewritten"}, changes(effect)...)
	}
	return changes(effect)
}

func (p *page) attention(summary *seracv1.GetLakeSummaryResponse) {
	items := summary.GetAttention()
	if len(items) == 0 {
		p.line(green.text("Nothing needs attention."))
		return
	}
	p.line(bold.text("Needs attention"))
	list := grid{indent: 2, align: "ll"}
	for _, item := range items {
		message := oneLine(item.GetProblem().GetMessage())
		if !strings.Contains(message, item.GetSubject()) {
			message = item.GetSubject() + ": " + message
		}
		list.row(severity(item.GetSeverity()), plain.text(message))
		if remedy := item.GetProblem().GetRemedy(); remedy != "" {
			list.row(span{}, faint.text(remedy))
		}
	}
	if more := int64(summary.GetAttentionCount()) - int64(len(items)); more > 0 {
		list.row(span{}, faint.textf("and %s more; give a MATCH to see those of one part of the lake", number(more).text))
	}
	p.grid(list)
}

func severity(level seracv1.Severity) span {
	inks := map[seracv1.Severity]ink{seracv1.Severity_SEVERITY_WARNING: yellow, seracv1.Severity_SEVERITY_CRITICAL: red}
	return cmp.Or(inks[level], faint).text(word(level))
}
