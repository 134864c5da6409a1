// Package telemetry is the service that learns how query engines read each table. It has a database of its own,
// and no access to the lake.
package telemetry

import (
	"cmp"
	"context"
	"log/slog"
	"path/filepath"
	"time"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/shell"
	"github.com/serac-lakehouse/serac/services/telemetry/internal/api"
	"github.com/serac-lakehouse/serac/services/telemetry/internal/store"
)

const (
	pruneInterval = 10 * time.Minute
	// rememberedScans bounds the table that tells duplicates, to about 150 MB.
	rememberedScans = 1_000_000
)

// New is the telemetry service's shell.Service.
func New(ctx context.Context, env shell.Env) (func(context.Context) error, error) {
	workloads, err := store.Open(ctx, cmp.Or(env.Config.Telemetry.Database, filepath.Join(env.Config.StateDir, "telemetry.db")))
	if err != nil {
		return nil, err
	}
	seracv1.RegisterTelemetryServiceServer(env.Server, api.New(workloads, time.Now))
	return func(ctx context.Context) error {
		if !env.OneShot {
			keepPruned(ctx, workloads, env.Log)
		}
		<-ctx.Done()
		return workloads.Close()
	}, nil
}

func keepPruned(ctx context.Context, workloads *store.Store, log *slog.Logger) {
	for {
		if err := workloads.Prune(ctx, time.Now(), rememberedScans); err != nil && ctx.Err() == nil {
			log.Warn("old workloads were not pruned", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pruneInterval):
		}
	}
}
