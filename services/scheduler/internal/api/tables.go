package api

import (
	"context"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/ledger"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/registry"
)

type tableService struct {
	seracv1.UnimplementedTableServiceServer
	tables *registry.Registry
}

func (s tableService) ListTables(ctx context.Context, request *seracv1.ListTablesRequest) (*seracv1.ListTablesResponse, error) {
	size, err := pageSize(request.PageSize, 500, 1000)
	if err != nil {
		return nil, err
	}
	after, err := decodeToken(request.PageToken)
	if err != nil {
		return nil, err
	}
	match := policy.ParseMatch(request.Match)
	response := &seracv1.ListTablesResponse{}
	for table, err := range s.tables.Store.Read(ctx).Tables(match, after) {
		if err != nil {
			return nil, err
		}
		if len(response.Tables) == size {
			response.NextPageToken = encodeToken(response.Tables[size-1].Name)
			break
		}
		response.Tables = append(response.Tables, table.View)
	}
	if err := ledger.ShowStorage(s.tables.Store.Read(ctx), s.tables.Now(), response.Tables...); err != nil {
		return nil, err
	}
	response.CatalogProblems, err = s.tables.Problems(ctx, match)
	return response, err
}

func (s tableService) GetTable(ctx context.Context, request *seracv1.GetTableRequest) (*seracv1.GetTableResponse, error) {
	table, err := s.tables.Find(ctx, request.Name)
	if err != nil {
		return nil, err
	}
	return &seracv1.GetTableResponse{Table: table.View}, ledger.ShowStorage(s.tables.Store.Read(ctx), s.tables.Now(), table.View)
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
	return s.tables.Refresh(ctx, request.Match, request.DiscoverOnly)
}
