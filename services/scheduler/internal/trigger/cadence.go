package trigger

import (
	"cmp"
	"time"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

const (
	shortestScanGap = 5 * time.Second
	// commitsPerScan trades freshness against work: a scan of a changed table reads its manifests.
	commitsPerScan = 3
	// mostIdleIntervals bounds how long a table that wakes from a long sleep goes unseen.
	mostIdleIntervals = 8
)

// NextScan returns when to look again at a table that has just been scanned.
func NextScan(table *seracv1.Table, interval time.Duration, now time.Time) time.Time {
	signals, shortest := table.GetHealth().GetSignals(), min(shortestScanGap, interval)
	written := cmp.Or(signals.GetWriteTime(), signals.GetNewestSnapshotTime())
	if table.GetProblem() != nil || written == nil {
		return now.Add(interval)
	}
	// A table that is loaded daily never slows down. Any other gains an interval for each two days of quiet.
	idle := max(0, now.Sub(written.AsTime()))
	gap := interval * min(1+idle/(2*policy.Day), mostIdleIntervals)
	if rate := signals.GetCommitsPerHour(); rate > 0 {
		// The rate is the last day's, and the quiet since shows sooner that a writer has stopped.
		pace := min(commitsPerScan*float64(time.Hour)/rate, float64(gap))
		gap = min(gap, max(time.Duration(pace), idle, shortest))
	}
	if change := table.GetHealth().GetWork().GetChangeTime(); change != nil {
		gap = min(gap, max(change.AsTime().Sub(now), min(time.Second, interval)))
	}
	return now.Add(gap)
}
