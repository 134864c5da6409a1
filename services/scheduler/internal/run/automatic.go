package run

import (
	"context"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

// Automatic is a run that a trigger asks for.
type Automatic struct {
	Table   *seracv1.Table
	Steps   []seracv1.Step
	Trigger seracv1.Trigger
	Reason  string
	// MaxBytes, unless 0, is about the most that the run may rewrite.
	MaxBytes int64
	// Admit runs in the transaction that records the run, once the run holds its table. An error undoes it.
	Admit func(tx store.Tx, runID string) error
}

// StartAutomatic is a fault.Stale if the table has a run, under way or awaiting approval, and a fault.Unsafe if it may not be changed.
func (r *Runner) StartAutomatic(ctx context.Context, asked Automatic) (*seracv1.Run, error) {
	return r.start(ctx, order{table: asked.Table, steps: asked.Steps})
}
