//go:build interop

package e2e_test

import (
	"testing"

	"github.com/serac-lakehouse/serac/services/internal/platform/sqldb/sqltest"
)

func TestFleetOnPostgres(t *testing.T) { testFleet(t, sqltest.PostgresURL(t)) }
