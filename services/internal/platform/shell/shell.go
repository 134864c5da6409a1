// Package shell is what surrounds every service: flags, logs, listeners, authentication, peers, traces, metrics and
// the drain. A service is the same code whether it has a process to itself or shares one.
package shell

import (
	"context"
	"log/slog"
	"net/http"

	"google.golang.org/grpc"

	"github.com/serac-lakehouse/serac/services/internal/platform/bus"
	"github.com/serac-lakehouse/serac/services/internal/platform/config"
	"github.com/serac-lakehouse/serac/services/internal/platform/redact"
)

// Env is what a host gives to a service.
type Env struct {
	Config config.Config
	Log    *slog.Logger
	Bus    *bus.Bus
	// Redactor is for what a service sends by other ways than Log, Bus and gRPC, which use it already.
	Redactor *redact.Redactor
	// Server takes the service's gRPC services. Handlers return plain and classed errors.
	Server grpc.ServiceRegistrar
	// AtExit registers a function for when the loop has returned and the last call has been answered.
	AtExit func(func())
	// Pages gives the public service the HTTP paths that its API leaves free. api authenticates and serves /v1/.
	Pages func(pages func(api http.Handler) http.Handler)
	// The peers connect on first use, and their calls fail with classed errors.
	Scheduler, Scanner, Telemetry grpc.ClientConnInterface
	// MemoryLimit is the container's, in bytes, or 0.
	MemoryLimit int64
	// Public says that the service checks its callers' roles itself. The listeners of any other take only the service role.
	Public bool
	// Standalone says that this process hosts the only replica of every service.
	Standalone bool
	// OneShot says that the host lasts for one command, and must do only what it is asked.
	OneShot bool
}

// NewEnv loads the configuration, and starts an Env whose log shows none of its secrets.
func NewEnv(options config.Options, log *slog.Logger) (Env, error) {
	settings, err := config.Load(options)
	if err != nil {
		return Env{}, err
	}
	redactor := redact.New(settings.Secrets())
	return Env{Config: settings, Log: redactor.Logger(log), Redactor: redactor, MemoryLimit: memoryLimit()}, settings.Access.Check()
}

// Service prepares a service, for as long as ctx allows, and returns its loop. The loop blocks until its own context
// ends and then drains, while the gRPC server, the peers and the bus are still usable.
type Service func(ctx context.Context, env Env) (run func(ctx context.Context) error, err error)
