package scheduler

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/clock"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/run"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/switches"
)

// observe reports counts from the database, so every replica gives the same ones. No label names a table.
func observe(meter metric.Meter, state *store.Store, lease time.Duration) (metric.Registration, error) {
	instruments := map[string]metric.Int64Observable{}
	var failure error
	gauge := func(name, description string) {
		instrument, err := meter.Int64ObservableGauge(name, metric.WithDescription(description))
		instruments[name], failure = instrument, errors.Join(failure, err)
	}
	counter := func(name, description string) {
		instrument, err := meter.Int64ObservableCounter(name, metric.WithDescription(description))
		instruments[name], failure = instrument, errors.Join(failure, err)
	}
	gauge("serac.tables", "Tables, by health.")
	gauge("serac.tables.scan_pending", "Tables whose scan has been asked for and not answered.")
	gauge("serac.tables.scan_failed", "Tables whose last scan failed, and whose health is therefore stale.")
	gauge("serac.tables.set_aside", "Tables on which no run starts until they are resumed.")
	gauge("serac.tables.purge_overdue", "Tables whose files have been due for an hour, with the delete switch on.")
	gauge("serac.catalog.listing_failed", "Whether the catalog's last listing failed.")
	gauge("serac.catalog.switch", "Whether a switch is on for the catalog.")
	gauge("serac.pauses", "Pauses in force.")
	gauge("serac.runs", "Real runs that have not ended, by state.")
	gauge("serac.tasks", "Tasks that have not ended, by pool and state.")
	gauge("serac.pool.backlog", "Tasks that wait for an executor of the pool, or have one.")
	gauge("serac.pool.slots", "Slots of the pool's active executors.")
	gauge("serac.executors", "Executors, by pool and state.")
	gauge("serac.queue.wait_seconds", "The longest that a run has waited for an executor of the pool.")
	gauge("serac.ledger.files", "Files that wait or are in the trash.")
	gauge("serac.ledger.bytes", "Bytes that wait or are in the trash.")
	counter("serac.deleted.files", "Files ever deleted.")
	counter("serac.deleted.bytes", "Bytes ever deleted.")
	if failure != nil {
		return nil, failure
	}
	var observables []metric.Observable
	for _, instrument := range instruments {
		observables = append(observables, instrument)
	}
	return meter.RegisterCallback(func(ctx context.Context, observer metric.Observer) error {
		points, err := readGauges(state.Read(ctx), clock.Now(), lease)
		for _, point := range points {
			observer.ObserveInt64(instruments[point.name], point.value, metric.WithAttributes(point.labels...))
		}
		return err
	}, observables...)
}

type point struct {
	name   string
	value  int64
	labels []attribute.KeyValue
}

// reading is one look at the database.
type reading struct {
	state  store.Reader
	now    time.Time
	lease  time.Duration
	points []point
}

// readGauges returns every point or none, since an autoscaler would take a missing backlog for an empty one.
func readGauges(state store.Reader, now time.Time, lease time.Duration) ([]point, error) {
	r := &reading{state: state, now: now, lease: lease}
	for _, read := range []func() error{r.health, r.census, r.catalogs, r.queue, r.pools, r.ledger} {
		if err := read(); err != nil {
			return nil, err
		}
	}
	return r.points, nil
}

// add takes the labels as names and values in turn.
func (r *reading) add(name string, value int64, labels ...string) {
	added := point{name: name, value: value}
	for label := range slices.Chunk(labels, 2) {
		added.labels = append(added.labels, attribute.String(label[0], label[1]))
	}
	r.points = append(r.points, added)
}

func (r *reading) health() error {
	byStatus, err := r.state.CountTables()
	for number := range seracv1.HealthStatus_name {
		status := seracv1.HealthStatus(number)
		r.add("serac.tables", byStatus[status], "status", words.Enum(status))
	}
	return err
}

