package api

import (
	"context"
	"fmt"
	"strings"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/ledger"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/paging"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/registry"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/run"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

type ledgerService struct {
	seracv1.UnimplementedLedgerServiceServer
	tables *registry.Registry
	runs   *run.Runner
}

const ledgerKeyFormat = "%d %s %d"

func (s ledgerService) ListLedger(ctx context.Context, request *seracv1.ListLedgerRequest) (*seracv1.ListLedgerResponse, error) {
	size, err := paging.Size(request)
	if err != nil {
		return nil, err
	}
	if err := policy.CheckMatch(request.Match); err != nil {
		return nil, err
	}
	wanted, err := statesOf(request.States)
	if err != nil {
		return nil, err
	}
	var last ledger.Key
	if request.PageToken != "" {
		text, err := decodeToken(request.PageToken)
		if _, scanErr := fmt.Sscanf(text, ledgerKeyFormat, &last.Lot.Number, &last.Lot.ID, &last.Ordinal); err != nil || scanErr != nil {
			return nil, badToken()
		}
	}
	if request.RunId != "" {
		if err := s.runs.Check(ctx, request.RunId); err != nil {
			return nil, err
		}
	}
	filter := store.LotFilter{Match: policy.ParseMatch(request.Match), RunID: request.RunId, Reason: request.Reason}
	response := &seracv1.ListLedgerResponse{}
	for listed, err := range ledger.List(s.runs.Store.Read(ctx), filter, wanted, last) {
		if err != nil {
			return nil, err
		}
		if len(response.Entries) == size {
			response.NextPageToken = encodeToken(fmt.Sprintf(ledgerKeyFormat, last.Lot.Number, last.Lot.ID, last.Ordinal))
			break
		}
		response.Entries, last = append(response.Entries, listed.Entry), listed.Key
	}
	return response, nil
}

func statesOf(states []seracv1.LedgerState) (store.States, error) {
	for _, state := range states {
		if seracv1.LedgerState_name[int32(state)] == "" {
			return 0, fault.New(fault.Usage, "the ledger has no state %d", state)
		}
	}
	if len(states) == 0 {
		return store.AnyState, nil
	}
	return store.StatesOf(states...), nil
}

func (s ledgerService) RestoreTrash(ctx context.Context, request *seracv1.RestoreTrashRequest) (*seracv1.RestoreTrashResponse, error) {
	table, err := s.tables.FindIdentified(ctx, request.Table)
	if err != nil {
		return nil, err
	}
	started, err := s.runs.Restore(ctx, table.View, request)
	return &seracv1.RestoreTrashResponse{Run: started}, err
}

func (s ledgerService) ListDroppedTables(ctx context.Context, request *seracv1.ListDroppedTablesRequest) (*seracv1.ListDroppedTablesResponse, error) {
	size, err := paging.Size(request)
	if err != nil {
		return nil, err
	}
	if err := policy.CheckMatch(request.Match); err != nil {
		return nil, err
	}
	last, err := decodeToken(request.PageToken)
	uuid, name, isKey := strings.Cut(last, " ")
	if err != nil || last != "" && !isKey {
		return nil, badToken()
	}
	tables, err := s.tables.Dropped(ctx, policy.ParseMatch(request.Match), store.DroppedKey{Name: name, UUID: uuid}, size+1)
	response := &seracv1.ListDroppedTablesResponse{Tables: tables}
	if len(tables) > size {
		response.Tables, response.NextPageToken = tables[:size], encodeToken(tables[size-1].Identity.Uuid+" "+tables[size-1].Name)
	}
	return response, err
}

func (s ledgerService) ReclaimDroppedTable(ctx context.Context, request *seracv1.ReclaimDroppedTableRequest) (*seracv1.ReclaimDroppedTableResponse, error) {
	if err := s.tables.TraceDropped(ctx, policy.ParseMatch(request.Table)); err != nil {
		return nil, err
	}
	table, err := s.tables.FindDropped(ctx, request.Table)
	if err != nil {
		return nil, err
	}
	started, err := s.runs.Reclaim(ctx, table, request)
	return &seracv1.ReclaimDroppedTableResponse{Run: started}, err
}

func (s ledgerService) KeepDroppedTable(ctx context.Context, request *seracv1.KeepDroppedTableRequest) (*seracv1.KeepDroppedTableResponse, error) {
	table, err := s.tables.FindDropped(ctx, request.Table)
	if err != nil {
		return nil, err
	}
	files, err := s.runs.Keep(ctx, table)
	return &seracv1.KeepDroppedTableResponse{Files: files}, err
}
