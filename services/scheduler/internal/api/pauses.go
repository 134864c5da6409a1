package api

import (
	"context"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

func (s tableService) ResumeTables(ctx context.Context, request *seracv1.ResumeTablesRequest) (*seracv1.ResumeTablesResponse, error) {
	names, err := s.tables.Resume(ctx, policy.ParseMatch(request.Match))
	return &seracv1.ResumeTablesResponse{Tables: names}, err
}
