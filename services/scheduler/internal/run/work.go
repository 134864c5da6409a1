package run

import (
	"cmp"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

// queueWindow is how many of a run's work tasks wait on the queue. Each claim releases another, so a fleet of any
// size fills up at once, yet a commit or another table's run never queues behind a whole plan.
const queueWindow = 2

func (t *transition) advanceWork() error {
	plan := &t.Plan
	if plan.CommitTask == "" && plan.Written > 0 && (plan.Written >= plan.BatchSize || plan.Writing == 0) {
		if err := t.commitWithinBudget(); err != nil {
			return err
		}
	}
	switch {
	case plan.Writing > 0:
		released, err := t.tx.ReleaseWork(t.id(), queueWindow, t.repeatTime())
		t.ready = append(t.ready, released...)
		return err
	case plan.CommitTask != "" || plan.Written > 0:
		return nil
	case plan.StaleGroups > 0:
		return t.replan()
	default:
		return t.finishStep()
	}
}

func (t *transition) workDone(task *store.Task, report *workerv1.WorkReport) error {
	progress := t.step().Progress
	progress.GroupsWritten++
	progress.BytesDone += task.Bytes
	unitWritten, err := t.tx.SaveWork(task, report)
	if unitWritten {
		t.Plan.Writing--
		t.Plan.Written++
	}
	return err
}

// workLost gives up on a task's unit, or on every unit of a plan that lands whole.
func (t *transition) workLost(task *store.Task, fate store.UnitState, problem *seracv1.Problem) error {
	if fate == store.Stale {
		t.step().Progress.BytesDone += task.Bytes
	}
	if t.Plan.Atomic {
		if err := t.loseAll(store.Written, fate, problem); err != nil {
			return err
		}
		return t.loseAll(store.Writing, fate, problem)
	}
	units, err := t.tx.UnitOf(task)
	if err != nil {
		return err
	}
	return t.lose(units, fate, problem)
}

func (t *transition) loseAll(state, fate store.UnitState, problem *seracv1.Problem) error {
	units, err := t.tx.UnitsIn(t.id(), state)
	if err != nil {
		return err
	}
	return t.lose(units, fate, problem)
}

// lose makes units stale or failed. A stale one takes the plan's lot with it.
func (t *transition) lose(units []store.Unit, fate store.UnitState, problem *seracv1.Problem) error {
	if fate == store.Stale && len(units) > 0 {
		if err := t.tx.WithdrawLot(t.Lot); err != nil {
			return err
		}
	}
	for _, unit := range units {
		if err := t.withdraw(unit, fate); err != nil {
			return err
		}
		if fate == store.Stale {
			t.Plan.StaleGroups += unit.Groups
			t.Plan.StaleCause = cmp.Or(problem.GetMessage(), t.Plan.StaleCause)
		} else {
			t.step().Progress.GroupsFailed += unit.Groups
			t.fail(problem)
		}
	}
	return nil
}

func (t *transition) withdraw(unit store.Unit, fate store.UnitState) error {
	if unit.State == store.Written {
		t.Plan.Written--
	}
	if unit.State == store.Writing {
		t.Plan.Writing--
		unfinished, err := t.tx.EndWork(t.id(), unit.Number)
		if err != nil {
			return err
		}
		// The next plan adds these bytes to the total again, so here they count as dealt with.
		for _, bytes := range unfinished {
			if fate == store.Stale {
				t.step().Progress.BytesDone += bytes
			}
		}
	}
	return t.tx.MoveUnit(t.id(), unit.Number, fate)
}
