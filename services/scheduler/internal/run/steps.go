package run

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/timestamppb"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
)

// chooseSteps puts the steps in the order of a run. A purge that is not asked for comes only when there is need.
func chooseSteps(asked []seracv1.Step) ([]seracv1.Step, error) {
	steps := []seracv1.Step{
		seracv1.Step_STEP_EXPIRE, seracv1.Step_STEP_ORPHANS, seracv1.Step_STEP_COMPACT,
		seracv1.Step_STEP_DELETES, seracv1.Step_STEP_MANIFESTS, seracv1.Step_STEP_STATS,
	}
	if len(asked) == 0 {
		return steps, nil
	}
	steps = append(steps, seracv1.Step_STEP_PURGE)
	for _, step := range asked {
		if !slices.Contains(steps, step) {
			var names []string
			for _, other := range steps {
				names = append(names, words.Enum(other))
			}
			return nil, fault.New(fault.Usage, "maintenance has no %s step", words.Enum(step)).WithRemedy("Choose from %s.", strings.Join(names, ", "))
		}
	}
	return slices.DeleteFunc(steps, func(step seracv1.Step) bool { return !slices.Contains(asked, step) }), nil
}

func newStep(step seracv1.Step) *seracv1.RunStep {
	return &seracv1.RunStep{Step: step, State: seracv1.RunState_RUN_STATE_PENDING, Progress: &seracv1.Progress{}, Effect: &seracv1.Effect{}}
}

// storageOnly reports whether the run leaves the current snapshot as it is, whatever its steps find.
func (t *transition) storageOnly() bool {
	return !slices.ContainsFunc(t.run.View.Steps, func(step *seracv1.RunStep) bool {
		return step.Step != seracv1.Step_STEP_EXPIRE && step.Step != seracv1.Step_STEP_ORPHANS && step.Step != seracv1.Step_STEP_PURGE
	})
}

func (t *transition) startStep() error {
	t.step().StartTime = timestamppb.New(t.now)
	switch t.step().Step {
	case seracv1.Step_STEP_PURGE:
		return t.startPurge()
	case seracv1.Step_STEP_RESTORE:
		return t.startRestore()
	default:
		return t.startPlan()
	}
}

// fail gives the current step a problem, unless it has one. The step's other units go on.
func (t *transition) fail(problem *seracv1.Problem) {
	if step := t.step(); step.Problem == nil {
		step.Problem = problem
	}
}

// finishStep goes on to the next step, or after the last to approval or to measuring.
func (t *transition) finishStep() error {
	step := t.step()
	if obstacle := t.trialObstacle(); obstacle != nil {
		t.fail(obstacle)
		return t.end(seracv1.RunState_RUN_STATE_FAILED)
	}
	step.State, step.EndTime = seracv1.RunState_RUN_STATE_SUCCEEDED, timestamppb.New(t.now)
	if step.Problem != nil {
		step.State = seracv1.RunState_RUN_STATE_FAILED
	}
	t.Replans, t.Verifications, t.Plan, t.Lot = 0, 0, tally{}, ""
	if err := t.dropPlan(); err != nil {
		return err
	}
	view := t.run.View
	next := t.Step + 1
	// In an approved run, the steps that had nothing to do have ended already.
	for next < len(view.Steps) && view.Steps[next].State != seracv1.RunState_RUN_STATE_PENDING {
		next++
	}
	if next == len(view.Steps) {
		if err := t.appendPurge(); err != nil {
			return err
		}
	}
	if len(t.Draft.Lots) == 0 && (next == len(view.Steps) || view.Steps[next].Step == seracv1.Step_STEP_PURGE) {
		// There is nothing to approve, and a purge needs no approval.
		t.Draft.Open = false
	}
	switch {
	case next < len(view.Steps):
		t.Step = next
		t.step().State = seracv1.RunState_RUN_STATE_RUNNING
		return t.startStep()
	case t.Draft.Open:
		return t.awaitApproval()
	case t.run.View.DryRun || t.LedgerOnly:
		return t.end(t.verdict())
	default:
		return t.startMeasuring()
	}
}

// dropPlan forgets the current plan, with any lot whose commit was never attempted.
func (t *transition) dropPlan() error {
	if err := t.tx.WithdrawUnattempted(t.id(), ""); err != nil {
		return err
	}
	return t.tx.DeletePlan(t.id())
}

// verdict is the state of a run that has taken all its steps.
func (t *transition) verdict() seracv1.RunState {
	if slices.ContainsFunc(t.run.View.Steps, func(step *seracv1.RunStep) bool { return step.Problem != nil }) {
		return seracv1.RunState_RUN_STATE_FAILED
	}
	return seracv1.RunState_RUN_STATE_SUCCEEDED
}
