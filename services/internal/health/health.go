// Package health turns a table's metadata into signals, findings and a score.
//
// A finding lowers the score only if a planner would act on it, so a table that maintenance cannot improve is healthy.
package health

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/apache/iceberg-go/table"
	"google.golang.org/protobuf/proto"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
	"github.com/serac-lakehouse/serac/services/internal/plan"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

const (
	lowestHealthy = 80
	lowestWarning = 50
)

// Measure judges a table from its inventory.
func Measure(ctx context.Context, inv *inventory.Inventory, rules policy.Policy, now time.Time) (*seracv1.Health, error) {
	scope, err := plan.Where(ctx, inv, rules.Compact.Where, now)
	if err != nil {
		return nil, err
	}
	compaction, err := plan.Compact(inv, rules.Compact, scope)
	if err != nil {
		return nil, err
	}
	deletes, err := plan.Deletes(inv, rules.Deletes)
	if err != nil {
		return nil, err
	}
	manifests, err := plan.Manifests(inv, rules.Manifests)
	if err != nil {
		return nil, err
	}
	measured := &seracv1.Health{}
	measured.Signals, measured.Partitions = fileSignals(inv, compaction.Band, manifests.Fewest)
	measured.Findings = slices.Concat(
		compactionFindings(inv, compaction, measured.GetSignals()),
		deleteFindings(deletes, rules, measured.GetSignals()),
		manifestFindings(manifests, measured.GetSignals()),
		skewFindings(measured.GetSignals()),
	)
	return judge(measured, inv.Table, inv.Snapshot, rules, now), nil
}

// Uninterpreted is the health of a table whose manifests Serac cannot interpret, for the given reason.
func Uninterpreted(source *catalog.Table, head *table.Snapshot, rules policy.Policy, reason error, now time.Time) *seracv1.Health {
	return judge(&seracv1.Health{
		Signals:  &seracv1.Signals{},
		Findings: []*seracv1.Finding{{Code: "unsupported-table", Summary: "Serac rewrites nothing in this table: " + reason.Error()}},
	}, source, head, rules, now)
}

// Refresh brings the health of an unchanged table up to date. Only the age of its snapshots can have changed.
func Refresh(previous *seracv1.Health, source *catalog.Table, head *table.Snapshot, rules policy.Policy, now time.Time) *seracv1.Health {
	refreshed := proto.CloneOf(previous)
	refreshed.Findings = slices.DeleteFunc(refreshed.GetFindings(), isOfHistory)
	return judge(refreshed, source, head, rules, now)
}

// Excuse replaces the findings that a step would cure with the reasons that a run of it gave for leaving files alone.
func Excuse(health *seracv1.Health, step seracv1.Step, skips []*seracv1.Skip) {
	curable := func(finding *seracv1.Finding) bool { return finding.GetStep() == step }
	// What the other steps skip are files to delete, and no reason to keep a snapshot.
	if step >= seracv1.Step_STEP_COMPACT && slices.ContainsFunc(health.GetFindings(), curable) {
		health.Findings = append(slices.DeleteFunc(health.GetFindings(), curable), skipFindings(skips)...)
		score(health)
	}
}

func judge(health *seracv1.Health, source *catalog.Table, head *table.Snapshot, rules policy.Policy, now time.Time) *seracv1.Health {
	if head != nil {
		health.SnapshotId = head.SnapshotID
	}
	health.Findings = append(health.Findings, measureHistory(health.GetSignals(), source, rules, now)...)
	score(health)
	return health
}

func score(health *seracv1.Health) {
	slices.SortStableFunc(health.GetFindings(), func(a, b *seracv1.Finding) int { return cmp.Compare(b.GetPenalty(), a.GetPenalty()) })
	health.Score = 100
	for _, finding := range health.GetFindings() {
		health.Score = max(0, health.GetScore()-finding.GetPenalty())
		// A finding is as severe as the table would be with that finding alone.
		_, finding.Severity = grade(100 - finding.GetPenalty())
	}
	health.Status, _ = grade(health.GetScore())
}

func grade(score int32) (seracv1.HealthStatus, seracv1.Severity) {
	switch {
	case score >= lowestHealthy:
		return seracv1.HealthStatus_HEALTH_STATUS_HEALTHY, seracv1.Severity_SEVERITY_INFO
	case score >= lowestWarning:
		return seracv1.HealthStatus_HEALTH_STATUS_WARNING, seracv1.Severity_SEVERITY_WARNING
	default:
		return seracv1.HealthStatus_HEALTH_STATUS_CRITICAL, seracv1.Severity_SEVERITY_CRITICAL
	}
}
