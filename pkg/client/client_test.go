package client_test

import (
	"context"
	"net"
	"reflect"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/pkg/client"
)

// restless serves one table a page, and goes away during the first watch.
type restless struct {
	seracv1.UnimplementedTableServiceServer
	seracv1.UnimplementedRunServiceServer
	seracv1.UnimplementedLedgerServiceServer
	watches atomic.Int32
}

func (*restless) ListTables(_ context.Context, request *seracv1.ListTablesRequest) (*seracv1.ListTablesResponse, error) {
	page := &seracv1.ListTablesResponse{Tables: []*seracv1.Table{{Name: request.GetMatch() + request.GetPageToken()}}}
	if len(request.GetPageToken()) < 2 {
		page.NextPageToken = request.GetPageToken() + "+"
	}
	return page, nil
}

// ListLedger fails on its third page.
func (*restless) ListLedger(_ context.Context, request *seracv1.ListLedgerRequest) (*seracv1.ListLedgerResponse, error) {
	if len(request.GetPageToken()) == 2 {
		return nil, status.Error(codes.Unavailable, "restarting")
	}
	entries := []*seracv1.LedgerEntry{{Location: request.GetMatch() + request.GetPageToken()}}
	return &seracv1.ListLedgerResponse{Entries: entries, NextPageToken: request.GetPageToken() + "+"}, nil
}

func (*restless) StartRun(_ context.Context, request *seracv1.StartRunRequest) (*seracv1.StartRunResponse, error) {
	return &seracv1.StartRunResponse{Run: &seracv1.Run{Id: request.GetTable()}}, nil
}

func (r *restless) WatchRun(request *seracv1.WatchRunRequest, stream seracv1.RunService_WatchRunServer) error {
	if r.watches.Add(1) > 1 {
		return stream.Send(&seracv1.WatchRunResponse{Run: &seracv1.Run{Id: request.GetId(), State: seracv1.RunState_RUN_STATE_FAILED}})
	}
	if err := stream.Send(&seracv1.WatchRunResponse{Run: &seracv1.Run{State: seracv1.RunState_RUN_STATE_RUNNING}}); err != nil {
		return err
	}
	return status.Error(codes.Unavailable, "restarting")
}

func dialRestless(t *testing.T) (*client.Client, *grpc.Server) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server, service := grpc.NewServer(), &restless{}
	seracv1.RegisterTableServiceServer(server, service)
	seracv1.RegisterRunServiceServer(server, service)
	seracv1.RegisterLedgerServiceServer(server, service)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)

	serac, err := client.Dial(listener.Addr().String())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, serac.Close()) })
	return serac, server
}

func TestClientHasAStubOfEveryPublicService(t *testing.T) {
	var services, stubs []string
	protoregistry.GlobalFiles.RangeFilesByPackage("serac.v1", func(file protoreflect.FileDescriptor) bool {
		for i := range file.Services().Len() {
			services = append(services, string(file.Services().Get(i).Name())+"Client")
		}
		return true
	})
	for field, stub := range reflect.ValueOf(*client.New(nil)).Fields() {
		if !stub.IsNil() {
			stubs = append(stubs, field.Type.Name())
		}
	}
	require.ElementsMatch(t, services, stubs)
}

func TestListTablesJoinsEveryPage(t *testing.T) {
	serac, _ := dialRestless(t)
	listing, err := serac.ListTables(t.Context(), "a")
	require.NoError(t, err)
	require.EqualExportedValues(t, &seracv1.ListTablesResponse{Tables: []*seracv1.Table{{Name: "a"}, {Name: "a+"}, {Name: "a++"}}}, listing)
}

func TestLedgerPagesComeInOrderAndEndWithTheFirstError(t *testing.T) {
	serac, _ := dialRestless(t)
	var seen []string
	for entries, err := range serac.LedgerPages(t.Context(), &seracv1.ListLedgerRequest{Match: "a"}) {
		if err != nil {
			seen = append(seen, status.Code(err).String())
		}
		for _, entry := range entries {
			seen = append(seen, entry.GetLocation())
		}
	}
	require.Equal(t, []string{"a", "a+", "Unavailable"}, seen)
}

func TestRunOutlastsAServerRestartAndReturnsAFailedRunWithoutAnError(t *testing.T) {
	serac, _ := dialRestless(t)
	var states []seracv1.RunState
	run, err := serac.Run(t.Context(), &seracv1.StartRunRequest{Table: "a"}, func(run *seracv1.Run) { states = append(states, run.GetState()) })
	require.NoError(t, err)
	require.Equal(t, "a", run.GetId())
	require.Equal(t, []seracv1.RunState{seracv1.RunState_RUN_STATE_RUNNING, seracv1.RunState_RUN_STATE_FAILED}, states)
}

func TestWatchDoesNotWaitForAServerThatNeverAnswered(t *testing.T) {
	serac, server := dialRestless(t)
	server.Stop()
	_, err := serac.Watch(t.Context(), "a", nil)
	require.Equal(t, codes.Unavailable, status.Code(err))
}
