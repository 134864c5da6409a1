package run

import (
	"slices"
	"strings"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// availableSteps lists the steps that executors can do, in the order of a run.
func availableSteps() []seracv1.Step {
	return []seracv1.Step{seracv1.Step_STEP_COMPACT, seracv1.Step_STEP_DELETES, seracv1.Step_STEP_MANIFESTS, seracv1.Step_STEP_STATS}
}

func chooseSteps(asked []seracv1.Step) ([]seracv1.Step, error) {
	available := availableSteps()
	for _, step := range asked {
		if !slices.Contains(available, step) {
			var names []string
			for _, other := range available {
				names = append(names, label(other))
			}
			return nil, fault.New(fault.Usage, "this version of Serac has no %s step", label(step)).
				WithRemedy("Choose from %s.", strings.Join(names, ", "))
		}
	}
	return slices.DeleteFunc(available, func(step seracv1.Step) bool { return len(asked) > 0 && !slices.Contains(asked, step) }), nil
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
	t.Replans, t.Verifications, t.Plan = 0, 0, tally{}
	if err := t.tx.DeletePlan(t.id()); err != nil {
		return err
	}
	switch {
	case t.Step+1 < len(t.run.View.Steps):
		t.Step++
		t.step().State = seracv1.RunState_RUN_STATE_RUNNING
		return t.startPlan()
	case t.run.View.DryRun:
		return t.end(t.verdict())
	default:
		return t.startMeasuring()
	}
}

// verdict is the state of a run that has taken all its steps.
func (t *transition) verdict() seracv1.RunState {
	if slices.ContainsFunc(t.run.View.Steps, func(step *seracv1.RunStep) bool { return step.Problem != nil }) {
		return seracv1.RunState_RUN_STATE_FAILED
	}
	return seracv1.RunState_RUN_STATE_SUCCEEDED
}
