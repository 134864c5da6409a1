package render

import (
	"fmt"
	"strings"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

func modeOf(table *seracv1.Table) policy.Mode { return policy.Mode(table.GetMode()) }

func hasOwnMode(table *seracv1.Table) bool {
	return modeOf(table) != "" && modeOf(table) != policy.ModeRecommend
}

// standing says what keeps a table from a run, where that is news.
func standing(table *seracv1.Table) span {
	switch {
	case table.GetPause() != nil:
		return yellow.text("paused")
	case table.GetStanding() == condition(table).text:
		return span{}
	}
	return plain.text(table.GetStanding())
}

// governance tells who looks after a table, and what an automatic run would do or waits for.
func (p *page) governance(table *seracv1.Table) {
	list := grid{indent: 2, align: "ll"}
	list.fact("mode", joined(": ", table.GetMode(), map[policy.Mode]string{
		policy.ModeOff: "every run is refused", policy.ModeRecommend: "maintained only when asked",
		policy.ModeApprove: "every run waits for approval", policy.ModeAuto: "a server maintains it unasked",
	}[modeOf(table)]))
	list.fact("owner", table.GetOwner())
	work := table.GetHealth().GetWork()
	if pause := table.GetPause(); pause != nil {
		list.row(faint.text("paused"), yellow.textf("%s, %s", pause.GetMatch(), pausedBy(pause)))
	} else if work.GetWaitReason() == "" || !strings.Contains(table.GetStanding(), work.GetWaitReason()) {
		list.fact("standing", standing(table).text)
	}
	list.fact("ready", ready(work))
	if list.fact("waiting", work.GetWaitReason()); work.GetWaitReason() != "" && work.GetChangeTime() != nil {
		list.fact("", "more is ready "+due(work.GetChangeTime()))
	}
	if len(list.rows) > 0 {
		p.line()
		p.grid(list)
	}
}

func ready(work *seracv1.Work) string {
	var steps, gains []string
	for _, step := range work.GetSteps() {
		steps = append(steps, word(step))
	}
	if work.GetFiles() > 0 {
		gains = append(gains, "rewrite "+words.FilesAndSize(work.GetFiles(), work.GetBytes()))
	}
	if work.GetPoints() > 0 {
		gains = append(gains, "win back "+words.Count(work.GetPoints(), "point"))
	}
	if len(gains) == 0 {
		return strings.Join(steps, ", ")
	}
	return fmt.Sprintf("%s, which would %s", strings.Join(steps, ", "), strings.Join(gains, " and "))
}
