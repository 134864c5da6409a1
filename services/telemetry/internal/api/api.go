// Package api serves serac.v1.TelemetryService.
package api

import (
	"context"
	"errors"
	"io"
	"time"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/telemetry/internal/store"
	"github.com/serac-lakehouse/serac/services/telemetry/internal/workload"
)

const (
	maxBatchScans = 1000
	maxRejections = 100
)

// Server answers the telemetry calls.
type Server struct {
	seracv1.UnimplementedTelemetryServiceServer
	store *store.Store
	now   func() time.Time
}

// New returns a server that keeps workloads in a store.
func New(workloads *store.Store, now func() time.Time) *Server {
	return &Server{store: workloads, now: now}
}

func (s *Server) PushScans(ctx context.Context, request *seracv1.PushScansRequest) (*seracv1.PushScansResponse, error) {
	receipt := &seracv1.Receipt{}
	if err := s.ingest(ctx, request.GetScans(), receipt); err != nil {
		return nil, err
	}
	return &seracv1.PushScansResponse{Receipt: receipt}, nil
}

func (s *Server) StreamScans(stream seracv1.TelemetryService_StreamScansServer) error {
	receipt := &seracv1.Receipt{}
	for {
		batch, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return stream.SendAndClose(&seracv1.StreamScansResponse{Receipt: receipt})
		}
		if err != nil {
			return err
		}
		if err := s.ingest(stream.Context(), batch.GetScans(), receipt); err != nil {
			return err
		}
	}
}

func (s *Server) GetWorkload(ctx context.Context, request *seracv1.GetWorkloadRequest) (*seracv1.GetWorkloadResponse, error) {
	if err := workload.CheckTable(request.GetTable()); err != nil {
		return nil, fault.New(fault.Usage, "%w", err)
	}
	summary, err := s.store.Workload(ctx, request.GetTable(), s.now())
	if err != nil {
		return nil, err
	}
	return &seracv1.GetWorkloadResponse{Workload: summary}, nil
}

// ingest records a batch, and adds what became of it to the call's receipt.
func (s *Server) ingest(ctx context.Context, batch []*seracv1.Scan, receipt *seracv1.Receipt) error {
	if len(batch) > maxBatchScans {
		return fault.New(fault.Usage, "a batch holds %d scans, and the most is %d", len(batch), maxBatchScans).
			WithRemedy("Send smaller batches.")
	}
	now, earlier := s.now(), receipt.Accepted+receipt.Duplicates+receipt.Rejected
	var valid []*seracv1.Scan
	for index, scan := range batch {
		if err := workload.Check(scan, now); err == nil {
			valid = append(valid, scan)
		} else if receipt.Rejected++; receipt.Rejected <= maxRejections {
			receipt.Rejections = append(receipt.Rejections, &seracv1.Rejection{Index: earlier + int64(index), Reason: err.Error()})
		}
	}
	counted, err := s.store.Record(ctx, valid, now)
	receipt.Accepted += int64(counted)
	receipt.Duplicates += int64(len(valid) - counted)
	return err
}
