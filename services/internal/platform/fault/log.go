package fault

import (
	"context"
	"log/slog"
)

// FirstLogger returns a function that takes each outcome of a loop, and logs only the first of a series of failures.
// One that comes after ctx has ended is not logged. The function is for one goroutine.
func FirstLogger(log *slog.Logger, message string) func(ctx context.Context, err error) {
	failing := false
	return func(ctx context.Context, err error) {
		if err != nil && !failing && ctx.Err() == nil {
			details := []any{"error", err}
			if remedy := RemedyOf(err); remedy != "" {
				details = append(details, "remedy", remedy)
			}
			log.Warn(message, details...)
		}
		failing = err != nil
	}
}
