package step

import (
	"context"
	"fmt"
	"slices"

	"github.com/apache/iceberg-go/table"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/executor/internal/commit"
	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
	"github.com/serac-lakehouse/serac/services/internal/lake/ownership"
	"github.com/serac-lakehouse/serac/services/internal/lake/reach"
	"github.com/serac-lakehouse/serac/services/internal/plan"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

const (
	// maxWholeTrial is the size, in target files, of the largest unpartitioned table that is worth rewriting twice.
	maxWholeTrial = 16
	withoutTrial  = "Apply the order with no trial, and with layout.trial set to false."
)

func (r *run) trialBranch() commit.TrialBranch {
	return commit.TrialBranch{Name: r.GetTrialBranch(), From: r.rules.Branch}
}

// planTrialBranch makes every refusal that it can, while the trial has cost nothing.
func (r *run) planTrialBranch(ctx context.Context, source *catalog.Table, made *proposal) error {
	if _, err := r.layout().Edit(source.Metadata, r.rules); err != nil {
		return err
	}
	if err := commit.MayDiscardTrial(source, r.rules); err != nil {
		return fault.New(fault.Failed, "a trial's files could never be deleted: %s", fault.Message(err)).WithRemedy(withoutTrial)
	}
	if !r.rules.Compact.Enabled {
		return fault.New(fault.Failed, "a trial rewrites files, and compact.enabled is false").WithRemedy(withoutTrial)
	}
	inv, err := r.inventory(ctx, source)
	if err != nil {
		return err
	}
	if err := r.checkTrialPartition(inv); err != nil {
		return err
	}
	if floors, _ := plan.FloorsOf(source.Properties(), r.rules); floors.Minimum > 0 {
		made.warn(fmt.Sprintf("expire.minimum will keep the trial's branch and files for %s", policy.FormatDuration(floors.Minimum)), "An expiry then removes them.")
	}
	made.Plan.Predicted.RefsAdded = 1
	made.commitOnce(fmt.Sprintf("make the branch %s at the head of %s", r.GetTrialBranch(), r.rules.Branch))
	return nil
}

func (r *run) checkTrialPartition(inv *inventory.Inventory) error {
	var bytes int64
	for key, files := range inventory.ByPartition(inv.Data) {
		if inv.Specs[key.SpecID].Label(key) == r.GetPartition() {
			bytes += inventory.TotalBytes(files)
		}
	}
	band, err := plan.BandOf(inv, r.rules.Compact)
	switch limit := maxWholeTrial * band.Target; {
	case err != nil:
		return err
	case bytes == 0:
		return fault.New(fault.Failed, "the table has no partition with files to try the order on").WithRemedy(withoutTrial)
	case r.GetPartition() == "" && bytes > limit:
		return fault.New(fault.Failed, "the table is unpartitioned, so a trial would rewrite all %s of it, and the most is %s", words.Size(bytes), words.Size(limit)).
			WithRemedy(withoutTrial)
	default:
		return nil
	}
}

// planTrialEnd has the trial judged, and then drops its branch whatever the verdict.
func (r *run) planTrialEnd(ctx context.Context, served *catalog.Table, made *proposal) error {
	branch := r.GetTrialBranch()
	if r.GetDryRun() {
		made.commitOnce("replay the workload on " + branch + ", and then drop it and free the files that were written there")
		return nil
	}
	verdict, err := r.ledger.ConcludeTrial(ctx, &workerv1.ConcludeTrialRequest{Lease: r.GetLease()})
	if err != nil {
		return err
	}
	if made.Plan.Summary = "not passed: " + verdict.GetReason(); verdict.GetPassed() {
		made.Plan.Summary = "passed: " + verdict.GetReason()
	}
	source, err := served.Complete(ctx)
	if err != nil {
		return err
	}
	if _, exists := plan.RefsOf(source.Metadata)[branch]; !exists {
		made.warn("someone else has removed the branch "+branch, "An expiry removes any snapshots that are left of it.")
		return nil
	}
	own, err := commit.TrialSnapshots(source, r.rules, branch, r.GetRunId())
	if err == nil && len(own) > 0 {
		err = r.proveTrial(ctx, source)
	}
	if fault.Is(err, fault.Failed) {
		made.warn(fmt.Sprintf("the branch %s stays: %s", branch, fault.Message(err)),
			fmt.Sprintf("The first expiry that may do so removes it, once it is %s old.", policy.FormatDuration(commit.TrialAge)))
		return nil
	}
	if err != nil {
		return err
	}
	return r.freeTrial(ctx, source, own, made)
}

func (r *run) proveTrial(ctx context.Context, source *catalog.Table) (err error) {
	claim := r.claim(source)
	if claim.MetadataFiles, err = ownership.ListMetadataFiles(ctx, source); err == nil {
		_, err = r.prover.Prove(ctx, claim)
	}
	return err
}

// freeTrial is an expiry that retains every snapshot but the trial's.
func (r *run) freeTrial(ctx context.Context, source *catalog.Table, own []table.Snapshot, made *proposal) error {
	expiry := &workerv1.Expiry{Refs: []string{r.GetTrialBranch()}}
	made.Plan.Refs, made.Plan.Predicted = expiry.GetRefs(), &seracv1.Effect{RefsRemoved: 1, SnapshotsExpired: int64(len(own))}
	for _, snapshot := range own {
		expiry.SnapshotIds, made.Plan.Snapshots = append(expiry.SnapshotIds, snapshot.SnapshotID), append(made.Plan.Snapshots, reach.Describe(&snapshot))
	}
	if len(own) > 0 {
		others := slices.DeleteFunc(slices.Clone(source.Metadata.Snapshots()), func(snapshot table.Snapshot) bool {
			return slices.Contains(expiry.GetSnapshotIds(), snapshot.SnapshotID)
		})
		retention := &plan.Retention{Pins: []*plan.Pin{{Snapshots: others}}, Expired: own}
		live, err := weighPins(ctx, reach.NewReader(source.Store, source.Metadata), source, retention, made.Plan)
		if err != nil {
			return err
		}
		freeing := &freeing{live: live, roots: ownership.RootsOf(source), proposal: r.gate(made.GetTableUuid()).Propose(ctx)}
		if err := freeing.run(ctx, source, retention, nil, made.Plan); err != nil {
			return err
		}
		made.Plan.Predicted.FilesFreed, made.Plan.Predicted.BytesFreed = freeing.proposal.Files, freeing.proposal.Bytes
	}
	made.commit, made.action = expiry, &seracv1.Action{Reason: describeExpiry(made.Plan.GetPredicted())}
	made.Plan.Summary += "; " + made.action.GetReason()
	return nil
}

func (r *run) commitTrialEnd(ctx context.Context) (*workerv1.Report, error) {
	planned := &workerv1.Expiry{}
	if err := r.commitPayload(planned); err != nil {
		return nil, err
	}
	report, err := r.commitAmendment(ctx, commit.TrialEnd{Planned: planned, Branch: r.GetTrialBranch(), RunID: r.GetRunId(), Rules: r.completePolicy})
	if err == nil && len(report.GetCommit().GetStaleUnits()) == 0 {
		err = r.confirmExpiry(ctx, planned)
	}
	return report, err
}
