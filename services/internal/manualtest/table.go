package manualtest

import (
	"slices"
	"testing"

	"github.com/yuin/goldmark/ast"
)

// Row is a line of a table, with its cells under their columns' titles.
type Row struct {
	Place string
	Cells map[string]Cell
}

// Cell holds its words without markup, and apart from them those that are in backticks.
type Cell struct {
	Text  string
	Spans []string
}

func readRow(node ast.Node, place string, source []byte) Row {
	row := Row{Place: place, Cells: map[string]Cell{}}
	title := node.Parent().FirstChild().FirstChild()
	for child := node.FirstChild(); child != nil; child, title = child.NextSibling(), title.NextSibling() {
		cell := Cell{Text: plain(child, source)}
		walk(child, func(part ast.Node) {
			if part.Kind() == ast.KindCodeSpan {
				cell.Spans = append(cell.Spans, plain(part, source))
			}
		})
		row.Cells[plain(title, source)] = cell
	}
	return row
}

// Rows returns the rows of every table that has a column of this title.
func (p *Page) Rows(title string) []Row {
	return slices.DeleteFunc(slices.Clone(p.rows), func(row Row) bool {
		_, has := row.Cells[title]
		return !has
	})
}

// Column returns the words in backticks under a title.
func (p *Page) Column(title string) (names []Passage) {
	for _, row := range p.Rows(title) {
		for _, span := range row.Cells[title].Spans {
			names = append(names, Passage{row.Place, span})
		}
	}
	return names
}

// Agree fails for each name that only the manual has, or only the code. Where says where a missing one belongs.
func Agree(t testing.TB, documented []Passage, actual []string, where string) {
	t.Helper()
	for _, name := range documented {
		if !slices.Contains(actual, name.Text) {
			t.Errorf("%s: the code has no `%s`. Correct it, or take it out of %s.", name.Place, name.Text, where)
		}
	}
	for _, name := range actual {
		if !slices.ContainsFunc(documented, func(passage Passage) bool { return passage.Text == name }) {
			t.Errorf("The manual lacks `%s`. Add it to %s.", name, where)
		}
	}
}
