package scheduler

import (
	"context"
	"errors"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

// observe reports counts from the database, so every replica gives the same ones.
func observe(meter metric.Meter, state *store.Store) (metric.Registration, error) {
	tables, tablesErr := meter.Int64ObservableGauge("serac.tables", metric.WithDescription("Tables, by health."))
	tasks, tasksErr := meter.Int64ObservableGauge("serac.tasks", metric.WithDescription("Tasks that have not ended, by state."))
	if err := errors.Join(tablesErr, tasksErr); err != nil {
		return nil, err
	}
	return meter.RegisterCallback(func(ctx context.Context, observer metric.Observer) error {
		byStatus, statusErr := state.Read(ctx).CountTables()
		byState, stateErr := state.Read(ctx).CountTasks()
		if err := errors.Join(statusErr, stateErr); err != nil {
			return err
		}
		for number, name := range seracv1.HealthStatus_name {
			status := attribute.String("status", strings.ToLower(strings.TrimPrefix(name, "HEALTH_STATUS_")))
			observer.ObserveInt64(tables, byStatus[seracv1.HealthStatus(number)], metric.WithAttributes(status))
		}
		for _, state := range []store.TaskState{store.Held, store.Ready, store.Leased} {
			observer.ObserveInt64(tasks, byState[state], metric.WithAttributes(attribute.String("state", string(state))))
		}
		return nil
	}, tables, tasks)
}
