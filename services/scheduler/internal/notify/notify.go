// Package notify takes the events that transactions have recorded to the bus, to watchers and to webhooks.
// How far each has got is in SQL, so any replica can go on, and each event arrives at least once.
package notify

import (
	"context"
	"log/slog"
	"time"

	"github.com/serac-lakehouse/serac/services/internal/platform/bus"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/redact"
	"github.com/serac-lakehouse/serac/services/internal/platform/wait"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/wake"
)

// eventsKey is notified on the board when there are new events.
const eventsKey = "events"

// Feed is the events in their order. It is safe for concurrent use, also by several replicas.
type Feed struct {
	Store *store.Store
	Board *wake.Board
	// Secrets are kept out of what is published and posted.
	Secrets *redact.Redactor
	// Poll is how often the database is asked for what is new or due.
	Poll time.Duration
	Now  func() time.Time
	Log  *slog.Logger
}

// Tend puts new events in order and wakes their watchers, until ctx ends.
func (f Feed) Tend(ctx context.Context) {
	var announced int64
	f.repeat(ctx, f.Poll, "cannot order events", func() error {
		if err := f.Store.Order(ctx, store.EventJournal); err != nil {
			return err
		}
		last, err := f.Store.Read(ctx).LastPlace(store.EventJournal)
		if last > announced {
			announced = last
			f.Board.Notify(eventsKey)
		}
		return err
	})
}

// Prune forgets the events that have outlived their keeping.
func (f Feed) Prune(ctx context.Context) error {
	return f.Store.PruneEvents(ctx, f.Now().Add(-bus.EventLife))
}

// KeepPruned prunes until ctx ends.
func (f Feed) KeepPruned(ctx context.Context) {
	f.repeat(ctx, time.Hour, "cannot prune events", func() error { return f.Prune(ctx) })
}

// repeat does a chore now and after each pause, and logs the first of a series of failures.
func (f Feed) repeat(ctx context.Context, pause time.Duration, failure string, chore func() error) {
	note := fault.FirstLogger(f.Log, failure)
	wait.Repeat(ctx, pause, func() { note(ctx, chore()) })
}
