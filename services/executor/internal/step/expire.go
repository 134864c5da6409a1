package step

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/executor/internal/gate"
	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/ownership"
	"github.com/serac-lakehouse/serac/services/internal/lake/reach"
	"github.com/serac-lakehouse/serac/services/internal/plan"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

// planExpiry records the floors even where it may expire nothing, since another Serac may not see the obstacle.
func (r *run) planExpiry(ctx context.Context, table *catalog.Table, made *proposal) error {
	floors, err := plan.FloorsOf(table.Properties(), r.rules)
	if err != nil {
		return err
	}
	expiry := &workerv1.Expiry{}
	switch obstacle := cmp.Or(floors.Held(), ownership.Permitted(table)); {
	case !r.rules.Expire.Enabled:
		made.Plan.Summary = "expire.enabled is false"
	case obstacle != nil:
		err = r.decline(made, obstacle)
	default:
		err = r.planRemovals(ctx, table, made, expiry)
	}
	if len(floors.Unrecorded) > 0 && fault.Is(err, fault.Failed) {
		made.Plan, expiry = &seracv1.Plan{Predicted: &seracv1.Effect{}, Warnings: []*seracv1.Problem{problemOf(err)}}, &workerv1.Expiry{}
		// Files that were proposed before the obstacle showed are still reachable, and the purge keeps them.
		err = nil
	}
	if expiry.Properties = floors.Unrecorded; proto.Size(expiry) > 0 {
		made.Plan.Predicted.FloorsRecorded = int64(len(floors.Unrecorded))
		made.Plan.Summary = describeExpiry(made.Plan.GetPredicted())
		made.commit, made.action = expiry, &seracv1.Action{Reason: made.Plan.GetSummary()}
	}
	return err
}

func (r *run) planRemovals(ctx context.Context, served *catalog.Table, made *proposal, expiry *workerv1.Expiry) error {
	table, err := served.Complete(ctx)
	if err != nil {
		return err
	}
	ledger := r.gate(made.GetTableUuid())
	if !r.GetDryRun() {
		if err := resolveLots(ctx, ledger, table); err != nil {
			return err
		}
	}
	allowed, err := r.allowance()
	if err != nil {
		return err
	}
	retention, err := plan.ExpireWithin(table.Metadata, table.Properties(), r.rules, r.now(), allowed)
	if err != nil {
		return err
	}
	made.Plan.Warnings, made.Plan.Summary = retention.Warnings(), describeIdle(retention)
	superseded, err := r.proveExpiry(ctx, table, retention, ledger)
	if err != nil {
		return err
	}
	// The walk reads every manifest. With nothing to free it serves only to show the pins, which a plan is asked for.
	if len(retention.Expired)+len(retention.AgedRefs)+len(superseded) == 0 && !r.GetDryRun() && !r.GetStepNamed() {
		return nil
	}
	reader := reach.NewReader(table.Store, table.Metadata)
	live, err := weighPins(ctx, reader, table, retention, made.Plan)
	if err == nil && r.rules.Expire.CleanMetadata {
		err = planUnused(ctx, reader, table, retention, expiry)
	}
	if err != nil {
		return err
	}
	expiry.Refs, made.Plan.Refs = retention.AgedRefs, retention.AgedRefs
	for i, snapshot := range retention.Expired {
		if expiry.SnapshotIds = append(expiry.SnapshotIds, snapshot.SnapshotID); i < maxListed {
			made.Plan.Snapshots = append(made.Plan.Snapshots, reach.Describe(&snapshot))
		}
	}
	freeing := &freeing{live: live, roots: ownership.RootsOf(table), proposal: ledger.Propose(ctx)}
	if err := freeing.run(ctx, table, retention, superseded, made.Plan); err != nil {
		return err
	}
	made.Plan.Predicted = &seracv1.Effect{
		SnapshotsExpired: int64(len(expiry.GetSnapshotIds())), RefsRemoved: int64(len(expiry.GetRefs())),
		SchemasRemoved: int64(len(expiry.GetSchemaIds())), SpecsRemoved: int64(len(expiry.GetSpecIds())),
		FilesFreed: freeing.proposal.Files, BytesFreed: freeing.proposal.Bytes,
	}
	made.Plan.Summary = cmp.Or(describeExpiry(made.Plan.GetPredicted()), made.Plan.GetSummary())
	return nil
}

