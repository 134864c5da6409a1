package scheduler

import (
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/serac-lakehouse/serac/services/internal/platform/sqldb/sqltest"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

func (w *world) openStore() *store.Store {
	state, err := store.New(w.ctx(), sqltest.Open(w.T(), w.env.Config.Scheduler.Database))
	w.Require().NoError(err)
	return state
}

func (w *world) TestMetricsCountWhatWaitsAndWhatWasDeleted() {
	w.start(asOneShot)
	w.trashFiles("a", "b")
	w.expireFiles("c")
	id := w.startRun(purging("delete.delay", "0s"))
	w.drain(w.take(purgeTask), deleted)
	w.await(id, succeeded)
	w.expireFiles("d", "e", "f")

	reader := metric.NewManualReader()
	_, err := observe(metric.NewMeterProvider(metric.WithReader(reader)).Meter(meterName), w.openStore())
	w.Require().NoError(err)
	var collected metricdata.ResourceMetrics
	w.Require().NoError(reader.Collect(w.ctx(), &collected))
	values := map[string]int64{}
	for _, observed := range collected.ScopeMetrics[0].Metrics {
		gauge, _ := observed.Data.(metricdata.Gauge[int64])
		sum, _ := observed.Data.(metricdata.Sum[int64])
		for _, point := range append(gauge.DataPoints, sum.DataPoints...) {
			state, _ := point.Attributes.Value("state")
			values[observed.Name+" "+state.AsString()] = point.Value
		}
	}
	w.Subset(values, map[string]int64{
		"serac.ledger.files waiting": 3, "serac.ledger.bytes waiting": 30, "serac.ledger.files trashed": 2, "serac.ledger.bytes trashed": 20,
		"serac.deleted.files ": 1, "serac.deleted.bytes ": 10,
	})
}
