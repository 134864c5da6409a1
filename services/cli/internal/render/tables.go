package render

import (
	"slices"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
)

const (
	unreadable = "unreadable"
	setAside   = "set aside"
	unscanned  = "not scanned"
)

// These columns are left out unless a table has something to say there.
const (
	orphansColumn = 7 + iota
	modeColumn
)

// Tables lists tables with their health and their worst finding.
func (s Style) Tables(tables []*seracv1.Table) string {
	p := s.page()
	list := grid{align: "llrrrrrrll", clipped: true}
	remarks := "finding"
	if slices.ContainsFunc(tables, func(table *seracv1.Table) bool { return standing(table).text != "" }) {
		remarks = "standing and finding"
	}
	list.head("table", "health", "score", "files", "small", "deletes", "size", "orphans", "mode", remarks)
	conditions := tallies{}
	for _, table := range tables {
		list.row(tableRow(table)...)
		conditions[condition(table).text]++
	}
	if !slices.ContainsFunc(tables, hasOwnMode) {
		list.dropColumn(modeColumn)
	}
	if !slices.ContainsFunc(tables, isSwept) {
		list.dropColumn(orphansColumn)
	}
	p.grid(list)
	p.line()
	p.line(plain.textf("%s: %s", words.Count(len(tables), "table"),
		conditions.list("critical", "warning", "healthy", setAside, unreadable, unscanned)))
	p.storageTotals(tables)
	return p.String()
}

func tableRow(table *seracv1.Table) []span {
	row := []span{plain.text(table.GetName()), condition(table)}
	health := table.GetHealth()
	if health == nil || table.GetProblem() != nil {
		return row
	}
	signals := health.GetSignals()
	return append(row,
		number(int64(health.GetScore())), number(signals.GetDataFiles()), number(signals.GetSmallFiles()), number(deleteFiles(signals)),
		plain.text(words.Size(signals.GetDataBytes())), orphanBytes(table), plain.text(table.GetMode()), remark(table))
}

func condition(table *seracv1.Table) span {
	switch {
	case table.GetProblem() != nil:
		return red.text(unreadable)
	case table.GetSetAside() != nil:
		return red.text(setAside)
	case table.GetHealth() == nil:
		return faint.text(unscanned)
	}
	return status(table.GetHealth())
}

func status(health *seracv1.Health) span {
	inks := map[seracv1.HealthStatus]ink{
		seracv1.HealthStatus_HEALTH_STATUS_HEALTHY:  green,
		seracv1.HealthStatus_HEALTH_STATUS_WARNING:  yellow,
		seracv1.HealthStatus_HEALTH_STATUS_CRITICAL: red,
	}
	return inks[health.GetStatus()].text(word(health.GetStatus()))
}

func statusAndScore(health *seracv1.Health) span {
	judged := status(health)
	return judged.ink.textf("%s %d", judged.text, health.GetScore())
}

// remark puts two things in the one column that may be as long as the line allows.
func remark(table *seracv1.Table) span {
	stands, finding := standing(table), worstFinding(table)
	if stands.text == "" {
		return finding
	}
	return span{text: joined("; ", stands.text, finding.text), ink: stands.ink}
}

func worstFinding(table *seracv1.Table) span {
	if table.GetSetAside() != nil {
		return plain.text(oneLine(table.GetSetAside().GetMessage()))
	}
	findings := table.GetHealth().GetFindings()
	switch {
	case len(findings) == 0:
		return span{}
	case findings[0].GetSeverity() == seracv1.Severity_SEVERITY_INFO:
		return faint.text(findings[0].GetSummary())
	}
	return plain.text(findings[0].GetSummary())
}

func deleteFiles(signals *seracv1.Signals) int64 {
	return signals.GetPositionDeleteFiles() + signals.GetEqualityDeleteFiles() + signals.GetDeletionVectors()
}
