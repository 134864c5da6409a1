package render

import (
	"slices"
	"strings"
)

// grid lines cells up in columns.
type grid struct {
	indent int
	// align has a letter for each column: l for left and r for right.
	align string
	// clipped cuts a long last column, which otherwise wraps.
	clipped bool
	// whole keeps the last column on its line, so that a path can be copied.
	whole bool
	// widths are the least that the columns take. If they are given, they are widened in place.
	widths []int
	rows   [][]span
}

func (g *grid) head(titles ...string) {
	var cells []span
	for _, title := range titles {
		cells = append(cells, faint.text(strings.ToUpper(title)))
	}
	g.row(cells...)
}

func (g *grid) row(cells ...span) { g.rows = append(g.rows, cells) }

// fact adds a label and its text, if there is any.
func (g *grid) fact(label, text string) {
	if text != "" {
		g.row(faint.text(label), plain.text(text))
	}
}

func (g *grid) dropColumn(column int) {
	g.align = g.align[:column] + g.align[column+1:]
	for index, row := range g.rows {
		if column < len(row) {
			g.rows[index] = slices.Delete(row, column, column+1)
		}
	}
}

func (p *page) grid(g grid) {
	widths := g.widths
	if widths == nil {
		widths = make([]int, len(g.align))
	}
	for _, row := range g.rows {
		for column, cell := range row {
			widths[column] = max(widths[column], cell.width())
		}
	}
	for _, row := range g.rows {
		lead, last := []span{spaces(g.indent)}, span{}
		for column, cell := range row {
			switch padding := spaces(widths[column] - cell.width()); {
			case g.align[column] == 'r':
				lead = append(lead, padding, cell, spaces(2))
			case column < len(widths)-1:
				lead = append(lead, cell, padding, spaces(2))
			default:
				last = cell
			}
		}
		switch {
		case g.clipped:
			p.clip(lead, last)
		case g.whole:
			p.line(append(lead, last)...)
		default:
			p.hang(lead, last)
		}
	}
}
