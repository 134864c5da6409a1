// Package worker claims tasks from the scheduler, keeps their leases, and reports their outcomes.
package worker

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/protobuf/proto"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/executor/internal/step"
	"github.com/serac-lakehouse/serac/services/internal/platform/bus"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
)

const (
	instrumentation = "serac/executor"
	// smallestBudget is as far as a task is shrunk. Below it, ordinary pages would no longer fit.
	smallestBudget = 64 << 20
)

// Runner carries out a task.
type Runner interface {
	Run(ctx context.Context, task step.Task) (*workerv1.Report, []*workerv1.Group, error)
}

// Config is what a worker is made from.
type Config struct {
	Name, Pool string
	Scheduler  workerv1.TaskServiceClient
	Runner     Runner
	// Memory and Scratch are shared by the tasks in all Slots.
	Memory, Scratch int64
	Slots           int
	// Patience is how long a task waits here for room before it is left to other executors. Zero is for ever.
	Patience time.Duration
	// Grace is how long a task has to wind down when we stop, before it is handed back regardless. Zero is for ever.
	Grace time.Duration
	Log   *slog.Logger
}

// Worker handles the messages of the task queue.
type Worker struct {
	Config
	room      *room
	roster    roster
	cpu       *cpuShares
	durations metric.Float64Histogram
}

// New returns a worker.
func New(config Config) (*Worker, error) {
	durations, err := otel.Meter(instrumentation).Float64Histogram("serac.task.duration", metric.WithUnit("s"),
		metric.WithDescription("Time spent on a task, by step, kind and outcome."), metric.WithExplicitBucketBoundaries(0.1, 1, 10, 60, 600, 3600))
	return &Worker{
		Config: config, room: newRoom(need{memory: config.Memory, scratch: config.Scratch}), cpu: &cpuShares{used: processCPU}, durations: durations,
	}, err
}

// Handle runs the task that a message names, if there is room and it can be claimed. An error asks for the message again.
func (w *Worker) Handle(ctx context.Context, message []byte) error {
	ready := &workerv1.TaskReady{}
	if err := proto.Unmarshal(message, ready); err != nil {
		w.Log.WarnContext(ctx, "dropped an unreadable task message", "error", err)
		return nil
	}
	budget, taken := w.measure(ready)
	leave := w.admit(ctx, taken)
	if leave == nil {
		return bus.ErrBusy
	}
	defer leave()
	task, err := w.claim(ctx, ready.GetTaskId())
	if fault.Is(err, fault.Stale) || fault.Is(err, fault.NotFound) {
		return nil // Another executor has it, or it is over.
	}
	if err != nil {
		return err
	}
	task.Memory, task.Progress = budget, &atomic.Int64{}
	if task.GetShrink() > ready.GetShrink() {
		// The message was an earlier attempt's. The next one will ask for the executor to itself.
		w.report(ctx, task, &workerv1.Report{Lease: task.GetLease(), Outcome: workerv1.Outcome_OUTCOME_HANDED_BACK}, nil)
		return nil
	}
	listed := w.roster.add(task, taken)
	defer w.roster.remove(listed)
	if !taken.alone {
		task.Spent = func() {
			w.roster.clearNeeds(listed)
			leave()
		}
	}
	w.run(ctx, task)
	return nil
}

// measure returns a task's memory budget, and the room that it takes. One that asks for more than there is takes all.
func (w *Worker) measure(ready *workerv1.TaskReady) (budget int64, taken need) {
	budget = min(w.Memory, max(ready.GetMemoryBytes(), w.Memory/int64(w.Slots)))
	scratch := min(w.Scratch, max(ready.GetScratchBytes(), 0))
	switch {
	case ready.GetShrink() > 0:
		return max(budget>>ready.GetShrink(), min(budget, smallestBudget)), need{memory: w.Memory, scratch: scratch, alone: true}
	case ready.GetMemoryBytes() > 0:
		return budget, need{memory: budget, scratch: scratch}
	default:
		// Plans and commits hold little but file lists, and must not wait behind a long rewrite.
		return budget, need{}
	}
}

func (w *Worker) admit(ctx context.Context, taken need) (leave func()) {
	if w.Patience > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, w.Patience)
		defer cancel()
	}
	return w.room.enter(ctx, taken)
}

func (w *Worker) run(ctx context.Context, task step.Task) {
	labels := []attribute.KeyValue{attribute.String("step", words.Enum(task.GetStep())), attribute.String("kind", words.Enum(task.GetKind()))}
	ctx, span := otel.Tracer(instrumentation).Start(ctx, "task", trace.WithAttributes(labels...))
	defer span.End()
	start := time.Now()
	taskCtx, lose := context.WithCancelCause(ctx)
	defer lose(nil)
	defer w.keepLease(ctx, task, lose)()

	share := w.cpu.join()
	report, groups, err := w.carryOut(taskCtx, ctx.Done(), task)
	used := share()
	if err != nil && errors.Is(context.Cause(taskCtx), errLeaseLost) {
		return
	}
	if err != nil {
		span.RecordError(err)
		report, groups = &workerv1.Report{Problem: &seracv1.Problem{Message: fault.Message(err), Remedy: fault.RemedyOf(err)}}, nil
	}
	report.Lease, report.Outcome, report.CpuSeconds = task.GetLease(), outcomeOf(ctx, err), used.Seconds()
	w.durations.Record(ctx, time.Since(start).Seconds(), metric.WithAttributes(append(labels, attribute.String("outcome", words.Enum(report.GetOutcome())))...))
	w.report(ctx, task, report, groups)
}

// carryOut does not wait beyond the grace for a task that is stuck in a request, which is no worse than a lease that
// expires. But a purge must have stopped deleting before another may start.
func (w *Worker) carryOut(ctx context.Context, stopping <-chan struct{}, task step.Task) (*workerv1.Report, []*workerv1.Group, error) {
	var report *workerv1.Report
	var groups []*workerv1.Group
	ended := make(chan error, 1)
	go func() {
		ended <- fault.Guard(func() (err error) {
			report, groups, err = w.Runner.Run(ctx, task)
			return err
		})
	}()
	if w.Grace == 0 || task.GetKind() == workerv1.TaskKind_TASK_KIND_PURGE {
		stopping = nil
	}
	for overdue := (<-chan time.Time)(nil); ; {
		select {
		case err := <-ended:
			return report, groups, err
		case <-stopping:
			stopping, overdue = nil, time.After(w.Grace)
		case <-overdue:
			return nil, nil, context.Canceled
		}
	}
}

func outcomeOf(ctx context.Context, err error) workerv1.Outcome {
	switch class := fault.ClassOf(err); {
	case err == nil:
		return workerv1.Outcome_OUTCOME_DONE
	case class == fault.Unsafe:
		return workerv1.Outcome_OUTCOME_SET_ASIDE
	case ctx.Err() != nil:
		return workerv1.Outcome_OUTCOME_HANDED_BACK
	case class == fault.Transient:
		return workerv1.Outcome_OUTCOME_RETRY
	case class == fault.Stale:
		return workerv1.Outcome_OUTCOME_REPLAN
	default:
		return workerv1.Outcome_OUTCOME_FAILED
	}
}
