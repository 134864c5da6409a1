// Package wait pauses until a time has passed or a context has ended.
package wait

import (
	"context"
	"time"
)

// For returns nil after the pause, or the context's error if that ends first.
func For(ctx context.Context, pause time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pause):
		return nil
	}
}

// Repeat does a chore now and after each pause, until ctx ends.
func Repeat(ctx context.Context, pause time.Duration, chore func()) {
	for ctx.Err() == nil {
		chore()
		_ = For(ctx, pause)
	}
}
