package shell

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/auth"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// endless has streams that never end by themselves.
type endless struct {
	seracv1.UnimplementedEventServiceServer
	seracv1.UnimplementedTelemetryServiceServer
}

func (endless) WatchEvents(_ *seracv1.WatchEventsRequest, stream grpc.ServerStreamingServer[seracv1.WatchEventsResponse]) error {
	<-stream.Context().Done()
	return stream.Context().Err()
}

func (endless) StreamScans(stream grpc.ClientStreamingServer[seracv1.StreamScansRequest, seracv1.StreamScansResponse]) error {
	for {
		if _, err := stream.Recv(); err != nil {
			return err
		}
	}
}

func TestAStreamEndsWhenItsTokenExpires(t *testing.T) {
	conn, err := serveMirror(t, true, "").Connect()
	require.NoError(t, err)
	defer conn.Close()
	expiring := func() context.Context {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
		t.Cleanup(cancel)
		return auth.With(ctx, auth.Principal{Expiry: time.Now().Add(50 * time.Millisecond)})
	}

	events, err := seracv1.NewEventServiceClient(delegate{conn}).WatchEvents(expiring(), &seracv1.WatchEventsRequest{})
	require.NoError(t, err)
	_, err = events.Recv()
	require.Equal(t, fault.Unauthenticated, fault.ClassOf(err), err)

	scans, err := seracv1.NewTelemetryServiceClient(delegate{conn}).StreamScans(expiring())
	require.NoError(t, err)
	for scans.Send(&seracv1.StreamScansRequest{}) == nil {
		time.Sleep(time.Millisecond)
	}
	_, err = scans.CloseAndRecv()
	require.ErrorContains(t, err, "the token expired")
}