// proveExpiry proves ownership if anything may go, and returns the old metadata files that can.
func (r *run) proveExpiry(ctx context.Context, table *catalog.Table, retention *plan.Retention, ledger gate.Gate) (old []ownership.MetadataFile, err error) {
	age, leavesOld := retention.Age, false
	if table.Properties().GetBool("write.metadata.delete-after-commit.enabled", false) {
		age = 0
	} else if r.rules.Expire.Defaults != "" {
		leavesOld = true // Other engines leave them to a sweep.
	}
	isOld := func(written time.Time) bool {
		return !leavesOld && !written.IsZero() && r.now().Sub(written) >= max(age, retention.Floors.Minimum)
	}
	claim, expires := r.claim(table), len(retention.Expired)+len(retention.AgedRefs) > 0
	if !expires && !ownership.MayHaveSuperseded(table) {
		return nil, nil
	}
	if claim.MetadataFiles, err = ownership.ListMetadataFiles(ctx, table); err != nil {
		return nil, err
	}
	held, err := ledger.Held(ctx)
	if err != nil {
		return nil, err
	}
	for _, entry := range ownership.BeforeLog(table, claim.MetadataFiles) {
		if !expires && !held.Has(entry.Location()) {
			info, err := entry.Info()
			expires = err == nil && isOld(info.ModTime)
		}
	}
	if !expires {
		return nil, nil
	}
	lineage, err := r.prover.Prove(ctx, claim)
	if err != nil {
		return nil, err
	}
	for _, file := range lineage.Superseded {
		if isOld(file.ModTime) && !held.Has(file.Location) {
			old = append(old, file)
		}
	}
	return old, nil
}

func planUnused(ctx context.Context, reader *reach.Reader, table *catalog.Table, retention *plan.Retention, expiry *workerv1.Expiry) error {
	schemas, specs, err := plan.Unused(ctx, table.Metadata, retention, reader, reach.Uses{})
	for _, id := range schemas {
		expiry.SchemaIds = append(expiry.SchemaIds, int32(id))
	}
	for _, id := range specs {
		expiry.SpecIds = append(expiry.SpecIds, int32(id))
	}
	return err
}

func describeIdle(retention *plan.Retention) string {
	snapshots := len(retention.Retained())
	if snapshots <= 1 {
		return words.Count(snapshots, "snapshot")
	}
	age := "any age"
	if retention.Age < 100*365*policy.Day {
		age = policy.FormatDuration(retention.Age)
	}
	return fmt.Sprintf("%s, and retention keeps them all (%s, and the last %d)", words.Count(snapshots, "snapshot"), age, retention.Count)
}

func describeExpiry(effect *seracv1.Effect) string {
	var removed, parts []string
	for _, count := range []struct {
		number int64
		noun   string
	}{{effect.GetSnapshotsExpired(), "snapshot"}, {effect.GetRefsRemoved(), "ref"}, {effect.GetSchemasRemoved(), "schema"}, {effect.GetSpecsRemoved(), "partition spec"}} {
		if count.number > 0 {
			removed = append(removed, words.Count(count.number, count.noun))
		}
	}
	if len(removed) > 0 {
		parts = append(parts, "expire "+strings.Join(removed, ", "))
	}
	if effect.GetFilesFreed() > 0 {
		parts = append(parts, fmt.Sprintf("free %s in %s", words.Size(effect.GetBytesFreed()), words.Count(effect.GetFilesFreed(), "file")))
	}
	if effect.GetFloorsRecorded() > 0 {
		parts = append(parts, "record "+words.Count(effect.GetFloorsRecorded(), "floor")+" on the table")
	}
	return strings.Join(parts, "; ")
}
