// Package scheduler serves Serac's public API. It keeps the list of tables, and hands the tasks of runs to executors
// under leases. Its database holds everything, so replicas need no leader. It never touches the lake.
package scheduler

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"path/filepath"
	"sync"
	"time"

	"go.opentelemetry.io/otel"

	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/clock"
	"github.com/serac-lakehouse/serac/services/internal/platform/shell"
	"github.com/serac-lakehouse/serac/services/internal/platform/sqldb"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/api"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/console"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/dispatch"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/policies"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/registry"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/run"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/switches"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/wake"
)

const (
	meterName = "serac/scheduler"
	// replicaPoll is how often a waiting call looks for the changes of other replicas.
	replicaPoll = 200 * time.Millisecond
	// scanPatienceLeases is how many lease durations a refresh waits for its next result.
	scanPatienceLeases = 10
	// trafficWait is how long a ranking of tables waits for telemetry.
	trafficWait = 500 * time.Millisecond
)

// New is the scheduler's shell.Service.
func New(ctx context.Context, env shell.Env) (func(context.Context) error, error) {
	return newWithClock(ctx, env, clock.Now, trafficWait)
}

func newWithClock(ctx context.Context, env shell.Env, now func() time.Time, trafficWait time.Duration) (func(context.Context) error, error) {
	database := cmp.Or(env.Config.Scheduler.Database, filepath.Join(env.Config.StateDir, "scheduler.db"))
	db, err := sqldb.Await(ctx, env.Log, func() (*sqldb.DB, error) { return sqldb.Open(ctx, database) })
	if err != nil {
		return nil, err
	}
	service, err := assemble(ctx, env, db, now)
	if err == nil {
		server := service.guard(env.Server)
		api.Register(server, service.tables, service.runs, env.Telemetry)
		service.addPolicies(server)
		err = errors.Join(service.addAutopilot(server, trafficWait), service.addJournal(server))
	}
	if err == nil {
		err = service.takeOver(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	// Calls in flight outlast the loop, so the database must too.
	env.AtExit(func() { _ = db.Close() })
	env.Pages(func(api http.Handler) http.Handler { return console.New(api, env.Config.Access, env.Log) })
	return service.loop, nil
}

type service struct {
	env    shell.Env
	tables *registry.Registry
	runs   *run.Runner
	// chores run beside a lasting host's loop, until their context ends.
	chores []func(context.Context)
	// graceUntil gives a fleet's executors time to renew their leases, in case no scheduler was there before this one.
	graceUntil time.Time
}

func assemble(ctx context.Context, env shell.Env, db *sqldb.DB, now func() time.Time) (*service, error) {
	state, err := sqldb.Await(ctx, env.Log, func() (*store.Store, error) { return store.New(ctx, db) })
	if err != nil {
		return nil, err
	}
	if err := state.Write(ctx, func(tx store.Tx) error { return switches.Configure(tx, env.Config.Switches, now()) }); err != nil {
		return nil, err
	}
	metrics, err := run.NewMetrics(otel.Meter(meterName))
	if err != nil {
		return nil, err
	}
	board := wake.NewBoard(replicaPoll)
	if env.Standalone {
		// With no other replica, polling serves only to notice deadlines.
		board = wake.NewBoard(env.Config.Scheduler.Lease)
	}
	book := policies.NewBook(env.Config.Policies)
	tables := &registry.Registry{
		Store: state, Bus: env.Bus, Scanner: workerv1.NewScannerServiceClient(env.Scanner), Board: board,
		Policies: book, Patience: scanPatienceLeases * env.Config.Scheduler.Lease, Now: now, Log: env.Log,
	}
	runs := &run.Runner{
		Store: state, Announcer: dispatch.Announcer{Bus: env.Bus, OnePool: env.Standalone}, Scans: tables, Board: board,
		Advice:   workerv1.NewAdviceServiceClient(env.Telemetry),
		Policies: book, Access: env.Config.Access, Lease: env.Config.Scheduler.Lease,
		OneShot: env.OneShot, Now: now, Log: env.Log, Metrics: metrics,
	}
	return &service{env: env, tables: tables, runs: runs}, nil
}

// takeOver deals with what the last host of the state directory left. In a fleet, leases run out instead.
func (s *service) takeOver(ctx context.Context) error {
	if err := s.runs.DistrustBackup(ctx); err != nil {
		return err
	}
	if !s.env.Standalone {
		s.graceUntil = s.runs.Now().Add(s.runs.Lease)
		return nil
	}
	if err := s.runs.EndOneShotRuns(ctx); err != nil || s.env.OneShot {
		return err
	}
	return s.runs.Resume(ctx)
}

func (s *service) loop(ctx context.Context) error {
	defer s.runs.Board.Close()
	gauges, err := observe(otel.Meter(meterName), s.runs.Store, s.runs.Lease)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	var loops sync.WaitGroup
	var reconcileErr error
	loops.Go(func() {
		reconcileErr = dispatch.Reconcile(ctx, s.tables, s.runs, s.graceUntil)
		cancel()
	})
	if !s.env.OneShot {
		for _, chore := range s.chores {
			loops.Go(func() { chore(ctx) })
		}
	}
	err = dispatch.TakeResults(ctx, s.env.Bus, s.tables, s.runs)
	cancel()
	loops.Wait()
	if s.env.OneShot {
		err = errors.Join(err, s.runs.EndOneShotRuns(context.WithoutCancel(ctx)))
	}
	return errors.Join(reconcileErr, err, gauges.Unregister())
}
