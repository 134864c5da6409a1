package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/apache/iceberg-go/table"

	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
	"github.com/serac-lakehouse/serac/services/internal/lake/partition"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

const (
	// patience is how many settle times a hot partition gets to go quiet, before its older files are taken anyway.
	// Most batch loads end within that, and are then rewritten once.
	patience = 3
	// coldAfter is when a partition is taken to be complete, so that its size tiers are worth merging into one.
	coldAfter = 2 * policy.Day
	// tierRatio is how much larger than each input an output must be. From 1 MiB to 512 that is five rewrites.
	tierRatio = 4
)

// Activity is what writers have lately done to each partition, by which automatic runs pace themselves.
type Activity struct {
	options policy.Compact
	now     time.Time
	// writes has the snapshots that were not maintenance.
	writes     map[int64]write
	partitions map[partition.Key]*pulse
	// yieldUntil is when waiting for row-level writers ends.
	yieldUntil time.Time
}

type write struct {
	time     time.Time
	rowLevel bool
}

// pulse has the times of a partition's commits. Those of expired snapshots are long ago.
type pulse struct {
	// oldestSmall is the oldest write of a file that is still small.
	oldestSmall, lastWrite, lastRowLevel, lastChange time.Time
}

// IsOurs reports whether Serac made a snapshot.
func IsOurs(snapshot *table.Snapshot) bool {
	return snapshot.Summary != nil && snapshot.Summary.Properties["engine-name"] == "serac"
}

// IsWrite reports whether a snapshot changed rows, which even our overwrites do not.
func IsWrite(snapshot *table.Snapshot) bool {
	return snapshot.Summary == nil || snapshot.Summary.Operation != table.OpReplace && !IsOurs(snapshot)
}

// isRowLevel knows a DELETE, UPDATE or MERGE, which fails if a file that it has read is rewritten before it commits.
// An upsert by equality deletes reads none.
func isRowLevel(snapshot *table.Snapshot) bool {
	summary := snapshot.Summary
	return summary != nil && IsWrite(snapshot) && summary.Operation != table.OpAppend &&
		summary.Properties.GetInt("added-equality-deletes", 0) == 0 && summary.Properties["flink.job-id"] == ""
}

// ActivityOf reads a table's activity from its files and the snapshots that added them.
func ActivityOf(inv *inventory.Inventory, options policy.Compact, band Band, now time.Time) *Activity {
	a := &Activity{options: options, now: now, writes: map[int64]write{}, partitions: map[partition.Key]*pulse{}}
	snapshots, times := inv.Table.Metadata.Snapshots(), map[int64]time.Time{}
	for _, snapshot := range snapshots {
		if times[snapshot.SnapshotID] = commitTime(&snapshot); IsWrite(&snapshot) {
			a.writes[snapshot.SnapshotID] = write{time: commitTime(&snapshot), rowLevel: isRowLevel(&snapshot)}
		}
	}
	touch := func(key partition.Key, snapshotID int64, isSmall bool) {
		beat, written := a.partitions[key], a.writes[snapshotID]
		if beat == nil {
			beat = &pulse{}
			a.partitions[key] = beat
		}
		beat.lastChange, beat.lastWrite = later(beat.lastChange, times[snapshotID]), later(beat.lastWrite, written.time)
		if written.rowLevel {
			beat.lastRowLevel = later(beat.lastRowLevel, written.time)
		}
		if _, isKnown := times[snapshotID]; isSmall && !isKnown {
			beat.oldestSmall = time.Unix(0, 0)
		} else if isSmall {
			beat.oldestSmall = earlier(beat.oldestSmall, written.time)
		}
	}
	for _, manifest := range inv.Manifests {
		for _, file := range manifest.Files {
			touch(file.Partition, file.SnapshotID, file.Kind != inventory.Data || band.Small(file))
		}
		for removal := range manifest.Removals {
			touch(removal.Partition, removal.SnapshotID, false)
		}
	}
	a.yieldUntil = waitingSince(snapshots, options).Add(options.MaxWait)
	return a
}

