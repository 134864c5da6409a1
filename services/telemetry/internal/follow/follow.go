// Package follow fetches queries from the sources in the configuration: folders of logs, and Athena.
// A cursor moves only after its queries are recorded, and what is read twice counts as a duplicate.
package follow

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/config"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/wait"
	"github.com/serac-lakehouse/serac/services/telemetry/internal/source"
	"github.com/serac-lakehouse/serac/services/telemetry/internal/store"
)

const (
	// leaseSlack is how long past its interval a replica may go without progress before another takes over.
	leaseSlack     = 2 * time.Minute
	releaseTimeout = 5 * time.Second
	// horizon is the age past which queries are not fetched.
	horizon = 30 * 24 * time.Hour
	// cursorLife outlasts the horizon, so that a file whose cursor is forgotten is too old to be read.
	cursorLife = horizon + 24*time.Hour
)

var errTakenOver = errors.New("another replica has taken the source over")

// Env is what all followers of a replica share.
type Env struct {
	Store  *store.Store
	Import func(ctx context.Context, catalog string, log *source.Log) (*seracv1.ImportReport, error)
	Now    func() time.Time
	Log    *slog.Logger
	// Failures takes the attributes kind and stage, each one of a few words.
	Failures metric.Int64Counter
}

// Follower polls one source, whenever no other replica does.
type Follower struct {
	env          Env
	source       config.Source
	holder, kind string
	fetch        func(context.Context) error
}

// New prepares a follower, and contacts nothing.
func New(env Env, settings config.Source) *Follower {
	env.Log = env.Log.With("source", settings.Name)
	f := &Follower{env: env, source: settings, holder: rand.Text()}
	if settings.Location != "" {
		f.kind, f.fetch = "folder", newFolder(f).fetch
	} else {
		f.kind, f.fetch = "athena", newAthena(f).fetch
	}
	return f
}

// Run polls until the context ends, and then leaves the source to whoever comes next.
func (f *Follower) Run(ctx context.Context) {
	wait.Repeat(ctx, f.source.Interval, func() { f.poll(ctx) })
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
	defer cancel()
	_, _ = f.env.Store.Lease(ctx, f.source.Name, f.holder, f.env.Now(), f.env.Now()) // Otherwise it lapses.
}

func (f *Follower) poll(ctx context.Context) {
	err := fault.Guard(func() error {
		if err := f.hold(ctx); err != nil {
			return err
		}
		if err := f.env.Store.ForgetCursors(ctx, f.env.Now().Add(-cursorLife)); err != nil {
			return err
		}
		return f.fetch(ctx)
	})
	if err != nil && !errors.Is(err, errTakenOver) {
		f.fail(ctx, "record", err,
			cmp.Or(fault.RemedyOf(err), "Check that telemetry can reach its database, the scheduler and the scanner. The next poll tries again."))
	}
}

func (f *Follower) hold(ctx context.Context) error {
	now := f.env.Now()
	held, err := f.env.Store.Lease(ctx, f.source.Name, f.holder, now, now.Add(f.source.Interval+leaseSlack))
	if err == nil && !held {
		return errTakenOver
	}
	return err
}

// fail reports a failure at the stage list, read, parse or record.
func (f *Follower) fail(ctx context.Context, stage string, err error, remedy string) {
	if ctx.Err() != nil {
		return
	}
	f.env.Log.Warn("a source of queries could not be followed", "stage", stage, "error", err, "remedy", remedy)
	f.env.Failures.Add(ctx, 1, metric.WithAttributes(attribute.String("kind", f.kind), attribute.String("stage", stage)))
}

// badLog is a fault in what a log holds, so reading it again would not help.
type badLog struct{ error }

// record imports a log. Its error is a badLog, or else a failure of our own.
func (f *Follower) record(ctx context.Context, name string, content io.Reader) error {
	var log *source.Log
	if err := fault.Guard(func() (err error) { log, err = source.Open(content); return err }); err != nil {
		return badLog{err}
	}
	var broken error
	records := log.Records
	log.Records = func(yield func(source.Record, error) bool) {
		for record, err := range records {
			// What came before the break is worth keeping.
			if broken = err; err != nil || !yield(record, nil) {
				return
			}
		}
	}
	report, err := f.env.Import(ctx, f.source.Catalog, log)
	if err != nil {
		return err
	}
	f.tell(name, report)
	if broken != nil {
		return badLog{broken}
	}
	return nil
}

func (f *Follower) tell(name string, report *seracv1.ImportReport) {
	f.env.Log.Debug("queries were read", "log", name, "read", report.GetRead(), "understood", report.GetUnderstood(),
		"duplicates", report.GetDuplicates(), "rejected", report.GetRejected())
	if unmatched := report.GetUnmatchedTables(); len(unmatched) > 0 && len(report.GetTables()) == 0 && report.GetDuplicates() == 0 {
		f.env.Log.Info("a log reads none of our tables", "log", name, "table", unmatched[0].Table,
			"remedy", cmp.Or(unmatched[0].Cause, "Set the source's catalog."))
	}
}

func cursorsOf[State any](ctx context.Context, f *Follower) (map[string]State, error) {
	cursors, err := f.env.Store.Cursors(ctx, f.source.Name)
	if err != nil {
		return nil, err
	}
	states := make(map[string]State, len(cursors))
	for _, cursor := range cursors {
		var state State
		if err := json.Unmarshal(cursor.State, &state); err != nil {
			return nil, err
		}
		states[cursor.Name] = state
	}
	return states, nil
}

// advance saves a cursor, and renews the lease.
func (f *Follower) advance(ctx context.Context, name string, state any) error {
	encoded, err := json.Marshal(state)
	if err != nil {
		return err
	}
	if err := f.env.Store.SaveCursor(ctx, f.source.Name, store.Cursor{Name: name, State: encoded}, f.env.Now()); err != nil {
		return err
	}
	return f.hold(ctx)
}
