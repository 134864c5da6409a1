package api

import (
	"context"
	"strings"

	"google.golang.org/protobuf/types/known/timestamppb"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/auth"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/pauses"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

// PauseTables asks no catalog, since a pause must work while the scanners are down.
func (s tableService) PauseTables(ctx context.Context, request *seracv1.PauseTablesRequest) (*seracv1.PauseTablesResponse, error) {
	pause := &seracv1.Pause{
		Match: strings.TrimSpace(request.Match), Reason: strings.TrimSpace(request.Reason),
		Author: auth.From(ctx).Name, CreateTime: timestamppb.New(s.tables.Now()),
	}
	if err := s.tables.Store.Write(ctx, func(tx store.Tx) error { return pauses.Add(tx, pause) }); err != nil {
		return nil, err
	}
	s.tables.Log.Info("tables paused", "match", pause.Match)
	response := &seracv1.PauseTablesResponse{Pause: pause}
	for _, err := range s.tables.Store.Read(ctx).Tables(policy.ParseMatch(pause.Match), "") {
		if err != nil {
			return nil, err
		}
		response.Tables++
	}
	return response, nil
}

func (s tableService) ListPauses(ctx context.Context, _ *seracv1.ListPausesRequest) (*seracv1.ListPausesResponse, error) {
	standing, err := s.tables.Store.Read(ctx).Pauses()
	return &seracv1.ListPausesResponse{Pauses: standing}, err
}

func (s tableService) ResumeTables(ctx context.Context, request *seracv1.ResumeTablesRequest) (*seracv1.ResumeTablesResponse, error) {
	if err := policy.CheckMatch(request.Match); err != nil {
		return nil, err
	}
	names, err := s.tables.Resume(ctx, policy.ParseMatch(request.Match))
	if err != nil {
		return nil, err
	}
	response := &seracv1.ResumeTablesResponse{Tables: names}
	err = s.tables.Store.Write(ctx, func(tx store.Tx) (err error) {
		response.Lifted, response.Remaining, err = pauses.Lift(tx, strings.TrimSpace(request.Match))
		return err
	})
	return response, err
}
