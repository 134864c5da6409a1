// Package trend keeps the lake's health and the outlay of its runs by namespace and hour, so that a year of ten
// thousand tables is a short read. Recording is idempotent, so every replica does it.
package trend

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/wait"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

const (
	recordingInterval = 10 * time.Minute
	// settling lets the transactions that ended an hour's runs commit, on replicas whose clocks differ.
	settling             = 5 * time.Minute
	hourlyDays, mostDays = 3, 400
)

// Keep records the trend now and then, until ctx ends.
func Keep(ctx context.Context, state *store.Store, now func() time.Time, log *slog.Logger) {
	wait.Repeat(ctx, recordingInterval, func() {
		if err := Record(ctx, state, now()); err != nil && ctx.Err() == nil {
			log.Warn("cannot record the lake's trend", "error", err)
		}
	})
}

// Record counts the tables for this hour, and sums the runs of every hour that is over.
func Record(ctx context.Context, state *store.Store, now time.Time) error {
	read := state.Read(ctx)
	counts, err := countTables(read, now.UTC().Truncate(time.Hour))
	if err != nil {
		return err
	}
	recorded, err := read.OutlaysEnd()
	if err != nil {
		return err
	}
	forgotten := now.Add(-mostDays * policy.Day)
	outlays, err := sumRuns(read, later(recorded, forgotten), time.Hour)
	if err != nil {
		return err
	}
	maps.DeleteFunc(outlays, func(slot store.Slot, _ *seracv1.Outlay) bool { return now.Sub(slot.Start) < time.Hour+settling })
	return state.Write(ctx, func(tx store.Tx) error {
		if err := tx.SaveStatuses(inOrder(counts), counts); err != nil {
			return err
		}
		if err := tx.SaveOutlays(inOrder(outlays), outlays); err != nil {
			return err
		}
		return tx.ThinTrend(now.Add(-hourlyDays*policy.Day).Truncate(policy.Day), forgotten)
	})
}

// inOrder has replicas lock rows in the same order.
func inOrder[V any](values map[store.Slot]V) []store.Slot {
	return slices.SortedFunc(maps.Keys(values), func(a, b store.Slot) int {
		return cmp.Or(a.Start.Compare(b.Start), cmp.Compare(a.Namespace, b.Namespace))
	})
}

func countTables(state store.Reader, start time.Time) (map[store.Slot]*seracv1.StatusCounts, error) {
	counts := map[store.Slot]*seracv1.StatusCounts{}
	return counts, state.VisitStatuses(func(name string, status seracv1.HealthStatus) {
		switch count := entry(counts, start, name); status {
		case seracv1.HealthStatus_HEALTH_STATUS_HEALTHY:
			count.Healthy++
		case seracv1.HealthStatus_HEALTH_STATUS_WARNING:
			count.Warning++
		case seracv1.HealthStatus_HEALTH_STATUS_CRITICAL:
			count.Critical++
		default:
			count.Unmeasured++
		}
	})
}

func sumRuns(state store.Reader, since time.Time, interval time.Duration) (map[store.Slot]*seracv1.Outlay, error) {
	outlays := map[store.Slot]*seracv1.Outlay{}
	return outlays, state.VisitRecentRuns(policy.Match{}, since, func(run *store.Run) {
		if !run.Ended() {
			return
		}
		outlay := entry(outlays, run.View.EndTime.AsTime().Truncate(interval), run.View.Table)
		switch run.View.State {
		case seracv1.RunState_RUN_STATE_SUCCEEDED:
			outlay.RunsSucceeded++
		case seracv1.RunState_RUN_STATE_FAILED:
			outlay.RunsFailed++
		}
		for _, step := range run.View.Steps {
			outlay.CpuSeconds += step.CpuSeconds
			outlay.BytesRewritten += step.Effect.GetDataBytesRemoved()
			outlay.BytesDeleted += step.Effect.GetBytesDeleted()
		}
	})
}

// entry finds or makes the value of a table's namespace.
func entry[V any](values map[store.Slot]*V, start time.Time, table string) *V {
	slot := store.Slot{Start: start, Namespace: table[:max(0, strings.LastIndexByte(table, '.'))]}
	if values[slot] == nil {
		values[slot] = new(V)
	}
	return values[slot]
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
