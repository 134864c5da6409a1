//go:build !shiftedclock

// Package clock is the time by which Serac judges the age of files and snapshots.
package clock

import "time"

// Now is the system's time.
func Now() time.Time { return time.Now() }
