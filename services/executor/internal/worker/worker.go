// Package worker claims tasks from the scheduler, keeps their leases, and reports their outcomes.
package worker

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"
	"golang.org/x/sync/semaphore"
	"google.golang.org/protobuf/proto"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/executor/internal/step"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

const instrumentation = "serac/executor"

// Runner carries out a task.
type Runner interface {
	Run(ctx context.Context, task step.Task) (*workerv1.Report, []*workerv1.Group, error)
}

// Config is what a worker is made from.
type Config struct {
	Name      string
	Scheduler workerv1.TaskServiceClient
	Runner    Runner
	// Memory is shared by the tasks in all Slots.
	Memory int64
	Slots  int
	Log    *slog.Logger
}

// Worker handles the messages of the task queue.
type Worker struct {
	Config
	memory    *semaphore.Weighted
	cpu       *cpuShares
	durations metric.Float64Histogram
}

// New returns a worker.
func New(config Config) (*Worker, error) {
	durations, err := otel.Meter(instrumentation).Float64Histogram("serac.task.duration", metric.WithUnit("s"),
		metric.WithDescription("Time spent on a task, by step, kind and outcome."), metric.WithExplicitBucketBoundaries(0.1, 1, 10, 60, 600, 3600))
	return &Worker{Config: config, memory: semaphore.NewWeighted(config.Memory), cpu: &cpuShares{used: processCPU}, durations: durations}, err
}

// Handle runs the task that a message names, if it can be claimed. An error asks for the message again.
func (w *Worker) Handle(ctx context.Context, message []byte) error {
	ready := &workerv1.TaskReady{}
	if err := proto.Unmarshal(message, ready); err != nil {
		w.Log.WarnContext(ctx, "dropped an unreadable task message", "error", err)
		return nil
	}
	memory := min(w.Memory, max(ready.GetMemoryBytes(), w.Memory/int64(w.Slots)))
	// Plans and commits hold little but file lists, and must not wait behind a long rewrite.
	if ready.GetMemoryBytes() > 0 {
		if err := w.memory.Acquire(ctx, memory); err != nil {
			return err
		}
		defer w.memory.Release(memory)
	}
	task, err := w.claim(ctx, ready.GetTaskId())
	if fault.Is(err, fault.Stale) || fault.Is(err, fault.NotFound) {
		return nil // Another executor has it, or it is over.
	}
	if err != nil {
		return err
	}
	task.Memory, task.Progress = memory, &atomic.Int64{}
	w.run(ctx, task)
	return nil
}

// claim goes through even when we are stopping: a lease that we took unawares would hold the task until it expired.
func (w *Worker) claim(ctx context.Context, id string) (task step.Task, err error) {
	if err := ctx.Err(); err != nil {
		return task, err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
	defer cancel()
	stream, err := w.Scheduler.ClaimTask(ctx, &workerv1.ClaimTaskRequest{TaskId: id, Executor: w.Name})
	for err == nil {
		var part *workerv1.ClaimTaskResponse
		if part, err = stream.Recv(); part.GetTask() != nil {
			task.Task = part.GetTask()
		} else if part.GetGroup() != nil {
			task.Groups = append(task.Groups, part.GetGroup())
		}
	}
	if errors.Is(err, io.EOF) && task.Task != nil {
		return task, nil
	}
	return task, err
}

func (w *Worker) run(ctx context.Context, task step.Task) {
	labels := []attribute.KeyValue{attribute.String("step", task.GetStep().String()), attribute.String("kind", task.GetKind().String())}
	ctx, span := otel.Tracer(instrumentation).Start(ctx, "task", trace.WithAttributes(labels...))
	defer span.End()
	start := time.Now()
	taskCtx, lose := context.WithCancelCause(ctx)
	defer lose(nil)
	defer w.keepLease(ctx, task, lose)()

	var report *workerv1.Report
	var groups []*workerv1.Group
	share := w.cpu.join()
	err := fault.Guard(func() (err error) {
		report, groups, err = w.Runner.Run(taskCtx, task)
		return err
	})
	used := share()
	if err != nil && errors.Is(context.Cause(taskCtx), errLeaseLost) {
		return
	}
	if err != nil {
		span.RecordError(err)
		report, groups = &workerv1.Report{Problem: &seracv1.Problem{Message: fault.Message(err), Remedy: fault.RemedyOf(err)}}, nil
	}
	report.Lease, report.Outcome, report.CpuSeconds = task.GetLease(), outcomeOf(ctx, err), used.Seconds()
	w.durations.Record(ctx, time.Since(start).Seconds(), metric.WithAttributes(append(labels, attribute.String("outcome", report.GetOutcome().String()))...))
	if err := w.deliver(ctx, task, report, groups); err != nil && !fault.Is(err, fault.Stale) {
		w.Log.WarnContext(ctx, "could not report a task; it will run again when its lease ends", "task", task.GetLease().GetTaskId(), "error", err)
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
