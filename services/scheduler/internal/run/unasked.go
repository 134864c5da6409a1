package run

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/switches"
)

const (
	// maxUnasked leaves the executors free for the runs that someone is waiting on.
	maxUnasked = 4
	// maxConsidered bounds one pass, which holds up leases and deadlines. Tables that are held or paused stay due.
	maxConsidered = 64
	// purgeRest keeps a table whose purge failed, or left files that were due, from being tried over and over.
	purgeRest = time.Hour
)

// PurgeDue starts a purge on some of the tables that have files due and leave to delete them. A one-shot host starts none.
func (r *Runner) PurgeDue(ctx context.Context) error {
	if r.OneShot {
		return nil
	}
	state := r.Store.Read(ctx)
	values, valuesErr := switches.Read(state)
	catalogs, catalogsErr := state.Catalogs()
	running, runningErr := state.CountUnasked()
	if err := errors.Join(valuesErr, catalogsErr, runningErr); err != nil {
		return err
	}
	var failures error
	for _, catalog := range catalogs {
		// This only saves the search: refuseDeletion decides.
		if on, _ := values.On(switches.Delete, catalog.Catalog); !on || running >= maxUnasked {
			continue
		}
		tables, err := state.DueLots(catalog.Catalog, r.Now())
		failures = errors.Join(failures, err)
		if len(tables) > maxConsidered {
			// In order of age, those that are always refused would be the only ones.
			rand.Shuffle(len(tables), func(i, j int) { tables[i], tables[j] = tables[j], tables[i] })
			tables = tables[:maxConsidered]
		}
		for ; len(tables) > 0 && running < maxUnasked; tables = tables[1:] {
			started, err := r.purgeUnasked(ctx, tables[0])
			if failures = errors.Join(failures, err); started {
				running++
			}
		}
	}
	return failures
}

func (r *Runner) purgeUnasked(ctx context.Context, due store.DueTable) (started bool, err error) {
	state := r.Store.Read(ctx)
	asked := order{steps: []seracv1.Step{seracv1.Step_STEP_PURGE}}
	if due.Dropped {
		dropped, err := state.Dropped(due.Owner)
		if dropped == nil {
			return false, err
		}
		asked = departedOrder(dropped.View, seracv1.Step_STEP_PURGE)
	} else {
		table, err := state.Table(due.Name)
		if table == nil {
			return false, err
		}
		asked.table = table.View
	}
	if refusal, err := r.refuseDeletion(state, deleter{name: due.Name, table: asked.table.Identity, departed: due.Dropped}); refusal != nil || err != nil {
		return false, err
	}
	asked.unasked, asked.trigger, asked.reason = true, seracv1.Trigger_TRIGGER_LEDGER, "files on the ledger are due"
	_, err = r.start(ctx, asked)
	if errors.Is(err, errNothingToPurge) || fault.Is(err, fault.Stale) || fault.Is(err, fault.Unsafe) {
		return false, nil
	}
	return err == nil, err
}
