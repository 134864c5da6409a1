//go:build interop

package sqldb_test

import (
	"database/sql"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/sqldb/sqltest"
)

func TestOnPostgres(t *testing.T) { conformance(t, sqltest.PostgresURL, "postgres") }

func TestALostPostgresConnectionIsTransient(t *testing.T) {
	db := sqltest.Postgres(t)
	err := db.Tx(t.Context(), func(tx *sql.Tx) error {
		_, err := tx.Exec("SELECT pg_terminate_backend(pg_backend_pid())")
		return err
	})
	require.Equal(t, fault.Transient, fault.ClassOf(err), err)
	require.NoError(t, db.Tx(t.Context(), func(*sql.Tx) error { return nil }))
}
