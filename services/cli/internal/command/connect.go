package command

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/serac-lakehouse/serac/pkg/client"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/wait"
	"github.com/serac-lakehouse/serac/services/standalone"
)

// A command that finds the state directory held by another waits this long, since most are quick.
const (
	busyPatience = 5 * time.Second
	busyPause    = 50 * time.Millisecond
)

// session is one command's use of the API.
type session struct {
	*app
	api *client.Client
	// hosted says that the services run in this process, and end with the command.
	hosted bool
}

// calling turns the work of a command into cobra's form, and gives it a session.
func (a *app) calling(work func(ctx context.Context, s *session, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		return a.withSession(cmd.Context(), func(s *session) error { return work(cmd.Context(), s, args) })
	}
}

// withSession reaches the named server, or the one that holds the state directory, or else hosts the services.
func (a *app) withSession(ctx context.Context, work func(*session) error) error {
	if a.server != "" {
		api, err := a.access.dial(a.server)
		if err != nil {
			return err
		}
		return a.withServer(a.server, api, work)
	}
	if a.access != (accessFlags{}) {
		return fault.New(fault.Usage, "a token or a certificate is for a server, and none is named").
			WithRemedy("Add --server. Without it, a command acts as the local user, who has every role.")
	}
	host, err := a.hostOnce(ctx)
	if busy, isBusy := errors.AsType[*standalone.BusyError](err); isBusy && busy.Address != "" {
		if err := a.checkSameCatalogs(); err != nil {
			return err
		}
		api, err := busy.Dial()
		if err != nil {
			return err
		}
		return a.withServer(busy.Address, api, work)
	}
	if err != nil {
		return err
	}
	err = work(&session{app: a, api: client.New(host.Conn()), hosted: true})
	return errors.Join(err, host.Close())
}

func (a *app) withServer(address string, api *client.Client, work func(*session) error) error {
	defer api.Close()
	err := work(&session{app: a, api: api})
	if status.Code(err) == codes.Unavailable && fault.RemedyOf(fault.FromStatus(err)) == "" {
		remedy := "Check that Serac is running, and that this is its gRPC address, as in 127.0.0.1:8471, or tls://HOST:8471 if it has a certificate."
		// gRPC tells of a failed handshake in words alone.
		if strings.Contains(err.Error(), "x509: ") {
			remedy = "Call the server by a name that its certificate holds, and give the authority that signed it with --tls-ca."
		}
		return fault.New(fault.Transient, "the server at %s is unavailable: %w", address, fault.FromStatus(err)).WithRemedy("%s", remedy)
	}
	return err
}

func (a *app) hostOnce(ctx context.Context) (*standalone.Host, error) {
	options := a.hostOptions(slog.LevelWarn)
	options.OneShot = true
	for giveUp := time.Now().Add(busyPatience); ; {
		host, err := standalone.Start(ctx, options)
		if busy, isBusy := errors.AsType[*standalone.BusyError](err); !isBusy || busy.Address != "" {
			return host, err
		}
		if time.Now().After(giveUp) {
			return nil, fault.New(fault.Failed, "%w", err).
				WithRemedy("Wait for it, or use another --state-dir. Commands can run side by side through serac up.")
		}
		if err := wait.For(ctx, busyPause); err != nil {
			return nil, err
		}
	}
}

func (a *app) hostOptions(level slog.Level) standalone.Options {
	return standalone.Options{
		ConfigFile: a.config.File, StateDir: a.config.StateDir, CatalogURI: a.config.CatalogURI,
		Log: slog.New(slog.NewTextHandler(a.stderr.file, &slog.HandlerOptions{Level: level})),
	}
}
