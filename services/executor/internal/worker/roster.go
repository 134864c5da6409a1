package worker

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/executor/internal/step"
	"github.com/serac-lakehouse/serac/services/internal/platform/release"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

const (
	// An executor checks in this often while its tasks change, and about four times a lease otherwise.
	checkInGap     = time.Second
	checkInTimeout = 2 * time.Second
)

// roster lists the tasks in hand.
type roster struct {
	mutex   sync.Mutex
	entries []*entry
}

type entry struct {
	view     *seracv1.RunningTask
	progress *atomic.Int64
}

func (r *roster) add(task step.Task, taken need) *entry {
	table := task.GetTable()
	added := &entry{progress: task.Progress, view: &seracv1.RunningTask{
		Id: task.GetLease().GetTaskId(), RunId: task.GetRunId(), Table: policy.NameOf(table),
		Step: task.GetStep(), Kind: words.Enum(task.GetKind()),
		Attempt: int32(task.GetLease().GetEpoch()), StartTime: timestamppb.Now(), MemoryBytes: taken.memory, ScratchBytes: taken.scratch,
	}}
	if task.GetKind() == workerv1.TaskKind_TASK_KIND_WORK && len(task.Groups) > 0 {
		added.view.Bytes = task.Groups[0].GetAction().GetInputBytes()
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.entries = append(r.entries, added)
	return added
}

func (r *roster) clearNeeds(listed *entry) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	listed.view.MemoryBytes, listed.view.ScratchBytes = 0, 0
}

func (r *roster) remove(listed *entry) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.entries = slices.DeleteFunc(r.entries, func(other *entry) bool { return other == listed })
}

func (r *roster) tasks() (views []*seracv1.RunningTask) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, entry := range r.entries {
		view := proto.CloneOf(entry.view)
		view.BytesDone = min(entry.progress.Load(), view.Bytes)
		views = append(views, view)
	}
	return views
}

func (r *roster) has(id string) bool {
	return slices.ContainsFunc(r.tasks(), func(task *seracv1.RunningTask) bool { return task.Id == id })
}

// KeepListed tells the schedulers of this executor: as draining once ctx ends, and as gone when stop is called.
func (w *Worker) KeepListed(ctx context.Context, lease time.Duration) (stop func()) {
	stopping, stopped := make(chan struct{}), make(chan struct{})
	started := timestamppb.Now()
	go func() {
		defer close(stopped)
		var told *seracv1.Executor
		var toldAt time.Time
		for ticks := time.Tick(min(checkInGap, lease/4)); ; {
			view := w.describe(ctx, started)
			if (!proto.Equal(view, told) || time.Since(toldAt) > lease/4) && w.checkIn(ctx, &workerv1.CheckInRequest{Executor: view}) {
				told, toldAt = view, time.Now()
			}
			select {
			case <-ticks:
			case <-stopping:
				w.checkIn(ctx, &workerv1.CheckInRequest{Executor: view, Gone: true})
				return
			}
		}
	}()
	return func() {
		close(stopping)
		<-stopped
	}
}

func (w *Worker) describe(ctx context.Context, started *timestamppb.Timestamp) *seracv1.Executor {
	view := &seracv1.Executor{
		Name: w.Name, Pool: w.Pool, Version: release.Version(), State: seracv1.ExecutorState_EXECUTOR_STATE_ACTIVE, StartTime: started,
		Slots: int32(w.Slots), MemoryBytes: w.Memory, ScratchBytes: w.Scratch, Tasks: w.roster.tasks(),
	}
	if ctx.Err() != nil {
		view.State = seracv1.ExecutorState_EXECUTOR_STATE_DRAINING
	}
	for _, task := range view.Tasks {
		view.SlotsUsed++
		view.MemoryUsedBytes += task.MemoryBytes
		view.ScratchUsedBytes += task.ScratchBytes
	}
	return view
}

// checkIn may fail to no harm: the list is only for people and metrics.
func (w *Worker) checkIn(ctx context.Context, request *workerv1.CheckInRequest) bool {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), checkInTimeout)
	defer cancel()
	_, err := w.Scheduler.CheckIn(ctx, request)
	return err == nil
}
