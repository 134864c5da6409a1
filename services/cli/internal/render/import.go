package render

import (
	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
)

// So many of a log's tables and causes are listed. JSON has more.
const (
	shownTables = 20
	shownCauses = 12
)

// Import says what became of one log's queries.
func (s Style) Import(name string, report *seracv1.ImportReport) string {
	p := s.page()
	p.line(bold.text(name), plain.textf("  %s read", words.Count(report.GetRead(), "query")), faint.textf(" (%s)", report.GetFormat()))
	counts := tallies{
		"understood in full": int(report.GetUnderstood()), "in part": int(report.GetPartlyUnderstood()), "not understood": int(report.GetNotUnderstood()),
		"known already": int(report.GetDuplicates()), "skipped": int(report.GetSkipped()), "rejected": int(report.GetRejected()),
	}
	if text := counts.list("understood in full", "in part", "not understood", "known already", "skipped", "rejected"); text != "" {
		p.hang([]span{spaces(2)}, plain.text(text))
	}
	notes := grid{indent: 4, align: "rl"}
	for _, note := range report.GetNotes()[:min(shownCauses, len(report.GetNotes()))] {
		notes.row(faint.textf("%s ×", number(note.GetCount()).text), faint.textf("%s (first: record %d)", note.GetCause(), note.GetRecord()))
	}
	if more := len(report.GetNotes()) - shownCauses; more > 0 {
		notes.row(span{}, faint.textf("and %s", words.Count(more, "more cause")))
	}
	p.grid(notes)
	return p.String()
}

// ImportedTables lists the tables that logs read, and the names that matched none.
func (s Style) ImportedTables(report *seracv1.ImportReport) string {
	p := s.page()
	p.tableReads("table", plain, report.GetTables())
	p.tableReads("matched nothing", yellow, report.GetUnmatchedTables())
	if tables := report.GetTables(); len(tables) > 0 {
		p.line()
		p.line(plain.text("Next: "), bold.textf("serac layout recommend %s", words.Argument(tables[0].GetTable())))
	}
	return p.String()
}

func (p *page) tableReads(title string, colour ink, tables []*seracv1.TableReads) {
	if len(tables) == 0 {
		return
	}
	list := grid{indent: 2, align: "lrl"}
	list.head(title, "scans")
	for _, reads := range tables[:min(shownTables, len(tables))] {
		list.row(colour.text(reads.GetTable()), number(reads.GetScans()), faint.text(reads.GetCause()))
	}
	if more := len(tables) - shownTables; more > 0 {
		list.row(faint.textf("and %s more", number(int64(more)).text))
	}
	p.line()
	p.grid(list)
}