func (r *reading) census() error {
	census, censusErr := r.state.Census()
	pauses, pausesErr := r.state.Pauses()
	r.add("serac.tables.scan_pending", census.ScansPending)
	r.add("serac.tables.scan_failed", census.ScansFailed)
	r.add("serac.tables.set_aside", census.SetAside)
	r.add("serac.runs", census.RunsActive, "state", "active")
	r.add("serac.runs", census.RunsAwaiting, "state", "awaiting_approval")
	r.add("serac.pauses", int64(len(pauses)))
	return errors.Join(censusErr, pausesErr)
}

func (r *reading) catalogs() error {
	catalogs, catalogsErr := r.state.Catalogs()
	values, switchesErr := switches.Read(r.state)
	arrears, arrearsErr := r.state.Arrears(r.now.Add(-time.Hour))
	for _, listed := range catalogs {
		mayExecute, _ := values.On(switches.Execute, listed.Catalog)
		mayDelete, _ := values.On(switches.Delete, listed.Catalog)
		r.add("serac.catalog.listing_failed", oneIf(listed.Problem != nil), "catalog", listed.Catalog)
		r.add("serac.catalog.switch", oneIf(mayExecute), "catalog", listed.Catalog, "switch", "execute")
		r.add("serac.catalog.switch", oneIf(mayDelete), "catalog", listed.Catalog, "switch", "delete")
	}
	var overdue int64
	for _, table := range arrears {
		mayDelete, _ := values.On(switches.Delete, table.Catalog)
		overdue += oneIf(mayDelete)
	}
	r.add("serac.tables.purge_overdue", overdue)
	return errors.Join(catalogsErr, switchesErr, arrearsErr)
}

func (r *reading) queue() error {
	byPool, countErr := r.state.CountTasks()
	waits, waitsErr := run.LongestWaits(r.state, r.now)
	if byPool[policy.DefaultPool] == nil {
		byPool[policy.DefaultPool] = map[store.TaskState]int64{}
	}
	for pool, byState := range byPool {
		for _, state := range []store.TaskState{store.Held, store.Ready, store.Leased} {
			r.add("serac.tasks", byState[state], "pool", pool, "state", string(state))
		}
		r.add("serac.queue.wait_seconds", int64(waits[pool].Seconds()), "pool", pool)
	}
	return errors.Join(countErr, waitsErr)
}

func (r *reading) pools() error {
	listed, err := run.ListExecutors(r.state, "", r.now, r.lease)
	pools := listed.GetPools()
	if !slices.ContainsFunc(pools, func(pool *seracv1.Pool) bool { return pool.Name == policy.DefaultPool }) {
		pools = append(pools, &seracv1.Pool{Name: policy.DefaultPool})
	}
	for _, pool := range pools {
		executors, slots := map[seracv1.ExecutorState]int64{}, map[seracv1.ExecutorState]int64{}
		for _, executor := range listed.GetExecutors() {
			if executor.Pool == pool.Name {
				executors[executor.State]++
				slots[executor.State] += int64(executor.Slots)
			}
		}
		r.add("serac.pool.backlog", pool.WaitingTasks+pool.RunningTasks, "pool", pool.Name)
		r.add("serac.pool.slots", slots[seracv1.ExecutorState_EXECUTOR_STATE_ACTIVE], "pool", pool.Name)
		r.add("serac.executors", executors[seracv1.ExecutorState_EXECUTOR_STATE_ACTIVE], "pool", pool.Name, "state", "active")
		r.add("serac.executors", executors[seracv1.ExecutorState_EXECUTOR_STATE_DRAINING], "pool", pool.Name, "state", "draining")
		r.add("serac.executors", executors[seracv1.ExecutorState_EXECUTOR_STATE_LOST], "pool", pool.Name, "state", "lost")
	}
	return err
}

func (r *reading) ledger() error {
	totals, err := r.state.CountLedger()
	for state, amount := range map[string]store.Amount{"waiting": totals.Waiting, "trashed": totals.Trashed} {
		r.add("serac.ledger.files", amount.Files, "state", state)
		r.add("serac.ledger.bytes", amount.Bytes, "state", state)
	}
	r.add("serac.deleted.files", totals.Deleted.Files)
	r.add("serac.deleted.bytes", totals.Deleted.Bytes)
	return err
}

func oneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}
