package api

import (
	"context"
	"strings"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/paging"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/registry"
)

const maxSearchBytes = 1024

type tableService struct {
	seracv1.UnimplementedTableServiceServer
	tables *registry.Registry
}

func (s tableService) ListTables(ctx context.Context, request *seracv1.ListTablesRequest) (*seracv1.ListTablesResponse, error) {
	size, err := paging.Size(request)
	if err != nil {
		return nil, err
	}
	after, err := decodeToken(request.PageToken)
	if err != nil {
		return nil, err
	}
	filter, err := filterOf(request)
	if err != nil {
		return nil, err
	}
	order, err := registry.ParseOrder(request.OrderBy)
	if err != nil {
		return nil, err
	}
	page, err := s.tables.Page(ctx, registry.Query{Filter: filter, Order: order, After: after, Size: size, Count: request.Count})
	if err != nil {
		return nil, err
	}
	response := &seracv1.ListTablesResponse{Tables: page.Tables, NextPageToken: encodeToken(page.Next), TotalSize: int32(page.Total)}
	response.CatalogProblems, err = s.tables.Problems(ctx, filter.Match)
	return response, err
}

func filterOf(request *seracv1.ListTablesRequest) (registry.Filter, error) {
	filter := registry.Filter{Match: policy.ParseMatch(request.Match), Statuses: request.Statuses, Owner: request.Owner}
	if len(request.Search) > maxSearchBytes {
		return filter, fault.New(fault.Usage, "the search is %d bytes long, and the most is %d", len(request.Search), maxSearchBytes)
	}
	filter.Words = strings.Fields(strings.ToLower(request.Search))
	if request.Mode != "" {
		parsed, err := policy.Parse(policy.Settings{"mode": request.Mode})
		if err != nil {
			return filter, err
		}
		filter.Mode = parsed.Mode
	}
	return filter, policy.CheckMatch(request.Match)
}

func (s tableService) GetTable(ctx context.Context, request *seracv1.GetTableRequest) (*seracv1.GetTableResponse, error) {
	table, err := s.tables.Find(ctx, request.Name)
	if err != nil {
		return nil, err
	}
	return &seracv1.GetTableResponse{Table: table.View}, s.tables.Describe(s.tables.Store.Read(ctx), table)
}

func (s tableService) NotifyCommit(ctx context.Context, request *seracv1.NotifyCommitRequest) (*seracv1.NotifyCommitResponse, error) {
	return &seracv1.NotifyCommitResponse{}, s.tables.NotifyCommit(ctx, request.Table)
}

func (s tableService) NotifyCloudEvent(ctx context.Context, request *seracv1.NotifyCloudEventRequest) (*seracv1.NotifyCloudEventResponse, error) {
	text := func(attribute string) string { return request.GetEvent().GetFields()[attribute].GetStringValue() }
	return &seracv1.NotifyCloudEventResponse{}, s.tables.NotifyCloudEvent(ctx, registry.CloudEvent{
		Type: text("type"), Kind: text("tabular-type"), UUID: text("tabular-id"),
		Warehouse: text("warehouse-id"), Namespace: text("namespace"), Name: text("name"),
	})
}

func (s tableService) CheckTable(ctx context.Context, request *seracv1.CheckTableRequest) (*seracv1.CheckTableResponse, error) {
	table, err := s.tables.Find(ctx, request.Name)
	if err != nil {
		return nil, err
	}
	// The check is of whichever table has the name now.
	table.View.Identity.Uuid = ""
	checked, err := s.tables.Scanner.CheckFiles(ctx, &workerv1.CheckFilesRequest{Table: table.View.Identity, Deep: request.Deep})
	return checked.GetResult(), err
}

func (s tableService) RefreshTables(ctx context.Context, request *seracv1.RefreshTablesRequest) (*seracv1.RefreshTablesResponse, error) {
	if err := policy.CheckMatch(request.Match); err != nil {
		return nil, err
	}
	return s.tables.Refresh(ctx, request.Match, request.DiscoverOnly)
}
