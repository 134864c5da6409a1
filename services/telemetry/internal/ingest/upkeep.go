package ingest

import (
	"context"
	"errors"
	"time"

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/wait"
	"github.com/serac-lakehouse/serac/services/telemetry/internal/store"
)

const (
	tidyInterval = 10 * time.Minute
	// rememberedScans bounds the table that tells duplicates, to about 300 MB.
	rememberedScans = 5_000_000
)

// KeepTidy calls Tidy now and then, until ctx ends.
func (in *Ingester) KeepTidy(ctx context.Context) {
	wait.Repeat(ctx, tidyInterval, func() { in.Tidy(ctx) })
}

// Tidy brings each workload in line with its table's name, columns and policy, and prunes those of tables that are
// gone or silent. It logs what fails.
func (in *Ingester) Tidy(ctx context.Context) {
	since := time.Now().Add(-knowledgeLife)
	workloads, failure := in.Store.Workloads(ctx)
	for _, stored := range workloads {
		if ctx.Err() != nil {
			return
		}
		if err := in.tidy(ctx, stored, since); err != nil {
			// Literals expire even while their table is out of reach.
			failure = errors.Join(err, in.Store.Age(ctx, stored.Key, in.Now()))
		}
	}
	if err := errors.Join(failure, in.Store.ForgetScans(ctx, rememberedScans), in.Store.Scrub(ctx)); err != nil && ctx.Err() == nil {
		in.Log.Warn("not every workload was brought up to date", "error", err)
	}
}

// tidy looks for a workload's table under its last name, and then under the one that the scheduler has for its key.
func (in *Ingester) tidy(ctx context.Context, stored store.Stored, since time.Time) error {
	listing, err := in.Directory.List(ctx, since)
	if err != nil {
		return err
	}
	for _, name := range []string{stored.Name, listing.NameOfKey(stored.Key)} {
		if name == "" {
			continue
		}
		switch table, err := in.Directory.Listed(ctx, name, since); {
		case err == nil && table.Key() == stored.Key:
			return in.Store.Follow(ctx, table, in.Now())
		case err != nil && !fault.Is(err, fault.NotFound):
			return err
		}
	}
	return in.Store.MarkGone(ctx, stored.Key, in.Now())
}
