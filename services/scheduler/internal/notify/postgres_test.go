//go:build interop

package notify

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/stretchr/testify/suite"
	"google.golang.org/protobuf/types/known/timestamppb"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/sqldb/sqltest"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

func TestOnPostgres(t *testing.T) { suite.Run(t, &outbox{newDatabase: sqltest.Postgres}) }

func TestOnPostgresASlowTransactionHoldsUpNoOtherAndIsNotSkipped(t *testing.T) {
	ctx := t.Context()
	state, err := store.New(ctx, sqltest.Postgres(t))
	require.NoError(t, err)
	add := func(tx store.Tx, table string) error {
		require.NoError(t, tx.AddAudit(&seracv1.AuditEntry{Subject: table, ActionTime: timestamppb.Now()}))
		return tx.AddEvent(&seracv1.Event{Table: table, EventTime: timestamppb.Now()})
	}
	requireNext := func(after int64, table string) {
		require.NoError(t, state.Order(ctx, store.AuditJournal))
		require.NoError(t, state.Order(ctx, store.EventJournal))
		events, err := state.Read(ctx).Events(after)
		require.NoError(t, err)
		require.Len(t, events, 1)
		require.Equal(t, table, events[0].View.Table)
		var subjects []string
		for entry, err := range state.Read(ctx).Audit(store.AuditFilter{}, after) {
			require.NoError(t, err)
			subjects = append(subjects, entry.Subject)
		}
		require.Equal(t, []string{table}, subjects)
	}
	require.NoError(t, state.Write(ctx, func(slow store.Tx) error {
		require.NoError(t, add(slow, "slow"))
		require.NoError(t, state.Write(ctx, func(quick store.Tx) error { return add(quick, "quick") }))
		requireNext(0, "quick")
		return nil
	}))
	requireNext(1, "slow")
}
