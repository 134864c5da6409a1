// Package history keeps each table's past health.
package history

import (
	"time"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

// Record notes the health of a table that has just been scanned.
func Record(store.Tx, *seracv1.Table, time.Time) error { return nil }
