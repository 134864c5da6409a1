package run

import (
	"cmp"
	"context"
	"fmt"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

const (
	// NoLayout is the order that gives an adopted layout up.
	NoLayout          = "none"
	trialBranchPrefix = "serac-trial-"
)

// Layout is an order that a run is to record on its table.
type Layout struct {
	Adoption *workerv1.Adoption
	// Trial says that the order must first prove itself on the partition with this label.
	Trial     bool
	Partition string
}

func (l *Layout) steps() []seracv1.Step {
	if l.Trial {
		return []seracv1.Step{seracv1.Step_STEP_BRANCH, seracv1.Step_STEP_COMPACT, seracv1.Step_STEP_TRIAL, seracv1.Step_STEP_LAYOUT}
	}
	return []seracv1.Step{seracv1.Step_STEP_LAYOUT}
}

// show gives each trial a branch of its own, so that none meets what another has left.
func (l *Layout) show(view *seracv1.Run) {
	if view.SortOrder = l.Adoption.GetSortOrder(); l.Trial {
		view.Trial = &seracv1.Trial{Partition: l.Partition, Branch: trialBranchPrefix + view.Id}
	}
}

// ApplyLayout starts a run that records a layout.
func (r *Runner) ApplyLayout(ctx context.Context, table *seracv1.Table, layout *Layout, request *seracv1.ApplyLayoutRequest) (*seracv1.Run, error) {
	return r.start(ctx, order{
		table: table, steps: layout.steps(), overrides: request.Overrides, dryRun: request.DryRun,
		errand: errand{StepsNamed: true, Layout: layout},
	})
}

// MayStart says why a real run would be refused now, to a caller who must do costly work before it asks for one.
func (r *Runner) MayStart(ctx context.Context, table *seracv1.Table, overrides policy.Settings) error {
	state := r.Store.Read(ctx)
	if err := r.admit(state, order{table: table, overrides: overrides}); err != nil || r.OneShot {
		return err
	}
	holder, err := state.RunHolding(table.Name)
	if holder != nil {
		return underWay(table.Name, holder)
	}
	return err
}

// LayoutOffProblem is the refusal of a layout under layout.mode off.
func LayoutOffProblem(table string) *seracv1.Problem {
	return &seracv1.Problem{
		Message: table + ": its policy's layout.mode is off",
		Remedy:  fmt.Sprintf("`serac policy explain %s` shows where it is set.", words.Argument(table)),
	}
}

// refuseLayout returns nil if the table's own layout.mode lets the run go on. A layout may always be given up, and so may a trial's branch.
func (t *transition) refuseLayout(mode policy.Mode) *seracv1.Problem {
	switch {
	case t.Layout == nil || t.run.View.SortOrder == NoLayout || t.step().Step == seracv1.Step_STEP_TRIAL:
		return nil
	case mode == policy.ModeOff:
		return LayoutOffProblem(t.run.View.Table)
	case t.Automatic && mode != policy.ModeAuto:
		return &seracv1.Problem{Message: t.run.View.Table + ": its policy's layout.mode is no longer auto"}
	default:
		return nil
	}
}

// clustersTrial is true during a trial's compact step, whose policy is not the run's.
func (t *transition) clustersTrial() bool {
	return t.run.View.Trial != nil && t.step().Step == seracv1.Step_STEP_COMPACT
}

func (t *transition) describeLayout(task *workerv1.Task) {
	if t.Layout == nil {
		return
	}
	task.Adoption, task.TrialBranch, task.Partition = t.Layout.Adoption, t.run.View.Trial.GetBranch(), t.Layout.Partition
	if task.Trial = t.clustersTrial(); !task.Trial {
		return
	}
	own := policy.Settings{"compact.sort-order": t.run.View.SortOrder}
	if !t.changesNothing() {
		// Until the branch is made, the one that it would start from stands in for it.
		own["branch"] = task.TrialBranch
	}
	task.Policy = merge(task.Policy, own)
	for key := range own {
		task.OverriddenKeys = append(task.OverriddenKeys, key)
	}
}

// trialObstacle says why a run goes no further than the step that has just ended, or is nil.
// Once a trial has its branch, the run always goes on to the step that drops it.
func (t *transition) trialObstacle() *seracv1.Problem {
	view, step := t.run.View, t.step()
	switch {
	case step.Step == seracv1.Step_STEP_BRANCH || view.Trial != nil && t.changesNothing():
		return step.Problem
	case step.Step != seracv1.Step_STEP_TRIAL || view.Trial.Passed:
		return nil
	case view.Trial.Reason == "":
		return cmp.Or(step.Problem, &seracv1.Problem{Message: view.Table + ": the trial was not judged"})
	}
	return &seracv1.Problem{
		Message: fmt.Sprintf("%s: %s is not adopted, since its trial did not pass: %s", view.Table, view.SortOrder, view.Trial.Reason),
		Remedy:  fmt.Sprintf("`serac runs show %s` shows the trial. To adopt the order regardless, apply it with no trial.", view.Id),
	}
}
