//go:build interop

package store_test

import (
	"testing"

	"github.com/serac-lakehouse/serac/services/internal/platform/sqldb/sqltest"
)

func TestPostgres(t *testing.T) { suite(t, sqltest.PostgresURL) }
