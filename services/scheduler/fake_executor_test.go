package scheduler

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"go.opentelemetry.io/otel/trace"
	"google.golang.org/protobuf/proto"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/bus"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/shell"
)

const (
	planTask   = workerv1.TaskKind_TASK_KIND_PLAN
	workTask   = workerv1.TaskKind_TASK_KIND_WORK
	commitTask = workerv1.TaskKind_TASK_KIND_COMMIT

	succeeded = seracv1.RunState_RUN_STATE_SUCCEEDED
	failed    = seracv1.RunState_RUN_STATE_FAILED
	cancelled = seracv1.RunState_RUN_STATE_CANCELLED

	groupBytes = 100
)

type announcement struct {
	taskID string
	trace  trace.TraceID
}

func listenForTasks(announced chan<- announcement) shell.Service {
	return listenOn(bus.Tasks, announced)
}

func listenOn(queue bus.Queue, announced chan<- announcement) shell.Service {
	return func(_ context.Context, env shell.Env) (func(context.Context) error, error) {
		return func(ctx context.Context) error {
			return env.Bus.Consume(ctx, queue, 1, func(ctx context.Context, data []byte) error {
				ready := &workerv1.TaskReady{}
				err := proto.Unmarshal(data, ready)
				announced <- announcement{taskID: ready.TaskId, trace: trace.SpanContextFromContext(ctx).TraceID()}
				return err
			})
		}, nil
	}
}

type claim struct {
	*workerv1.Task
	groups []*workerv1.Group
}

func (c claim) payloads() (payloads []string) {
	for _, group := range c.groups {
		payloads = append(payloads, string(group.Payload))
	}
	return payloads
}

func (w *world) nextAnnouncement() announcement {
	w.T().Helper()
	select {
	case message := <-w.announced:
		return message
	case <-time.After(patience):
		w.FailNow("no task was announced")
		return announcement{}
	}
}

func (r *replica) claim(ctx context.Context, taskID string) (claimed claim, err error) {
	stream, err := r.tasks.ClaimTask(ctx, &workerv1.ClaimTaskRequest{TaskId: taskID, Executor: "fake"})
	for err == nil {
		var part *workerv1.ClaimTaskResponse
		if part, err = stream.Recv(); part.GetTask() != nil {
			claimed.Task = part.GetTask()
		} else if part != nil {
			claimed.groups = append(claimed.groups, part.GetGroup())
		}
	}
	if errors.Is(err, io.EOF) {
		return claimed, nil
	}
	return claim{}, err
}

// takeAny claims the next task on the queue that can be claimed.
func (w *world) takeAny() claim {
	w.T().Helper()
	for {
		claimed, err := w.claim(w.ctx(), w.nextAnnouncement().taskID)
		if !fault.Is(err, fault.Stale) {
			w.Require().NoError(err)
			return claimed
		}
	}
}

func (w *world) take(kind workerv1.TaskKind) claim {
	w.T().Helper()
	claimed := w.takeAny()
	w.Require().Equal(kind, claimed.Kind)
	return claimed
}

func (w *world) send(task claim, report *workerv1.Report, groups ...*workerv1.Group) error {
	report.Lease = task.Lease
	stream, err := w.tasks.ReportTask(w.ctx())
	w.Require().NoError(err)
	w.Require().NoError(stream.Send(&workerv1.ReportTaskRequest{Part: &workerv1.ReportTaskRequest_Report{Report: report}}))
	for _, group := range groups {
		w.Require().NoError(stream.Send(&workerv1.ReportTaskRequest{Part: &workerv1.ReportTaskRequest_Group{Group: group}}))
	}
	_, err = stream.CloseAndRecv()
	return err
}

func (w *world) renew(task claim, bytesDone int64) error {
	_, err := w.tasks.RenewLease(w.ctx(), &workerv1.RenewLeaseRequest{Lease: task.Lease, BytesDone: bytesDone})
	return err
}

