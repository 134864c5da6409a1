package render

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

// shownRows is how many partitions or file groups are listed. JSON has more.
const shownRows = 5

// Health shows a table's signals, what they mean, and what to do.
func (s Style) Health(table *seracv1.Table) string {
	p, health := s.page(), table.GetHealth()
	p.line(bold.text(table.GetName()), spaces(2), statusAndScore(health), faint.text(" of 100"))
	p.line(faint.textf("%s, format v%d", table.GetLocation(), table.GetFormatVersion()))
	p.line()
	p.signals(table)
	p.partitions(health.GetPartitions())
	p.findings(health.GetFindings())
	p.governance(table)
	p.line()
	p.advice(table)
	return p.String()
}

func (p *page) signals(table *seracv1.Table) {
	signals, list := table.GetHealth().GetSignals(), grid{indent: 2, align: "ll"}
	add := func(label, format string, args ...any) { list.row(faint.text(label), plain.textf(format, args...)) }
	add("data", "%s in %s, %s", words.Count(signals.GetRows(), "row"), words.Count(signals.GetDataFiles(), "file"), words.Size(signals.GetDataBytes()))
	if sizes := signals.GetFileSizes(); signals.GetDataFiles() > 0 {
		add("file sizes", "%s to %s, median %s; the target is %s",
			words.Size(sizes.GetMin()), words.Size(sizes.GetMax()), words.Size(sizes.GetMedian()), words.Size(signals.GetTargetFileSize()))
		add("small files", "%s (%s)", humanize.Comma(signals.GetSmallFiles()), percent(signals.GetSmallFileRatio()))
	}
	if signals.GetPartitions() > 1 {
		add("partitions", "%s; the largest is %.1f× the median", humanize.Comma(signals.GetPartitions()), signals.GetPartitionSkew())
	}
	if order := signals.GetSortOrder(); order != "" {
		add("sort order", "%s (%s); clustering depth %.1f", order, orderSource(signals.GetSortOrderSource()), signals.GetClusteringDepth())
	}
	if deleteFiles(signals) > 0 {
		kinds := tallies{
			"by position": int(signals.GetPositionDeleteFiles()),
			"by equality": int(signals.GetEqualityDeleteFiles()),
			"as vectors":  int(signals.GetDeletionVectors()),
		}
		add("delete files", "%s; %s, deleting about %s of rows",
			kinds.list("by position", "by equality", "as vectors"), words.Size(signals.GetDeleteBytes()), percent(signals.GetDeletedRowRatio()))
	}
	add("manifests", "%s, %s", humanize.Comma(signals.GetManifests()), words.Size(signals.GetManifestBytes()))
	add("snapshots", "%s", history(signals))
	list.storage(table)
	p.grid(list)
}

func history(signals *seracv1.Signals) string {
	if signals.GetSnapshots() == 0 {
		return "none"
	}
	return fmt.Sprintf("%s; oldest %s, newest %s; %s commits an hour", humanize.Comma(signals.GetSnapshots()),
		humanize.Time(signals.GetOldestSnapshotTime().AsTime()), humanize.Time(signals.GetNewestSnapshotTime().AsTime()),
		humanize.CommafWithDigits(signals.GetCommitsPerHour(), 1))
}

func (p *page) partitions(partitions []*seracv1.PartitionSignals) {
	if len(partitions) < 2 || partitions[0].GetSmallFiles() < 2 {
		return
	}
	list := grid{indent: 2, align: "lrrrrr"}
	list.head("worst partitions", "files", "small", "deletes", "size", "median")
	for _, partition := range partitions[:min(shownRows, len(partitions))] {
		list.row(partitionName(partition.GetPartition()), number(partition.GetDataFiles()), number(partition.GetSmallFiles()),
			number(partition.GetDeleteFiles()), plain.text(words.Size(partition.GetDataBytes())), plain.text(words.Size(partition.GetFileSizes().GetMedian())))
	}
	p.line()
	p.grid(list)
}

func (p *page) findings(findings []*seracv1.Finding) {
	if len(findings) == 0 {
		return
	}
	list := grid{indent: 2, align: "ll"}
	for _, finding := range findings {
		list.row(severity(finding.GetSeverity()), plain.text(finding.GetSummary()))
		if finding.GetRemedy() != "" {
			list.row(span{}, faint.text(finding.GetRemedy()))
		}
	}
	p.line()
	p.grid(list)
}

func (p *page) advice(table *seracv1.Table) {
	name := words.Argument(table.GetName())
	curable := func(finding *seracv1.Finding) bool {
		// A purge needs leave to delete, which its own finding explains.
		return finding.GetStep() != seracv1.Step_STEP_UNSPECIFIED && finding.GetStep() != seracv1.Step_STEP_PURGE
	}
	switch {
	case table.GetSetAside() != nil:
		p.hang([]span{red.text("Set aside: ")}, plain.text(oneLine(table.GetSetAside().GetMessage())))
		p.line(plain.text("Once that is resolved: "), bold.textf("serac resume %s", name))
	case !slices.ContainsFunc(table.GetHealth().GetFindings(), curable):
		p.line(plain.text("The table needs no maintenance."))
	case table.GetPause() != nil:
		p.line(plain.text("Once the pause may end: "), bold.textf("serac resume %s", words.Argument(table.GetPause().GetMatch())))
	case modeOf(table) == policy.ModeOff:
		p.line(plain.text("To see what turned it off: "), bold.textf("serac policy explain %s", name))
	case modeOf(table) == policy.ModeApprove:
		p.line(plain.text("To find a plan that waits: "), bold.textf("serac runs list %s", name))
		p.line(plain.text("To make a new one: "), bold.textf("serac run %s", name))
	case modeOf(table) == policy.ModeAuto:
		p.line(plain.text("To maintain it without waiting: "), bold.textf("serac run %s", name))
	default:
		p.line(plain.text("Next: "), bold.textf("serac run %s", name))
	}
}
