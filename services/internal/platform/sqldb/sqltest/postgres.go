//go:build interop

package sqltest

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/serac-lakehouse/serac/services/internal/platform/sqldb"
)

// Postgres opens an empty database that lasts as long as the test. make interop runs the tests with Postgres in their names.
func Postgres(t testing.TB) *sqldb.DB { return Open(t, PostgresURL(t)) }

// PostgresURL creates an empty database on the server at TEST_POSTGRES_URL, and drops it when the test ends.
func PostgresURL(t testing.TB) string {
	t.Helper()
	server := os.Getenv("TEST_POSTGRES_URL")
	require.NotEmpty(t, server, "set TEST_POSTGRES_URL, or run make interop")
	admin := Open(t, server)
	name := "serac_" + strings.ToLower(rand.Text())
	_, err := admin.ExecContext(t.Context(), "CREATE DATABASE "+name)
	require.NoError(t, err)
	t.Cleanup(func() {
		_, err := admin.ExecContext(context.Background(), "DROP DATABASE "+name+" WITH (FORCE)")
		require.NoError(t, err)
	})
	database, err := url.Parse(server)
	require.NoError(t, err)
	database.Path = "/" + name
	return database.String()
}
