package render

import (
	"cmp"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
)

// Switches lists each switch with what it means.
func (s Style) Switches(switches []*seracv1.Switch) string {
	list := grid{align: "llll"}
	list.head("switch", "catalog", "state", "meaning")
	for _, one := range switches {
		state, may := yellow.text("off"), "may not"
		if one.GetOn() {
			state, may = green.text("on"), "may"
		}
		deed := "change tables"
		if one.GetName() == seracv1.SwitchName_SWITCH_NAME_DELETE {
			deed = "delete files"
		}
		list.row(plain.text(word(one.GetName())), plain.text(cmp.Or(one.GetCatalog(), "(default)")), state,
			faint.textf("Serac %s %s", may, deed))
	}
	p := s.page()
	p.grid(list)
	return p.String()
}
