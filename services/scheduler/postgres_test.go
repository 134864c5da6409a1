//go:build interop

package scheduler

import (
	"testing"

	"github.com/stretchr/testify/suite"

	"github.com/serac-lakehouse/serac/services/internal/platform/sqldb/sqltest"
)

func TestOnPostgres(t *testing.T) { suite.Run(t, &world{newDatabase: sqltest.PostgresURL}) }
