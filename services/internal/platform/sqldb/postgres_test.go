//go:build interop

package sqldb_test

import (
	"testing"

	"github.com/serac-lakehouse/serac/services/internal/platform/sqldb/sqltest"
)

func TestOnPostgres(t *testing.T) { conformance(t, sqltest.PostgresURL, "postgres") }
