package api

import (
	"context"
	"errors"
	"io"

	"google.golang.org/grpc"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
)

// telemetryService forwards each call, so that clients need only the scheduler's address.
type telemetryService struct {
	seracv1.UnimplementedTelemetryServiceServer
	peer seracv1.TelemetryServiceClient
}

func (s telemetryService) PushScans(ctx context.Context, request *seracv1.PushScansRequest) (*seracv1.PushScansResponse, error) {
	return s.peer.PushScans(ctx, request)
}

func (s telemetryService) GetWorkload(ctx context.Context, request *seracv1.GetWorkloadRequest) (*seracv1.GetWorkloadResponse, error) {
	return s.peer.GetWorkload(ctx, request)
}

func (s telemetryService) StreamScans(from grpc.ClientStreamingServer[seracv1.StreamScansRequest, seracv1.StreamScansResponse]) error {
	to, err := s.peer.StreamScans(from.Context())
	for err == nil {
		var batch *seracv1.StreamScansRequest
		if batch, err = from.Recv(); err == nil {
			err = to.Send(batch)
		}
	}
	// Either side may have ended its stream, and the peer's answer says how it went.
	if !errors.Is(err, io.EOF) {
		return err
	}
	response, err := to.CloseAndRecv()
	if err != nil {
		return err
	}
	return from.SendAndClose(response)
}
