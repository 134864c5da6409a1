package shell

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/reflection"
	"google.golang.org/grpc/test/bufconn"

	"github.com/serac-lakehouse/serac/services/internal/platform/auth"
	"github.com/serac-lakehouse/serac/services/internal/platform/redact"
)

// stopGrace is how long calls in flight get to finish after the service has drained.
const stopGrace = 2 * time.Second

// connectionAge has clients look a name up again, and so find new replicas. Calls in flight stay on the old connection.
const connectionAge = 2 * time.Minute

// Server is one service's gRPC server, with health and reflection.
type Server struct {
	grpc     *grpc.Server
	health   *health.Server
	pipe     *bufconn.Listener
	atExit   []func()
	pages    func(api http.Handler) http.Handler
	gate     *gate
	redactor *redact.Redactor
}

// NewServer returns a server that serves nothing until Run.
func NewServer(log *slog.Logger) *Server {
	server := &Server{
		health: health.NewServer(), pipe: bufconn.Listen(256 << 10),
		gate: &gate{log: log, authenticator: auth.NewAuthenticator(auth.Callers{}, log)},
	}
	server.grpc = grpc.NewServer(append(server.chain(),
		grpc.Creds(listenerCredentials{TransportCredentials: insecure.NewCredentials(), gate: server.gate}),
		grpc.KeepaliveParams(keepalive.ServerParameters{MaxConnectionAge: connectionAge}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: pingInterval / 2}))...)
	server.grpc.RegisterService(server.admitting(grpc_health_v1.Health_ServiceDesc), server.health)
	reflection.Register(server.grpc)
	return server
}

// RegisterService adds a gRPC service, and reports it as healthy.
func (s *Server) RegisterService(desc *grpc.ServiceDesc, implementation any) {
	s.grpc.RegisterService(s.admitting(*desc), implementation)
	s.health.SetServingStatus(desc.ServiceName, grpc_health_v1.HealthCheckResponse_SERVING)
}

// Prepare has a service register with this server, and returns its loop for Run.
func (s *Server) Prepare(ctx context.Context, service Service, env Env) (func(context.Context) error, error) {
	if err := s.gate.configure(env); err != nil {
		return nil, err
	}
	s.redactor, env.Server = env.Redactor, s
	env.AtExit = func(last func()) { s.atExit = append(s.atExit, last) }
	env.Pages = func(pages func(http.Handler) http.Handler) { s.pages = pages }
	return service(ctx, env)
}

// AddLocalDoor has Run serve the door too.
func (s *Server) AddLocalDoor(door *LocalDoor) { s.gate.localDoor = door }

// Connect returns a connection from within the process, as Env's peers are. It uses no socket, and its caller is auth.Local.
func (s *Server) Connect() (*grpc.ClientConn, error) {
	return s.connect(clientChain()...)
}

// ConnectPeer is Connect for a service whose calls may quote the secrets of its Env.
func (s *Server) ConnectPeer(env Env) (*grpc.ClientConn, error) {
	return s.connect(append(clientChain(), peerChain(env.Redactor)...)...)
}

// ConnectPlain is Connect for callers outside Serac's services: its calls fail with gRPC statuses.
func (s *Server) ConnectPlain() (*grpc.ClientConn, error) {
	return s.connect(grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxMessageBytes)))
}

func (s *Server) connect(options ...grpc.DialOption) (*grpc.ClientConn, error) {
	return grpc.NewClient("passthrough:///in-process", append(options,
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return s.pipe.DialContext(ctx) }))...)
}

// Run serves calls, from within the process and on the listeners, for as long as a service's loop lasts.
// Health turns to NOT_SERVING as soon as ctx ends.
func (s *Server) Run(ctx context.Context, loop func(context.Context) error, listeners ...net.Listener) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, s.health.Shutdown)

	s.gate.onLoopback = !slices.ContainsFunc(listeners, func(listener net.Listener) bool { return !isLoopback(listener) })
	if s.gate.localDoor != nil {
		listeners = append(listeners, s.gate.localDoor)
	}
	listeners = append(listeners, s.pipe)
	served := make(chan error, len(listeners))
	for _, listener := range listeners {
		go func() {
			served <- s.grpc.Serve(listener)
			cancel()
		}()
	}
	err := loop(ctx)
	if errors.Is(err, context.Canceled) && ctx.Err() != nil {
		err = nil
	}
	impatience := time.AfterFunc(stopGrace, s.grpc.Stop)
	defer impatience.Stop()
	s.grpc.GracefulStop()
	for range listeners {
		if failure := <-served; !errors.Is(failure, grpc.ErrServerStopped) {
			err = errors.Join(err, failure)
		}
	}
	for _, last := range s.atExit {
		last()
	}
	return err
}

// Serving reports whether the service takes new work.
func (s *Server) Serving(ctx context.Context) bool {
	response, err := s.health.Check(ctx, &grpc_health_v1.HealthCheckRequest{})
	return err == nil && response.GetStatus() == grpc_health_v1.HealthCheckResponse_SERVING
}
