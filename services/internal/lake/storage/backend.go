package storage

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// The rules that every backend shares.

// NewInfo reads the epoch, which some stores give for a time that they lack, as no time.
func NewInfo(size int64, modTime time.Time) Info {
	if modTime.Unix() <= 0 {
		return Info{Size: size}
	}
	return Info{Size: size, ModTime: modTime}
}

// RequireDirectory refuses a location that, as a prefix, would take in its neighbours: w/t1 begins w/t10.
func RequireDirectory(directory string) error {
	if !strings.HasSuffix(directory, "/") {
		return fault.New(fault.Failed, `list %s: a directory must end in "/"`, directory)
	}
	return nil
}

// MayDelete says why a backend must not start to delete a location now. The deadline is the scheduler's leave, so
// the clock is asked too: a process that wakes from a pause may run for a while before its timers fire.
func MayDelete(ctx context.Context, location string) error {
	err := ctx.Err()
	// Round drops the monotonic reading, which stands still while a machine sleeps.
	if deadline, has := ctx.Deadline(); err == nil && has && (time.Until(deadline) <= 0 || time.Until(deadline.Round(0)) <= 0) {
		err = context.DeadlineExceeded
	}
	switch {
	case err != nil:
		return fmt.Errorf("delete %s: %w", location, err)
	case strings.HasSuffix(location, "/"):
		return fault.New(fault.Failed, "delete %s: it is a directory", location)
	default:
		return nil
	}
}

// Failures returns the outcomes of a Delete as it reports them: nil if none is an error.
func Failures(outcomes []error) []error {
	if slices.ContainsFunc(outcomes, func(err error) bool { return err != nil }) {
		return outcomes
	}
	return nil
}
