// Package standalone hosts Serac's four services in one process, on an embedded NATS server and SQLite.
// It is what serac up runs, and how a Go program embeds Serac:
//
//	host, err := standalone.Start(ctx, standalone.Options{ConfigFile: "serac.yaml", OneShot: true})
//	...
//	defer host.Close()
//	api := client.New(host.Conn())
package standalone

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"
	"slices"
	"sync"

	"google.golang.org/grpc"

	"github.com/serac-lakehouse/serac/services/internal/platform/bus"
	"github.com/serac-lakehouse/serac/services/internal/platform/config"
	"github.com/serac-lakehouse/serac/services/internal/platform/shell"
)

// Options say what to host, and where. The first three are the command line's --config, --state-dir and --catalog-uri.
type Options struct {
	ConfigFile string
	StateDir   string
	CatalogURI string
	// GRPCAddress is where to serve the API. Empty means the configuration's scheduler.address.
	GRPCAddress string
	// HTTPAddress is where to serve the console, the JSON API, /healthz and /metrics. Empty means nowhere.
	HTTPAddress string
	// OneShot opens no socket and does only what is asked through Conn. Close ends its unfinished runs.
	OneShot bool
	// Log may be nil.
	Log *slog.Logger
}

// Host is the running services.
type Host struct {
	conn       *grpc.ClientConn
	grpc, http net.Listener
	// secure says that the listeners speak TLS.
	secure bool
	// localDoor is nil if the API asks nothing of its callers.
	localDoor *shell.LocalDoor
	// releases undo the start, the last first.
	releases []func() error
	// stop begins the drain, and wait sees it through.
	stop context.CancelFunc
	wait func() error
}

// Start locks the state directory and starts the services. ctx bounds only the start.
// If another host has the directory, the error is a *BusyError.
func Start(ctx context.Context, options Options) (*Host, error) {
	env, err := shell.NewEnv(config.Options{File: options.ConfigFile, StateDir: options.StateDir, CatalogURI: options.CatalogURI},
		cmp.Or(options.Log, slog.New(slog.DiscardHandler)))
	if err != nil {
		return nil, err
	}
	env.Standalone, env.OneShot = true, options.OneShot
	// A host takes every lease that it finds for dead, so it must never share a database with a fleet.
	env.Config.Scheduler.Database = filepath.Join(env.Config.StateDir, "standalone.db")
	env.Config.Telemetry.Database = ""

	stopping, stop := context.WithCancel(context.Background())
	host := &Host{stop: stop}
	host.wait = sync.OnceValue(func() error {
		<-stopping.Done()
		var err error
		for _, release := range slices.Backward(host.releases) {
			err = errors.Join(err, release())
		}
		return env.Redactor.Error(err)
	})
	if err := host.start(ctx, env, options); err != nil {
		// What went wrong is in err, and the clean-up can only add its echoes.
		_ = host.Close()
		return nil, env.Redactor.Error(err)
	}
	// A service that fails stops the host, whether or not anyone waits for it.
	context.AfterFunc(stopping, func() { _ = host.wait() })
	return host, nil
}

func (h *Host) start(ctx context.Context, env shell.Env, options Options) error {
	dir, err := lockStateDir(env.Config.StateDir)
	if err != nil {
		return err
	}
	h.releases = append(h.releases, dir.unlock)
	if !options.OneShot {
		if err := h.listen(env.Config, options); err != nil {
			return err
		}
		if err := dir.advertise(ctx, h.GRPCAddress(), h.localDoor); err != nil {
			return err
		}
	}
	observer, err := shell.Observe(ctx, "serac", h.http != nil, env)
	if err != nil {
		return err
	}
	h.atClose(observer.Close)
	if env.Bus, err = bus.Embed(filepath.Join(env.Config.StateDir, "nats"), env.Log); err != nil {
		return err
	}
	env.Bus.Redactor = env.Redactor
	h.atClose(env.Bus.Close)
	public, err := h.startServices(ctx, env)
	if err == nil && h.http != nil {
		err = observer.Serve(h.http, public)
	}
	return err
}

func (h *Host) listen(settings config.Config, options Options) (err error) {
	h.secure = settings.Access.TLS.Cert != ""
	open := func(address string) (net.Listener, error) {
		listener, err := shell.Listen(address, settings.Access.Protected())
		if err == nil {
			// Whatever serves a listener has usually closed it already.
			h.atClose(func() { _ = listener.Close() })
		}
		return listener, err
	}
	if h.grpc, err = open(cmp.Or(options.GRPCAddress, settings.Scheduler.Address)); err == nil && options.HTTPAddress != "" {
		h.http, err = open(options.HTTPAddress)
	}
	if err == nil && (settings.Access.Required() || settings.Access.TLS.Cert != "") {
		if h.localDoor, err = shell.OpenLocalDoor(); err == nil {
			h.atClose(func() { _ = h.localDoor.Close() })
		}
	}
	return err
}

func (h *Host) atClose(release func()) {
	h.releases = append(h.releases, func() error {
		release()
		return nil
	})
}

// Conn reaches the public API from within the process, as the local user, who has every role. Its errors are gRPC statuses.
func (h *Host) Conn() grpc.ClientConnInterface { return h.conn }

// GRPCAddress is where the API is served, or empty.
func (h *Host) GRPCAddress() string { return addressOf(h.grpc) }

// HTTPAddress is where the JSON API, /healthz and /metrics are served, or empty.
func (h *Host) HTTPAddress() string { return addressOf(h.http) }

// ConsoleURL is where a browser finds the console, or empty.
func (h *Host) ConsoleURL() string {
	if h.http == nil {
		return ""
	}
	scheme, host := "http", h.HTTPAddress()
	if h.secure {
		scheme = "https"
	}
	if address := h.http.Addr().(*net.TCPAddr); address.IP.IsUnspecified() {
		host = fmt.Sprintf("localhost:%d", address.Port)
	}
	return scheme + "://" + host + "/"
}

func addressOf(listener net.Listener) string {
	if listener == nil {
		return ""
	}
	return listener.Addr().String()
}

// Wait returns once the host has stopped, because of Close or because a service failed.
func (h *Host) Wait() error { return h.wait() }

// Close drains the services and unlocks the state directory. It returns what Wait does.
func (h *Host) Close() error {
	h.stop()
	return h.wait()
}
