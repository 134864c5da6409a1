package run

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

const (
	// maxReplans keeps a step from racing a busy writer for ever.
	maxReplans = 3
	// maxListed bounds a step's actions, snapshots and verifications.
	maxListed = 1000
)

func (t *transition) startPlan() error {
	t.Phase = planning
	_, err := t.addTask(workerv1.TaskKind_TASK_KIND_PLAN)
	return err
}

// onFirstPlan reports whether the run has yet to pin its table.
func (t *transition) onFirstPlan() bool {
	return t.Step == 0 && t.Replans == 0 && t.Phase == planning && !t.LedgerOnly && !t.isApproved()
}

func (t *transition) planDone(task *store.Task, report *workerv1.PlanReport, groups []*workerv1.Group) error {
	if t.onFirstPlan() {
		if err := t.firstPlanDone(report); err != nil || t.run.Ended() {
			return err
		}
	}
	if t.onFirstApprovedPlan() {
		t.run.View.HealthBefore = cmp.Or(report.Health, t.run.View.HealthBefore)
	}
	if err := t.completePolicy(report.Policy); err != nil || t.Halt != nil {
		return err
	}
	refusal, err := t.refusalOf(report)
	if err == nil && t.Replans == 0 && !t.isApproved() && (refusal == nil || report.Plan != nil) {
		err = t.recordPlan(cmp.Or(report.Plan, &seracv1.Plan{}), groups)
	}
	if err == nil && t.Replans > 0 {
		err = t.recordNewSkips(report.Plan.GetSkips())
	}
	if err != nil {
		return err
	}
	if t.step().Step == seracv1.Step_STEP_TRIAL && (t.Replans > 0 || t.isApproved()) {
		// Only its last plan has the verdict, and says what becomes of the branch.
		shown, last := t.step().Plan, report.Plan
		shown.Summary, shown.Warnings, shown.Predicted, shown.Refs = last.GetSummary(), last.GetWarnings(), last.GetPredicted(), last.GetRefs()
	}
	if refusal != nil {
		t.fail(refusal)
		t.step().Progress.GroupsFailed += t.Plan.StaleGroups
		groups = nil
	} else if err := t.acceptPlan(task, report, groups); err != nil {
		return err
	}
	if err := t.recordSweep(report.Sweep); err != nil {
		return err
	}
	if t.changesNothing() || len(groups) == 0 {
		return t.finishStep()
	}
	return t.startWork(report, groups)
}

// firstPlanDone takes what a first plan has learnt of the table. That may end the run.
func (t *transition) firstPlanDone(report *workerv1.PlanReport) error {
	table, err := t.pin(report.TableUuid)
	if err != nil {
		return err
	}
	t.run.View.HealthBefore = cmp.Or(report.Health, table.GetHealth())
	if table.GetSetAside() != nil && !t.run.View.DryRun && !t.undoes() {
		t.fail(setAsideProblem(table))
		return t.end(seracv1.RunState_RUN_STATE_FAILED)
	}
	return nil
}

// refusalOf returns why a plan may not be followed, or nil.
func (t *transition) refusalOf(report *workerv1.PlanReport) (*seracv1.Problem, error) {
	table := t.run.View.Table
	if refusal := report.Refusal; refusal != nil {
		return &seracv1.Problem{Message: table + ": " + strings.TrimPrefix(refusal.Message, table+": "), Remedy: refusal.Remedy}, nil
	}
	if t.Departure == nil {
		return nil, nil
	}
	names, err := t.tx.NamesOf(t.Table)
	if len(names) == 0 {
		return nil, err
	}
	return returnedProblem(table, names[0]), nil
}

func (t *transition) acceptPlan(task *store.Task, report *workerv1.PlanReport, groups []*workerv1.Group) error {
	t.step().Progress.GroupsReplanned += t.Plan.StaleGroups
	if err := t.acceptLot(task, report.Evidence); err != nil {
		return err
	}
	if t.changesNothing() {
		for _, group := range groups {
			t.spend(group)
		}
	}
	switch {
	case t.Draft.Open:
		return t.keepDraft(groups)
	case len(groups) == 0:
		return t.releaseLot(t.Lot)
	default:
		return nil
	}
}

// pin ties the run to the table that its first plan found, and returns the registry's view of it, if any.
// That may turn out to be a table that was set aside under another name.
func (t *transition) pin(uuid string) (*seracv1.Table, error) {
	t.Table.Uuid, t.run.TableUUID = uuid, uuid
	table, err := t.tx.LockTable(t.run.View.Table)
	if table == nil {
		return nil, err
	}
	if err := t.tx.Identify(table, uuid, t.now); err != nil {
		return nil, err
	}
	if table, err = t.tx.Table(t.run.View.Table); table == nil {
		return nil, err
	}
	return table.View, nil
}

