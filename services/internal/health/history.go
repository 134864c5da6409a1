package health

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/apache/iceberg-go/table"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/ownership"
	"github.com/serac-lakehouse/serac/services/internal/plan"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

const (
	rateWindow   = 24 * time.Hour
	notableWaste = 256 << 20
)

// The findings that can change with time alone.
const (
	oldSnapshots    = "old-snapshots"
	noExpiry        = "no-expiry"
	longRetention   = "long-retention"
	unrecordedFloor = "unrecorded-floor"
	otherMaintainer = "other-maintainer"
	readOnly        = "read-only-catalog"
)

func isOfHistory(finding *seracv1.Finding) bool {
	return slices.Contains([]string{oldSnapshots, noExpiry, longRetention, unrecordedFloor, otherMaintainer, readOnly}, finding.GetCode())
}

// measureHistory fills in the signals that need only the list of snapshots, and returns what it finds.
func measureHistory(signals *seracv1.Signals, source *catalog.Table, rules policy.Policy, now time.Time) []*seracv1.Finding {
	snapshots := source.Metadata.Snapshots()
	if len(snapshots) == 0 {
		return retentionFindings(signals, source, rules, now)
	}
	snapshots = slices.SortedFunc(slices.Values(snapshots), func(a, b table.Snapshot) int { return cmp.Compare(a.TimestampMs, b.TimestampMs) })
	oldest := time.UnixMilli(snapshots[0].TimestampMs)
	signals.Snapshots = int64(len(snapshots))
	signals.OldestSnapshotTime = timestamppb.New(oldest)
	signals.NewestSnapshotTime = timestamppb.New(time.UnixMilli(snapshots[len(snapshots)-1].TimestampMs))

	recent := 0
	signals.WriteTime, signals.WritesSinceMaintenance = nil, 0
	for _, snapshot := range snapshots {
		if plan.IsOurs(&snapshot) {
			signals.WritesSinceMaintenance = 0
		}
		if written := time.UnixMilli(snapshot.TimestampMs); plan.IsWrite(&snapshot) {
			signals.WriteTime, signals.WritesSinceMaintenance = timestamppb.New(written), signals.GetWritesSinceMaintenance()+1
			recent += countIf(now.Sub(written) < rateWindow)
		}
	}
	// A young table's rate is over its own life, but not over less than an hour.
	signals.CommitsPerHour = float64(recent) / max(time.Hour, min(rateWindow, now.Sub(oldest))).Hours()

	return retentionFindings(signals, source, rules, now)
}

func retentionFindings(signals *seracv1.Signals, source *catalog.Table, rules policy.Policy, now time.Time) (findings []*seracv1.Finding) {
	retention, err := plan.Expire(source.Metadata, source.Properties(), rules, now)
	if err != nil {
		return []*seracv1.Finding{{Code: noExpiry, Summary: "snapshots cannot expire: " + fault.Message(err), Remedy: fault.RemedyOf(err)}}
	}
	signals.RetentionAge = durationpb.New(max(retention.Age, retention.Floors.Minimum))
	if len(retention.Floors.Unrecorded) > 0 {
		findings = append(findings, &seracv1.Finding{
			Code: unrecordedFloor, Step: seracv1.Step_STEP_EXPIRE, Remedy: "Run the expire step, which records it.",
			Summary: "the policy's hold or expire.minimum is not yet recorded on the table, so a Serac with another configuration would not obey it",
		})
	}
	if burden := retention.Burden(); burden != nil {
		findings = append(findings, &seracv1.Finding{Code: longRetention, Summary: burden.GetMessage(), Remedy: burden.GetRemedy()})
	}
	expirable := int64(len(retention.Expired))
	if expirable == 0 || !rules.Expire.Enabled {
		return findings
	}
	summary := fmt.Sprintf("%s past the table's retention", words.Count(expirable, "snapshot"))
	if err := ownership.Permitted(source); err != nil {
		return append(findings, &seracv1.Finding{Code: noExpiry, Summary: summary + " cannot expire: " + fault.Message(err), Remedy: fault.RemedyOf(err)})
	}
	points := surplusPenalty(25, expirable, expirable+int64(len(retention.Retained())))
	// A few snapshots can hold most of a table's storage, as when each load overwrites the last.
	if held, needed := retention.Waste(); held >= notableWaste {
		points, summary = max(points, penalty(45*share(held, held+needed))), summary+", which hold about "+words.Size(held)
	}
	return append(findings, &seracv1.Finding{Code: oldSnapshots, Step: seracv1.Step_STEP_EXPIRE, Penalty: points, Summary: summary, Remedy: "Expire them."})
}

func countIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
