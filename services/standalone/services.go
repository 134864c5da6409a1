package standalone

import (
	"context"
	"fmt"
	"net"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"

	"github.com/serac-lakehouse/serac/services/executor"
	"github.com/serac-lakehouse/serac/services/internal/platform/shell"
	"github.com/serac-lakehouse/serac/services/scanner"
	"github.com/serac-lakehouse/serac/services/scheduler"
	"github.com/serac-lakehouse/serac/services/telemetry"
)

// hosted is one service with a gRPC server of its own, as in a fleet.
type hosted struct {
	name    string
	service shell.Service
	// peer is the field of the Env by which the others reach it, if they do.
	peer      *grpc.ClientConnInterface
	public    bool
	listeners []net.Listener
	server    *shell.Server
	loop      func(context.Context) error
}

// startServices returns the server of the public API.
func (h *Host) startServices(ctx context.Context, env shell.Env) (*shell.Server, error) {
	public := &hosted{name: "scheduler", service: scheduler.New, peer: &env.Scheduler, public: true}
	if h.grpc != nil {
		public.listeners = []net.Listener{h.grpc}
	}
	// They drain in the reverse order, so each can still reach those that it depends on.
	services := []*hosted{
		{name: "telemetry", service: telemetry.New, peer: &env.Telemetry},
		{name: "scanner", service: scanner.New, peer: &env.Scanner},
		public,
		{name: "executor", service: executor.New},
	}
	for _, service := range services {
		if err := h.connect(service, env); err != nil {
			return nil, err
		}
	}
	public.server.AddLocalDoor(h.localDoor)
	var err error
	if h.conn, err = public.server.ConnectPlain(); err != nil {
		return nil, err
	}
	h.releases = append(h.releases, h.conn.Close)

	var preparing errgroup.Group
	for _, service := range services {
		preparing.Go(func() error { return service.prepare(ctx, env) })
	}
	if err = preparing.Wait(); err != nil {
		// The others have opened databases, which only their loops close.
		for _, service := range services {
			service.discard()
		}
		return nil, err
	}
	for _, service := range services {
		h.run(service)
	}
	return public.server, nil
}

func (h *Host) connect(service *hosted, env shell.Env) error {
	service.server = shell.NewServer(env.Log.With("service", service.name))
	if service.peer == nil {
		return nil
	}
	conn, err := service.server.ConnectPeer(env)
	if err == nil {
		*service.peer = conn
		h.releases = append(h.releases, conn.Close)
	}
	return err
}

func (s *hosted) prepare(ctx context.Context, env shell.Env) (err error) {
	env.Log, env.Public = env.Log.With("service", s.name), s.public
	s.loop, err = s.server.Prepare(ctx, s.service, env)
	return err
}

func (s *hosted) discard() {
	if s.loop != nil {
		ended, end := context.WithCancel(context.Background())
		end()
		_ = s.server.Run(ended, s.loop)
	}
}

func (h *Host) run(service *hosted) {
	ctx, drain := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() {
		ended <- service.server.Run(ctx, service.loop, service.listeners...)
		h.stop()
	}()
	h.releases = append(h.releases, func() error {
		drain()
		if err := <-ended; err != nil {
			return fmt.Errorf("%s: %w", service.name, err)
		}
		return nil
	})
}
