package run

import (
	"cmp"
	"fmt"
	"slices"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

const (
	// maxReplans keeps a step from racing a busy writer for ever.
	maxReplans = 3
	// maxListed bounds a step's actions and its verifications.
	maxListed = 1000
)

func (t *transition) startPlan() error {
	t.Phase = planning
	_, err := t.addTask(workerv1.TaskKind_TASK_KIND_PLAN)
	return err
}

func (t *transition) onFirstPlan() bool { return t.Step == 0 && t.Replans == 0 }

func (t *transition) planDone(report *workerv1.PlanReport, groups []*workerv1.Group) error {
	if t.onFirstPlan() {
		t.run.View.HealthBefore = report.Health
		setAside, err := t.pin(report.TableUuid)
		if err != nil {
			return err
		}
		if setAside != nil && !t.run.View.DryRun {
			t.fail(setAside)
			return t.end(seracv1.RunState_RUN_STATE_FAILED)
		}
	}
	if t.Replans == 0 {
		if err := t.recordPlan(cmp.Or(report.Plan, &seracv1.Plan{}), groups); err != nil {
			return err
		}
	} else {
		t.step().Progress.GroupsReplanned += t.Plan.StaleGroups
	}
	if t.run.View.DryRun || len(groups) == 0 {
		return t.finishStep()
	}
	return t.startWork(report, groups)
}

// pin ties the run to the table that its first plan found. That may turn out to be one that was set aside
// under another name.
func (t *transition) pin(uuid string) (setAside *seracv1.Problem, err error) {
	t.Table.Uuid, t.run.TableUUID = uuid, uuid
	table, err := t.tx.LockTable(t.run.View.Table)
	if table == nil {
		return nil, err
	}
	if err := t.tx.Identify(table, uuid); err != nil {
		return nil, err
	}
	if table, err = t.tx.Table(t.run.View.Table); err != nil || table.View.SetAside == nil {
		return nil, err
	}
	return setAsideProblem(table.View), nil
}

func (t *transition) recordPlan(plan *seracv1.Plan, groups []*workerv1.Group) error {
	lists := &seracv1.Plan{Skips: plan.Skips}
	for _, group := range groups[:min(len(groups), maxListed)] {
		lists.Actions = append(lists.Actions, cmp.Or(group.Action, &seracv1.Action{}))
	}
	plan.Actions, plan.Skips, plan.ActionCount = nil, nil, int32(len(groups))
	plan.Estimate = t.run.View.DryRun &&
		slices.ContainsFunc(t.run.View.Steps[:t.Step], func(earlier *seracv1.RunStep) bool { return earlier.Plan.GetActionCount() > 0 })
	t.step().Plan = plan
	if len(lists.Actions)+len(lists.Skips) == 0 {
		return nil
	}
	return t.tx.AddDetail(t.id(), &seracv1.RunStep{Step: t.step().Step, Plan: lists})
}

func (t *transition) startWork(report *workerv1.PlanReport, groups []*workerv1.Group) error {
	units, err := t.tx.SavePlan(t.id(), report.Header, groups)
	if err != nil {
		return err
	}
	commits := max(int(report.MaxCommits), 1)
	if report.Atomic {
		commits = 1
	}
	t.Phase, t.Plan = working, tally{Writing: units, BatchSize: (units + commits - 1) / commits, Atomic: report.Atomic}
	progress := t.step().Progress
	tasks := make([]*store.Task, len(groups))
	for ordinal, group := range groups {
		tasks[ordinal] = &store.Task{
			ID: store.NewID(), RunID: t.id(), Kind: workerv1.TaskKind_TASK_KIND_WORK, State: store.Held, Due: t.now,
			Ordinal: int32(ordinal), Unit: group.Unit, Memory: group.MemoryBytes, Bytes: group.Action.GetInputBytes(),
		}
		progress.Groups++
		progress.Bytes += tasks[ordinal].Bytes
	}
	return t.tx.AddTasks(tasks...)
}

// planFailed fails the step. Without a first plan the run does not know its table, so that ends it.
func (t *transition) planFailed(problem *seracv1.Problem) error {
	t.fail(problem)
	t.step().Progress.GroupsFailed += t.Plan.StaleGroups
	if t.onFirstPlan() {
		return t.end(seracv1.RunState_RUN_STATE_FAILED)
	}
	return t.finishStep()
}

// replan hands all the stale units to one plan task.
func (t *transition) replan() error {
	if t.Replans < maxReplans {
		t.Replans++
		return t.startPlan()
	}
	return t.planFailed(&seracv1.Problem{
		Message: fmt.Sprintf("%s: %d of the %s step's file groups still lost to other writers after %d new plans: %s",
			t.run.View.Table, t.Plan.StaleGroups, label(t.step().Step), maxReplans,
			cmp.Or(t.Plan.StaleCause, "their files changed before the commit")),
		Remedy: "Run again when the table is quieter, or leave its busy partitions out with compact.where.",
	})
}