func (t *transition) recordPlan(plan *seracv1.Plan, groups []*workerv1.Group) error {
	lists := &seracv1.Plan{Skips: plan.Skips, Snapshots: plan.Snapshots[:min(len(plan.Snapshots), maxListed)]}
	for _, group := range groups[:min(len(groups), maxListed)] {
		lists.Actions = append(lists.Actions, cmp.Or(group.Action, &seracv1.Action{}))
	}
	plan.Actions, plan.Skips, plan.Snapshots, plan.ActionCount = nil, nil, nil, int32(len(groups))
	plan.Estimate = t.isEstimate()
	t.step().Plan = plan
	if err := t.warnOfExpiry(plan); err != nil {
		return err
	}
	if len(lists.Actions)+len(lists.Skips)+len(lists.Snapshots) == 0 {
		return nil
	}
	return t.tx.AddDetail(t.id(), &seracv1.RunStep{Step: t.step().Step, Plan: lists})
}

// recordNewSkips adds to the step's plan what a later one leaves alone for a reason of its own.
func (t *transition) recordNewSkips(skips []*seracv1.Skip) error {
	if len(skips) == 0 {
		return nil
	}
	details, err := t.tx.Details(t.id())
	known := map[string]bool{}
	for _, detail := range details {
		for _, skip := range detail.Plan.GetSkips() {
			known[skip.Reason] = known[skip.Reason] || detail.Step == t.step().Step
		}
	}
	if skips = slices.DeleteFunc(skips, func(skip *seracv1.Skip) bool { return known[skip.Reason] }); err != nil || len(skips) == 0 {
		return err
	}
	return t.tx.AddDetail(t.id(), &seracv1.RunStep{Step: t.step().Step, Plan: &seracv1.Plan{Skips: skips}})
}

func (t *transition) warnOfExpiry(plan *seracv1.Plan) error {
	if t.step().Step != seracv1.Step_STEP_EXPIRE || t.runner.WarnOfExpiry == nil {
		return nil
	}
	rules, err := policy.Parse(t.Policy)
	if err != nil {
		return err
	}
	rules.Overridden(t.overriddenKeys())
	warning, err := t.runner.WarnOfExpiry(t.tx.Reader, t.run.View.Table, rules)
	if warning != nil {
		plan.Warnings = append(plan.Warnings, warning)
	}
	return err
}

// isEstimate reports whether an earlier step of a dry run would change what the current one works on. Expiry and sweeps
// leave the current snapshot as it is, and are the only steps to add to the ledger.
func (t *transition) isEstimate() bool {
	return t.changesNothing() && t.Layout == nil && slices.ContainsFunc(t.run.View.Steps[:t.Step], func(earlier *seracv1.RunStep) bool {
		if earlier.Problem != nil {
			return false
		}
		if t.step().Step == seracv1.Step_STEP_PURGE {
			return earlier.Plan.GetPredicted().GetFilesFreed() > 0
		}
		return earlier.Step != seracv1.Step_STEP_EXPIRE && earlier.Step != seracv1.Step_STEP_ORPHANS && earlier.Plan.GetActionCount() > 0
	})
}

func (t *transition) startWork(report *workerv1.PlanReport, groups []*workerv1.Group) error {
	units, err := t.tx.SavePlan(t.id(), report.Header, groups)
	if err != nil {
		return err
	}
	left, _, err := t.commitsLeft()
	if err != nil {
		return err
	}
	commits := max(min(int(report.MaxCommits), left), 1)
	if report.Atomic {
		commits = 1
	}
	t.Phase, t.Plan = working, tally{Writing: units, BatchSize: (units + commits - 1) / commits, Atomic: report.Atomic}
	progress := t.step().Progress
	if report.NoWork {
		t.Plan.Writing, t.Plan.Written = 0, units
		progress.Groups += int32(len(groups))
		progress.GroupsWritten += int32(len(groups))
		return t.tx.MoveUnits(t.id(), store.Writing, store.Written)
	}
	tasks := make([]*store.Task, len(groups))
	for ordinal, group := range groups {
		tasks[ordinal] = &store.Task{
			ID: store.NewID(), RunID: t.id(), Kind: workerv1.TaskKind_TASK_KIND_WORK, State: store.Held, Due: t.now, Pool: t.pool(),
			Ordinal: int32(ordinal), Unit: group.Unit, Memory: group.MemoryBytes, Scratch: group.ScratchBytes, Bytes: group.Action.GetInputBytes(),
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
			t.run.View.Table, t.Plan.StaleGroups, words.Enum(t.step().Step), maxReplans,
			cmp.Or(t.Plan.StaleCause, "their files changed before the commit")),
		Remedy: "Run again when the table is quieter, or leave its busy partitions out with compact.where.",
	})
}
