package shell

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"

	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/config"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// replica answers with its name, and does as a Discover request's catalog says.
type replica struct {
	workerv1.UnimplementedScannerServiceServer
	name string
}

func (r replica) ListCatalogs(context.Context, *workerv1.ListCatalogsRequest) (*workerv1.ListCatalogsResponse, error) {
	if r.name == "" {
		return nil, fault.New(fault.Unsafe, "refused").WithRemedy("Ask nicely.")
	}
	return &workerv1.ListCatalogsResponse{Catalogs: []string{r.name}}, nil
}

func (replica) Discover(request *workerv1.DiscoverRequest, _ grpc.ServerStreamingServer[workerv1.DiscoverResponse]) error {
	switch request.Catalog {
	case "panic":
		panic("a secret")
	case "fail":
		return fault.New(fault.NotFound, "missing").WithRemedy("Look again.")
	default:
		return nil
	}
}

func host(t *testing.T, name string, drain func(), listeners ...net.Listener) (server *Server, stop func()) {
	server = NewServer(slog.New(slog.DiscardHandler))
	workerv1.RegisterScannerServiceServer(server, replica{name: name})
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		ended <- server.Run(ctx, func(ctx context.Context) error {
			<-ctx.Done()
			drain()
			return ctx.Err()
		}, listeners...)
	}()
	stop = sync.OnceFunc(func() {
		cancel()
		require.NoError(t, <-ended)
	})
	t.Cleanup(stop)
	return server, stop
}

func clientOf(t *testing.T, connect func() (*grpc.ClientConn, error)) workerv1.ScannerServiceClient {
	conn, err := connect()
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, conn.Close()) })
	return workerv1.NewScannerServiceClient(conn)
}

func TestErrorsKeepTheirClassAndRemedy(t *testing.T) {
	server, _ := host(t, "", func() {})
	client := clientOf(t, server.Connect)
	_, err := client.ListCatalogs(t.Context(), &workerv1.ListCatalogsRequest{})
	require.Equal(t, fault.Unsafe, fault.ClassOf(err))
	require.Equal(t, "Ask nicely.", fault.RemedyOf(err))

	discover := func(catalog string) error {
		stream, err := client.Discover(t.Context(), &workerv1.DiscoverRequest{Catalog: catalog, Match: strings.Repeat("x", 5<<20)})
		require.NoError(t, err)
		_, err = stream.Recv()
		return err
	}
	require.Equal(t, "Look again.", fault.RemedyOf(discover("fail")))
	require.EqualError(t, discover("panic"), "internal error: the server's log has the details")
	require.Equal(t, io.EOF, discover("lake"))
}

func TestADrainingServiceIsUnhealthyButStillAnswers(t *testing.T) {
	draining, finish := make(chan struct{}), make(chan struct{})
	server, stop := host(t, "a", func() {
		close(draining)
		<-finish
	})
	defer close(finish)
	require.True(t, server.Serving(t.Context()))
	go stop()
	<-draining
	require.Eventually(t, func() bool { return !server.Serving(t.Context()) }, time.Minute, time.Millisecond)
	_, err := clientOf(t, server.Connect).ListCatalogs(t.Context(), &workerv1.ListCatalogsRequest{})
	require.NoError(t, err)
}

func TestCallsGoToTheReplicasThatAnswer(t *testing.T) {
	var addresses []string
	var stops []func()
	for _, name := range []string{"a", "b"} {
		listener, err := Listen("127.0.0.1:0", false)
		require.NoError(t, err)
		_, stop := host(t, name, func() {}, listener)
		addresses, stops = append(addresses, listener.Addr().String()), append(stops, stop)
	}
	client := clientOf(t, func() (*grpc.ClientConn, error) { return Dial(strings.Join(addresses, ", ")) })
	reaches := func(name string, times int) func() bool {
		return func() bool {
			for range times {
				if response, err := client.ListCatalogs(t.Context(), &workerv1.ListCatalogsRequest{}); err != nil || response.Catalogs[0] != name {
					return false
				}
			}
			return true
		}
	}
	require.Eventually(t, reaches("a", 1), time.Minute, time.Millisecond)
	require.Eventually(t, reaches("b", 1), time.Minute, time.Millisecond)
	stops[0]()
	require.Eventually(t, reaches("b", 10), time.Minute, time.Millisecond)
	stops[1]()
	_, err := client.ListCatalogs(t.Context(), &workerv1.ListCatalogsRequest{})
	require.Equal(t, fault.Transient, fault.ClassOf(err))
}

func TestBadStartsNameTheirCause(t *testing.T) {
	file := filepath.Join(t.TempDir(), "serac.yaml")
	require.NoError(t, os.WriteFile(file, []byte("scan: {interval: 1m}\n"), 0o600))
	for want, args := range map[string][]string{
		"authentication and TLS": {"--grpc", ":0"},
		"refusing to listen":     {"--grpc", "127.0.0.1:0", "--http", "0.0.0.0:0"},
		"HOST:PORT":              {"--grpc", "8471"},
		"json or text":           {"--log-format", "xml"},
		"not defined: -gprc":     {"--gprc", "x"},
		"unexpected argument":    {"start"},
	} {
		var stderr bytes.Buffer
		err := runProcess(t.Context(), "scanner", nil, append([]string{"--config", file}, args...), &stderr)
		require.Equal(t, 2, report("scanner", err, &stderr), args)
		require.Contains(t, stderr.String(), want)
	}
}

func TestAServiceListensWhereItsPeersLookOnlyOnLoopback(t *testing.T) {
	for configured, want := range map[string]string{
		"localhost:9000":                "127.0.0.1:9000",
		"scheduler.internal:9000":       "127.0.0.1:8471",
		"127.0.0.1:9000,127.0.0.1:9001": "127.0.0.1:8471",
	} {
		address, _ := flags{}.addresses("scheduler", config.Config{Scheduler: config.Scheduler{Address: configured}})
		require.Equal(t, want, address)
	}
}
