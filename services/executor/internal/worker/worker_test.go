package worker_test

import (
	"cmp"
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
	"github.com/serac-lakehouse/serac/services/internal/platform/bus"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/shell"
)

// scheduler grants every claim.
type scheduler struct {
	workerv1.UnimplementedTaskServiceServer
	renewal error
	shrink  int32
	// losesAnswers has a first claim go through unanswered.
	losesAnswers bool
	reports      chan *workerv1.Report
}

func (s *scheduler) ClaimTask(request *workerv1.ClaimTaskRequest, stream grpc.ServerStreamingServer[workerv1.ClaimTaskResponse]) error {
	if s.losesAnswers && !request.Repeated {
		return fault.ToStatus(fault.New(fault.Transient, "the connection broke"))
	}
	task := &workerv1.Task{Lease: &workerv1.Lease{TaskId: request.TaskId}, LeaseDuration: durationpb.New(time.Second), Shrink: s.shrink}
	return stream.Send(&workerv1.ClaimTaskResponse{Part: &workerv1.ClaimTaskResponse_Task{Task: task}})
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

// hire returns the Handle of a worker with 4 slots, 400 bytes of memory unless that is set, and 100 of scratch space.
func hire(t *testing.T, fake *scheduler, config worker.Config, run runner) func(context.Context, *workerv1.TaskReady) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server := grpc.NewServer()
	fake.reports = make(chan *workerv1.Report, 10)
	workerv1.RegisterTaskServiceServer(server, fake)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	connection, err := shell.Dial(listener.Addr().String())
	require.NoError(t, err)
	t.Cleanup(func() { _ = connection.Close() })
	config.Scheduler, config.Runner, config.Log = workerv1.NewTaskServiceClient(connection), run, slog.New(slog.DiscardHandler)
	config.Memory, config.Scratch, config.Slots = cmp.Or(config.Memory, 400), 100, 4
	tasks, err := worker.New(config)
	require.NoError(t, err)
	return func(ctx context.Context, ready *workerv1.TaskReady) error {
		message, err := proto.Marshal(ready)
		return errors.Join(err, tasks.Handle(ctx, message))
	}
}

// handle has a worker take one task, and returns its report, if it made one.
func handle(ctx context.Context, t *testing.T, memory int64, renewal error, run runner) *workerv1.Report {
	fake := &scheduler{renewal: renewal}
	require.NoError(t, hire(t, fake, worker.Config{}, run)(ctx, &workerv1.TaskReady{TaskId: "task", MemoryBytes: memory}))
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

func TestATaskThatIsStuckIsHandedBackAfterTheGrace(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	fake := &scheduler{}
	require.NoError(t, hire(t, fake, worker.Config{Grace: time.Millisecond}, func(context.Context, step.Task) error {
		stop()
		<-t.Context().Done()
		return nil
	})(ctx, &workerv1.TaskReady{}))
	require.Equal(t, workerv1.Outcome_OUTCOME_HANDED_BACK, (<-fake.reports).GetOutcome())
}

func TestATaskWithNoRoomIsLeftToOtherExecutors(t *testing.T) {
	var take func(context.Context, *workerv1.TaskReady) error
	var beside []error
	take = hire(t, &scheduler{}, worker.Config{Patience: time.Millisecond}, func(ctx context.Context, task step.Task) error {
		if task.GetLease().GetTaskId() == "first" {
			for _, ready := range []*workerv1.TaskReady{{MemoryBytes: 200, ScratchBytes: 40}, {MemoryBytes: 1, ScratchBytes: 41}, {MemoryBytes: 201}, {}} {
				beside = append(beside, take(ctx, ready))
			}
		}
		return nil
	})
	require.NoError(t, take(t.Context(), &workerv1.TaskReady{TaskId: "first", MemoryBytes: 200, ScratchBytes: 60}))
	for i, want := range []error{nil, bus.ErrBusy, bus.ErrBusy, nil} {
		require.ErrorIs(t, beside[i], want, i)
	}
	require.NoError(t, take(t.Context(), &workerv1.TaskReady{MemoryBytes: 900, ScratchBytes: 900}), "one that wants more than there is gets all")
}

func TestATaskThatHasSpentItsMemoryMakesRoomOnce(t *testing.T) {
	var take func(context.Context, *workerv1.TaskReady) error
	var beside []error
	all := func(id string) *workerv1.TaskReady { return &workerv1.TaskReady{TaskId: id, MemoryBytes: 400} }
	take = hire(t, &scheduler{}, worker.Config{Patience: time.Millisecond}, func(ctx context.Context, task step.Task) error {
		switch task.GetLease().GetTaskId() {
		case "spends":
			task.Spent()
			fallthrough
		case "keeps":
			beside = append(beside, take(ctx, all("next")))
		}
		return nil
	})
	require.NoError(t, take(t.Context(), all("spends")))
	require.NoError(t, take(t.Context(), all("keeps")))
	require.NoError(t, beside[0])
	require.ErrorIs(t, beside[1], bus.ErrBusy)
}

func TestASuspectTaskRunsAloneAndSmaller(t *testing.T) {
	var take func(context.Context, *workerv1.TaskReady) error
	var budgets []int64
	var beside error
	fake := &scheduler{shrink: 1}
	take = hire(t, fake, worker.Config{Memory: 1 << 30, Patience: time.Millisecond}, func(ctx context.Context, task step.Task) error {
		budgets, beside = append(budgets, task.Memory>>20), take(ctx, &workerv1.TaskReady{})
		return nil
	})
	for shrink := range int32(4) {
		require.NoError(t, take(t.Context(), &workerv1.TaskReady{MemoryBytes: 1, Shrink: shrink}))
	}
	require.Equal(t, workerv1.Outcome_OUTCOME_HANDED_BACK, (<-fake.reports).GetOutcome(), "an old message did not ask for the room")
	require.Equal(t, []int64{128, 64, 64}, budgets)
	require.ErrorIs(t, beside, bus.ErrBusy)
}

func TestAClaimWhoseAnswerIsLostIsRepeated(t *testing.T) {
	fake := &scheduler{losesAnswers: true}
	require.NoError(t, hire(t, fake, worker.Config{}, func(context.Context, step.Task) error { return nil })(t.Context(), &workerv1.TaskReady{}))
	require.Equal(t, workerv1.Outcome_OUTCOME_DONE, (<-fake.reports).GetOutcome())
}
