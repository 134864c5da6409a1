// Package commit is the only code that changes what a table's metadata says.
//
// Every attempt loads the table afresh, proves each unit of work still valid against that head, and sends a request
// that lands only on that very head. No proof, no commit. Once a request is sent, no error leads to deleting a file:
// the commit may have landed, or may yet.
package commit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
	"github.com/serac-lakehouse/serac/services/internal/lake/storage"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/wait"
)

const (
	// A retry costs us little, so we try more often than the four times that engines do.
	defaultRetries = 20
	defaultMinWait = 25 * time.Millisecond
	defaultMaxWait = 2 * time.Second
	// After this many requests without an answer, the task goes back to the scheduler.
	maxUnanswered = 3
	sendTimeout   = 2 * time.Minute
)

// Unit is work that lands whole or not at all.
type Unit struct {
	ID     int32
	Groups []Group
}

// Group is one work task's inputs and what it wrote.
type Group struct {
	Inputs *workerv1.FileGroup
	Result *workerv1.GroupResult
}

// Validator holds one step's rules for when its work may land.
type Validator interface {
	// Validate proves a unit against the head, and adds it to the edit. If it cannot, it returns a fault.Stale
	// and leaves the edit as it was.
	Validate(ctx context.Context, head *Head, unit Unit, edit *Edit) error
}

// Amendment is a change to a table's metadata that adds no snapshot, and so tells by itself whether it has landed.
type Amendment interface {
	// amend returns no updates once it has, and a fault.Stale if it no longer may.
	amend(ctx context.Context, current *catalog.Table) (change, error)
}

// Request is one commit task.
type Request struct {
	// TaskID goes into the snapshot's summary, so that a later attempt can tell that an earlier one landed.
	TaskID, RunID string
	// Load returns the table as it is now, or an error if its name has passed to another.
	Load    func(ctx context.Context) (*catalog.Table, error)
	Catalog catalog.Catalog
	// MayCommit is asked before each request, so that a pause holds even while a commit is retrying.
	MayCommit func(ctx context.Context) error
	Branch    string
	Plan      *workerv1.PlanHeader
	Units     []Unit
	Validator Validator
	// Amendment takes the place of the plan, the units and the validator.
	Amendment Amendment
	// ManifestSize is the size at which the manifests that the commit writes end.
	ManifestSize func(*inventory.Inventory) (int64, error)
	Manifests    *inventory.Cache
	Throttle     *Throttle
	Log          *slog.Logger
}

type loop struct {
	Request
	producer *producer
	// lostOutputs has the units whose files are no longer safe to commit.
	lostOutputs map[int32]error
	// previous is the last attempt's head.
	previous *inventory.Inventory
	// lastSent is the metadata that the last request was based on, and lastErr its answer.
	lastSent string
	lastErr  error
}

// Run commits the units that are still valid, and reports the others as stale.
func Run(ctx context.Context, request Request) (*workerv1.CommitReport, error) {
	l := &loop{Request: request, producer: newProducer()}
	unanswered := 0
	for attempt := 0; ; attempt++ {
		report, properties, err := l.attempt(ctx)
		if err != nil && l.lastErr != nil && !isConflict(l.lastErr) && !errors.Is(err, l.lastErr) {
			return nil, fmt.Errorf("whether the commit landed is unknown (%s): %w", l.lastErr.Error(), err)
		}
		if err != nil || report != nil {
			return report, err
		}
		if l.previous != nil {
			l.Manifests = l.previous.AsCache() // The shared cache may be smaller than the table.
		}
		if fault.Is(l.lastErr, fault.Transient) {
			unanswered++
		}
		if unanswered >= maxUnanswered || attempt >= properties.GetInt("commit.retry.num-retries", defaultRetries) {
			return l.giveUp(ctx, attempt+1)
		}
		if err := pause(ctx, properties, attempt); err != nil {
			return nil, err
		}
	}
}

func isConflict(err error) bool { return errors.Is(err, table.ErrCommitFailed) }

// attempt returns no report and no error when it sent a request that was not confirmed.
func (l *loop) attempt(ctx context.Context) (*workerv1.CommitReport, iceberg.Properties, error) {
	leave, err := l.Throttle.enter(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer leave()
	current, err := l.Load(ctx)
	if err != nil {
		return nil, nil, err
	}
	if landed := l.findLanded(current.Metadata); landed != nil {
		return landed, nil, nil
	}
	if err := current.Limits.MayCommit(); err != nil {
		return nil, nil, err
	}
	// A lost race can look like a bad request, as when another branch took our sequence number.
	// So a refusal is final only if the table stood still.
	if l.lastErr != nil && !isConflict(l.lastErr) && !fault.Is(l.lastErr, fault.Transient) && current.MetadataLocation == l.lastSent {
		return nil, nil, l.lastErr
	}
	draft := storage.NewDraft(current.Store)
	defer draft.Discard()
	drafted := *current
	drafted.Store = draft
	change, err := l.prepare(ctx, &drafted)
	if err != nil || len(change.updates) == 0 {
		return change.report, nil, err
	}
	if err := cmp.Or(ctx.Err(), l.MayCommit(ctx)); err != nil {
		return nil, nil, err
	}
	draft.Keep()
	// Cutting a request short would only make its outcome unknown.
	sendCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), sendTimeout)
	defer cancel()
	l.lastSent, l.lastErr = current.MetadataLocation, l.Catalog.Commit(sendCtx, current.Name, change.requirements, change.updates)
	l.Throttle.record(l.lastErr != nil)
	if l.lastErr != nil {
		return nil, current.Metadata.Properties(), nil // The next attempt finds out what became of it.
	}
	return change.report, nil, nil
}

func (l *loop) giveUp(ctx context.Context, attempts int) (*workerv1.CommitReport, error) {
	if current, err := l.Load(ctx); err == nil {
		if landed := l.findLanded(current.Metadata); landed != nil {
			return landed, nil
		}
	}
	if !fault.Is(l.lastErr, fault.Transient) {
		return nil, fault.New(fault.Transient, "other writers committed first %d times in a row: %w", attempts, l.lastErr).
			WithRemedy("Run again, or raise the table's commit.retry.num-retries.")
	}
	return nil, fmt.Errorf("the catalog did not confirm the commit, which may still land: %w", l.lastErr)
}

// pause waits a random time up to a bound that doubles, so that committers that collided do not again.
func pause(ctx context.Context, properties iceberg.Properties, attempt int) error {
	milliseconds := func(key string, standard time.Duration) time.Duration {
		return time.Duration(max(1, properties.GetInt(key, int(standard.Milliseconds())))) * time.Millisecond
	}
	bound := min(milliseconds("commit.retry.min-wait-ms", defaultMinWait)<<min(attempt, 16), milliseconds("commit.retry.max-wait-ms", defaultMaxWait))
	return wait.For(ctx, rand.N(max(bound, 1)))
}
