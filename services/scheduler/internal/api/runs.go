package api

import (
	"context"
	"fmt"
	"math"
	"time"

	"google.golang.org/grpc"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/paging"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/registry"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/run"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

type runService struct {
	seracv1.UnimplementedRunServiceServer
	tables *registry.Registry
	runs   *run.Runner
}

func (s runService) StartRun(ctx context.Context, request *seracv1.StartRunRequest) (*seracv1.StartRunResponse, error) {
	table, err := s.tables.Find(ctx, request.Table)
	switch {
	case err != nil:
	case run.PurgesOnly(request.Steps):
		table, err = s.tables.FindIdentified(ctx, request.Table)
	case !request.DryRun && mayBeRefused(table.View):
		table, err = s.tables.FindScanned(ctx, request.Table)
	}
	if err != nil {
		return nil, err
	}
	rules, err := s.tables.Policies.Read(s.tables.Store.Read(ctx))
	if err == nil {
		err = rules.CheckOrder(ctx, s.tables.Scanner, table.View, request.Overrides)
	}
	if err != nil {
		return nil, err
	}
	started, err := s.runs.Start(ctx, table.View, request)
	return &seracv1.StartRunResponse{Run: started}, err
}

// mayBeRefused reports whether what the last scan found bears on a run's admission, and so had better be current.
func mayBeRefused(table *seracv1.Table) bool {
	return table.SetAside != nil || table.PropertySettings["mode"] != "" || table.CatalogSettings["mode"] != ""
}

func (s runService) RollbackTable(ctx context.Context, request *seracv1.RollbackTableRequest) (*seracv1.RollbackTableResponse, error) {
	table, err := s.tables.Find(ctx, request.Table)
	if err != nil {
		return nil, err
	}
	started, err := s.runs.Rollback(ctx, table.View, request)
	return &seracv1.RollbackTableResponse{Run: started}, err
}

func (s runService) GetRun(ctx context.Context, request *seracv1.GetRunRequest) (*seracv1.GetRunResponse, error) {
	found, err := s.runs.Get(ctx, request.Id)
	return &seracv1.GetRunResponse{Run: found}, err
}

func (s runService) WatchRun(request *seracv1.WatchRunRequest, stream grpc.ServerStreamingServer[seracv1.WatchRunResponse]) error {
	return s.runs.Watch(stream.Context(), request.Id, func(changed *seracv1.Run) error {
		return stream.Send(&seracv1.WatchRunResponse{Run: changed})
	})
}

func (s runService) CancelRun(ctx context.Context, request *seracv1.CancelRunRequest) (*seracv1.CancelRunResponse, error) {
	if err := s.runs.Cancel(ctx, request.Id); err != nil {
		return nil, err
	}
	cancelled, err := s.runs.Get(ctx, request.Id)
	return &seracv1.CancelRunResponse{Run: cancelled}, err
}

func (s runService) ApproveRun(ctx context.Context, request *seracv1.ApproveRunRequest) (*seracv1.ApproveRunResponse, error) {
	if err := s.runs.Approve(ctx, request.Id, request.Comment); err != nil {
		return nil, err
	}
	approved, err := s.runs.Get(ctx, request.Id)
	return &seracv1.ApproveRunResponse{Run: approved}, err
}

func (s runService) RejectRun(ctx context.Context, request *seracv1.RejectRunRequest) (*seracv1.RejectRunResponse, error) {
	if err := s.runs.Reject(ctx, request.Id, request.Comment); err != nil {
		return nil, err
	}
	rejected, err := s.runs.Get(ctx, request.Id)
	return &seracv1.RejectRunResponse{Run: rejected}, err
}

func (s runService) ListRuns(ctx context.Context, request *seracv1.ListRunsRequest) (*seracv1.ListRunsResponse, error) {
	size, err := paging.Size(request)
	if err != nil {
		return nil, err
	}
	before, err := decodeRunKey(request.PageToken)
	if err != nil {
		return nil, err
	}
	filter, err := runFilterOf(request)
	if err != nil {
		return nil, err
	}
	runs, err := s.runs.Store.Read(ctx).Runs(filter, before, size+1)
	if err != nil {
		return nil, err
	}
	response := &seracv1.ListRunsResponse{}
	if len(runs) > size {
		runs = runs[:size]
		response.NextPageToken = encodeRunKey(runs[size-1].View)
	}
	for _, listed := range runs {
		response.Runs = append(response.Runs, listed.View)
	}
	return response, nil
}

func runFilterOf(request *seracv1.ListRunsRequest) (store.RunFilter, error) {
	filter := store.RunFilter{Match: policy.ParseMatch(request.Match), States: request.States, Trigger: request.Trigger}
	if err := policy.CheckMatch(request.Match); err != nil {
		return filter, err
	}
	for _, state := range request.States {
		if seracv1.RunState_name[int32(state)] == "" {
			return filter, fault.New(fault.Usage, "runs have no state %d", state)
		}
	}
	if seracv1.Trigger_name[int32(request.Trigger)] == "" {
		return filter, fault.New(fault.Usage, "there is no trigger %d", request.Trigger)
	}
	if request.StartTime != nil {
		if !request.StartTime.IsValid() {
			return filter, fault.New(fault.Usage, "the start time is out of range")
		}
		filter.Since = request.StartTime.AsTime()
	}
	return filter, nil
}

const runKeyFormat = "%d %s"

func encodeRunKey(last *seracv1.Run) string {
	return encodeToken(fmt.Sprintf(runKeyFormat, last.CreateTime.AsTime().UnixMicro(), last.Id))
}

func decodeRunKey(token string) (store.RunKey, error) {
	micros, id := int64(math.MaxInt64), ""
	if token != "" {
		text, err := decodeToken(token)
		if _, scanErr := fmt.Sscanf(text, runKeyFormat, &micros, &id); err != nil || scanErr != nil {
			return store.RunKey{}, badToken()
		}
	}
	return store.RunKey{CreateTime: time.UnixMicro(micros), ID: id}, nil
}
