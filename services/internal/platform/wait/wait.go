// Package wait pauses until a time has passed or a context has ended.
package wait

import (
	"context"
	"net/http"
	"strconv"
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

// RetryAfter reads that HTTP header, which holds seconds or a date. It is zero for anything else, and for the past.
func RetryAfter(header string, now time.Time) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(header); err == nil {
		return max(date.Sub(now), 0)
	}
	return 0
}
