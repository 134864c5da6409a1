package render

import (
	"strings"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
)

// Workload shows who reads a table, and by which columns.
func (s Style) Workload(workload *seracv1.Workload) string {
	p := s.page()
	p.line(bold.text(workload.GetTable()), plain.textf("  %s", words.Count(workload.GetScans(), "scan")))
	if workload.GetScans() == 0 {
		p.line()
		p.line(plain.text("Next: "), bold.text("serac telemetry import FILE"))
		return p.String()
	}
	engines := grid{indent: 2, align: "lrr"}
	engines.head("engine", "scans", "read")
	for _, engine := range workload.GetEngines() {
		read := span{}
		if engine.GetBytes() > 0 { // Some logs tell no sizes.
			read = plain.text(words.Size(engine.GetBytes()))
		}
		engines.row(plain.text(engine.GetEngine()), number(engine.GetScans()), read)
	}
	p.line()
	p.grid(engines)
	if len(workload.GetColumns()) == 0 {
		return p.String()
	}
	columns := grid{indent: 2, align: "lrrrl"}
	columns.head("column", "filter", "join", "group", "operators")
	for _, column := range workload.GetColumns() {
		columns.row(plain.text(column.GetColumn()), number(column.GetFilterScans()), number(column.GetJoinScans()),
			number(column.GetGroupScans()), operators(column.GetOperators()))
	}
	p.line()
	p.grid(columns)
	p.shapeUses(workload.GetShapes())
	return p.String()
}

func (p *page) shapeUses(shapes []*seracv1.ShapeUse) {
	list := grid{indent: 2, align: "rrl", clipped: true}
	list.head("weight", "scans", "filter")
	for _, shape := range shapes[:min(shownShapes, len(shapes))] {
		list.row(plain.text(percent(shape.GetShare())), number(shape.GetScans()), plain.text(shape.GetShape()))
	}
	if more := len(shapes) - shownShapes; more > 0 {
		list.row(span{}, span{}, faint.textf("and %s", words.Count(more, "lighter shape")))
	}
	if len(shapes) > 0 {
		p.line()
		p.grid(list)
	}
}

func operators(uses []*seracv1.OperatorUse) span {
	symbols := strings.NewReplacer("not eq", "!=", "lt eq", "<=", "gt eq", ">=", "eq", "=", "lt", "<", "gt", ">")
	var parts []string
	for _, use := range uses {
		parts = append(parts, symbols.Replace(word(use.GetOperator()))+" ("+number(use.GetScans()).text+")")
	}
	return plain.text(strings.Join(parts, ", "))
}
