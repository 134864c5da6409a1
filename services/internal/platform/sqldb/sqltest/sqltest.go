// Package sqltest gives each test an empty database. PostgreSQL needs the build tag interop.
package sqltest

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/serac-lakehouse/serac/services/internal/platform/sqldb"
)

// SQLite opens an empty SQLite database that lasts as long as the test.
func SQLite(t testing.TB) *sqldb.DB { return Open(t, SQLiteURL(t)) }

// SQLiteURL names an empty SQLite database that lasts as long as the test.
func SQLiteURL(t testing.TB) string { return filepath.Join(t.TempDir(), "test.db") }

// Open opens a database until the test ends.
func Open(t testing.TB, url string) *sqldb.DB {
	t.Helper()
	db, err := sqldb.Open(t.Context(), url)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return db
}
