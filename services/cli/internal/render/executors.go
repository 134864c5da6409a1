package render

import (
	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
)

// Executors lists the pools, the executors, and the tasks in their hands.
func (s Style) Executors(response *seracv1.ListExecutorsResponse) string {
	if len(response.GetPools()) == 0 {
		return s.Note("No executor has reported in, and no task waits. `serac up` has one, and --server names a fleet.")
	}
	p := s.page()
	p.grid(poolGrid(response.GetPools()))
	for _, list := range []grid{executorGrid(response.GetExecutors()), runningGrid(response.GetExecutors())} {
		if len(list.rows) > 1 {
			p.line()
			p.grid(list)
		}
	}
	return p.String()
}

func poolGrid(pools []*seracv1.Pool) grid {
	list := grid{align: "lrrr"}
	list.head("pool", "executors", "running", "waiting")
	for _, pool := range pools {
		executors := number(int64(pool.GetExecutors()))
		if pool.GetExecutors() == 0 && pool.GetWaitingTasks() > 0 {
			executors = yellow.text("none")
		}
		list.row(plain.text(pool.GetName()), executors, number(pool.GetRunningTasks()), number(pool.GetWaitingTasks()))
	}
	return list
}

func executorGrid(executors []*seracv1.Executor) grid {
	list := grid{align: "lllrrrl", whole: true}
	list.head("executor", "pool", "state", "slots", "memory", "scratch", "version")
	for _, executor := range executors {
		state := yellow.text(word(executor.GetState()))
		switch executor.GetState() {
		case seracv1.ExecutorState_EXECUTOR_STATE_ACTIVE:
			state = green.text("active")
		case seracv1.ExecutorState_EXECUTOR_STATE_LOST:
			state = yellow.text("lost " + ago(executor.GetLastSeenTime()))
		}
		list.row(plain.text(executor.GetName()), plain.text(executor.GetPool()), state, plain.textf("%d/%d", executor.GetSlotsUsed(), executor.GetSlots()),
			plain.textf("%s/%s", words.Size(executor.GetMemoryUsedBytes()), words.Size(executor.GetMemoryBytes())),
			plain.textf("%s/%s", words.Size(executor.GetScratchUsedBytes()), words.Size(executor.GetScratchBytes())), faint.text(executor.GetVersion()))
	}
	return list
}

func runningGrid(executors []*seracv1.Executor) grid {
	list := grid{align: "lllrrll", whole: true}
	list.head("run", "table", "task", "attempt", "read", "started", "executor")
	for _, executor := range executors {
		for _, task := range executor.GetTasks() {
			read := ""
			if task.GetBytes() > 0 {
				read = percent(float64(task.GetBytesDone()) / float64(task.GetBytes()))
			}
			list.row(plain.text(task.GetRunId()), plain.text(task.GetTable()), plain.textf("%s: %s", word(task.GetStep()), task.GetKind()),
				number(int64(task.GetAttempt())), plain.text(read), plain.text(ago(task.GetStartTime())), faint.text(executor.GetName()))
		}
	}
	return list
}
