package worker_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/executor/internal/step"
	"github.com/serac-lakehouse/serac/services/executor/internal/worker"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/shell"
)

// scheduler grants every claim.
type scheduler struct {
	workerv1.UnimplementedTaskServiceServer
	renewal error
	reports chan *workerv1.Report
}

func (s *scheduler) ClaimTask(_ *workerv1.ClaimTaskRequest, stream grpc.ServerStreamingServer[workerv1.ClaimTaskResponse]) error {
	return stream.Send(&workerv1.ClaimTaskResponse{Part: &workerv1.ClaimTaskResponse_Task{Task: &workerv1.Task{LeaseDuration: durationpb.New(time.Second)}}})
}

func (s *scheduler) RenewLease(context.Context, *workerv1.RenewLeaseRequest) (*workerv1.RenewLeaseResponse, error) {
	return &workerv1.RenewLeaseResponse{}, fault.ToStatus(s.renewal)
}

func (s *scheduler) ReportTask(stream grpc.ClientStreamingServer[workerv1.ReportTaskRequest, workerv1.ReportTaskResponse]) error {
	for {
		part, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return stream.SendAndClose(&workerv1.ReportTaskResponse{})
		} else if err != nil {
			return err
		}
		s.reports <- part.GetReport()
	}
}

type runner func(ctx context.Context, task step.Task) error

func (r runner) Run(ctx context.Context, task step.Task) (*workerv1.Report, []*workerv1.Group, error) {
	return &workerv1.Report{}, nil, r(ctx, task)
}

// handle has a worker with 400 bytes and 4 slots take one task, and returns its report, if it made one.
func handle(ctx context.Context, t *testing.T, memory int64, renewal error, run runner) *workerv1.Report {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server, fake := grpc.NewServer(), &scheduler{renewal: renewal, reports: make(chan *workerv1.Report, 1)}
	workerv1.RegisterTaskServiceServer(server, fake)
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()
	connection, err := shell.Dial(listener.Addr().String())
	require.NoError(t, err)
	defer connection.Close()
	tasks, err := worker.New(worker.Config{Scheduler: workerv1.NewTaskServiceClient(connection), Runner: run, Memory: 400, Slots: 4, Log: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	message, err := proto.Marshal(&workerv1.TaskReady{TaskId: "task", MemoryBytes: memory})
	require.NoError(t, err)

	require.NoError(t, tasks.Handle(ctx, message))
	close(fake.reports)
	return <-fake.reports
}

func TestAnErrorsClassDecidesTheOutcome(t *testing.T) {
	for class, want := range map[fault.Class]workerv1.Outcome{
		fault.Transient: workerv1.Outcome_OUTCOME_RETRY, fault.Stale: workerv1.Outcome_OUTCOME_REPLAN,
		fault.Unsafe: workerv1.Outcome_OUTCOME_SET_ASIDE, fault.Failed: workerv1.Outcome_OUTCOME_FAILED,
	} {
		report := handle(t.Context(), t, 0, nil, func(context.Context, step.Task) error { return fault.New(class, "bad \xff").WithRemedy("mend") })
		require.Equal(t, want, report.GetOutcome())
		require.Equal(t, []string{"bad \uFFFD", "mend"}, []string{report.GetProblem().GetMessage(), report.GetProblem().GetRemedy()})
	}
}

func TestPanicFailsOnlyItsTask(t *testing.T) {
	report := handle(t.Context(), t, 0, nil, func(context.Context, step.Task) error { panic("bug") })
	require.Equal(t, workerv1.Outcome_OUTCOME_FAILED, report.GetOutcome())
	require.Equal(t, "internal error: bug", report.GetProblem().GetMessage())
}

func TestLostLeaseStopsTheTaskWithoutAReport(t *testing.T) {
	require.Nil(t, handle(t.Context(), t, 0, fault.New(fault.Stale, "lost"), func(ctx context.Context, _ step.Task) error {
		<-ctx.Done()
		return ctx.Err()
	}))
}

func TestStoppingExecutorHandsItsTaskBack(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	report := handle(ctx, t, 0, nil, func(ctx context.Context, _ step.Task) error {
		stop()
		return ctx.Err()
	})
	require.Equal(t, workerv1.Outcome_OUTCOME_HANDED_BACK, report.GetOutcome())
}

func TestTaskGetsItsNeedBetweenASlotsShareAndTheWholeBudget(t *testing.T) {
	for need, want := range map[int64]int64{0: 100, 50: 100, 300: 300, 900: 400} {
		handle(t.Context(), t, need, nil, func(_ context.Context, task step.Task) error {
			require.Equal(t, want, task.Memory)
			return nil
		})
	}
}