// plan reports a group in each of the given units. The groups' payloads are "a", "b" and so on.
func (w *world) plan(task claim, maxCommits int32, units ...int32) {
	w.T().Helper()
	var groups []*workerv1.Group
	for i, unit := range units {
		name := string(rune('a' + i))
		groups = append(groups, &workerv1.Group{Unit: unit, Payload: []byte(name), Action: &seracv1.Action{Partition: name, InputBytes: groupBytes}})
	}
	report := &workerv1.PlanReport{
		Header: []byte("header of " + task.Lease.TaskId), MaxCommits: maxCommits, Atomic: maxCommits == 1,
		Plan: &seracv1.Plan{Summary: fmt.Sprint(len(units), " groups"), Skips: []*seracv1.Skip{{Reason: "ORC", Files: 1}}},
	}
	w.scanner.set(func(s *fakeScanner) {
		table := s.tables["lake.db."+task.Table.Name]
		if report.TableUuid = table.uuid; task.MeasureHealth {
			report.Health = &seracv1.Health{Score: table.score}
		}
	})
	w.Require().NoError(w.send(task, &workerv1.Report{Outcome: workerv1.Outcome_OUTCOME_DONE, Result: &workerv1.Report_Plan{Plan: report}}, groups...))
}

func workReport(task claim) *workerv1.Report {
	name := task.payloads()[0]
	return &workerv1.Report{Outcome: workerv1.Outcome_OUTCOME_DONE, Result: &workerv1.Report_Work{Work: &workerv1.WorkReport{
		Result:       []byte("wrote " + name),
		Skips:        []*seracv1.Skip{{Reason: "no field ids", Files: 1}},
		Verification: &seracv1.Verification{Partition: name},
	}}}
}

func (w *world) write(task claim) {
	w.T().Helper()
	w.Require().NoError(w.send(task, workReport(task)))
}

// commit makes the table healthy, and replaces five files with one.
func (w *world) commit(task claim, staleUnits ...int32) {
	w.T().Helper()
	w.scanner.set(func(s *fakeScanner) { s.tables["lake.db."+task.Table.Name].score = 100 })
	report := &workerv1.CommitReport{StaleUnits: staleUnits, SnapshotId: 7, Effect: &seracv1.Effect{DataFilesRemoved: 5, DataFilesAdded: 1}}
	w.Require().NoError(w.send(task, &workerv1.Report{Outcome: workerv1.Outcome_OUTCOME_DONE, Result: &workerv1.Report_Commit{Commit: report}}))
}

func (w *world) giveUp(task claim, outcome workerv1.Outcome, why string) {
	w.T().Helper()
	w.Require().NoError(w.send(task, &workerv1.Report{Outcome: outcome, Problem: &seracv1.Problem{Message: why}}))
}

func (w *world) tryRun(request *seracv1.StartRunRequest) (string, error) {
	response, err := w.runs.StartRun(w.ctx(), request)
	return response.GetRun().GetId(), err
}

func (w *world) startRun(request *seracv1.StartRunRequest) string {
	w.T().Helper()
	id, err := w.tryRun(request)
	w.Require().NoError(err)
	return id
}

func compaction(table string) *seracv1.StartRunRequest {
	return &seracv1.StartRunRequest{Table: table, Steps: []seracv1.Step{seracv1.Step_STEP_COMPACT}}
}

// startCompaction starts a run of one step, and plans it.
func (w *world) startCompaction(maxCommits int32, units ...int32) string {
	w.T().Helper()
	id := w.startRun(compaction(events))
	w.plan(w.take(planTask), maxCommits, units...)
	return id
}

// reachCommit starts a run of one group, and claims its commit.
func (w *world) reachCommit() (runID string, commit claim) {
	w.T().Helper()
	runID = w.startCompaction(10, 0)
	w.write(w.take(workTask))
	return runID, w.take(commitTask)
}

func (w *world) run(id string) *seracv1.Run {
	w.T().Helper()
	response, err := w.runs.GetRun(w.ctx(), &seracv1.GetRunRequest{Id: id})
	w.Require().NoError(err)
	return response.Run
}

func (w *world) cancel(id string) *seracv1.Run {
	w.T().Helper()
	response, err := w.runs.CancelRun(w.ctx(), &seracv1.CancelRunRequest{Id: id})
	w.Require().NoError(err)
	return response.Run
}

// await watches a run until it ends in the given state.
func (w *world) await(id string, state seracv1.RunState) (run *seracv1.Run) {
	w.T().Helper()
	stream, err := w.runs.WatchRun(w.ctx(), &seracv1.WatchRunRequest{Id: id})
	for err == nil {
		var response *seracv1.WatchRunResponse
		if response, err = stream.Recv(); err == nil {
			run = response.Run
		}
	}
	w.Require().ErrorIs(err, io.EOF)
	w.Require().Equal(state, run.State, run)
	return run
}
