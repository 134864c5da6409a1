package command

import (
	"context"
	"errors"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/standalone"
)

// addresses are where a server listens.
type addresses struct {
	grpc, http string
}

func (l *addresses) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&l.grpc, "grpc", "", "serve the API on `ADDR` (default scheduler.address, 127.0.0.1:8471)")
	cmd.Flags().StringVar(&l.http, "http", "127.0.0.1:8470", "serve the console, the JSON API, /healthz and /metrics on `ADDR`")
}

func (a *app) upCommand() *cobra.Command {
	var listen addresses
	cmd := &cobra.Command{
		Use:   "up",
		Short: "Serve the API and the console, and keep watch on every table",
		Args:  asUsed,
		RunE:  func(cmd *cobra.Command, _ []string) error { return a.serve(cmd.Context(), listen) },
	}
	listen.addTo(cmd)
	return cmd
}

// serve hosts every service until ctx ends, and then drains them.
func (a *app) serve(ctx context.Context, listen addresses) error {
	options := a.hostOptions(slog.LevelInfo)
	options.GRPCAddress, options.HTTPAddress = listen.grpc, listen.http
	host, err := standalone.Start(ctx, options)
	if _, isBusy := errors.AsType[*standalone.BusyError](err); isBusy {
		return fault.New(fault.Failed, "%w", err).WithRemedy("Stop that one first, or use another --state-dir.")
	}
	if err != nil {
		return err
	}
	forget, err := a.recordServedCatalogs()
	if err != nil {
		return errors.Join(err, host.Close())
	}
	defer forget()
	a.stderr.note("Serac is up: gRPC on %s, HTTP on %s. Ctrl-C stops it.", host.GRPCAddress(), host.HTTPAddress())
	if url := host.ConsoleURL(); url != "" {
		a.stderr.note("The console is at %s", url)
	}
	defer context.AfterFunc(ctx, func() { _ = host.Close() })() // Wait reports how the services ended.
	return host.Wait()
}
