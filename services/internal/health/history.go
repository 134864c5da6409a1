package health

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/apache/iceberg-go/table"
	"google.golang.org/protobuf/types/known/timestamppb"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/plan"
)

const (
	oldSnapshots = "old-snapshots"
	rateWindow   = 24 * time.Hour
	// The retention of a table that sets none.
	defaultSnapshotAge = 7 * 24 * time.Hour
	defaultRetainLast  = 10
)

// measureHistory fills in the signals that need only the list of snapshots, and returns what it finds.
func measureHistory(signals *seracv1.Signals, metadata table.Metadata, now time.Time) []*seracv1.Finding {
	snapshots := metadata.Snapshots()
	if len(snapshots) == 0 {
		return nil
	}
	snapshots = slices.SortedFunc(slices.Values(snapshots), func(a, b table.Snapshot) int { return cmp.Compare(a.TimestampMs, b.TimestampMs) })
	oldest := time.UnixMilli(snapshots[0].TimestampMs)
	signals.Snapshots = int64(len(snapshots))
	signals.OldestSnapshotTime = timestamppb.New(oldest)
	signals.NewestSnapshotTime = timestamppb.New(time.UnixMilli(snapshots[len(snapshots)-1].TimestampMs))

	recent := 0
	for _, snapshot := range snapshots {
		changedRows := snapshot.Summary == nil || snapshot.Summary.Operation != table.OpReplace
		if changedRows && now.Sub(time.UnixMilli(snapshot.TimestampMs)) < rateWindow {
			recent++
		}
	}
	// A young table's rate is over its own life, but not over less than an hour.
	signals.CommitsPerHour = float64(recent) / max(time.Hour, min(rateWindow, now.Sub(oldest))).Hours()

	expirable := countExpirable(metadata, now)
	if expirable == 0 {
		return nil
	}
	return []*seracv1.Finding{{
		Code: oldSnapshots, Step: seracv1.Step_STEP_EXPIRE, Penalty: surplusPenalty(25, expirable, signals.GetSnapshots()),
		Summary: fmt.Sprintf("%s past the table's retention", plan.Count(expirable, "snapshot")),
		Remedy:  "Expire them with your engine, such as Spark's expire_snapshots: Serac does not run this step.",
	}}
}

func countExpirable(metadata table.Metadata, now time.Time) int64 {
	properties := metadata.Properties()
	if !properties.GetBool("gc.enabled", true) {
		return 0
	}
	tableAge, err := strconv.ParseInt(properties["history.expire.max-snapshot-age-ms"], 10, 64)
	if err != nil {
		tableAge = defaultSnapshotAge.Milliseconds()
	}
	tableCount := properties.GetInt("history.expire.min-snapshots-to-keep", defaultRetainLast)

	byID, expirable := map[int64]table.Snapshot{}, map[int64]bool{}
	for _, snapshot := range metadata.Snapshots() {
		if byID[snapshot.SnapshotID] = snapshot; now.UnixMilli()-snapshot.TimestampMs > tableAge {
			expirable[snapshot.SnapshotID] = true
		}
	}
	for _, ref := range metadata.Refs() {
		delete(expirable, ref.SnapshotID)
		age, count := *cmp.Or(ref.MaxSnapshotAgeMs, &tableAge), *cmp.Or(ref.MinSnapshotsToKeep, &tableCount)
		snapshot, found := byID[ref.SnapshotID]
		for depth := 0; found && ref.SnapshotRefType == table.BranchRef && depth < len(byID); depth++ {
			if depth >= count && now.UnixMilli()-snapshot.TimestampMs > age {
				break
			}
			if delete(expirable, snapshot.SnapshotID); snapshot.ParentSnapshotID == nil {
				break
			}
			snapshot, found = byID[*snapshot.ParentSnapshotID]
		}
	}
	return int64(len(expirable))
}
