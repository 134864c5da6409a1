package registry

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/types/known/timestamppb"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/ledger"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

const (
	// measureLife is how long the count of a dropped table's files is remembered.
	measureLife  = 10 * time.Minute
	measureSlots = 8
)

// TraceDropped finds the drops within a match, those hidden by a new table of the same name too. Then it looks for each
// missing table under every other name: a new one has no UUID yet, and an old one may have been taken over.
func (r *Registry) TraceDropped(ctx context.Context, match policy.Match) error {
	if _, err := r.discover(ctx, ""); err != nil {
		return err
	}
	scanned := map[string]bool{}
	// A scan can show another table to be missing, which is then looked for in turn.
	for {
		lastDrop, err := r.Store.Read(ctx).LastDropTime()
		if err != nil {
			return err
		}
		var names []string
		for table, err := range r.Store.Read(ctx).Tables(policy.Match{}, "") {
			if err != nil {
				return err
			}
			view := table.View
			if !scanned[view.Name] && (match.Selects(view.Name) || view.ScanTime == nil || !view.ScanTime.AsTime().After(lastDrop)) {
				names, scanned[view.Name] = append(names, view.Name), true
			}
		}
		if len(names) == 0 {
			return nil
		}
		if err := r.Scan(ctx, names...); err != nil {
			return err
		}
	}
}

// Dropped returns up to limit of the matching dropped tables that have left files, after a key.
func (r *Registry) Dropped(ctx context.Context, match policy.Match, after store.DroppedKey, limit int) (tables []*seracv1.DroppedTable, err error) {
	if after == (store.DroppedKey{}) {
		if err := r.TraceDropped(ctx, match); err != nil {
			return nil, err
		}
	}
	for len(tables) < limit {
		page, err := r.Store.Read(ctx).DroppedTables(match.Prefix(), after, limit-len(tables))
		if len(page) == 0 {
			return tables, err
		}
		last := page[len(page)-1].View
		after = store.DroppedKey{Name: last.Name, UUID: last.Identity.Uuid}
		page = slices.DeleteFunc(page, func(dropped *store.Dropped) bool { return !match.Selects(dropped.View.Name) })
		group, groupCtx := errgroup.WithContext(ctx)
		group.SetLimit(measureSlots)
		for _, dropped := range page {
			group.Go(func() error { return r.complete(groupCtx, dropped) })
		}
		if err := group.Wait(); err != nil {
			return nil, err
		}
		for _, dropped := range page {
			if dropped.View.Files > 0 || dropped.View.Problem != nil {
				tables = append(tables, dropped.View)
			}
		}
	}
	return tables, nil
}

func (r *Registry) complete(ctx context.Context, dropped *store.Dropped) error {
	if r.Now().Sub(dropped.MeasureTime) >= measureLife {
		if err := r.measure(ctx, dropped); err != nil {
			return err
		}
	}
	lots, err := ledger.ScopeOf(dropped.View.Identity, true).Live(r.Store.Read(ctx))
	if due := (ledger.Overrides{}).Balance(lots).Due; !due.IsZero() {
		dropped.View.DueTime = timestamppb.New(due)
	}
	return err
}

// measure forgets a table that has left nothing. A failure to count is the table's problem, and is not remembered.
func (r *Registry) measure(ctx context.Context, dropped *store.Dropped) error {
	view := dropped.View
	call, cancel := context.WithTimeout(ctx, listingTimeout)
	defer cancel()
	measured, err := r.Scanner.MeasureLocation(call, &workerv1.MeasureLocationRequest{Catalog: view.Identity.Catalog, Location: view.Location})
	if err != nil {
		view.Problem = &seracv1.Problem{Message: fault.Message(err), Remedy: fault.RemedyOf(err)}
		return ctx.Err()
	}
	view.Files, view.Bytes, dropped.MeasureTime = measured.Files, measured.Bytes, r.Now()
	return r.Store.Write(ctx, func(tx store.Tx) error {
		if view.Files == 0 {
			return tx.ForgetDropped(view.Identity.Uuid)
		}
		return tx.SaveMeasure(dropped)
	})
}

// FindDropped returns the one dropped table that had a name, or has a UUID.
func (r *Registry) FindDropped(ctx context.Context, text string) (*seracv1.DroppedTable, error) {
	if text = strings.TrimSpace(text); text == "" {
		return nil, fault.New(fault.Usage, "no table is named").WithRemedy("Give a dropped table's name or UUID.")
	}
	found, err := r.Store.Read(ctx).DroppedAs(text)
	switch {
	case err != nil:
		return nil, err
	case len(found) == 0:
		return nil, fault.New(fault.NotFound, "there is no dropped table %s", text).WithRemedy("`serac dropped list` lists them.")
	case len(found) == 1:
		return found[0].View, nil
	}
	var choices []string
	for _, dropped := range found {
		choices = append(choices, fmt.Sprintf("%s (dropped %s)", dropped.View.Identity.Uuid, words.Moment(dropped.View.DropTime.AsTime())))
	}
	return nil, fault.New(fault.Usage, "%d dropped tables had the name %s: %s", len(found), text, strings.Join(choices, ", ")).
		WithRemedy("Name one by its UUID.")
}
