package worker

import (
	"context"
	"errors"
	"io"
	"time"

	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/executor/internal/step"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

const (
	progressInterval = 250 * time.Millisecond
	// A cancelled run is noticed within this, however long the lease.
	maxRenewInterval = time.Second
	callTimeout      = time.Minute
)

var errLeaseLost = errors.New("the task's lease is lost")

// keepLease renews a lease until the returned function is called, and calls lose if the scheduler has ended it.
// A scheduler that cannot be reached stops nothing: work commits nothing, and a commit proves itself against the table.
func (w *Worker) keepLease(ctx context.Context, task step.Task, lose context.CancelCauseFunc) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	interval := max(time.Millisecond, min(maxRenewInterval, task.GetLeaseDuration().AsDuration()/4))
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		ticker := time.NewTicker(min(progressInterval, interval))
		defer ticker.Stop()
		renewed, reported := time.Now(), int64(0)
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
			}
			done := task.Progress.Load()
			if done == reported && time.Since(renewed) < interval {
				continue
			}
			if err := w.renew(ctx, task, done); err == nil {
				renewed, reported = time.Now(), done
			} else if fault.Is(err, fault.Stale) {
				lose(errLeaseLost)
				return
			}
		}
	}()
	return func() {
		cancel()
		<-stopped
	}
}

func (w *Worker) renew(ctx context.Context, task step.Task, done int64) error {
	ctx, cancel := context.WithTimeout(ctx, task.GetLeaseDuration().AsDuration()/2)
	defer cancel()
	_, err := w.Scheduler.RenewLease(ctx, &workerv1.RenewLeaseRequest{Lease: task.GetLease(), BytesDone: done})
	return err
}

// deliver keeps trying for as long as the lease could last, so that a scheduler's restart wastes no work.
func (w *Worker) deliver(ctx context.Context, task step.Task, report *workerv1.Report, groups []*workerv1.Group) error {
	deadline := time.Now().Add(task.GetLeaseDuration().AsDuration())
	for {
		err := w.send(context.WithoutCancel(ctx), report, groups)
		if !fault.Is(err, fault.Transient) || time.Now().After(deadline) {
			return err
		}
		time.Sleep(progressInterval)
	}
}

func (w *Worker) send(ctx context.Context, report *workerv1.Report, groups []*workerv1.Group) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	stream, err := w.Scheduler.ReportTask(ctx)
	if err != nil {
		return err
	}
	err = stream.Send(&workerv1.ReportTaskRequest{Part: &workerv1.ReportTaskRequest_Report{Report: report}})
	for i := 0; err == nil && i < len(groups); i++ {
		err = stream.Send(&workerv1.ReportTaskRequest{Part: &workerv1.ReportTaskRequest_Group{Group: groups[i]}})
	}
	// Closing after an error of our own would pass half a plan off as a whole one. EOF means the server has answered.
	if err == nil || errors.Is(err, io.EOF) {
		_, err = stream.CloseAndRecv()
	}
	return err
}
