package scheduler

import (
	"context"
	"errors"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

// observe reports counts from the database, so every replica gives the same ones.
func observe(meter metric.Meter, state *store.Store) (metric.Registration, error) {
	tables, tablesErr := meter.Int64ObservableGauge("serac.tables", metric.WithDescription("Tables, by health."))
	tasks, tasksErr := meter.Int64ObservableGauge("serac.tasks", metric.WithDescription("Tasks that have not ended, by pool and state."))
	files, filesErr := meter.Int64ObservableGauge("serac.ledger.files", metric.WithDescription("Files that wait or are in the trash."))
	bytes, bytesErr := meter.Int64ObservableGauge("serac.ledger.bytes", metric.WithDescription("Bytes that wait or are in the trash."))
	deletedFiles, deletedFilesErr := meter.Int64ObservableCounter("serac.deleted.files", metric.WithDescription("Files ever deleted."))
	deletedBytes, deletedBytesErr := meter.Int64ObservableCounter("serac.deleted.bytes", metric.WithDescription("Bytes ever deleted."))
	if err := errors.Join(tablesErr, tasksErr, filesErr, bytesErr, deletedFilesErr, deletedBytesErr); err != nil {
		return nil, err
	}
	return meter.RegisterCallback(func(ctx context.Context, observer metric.Observer) error {
		byStatus, statusErr := state.Read(ctx).CountTables()
		byPool, stateErr := state.Read(ctx).CountTasks()
		totals, totalsErr := state.Read(ctx).CountLedger()
		if err := errors.Join(statusErr, stateErr, totalsErr); err != nil {
			return err
		}
		for number, name := range seracv1.HealthStatus_name {
			status := attribute.String("status", strings.ToLower(strings.TrimPrefix(name, "HEALTH_STATUS_")))
			observer.ObserveInt64(tables, byStatus[seracv1.HealthStatus(number)], metric.WithAttributes(status))
		}
		if byPool[policy.DefaultPool] == nil {
			byPool[policy.DefaultPool] = map[store.TaskState]int64{}
		}
		for pool, byState := range byPool {
			for _, state := range []store.TaskState{store.Held, store.Ready, store.Leased} {
				observer.ObserveInt64(tasks, byState[state], metric.WithAttributes(attribute.String("pool", pool), attribute.String("state", string(state))))
			}
		}
		for state, amount := range map[string]store.Amount{"waiting": totals.Waiting, "trashed": totals.Trashed} {
			observer.ObserveInt64(files, amount.Files, metric.WithAttributes(attribute.String("state", state)))
			observer.ObserveInt64(bytes, amount.Bytes, metric.WithAttributes(attribute.String("state", state)))
		}
		observer.ObserveInt64(deletedFiles, totals.Deleted.Files)
		observer.ObserveInt64(deletedBytes, totals.Deleted.Bytes)
		return nil
	}, tables, tasks, files, bytes, deletedFiles, deletedBytes)
}
