package render

import (
	"cmp"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
)

// Caller tells who someone is to Serac, and which roles they hold where.
func (s Style) Caller(caller *seracv1.GetCallerResponse) string {
	p, list := s.page(), grid{indent: 2, align: "ll"}
	p.line(bold.text(caller.GetName()))
	for _, grant := range caller.GetGrants() {
		list.row(plain.text(grant.GetRole()), plain.text("on "+cmp.Or(grant.GetScope(), "the whole lake")))
	}
	if len(caller.GetGrants()) == 0 {
		p.line(plain.text("  has no role, and may do nothing"))
	}
	p.grid(list)
	return p.String()
}
