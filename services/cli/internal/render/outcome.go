package render

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
)

// The outcomes of a run.
const (
	maintained = "maintained"
	planned    = "with work to do"
	idle       = "with nothing to do"
	started    = "started"
	waiting    = "awaiting approval"
	rejected   = "rejected"
	refused    = "refused"
	failed     = "failed"
	cancelled  = "cancelled"
)

func outcome(run *seracv1.Run) string {
	switch state := run.GetState(); {
	case state == seracv1.RunState_RUN_STATE_FAILED && run.GetId() == "":
		return refused
	case state == seracv1.RunState_RUN_STATE_FAILED:
		return failed
	case awaitsApproval(run):
		return waiting
	case isRejection(run.GetApproval()):
		return rejected
	case state == seracv1.RunState_RUN_STATE_CANCELLED:
		return cancelled
	case state != seracv1.RunState_RUN_STATE_SUCCEEDED:
		return started
	case slices.ContainsFunc(run.GetSteps(), hasCommitted):
		return maintained
	case run.GetDryRun() && slices.ContainsFunc(run.GetSteps(), hasWork):
		return planned
	}
	return idle
}

// Problems lists what went wrong in a run, each thing once.
func Problems(run *seracv1.Run) (problems []*seracv1.Problem) {
	add := func(problem *seracv1.Problem) {
		repeats := func(known *seracv1.Problem) bool { return strings.Contains(known.GetMessage(), problem.GetMessage()) }
		if problem != nil && !slices.ContainsFunc(problems, repeats) {
			problems = append(problems, problem)
		}
	}
	add(run.GetProblem())
	for _, step := range run.GetSteps() {
		add(step.GetProblem())
	}
	return problems
}

// Commits counts the changes that a run made to its table. Only the steps that rewrite files make snapshots.
func Commits(run *seracv1.Run) (commits int) {
	for _, step := range run.GetSteps() {
		commits += len(step.GetSnapshotIds())
		if kind := step.GetStep(); kind == seracv1.Step_STEP_EXPIRE || kind >= seracv1.Step_STEP_ROLLBACK {
			commits += max(0, int(step.GetProgress().GetGroupsCommitted())-len(step.GetSnapshotIds()))
		}
	}
	return commits
}

// Purged counts the files that a run deleted or moved to the trash.
func Purged(run *seracv1.Run) (files int64) {
	for _, step := range run.GetSteps() {
		files += step.GetEffect().GetFilesDeleted() + step.GetEffect().GetFilesTrashed()
	}
	return files
}

// WouldAct reports whether a dry run found anything to do.
func WouldAct(run *seracv1.Run) bool { return outcome(run) == planned }

// hasWork allows for a sweep and a purge, which have no file groups.
func hasWork(step *seracv1.RunStep) bool {
	return step.GetPlan().GetActionCount() > 0 || proto.Size(step.GetPlan().GetPredicted()) > 0
}

// isPurge reports whether a step works through the ledger, in either direction.
func isPurge(step *seracv1.RunStep) bool {
	return step.GetStep() == seracv1.Step_STEP_PURGE || step.GetStep() == seracv1.Step_STEP_RESTORE
}

func hasSkips(step *seracv1.RunStep) bool { return len(skips(step)) > 0 }

func hasCommitted(step *seracv1.RunStep) bool {
	return len(step.GetSnapshotIds()) > 0 || proto.Size(step.GetEffect()) > 0
}
