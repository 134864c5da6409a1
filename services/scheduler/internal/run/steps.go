package run

import (
	"slices"
	"strings"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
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
				names = append(names, label(other))
			}
			return nil, fault.New(fault.Usage, "maintenance has no %s step", label(step)).WithRemedy("Choose from %s.", strings.Join(names, ", "))
		}
	}
	return slices.DeleteFunc(steps, func(step seracv1.Step) bool { return !slices.Contains(asked, step) }), nil
}

func newStep(step seracv1.Step) *seracv1.RunStep {
	return &seracv1.RunStep{Step: step, State: seracv1.RunState_RUN_STATE_PENDING, Progress: &seracv1.Progress{}, Effect: &seracv1.Effect{}}
}

func (t *transition) startStep() error {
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

// finishStep goes on to the next step, or to measuring after the last.
func (t *transition) finishStep() error {
	step := t.step()
	step.State = seracv1.RunState_RUN_STATE_SUCCEEDED
	if step.Problem != nil {
		step.State = seracv1.RunState_RUN_STATE_FAILED
	}
	t.Replans, t.Verifications, t.Plan, t.Lot = 0, 0, tally{}, ""
	if err := t.dropPlan(); err != nil {
		return err
	}
	if t.Step+1 == len(t.run.View.Steps) {
		if err := t.appendPurge(); err != nil {
			return err
		}
	}
	switch {
	case t.Step+1 < len(t.run.View.Steps):
		t.Step++
		t.step().State = seracv1.RunState_RUN_STATE_RUNNING
		return t.startStep()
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
