package render

import (
	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
)

// Pauses lists the pauses that are in force.
func (s Style) Pauses(pauses []*seracv1.Pause) string {
	if len(pauses) == 0 {
		return s.Note("Nothing is paused.")
	}
	list := grid{align: "llll"}
	list.head("match", "paused", "by", "reason")
	for _, pause := range pauses {
		list.row(plain.text(pause.GetMatch()), plain.text(ago(pause.GetCreateTime())), plain.text(pause.GetAuthor()), plain.text(pause.GetReason()))
	}
	p := s.page()
	p.grid(list)
	return p.String()
}

// Paused confirms a pause. The hint is for one that fits no table.
func (s Style) Paused(response *seracv1.PauseTablesResponse, hint string) string {
	p, match := s.page(), response.GetPause().GetMatch()
	if response.GetTables() == 0 {
		p.hang(nil, yellow.textf("Paused %s, which fits no table yet. %s", match, hint))
	} else {
		p.hang(nil, plain.textf("Paused %s (%s). A commit that is under way finishes, and no other follows.", match, words.Count(response.GetTables(), "table")))
	}
	p.line(plain.text("To lift it: "), bold.textf("serac resume %s", words.Argument(match)))
	return p.String()
}

// Resumed tells what a resume lifted and released, and what still holds.
func (s Style) Resumed(match string, response *seracv1.ResumeTablesResponse) string {
	p := s.page()
	for _, pause := range response.GetLifted() {
		p.hang(nil, plain.textf("Lifted the pause on %s (%s).", pause.GetMatch(), pausedBy(pause)))
	}
	for _, table := range response.GetTables() {
		p.line(plain.textf("Released %s, which was set aside.", table))
	}
	for _, pause := range response.GetRemaining() {
		p.hang(nil, yellow.textf("The wider pause on %s still holds (%s).", pause.GetMatch(), pausedBy(pause)))
		p.line(plain.text("To lift it: "), bold.textf("serac resume %s", words.Argument(pause.GetMatch())))
	}
	if p.String() == "" {
		p.line(plain.textf("Nothing that matches %q is paused or set aside.", match))
	}
	return p.String()
}

func pausedBy(pause *seracv1.Pause) string {
	return joined(": ", "by "+pause.GetAuthor()+", "+ago(pause.GetCreateTime()), pause.GetReason())
}
