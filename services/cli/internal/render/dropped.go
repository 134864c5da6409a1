package render

import (
	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
)

// DroppedTables lists what dropped tables have left behind.
func (s Style) DroppedTables(tables []*seracv1.DroppedTable) string {
	list := grid{align: "lllrrll", whole: true}
	list.head("table", "uuid", "noticed", "files", "size", "deletion", "location")
	var files, bytes int64
	for _, table := range tables {
		count, weight, deletion := number(table.GetFiles()), plain.text(words.Size(table.GetBytes())), faint.text("not asked for")
		if table.GetProblem() != nil {
			count, weight = red.text("?"), red.text("?")
		}
		if table.GetDueTime() != nil {
			deletion = yellow.textf("due %s", due(table.GetDueTime()))
		}
		list.row(plain.text(table.GetName()), faint.text(table.GetIdentity().GetUuid()), plain.text(ago(table.GetDropTime())),
			count, weight, deletion, plain.text(table.GetLocation()))
		files, bytes = files+table.GetFiles(), bytes+table.GetBytes()
	}
	if !sharesAName(tables) {
		list.dropColumn(1)
	}
	p := s.page()
	p.grid(list)
	p.line()
	p.hang(nil, plain.textf("%s left %s behind. To give that back: serac dropped reclaim TABLE.",
		words.Count(len(tables), "dropped table"), words.FilesAndSize(files, bytes)))
	return p.String()
}

// sharesAName reports whether it takes UUIDs to tell the tables apart.
func sharesAName(tables []*seracv1.DroppedTable) bool {
	names := map[string]bool{}
	for _, table := range tables {
		names[table.GetName()] = true
	}
	return len(names) < len(tables)
}
