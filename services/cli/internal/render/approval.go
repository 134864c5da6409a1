package render

import (
	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
)

func awaitsApproval(run *seracv1.Run) bool {
	return run.GetState() == seracv1.RunState_RUN_STATE_AWAITING_APPROVAL
}

// isPlan reports whether a run's steps say what would be done, and not what was.
func isPlan(run *seracv1.Run) bool {
	return run.GetDryRun() || run.GetApproval().GetExpireTime() != nil && !run.GetApproval().GetApproved()
}

func isRejection(approval *seracv1.Approval) bool {
	return approval.GetDecider() != "" && !approval.GetApproved()
}

func decision(approval *seracv1.Approval) string {
	if approval.GetDecider() == "" {
		return ""
	}
	verdict := "approved"
	if isRejection(approval) {
		verdict = "rejected"
	}
	return joined(": ", verdict+" by "+approval.GetDecider()+", "+ago(approval.GetDecideTime()), approval.GetComment())
}

func (p *page) howToDecide(run *seracv1.Run) {
	if !awaitsApproval(run) {
		return
	}
	approval, terms := run.GetApproval(), "Nothing has changed yet"
	if approval.GetExpireTime() != nil {
		terms += ", and the plan lapses " + due(approval.GetExpireTime())
	}
	if approval.GetDeletes() {
		terms += ". It leads to deletion, so only an admin may approve it"
	}
	p.line()
	p.hang([]span{spaces(2)}, plain.text(terms+"."))
	if approval.GetDeletes() {
		p.line(plain.text("  Files that would go: "), plain.textf("serac ledger list --run %s", run.GetId()))
	}
	p.line(plain.text("  To go ahead: "), bold.textf("serac runs approve %s", run.GetId()))
	p.line(plain.text("  To decline:  "), plain.textf("serac runs reject %s", run.GetId()))
}
