package api

import (
	"context"
	"math"
	"strconv"
	"time"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/config"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/paging"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/policies"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/registry"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/summary"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/trend"
)

type lakeService struct {
	seracv1.UnimplementedLakeServiceServer
	tables *registry.Registry
	desk   *policies.Desk
	prices config.Prices
}

func (s lakeService) GetLakeSummary(ctx context.Context, request *seracv1.GetLakeSummaryRequest) (*seracv1.GetLakeSummaryResponse, error) {
	if err := policy.CheckMatch(request.Match); err != nil {
		return nil, err
	}
	return summary.Of(ctx, s.desk, policy.ParseMatch(request.Match))
}

func (s lakeService) GetLakeTrend(ctx context.Context, request *seracv1.GetLakeTrendRequest) (*seracv1.GetLakeTrendResponse, error) {
	return trend.Of(ctx, s.tables.Store.Read(ctx), request, s.prices, s.tables.Now())
}

func (s lakeService) ListHealthHistory(ctx context.Context, request *seracv1.ListHealthHistoryRequest) (*seracv1.ListHealthHistoryResponse, error) {
	size, err := paging.Size(request)
	if err != nil {
		return nil, err
	}
	before := int64(math.MaxInt64)
	if request.PageToken != "" {
		last, err := decodeToken(request.PageToken)
		if err != nil {
			return nil, err
		}
		if before, err = strconv.ParseInt(last, 10, 64); err != nil {
			return nil, badToken()
		}
	}
	table, err := s.tables.Find(ctx, request.Table)
	if err == nil && table.View.Identity.Uuid == "" {
		// Only a scan shows whose history goes with a new name.
		table, err = s.tables.FindIdentified(ctx, request.Table)
	}
	if err != nil {
		return nil, err
	}
	points, err := s.tables.Store.Read(ctx).Points(store.SubjectOf(table.View.Identity), request.StartTime.AsTime(), time.UnixMicro(before), size+1)
	response := &seracv1.ListHealthHistoryResponse{Points: points[:min(size, len(points))]}
	if len(points) > size {
		response.NextPageToken = encodeToken(strconv.FormatInt(points[size-1].ScanTime.AsTime().UnixMicro(), 10))
	}
	return response, err
}