// waitingSince is when row-level writers last left a gap of a settle time, or when we last stopped waiting for them.
// A rewrite within the wait was of other partitions, and does not start it again.
func waitingSince(snapshots []table.Snapshot, options policy.Compact) (since time.Time) {
	slices.SortFunc(snapshots, func(a, b table.Snapshot) int { return cmp.Compare(a.TimestampMs, b.TimestampMs) })
	var last time.Time
	// Writers that were at work when the history begins are taken to have had their time. To count from there would
	// put the end of the wait off with each expiry.
	if len(snapshots) > 0 && (snapshots[0].ParentSnapshotID != nil || snapshots[0].SequenceNumber > 1) {
		last = commitTime(&snapshots[0])
	}
	for _, snapshot := range snapshots {
		switch at := commitTime(&snapshot); {
		case isRowLevel(&snapshot):
			if at.Sub(last) > options.SettleTime {
				since = at
			}
			last = at
		case IsOurs(&snapshot) && snapshot.Summary.Properties["deleted-data-files"] != "" && at.Sub(since) >= options.MaxWait:
			since = at
		}
	}
	return since
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// earlier takes the zero time for none.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func (a *Activity) settled(written time.Time) bool { return a.now.Sub(written) >= a.options.SettleTime }

// Contended reports whether a partition is left to its row-level writers for now.
func (a *Activity) Contended(key partition.Key) bool {
	beat := a.partitions[key]
	return beat != nil && !a.settled(beat.lastRowLevel) && a.now.Before(a.yieldUntil)
}

// Ready reports whether an automatic run may rewrite a file now.
func (a *Activity) Ready(file *inventory.File) bool {
	beat := a.partitions[file.Partition]
	switch {
	case a.settled(beat.lastWrite):
		return true
	case a.Contended(file.Partition):
		return false
	default:
		return a.settled(a.writes[file.SnapshotID].time) && !a.now.Before(a.patienceEnd(beat))
	}
}

func (a *Activity) patienceEnd(beat *pulse) time.Time {
	return beat.oldestSmall.Add(patience * a.options.SettleTime)
}

// Waiting says why some of the files are not ready, or is empty.
func (a *Activity) Waiting(files []*inventory.File) string {
	hot, contended := map[partition.Key]bool{}, map[partition.Key]bool{}
	for _, file := range files {
		if a.Contended(file.Partition) {
			contended[file.Partition] = true
		} else if !a.Ready(file) {
			hot[file.Partition] = true
		}
	}
	switch {
	case len(contended) > 0:
		return fmt.Sprintf("row-level writers are active in %s; runs wait for them until %s (compact.max-wait)",
			words.Count(len(contended), "partition"), a.yieldUntil.UTC().Format("15:04 UTC"))
	case len(hot) > 0:
		return fmt.Sprintf("%s written in the last %s (compact.settle-time)", words.Count(len(hot), "partition"), policy.FormatDuration(a.options.SettleTime))
	default:
		return ""
	}
}

// NextChange is the next time at which an automatic plan may differ although the table stands still, or zero.
func (a *Activity) NextChange() (next time.Time) {
	consider := func(at time.Time) {
		if at.After(a.now) {
			next = earlier(next, at)
		}
	}
	for key, beat := range a.partitions {
		consider(beat.lastChange.Add(coldAfter))
		if !a.settled(beat.lastWrite) {
			consider(beat.lastWrite.Add(a.options.SettleTime))
			consider(a.patienceEnd(beat))
		}
		if a.Contended(key) {
			consider(beat.lastRowLevel.Add(a.options.SettleTime))
			consider(a.yieldUntil)
		}
	}
	return next
}

// tier returns the small files of a partition that are worth merging while it still grows: the most, from the smallest
// up, that make an output several times the largest of them, or one that is well-sized.
func (a *Activity) tier(key partition.Key, small []*inventory.File, band Band) []*inventory.File {
	if a.now.Sub(a.partitions[key].lastChange) >= coldAfter {
		return small
	}
	slices.SortFunc(small, func(a, b *inventory.File) int { return cmp.Or(cmp.Compare(a.Size, b.Size), inventory.CompareAge(a, b)) })
	ratio, total := max(1.5, min(tierRatio, float64(a.options.MinInputFiles-1))), inventory.TotalBytes(small)
	for len(small) > 0 && total < band.Min && float64(total) < ratio*float64(small[len(small)-1].Size) {
		total, small = total-small[len(small)-1].Size, small[:len(small)-1]
	}
	return small
}
