package registry

import (
	"context"
	"slices"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/ledger"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

// resumeBatch is how many tables Resumed is told of in one transaction.
const resumeBatch = 256

// Resume releases the matching tables that were set aside, dropped ones too, and returns their names.
// Resumed is told of every matching table, set aside or not.
func (r *Registry) Resume(ctx context.Context, match policy.Match) (names []string, err error) {
	tables, err := r.Store.Read(ctx).TablesSetAside(match)
	if err != nil {
		return nil, err
	}
	for _, table := range tables {
		if err := r.Store.Write(ctx, func(tx store.Tx) error { return resume(tx, table) }); err != nil {
			return nil, err
		}
		r.Log.Info("table resumed", "table", policy.NameOf(table))
		names = append(names, policy.NameOf(table))
	}
	return names, r.tellResumed(ctx, match)
}

func (r *Registry) tellResumed(ctx context.Context, match policy.Match) error {
	if r.Resumed == nil {
		return nil
	}
	var names []string
	for table, err := range r.Store.Read(ctx).Tables(match, "") {
		if err != nil {
			return err
		}
		names = append(names, table.View.Name)
	}
	for batch := range slices.Chunk(names, resumeBatch) {
		err := r.Store.Write(ctx, func(tx store.Tx) error {
			for _, name := range batch {
				table, err := tx.Table(name)
				if table != nil {
					err = r.Resumed(tx, table.View)
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// resume withdraws the unconfirmed lots. One of them may be why the table was set aside, and would do so again.
func resume(tx store.Tx, table *seracv1.TableIdentity) error {
	lots, err := ledger.ScopeOf(table, false).Live(tx.Reader)
	for _, lot := range lots {
		if err == nil && lot.State == store.Unconfirmed {
			err = tx.WithdrawLot(lot.ID)
		}
	}
	if err != nil {
		return err
	}
	return tx.Resume(table)
}
