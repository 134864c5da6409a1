package run

import (
	"context"
	"errors"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
)

// Metrics counts what this replica has seen. No label names a table, since there may be very many.
type Metrics struct {
	duration metric.Float64Histogram
	attempts metric.Int64Counter
	files    metric.Int64Counter
}

// NewMetrics creates the instruments.
func NewMetrics(meter metric.Meter) (Metrics, error) {
	duration, durationErr := meter.Float64Histogram("serac.run.duration", metric.WithUnit("s"),
		metric.WithDescription("Real runs that have ended, by state."),
		metric.WithExplicitBucketBoundaries(0.1, 1, 5, 30, 120, 600, 3600, 4*3600))
	attempts, attemptsErr := meter.Int64Counter("serac.task.attempts",
		metric.WithDescription("Attempts at tasks, by kind and outcome."))
	files, filesErr := meter.Int64Counter("serac.run.data_files",
		metric.WithDescription("Data files that ended runs added to tables and removed from them."))
	return Metrics{duration: duration, attempts: attempts, files: files}, errors.Join(durationErr, attemptsErr, filesErr)
}

func (m Metrics) countRun(ctx context.Context, run *seracv1.Run) {
	elapsed := run.EndTime.AsTime().Sub(run.CreateTime.AsTime())
	m.duration.Record(ctx, elapsed.Seconds(), metric.WithAttributes(attribute.String("state", words.Enum(run.State))))
	for _, step := range run.Steps {
		m.files.Add(ctx, step.Effect.GetDataFilesAdded(), metric.WithAttributes(attribute.String("change", "added")))
		m.files.Add(ctx, step.Effect.GetDataFilesRemoved(), metric.WithAttributes(attribute.String("change", "removed")))
	}
}

func (m Metrics) countAttempt(ctx context.Context, kind workerv1.TaskKind, outcome string) {
	m.attempts.Add(ctx, 1, metric.WithAttributes(attribute.String("kind", words.Enum(kind)), attribute.String("outcome", outcome)))
}
