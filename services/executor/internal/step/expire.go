package step

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/executor/internal/commit"
	"github.com/serac-lakehouse/serac/services/executor/internal/gate"
	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/ownership"
	"github.com/serac-lakehouse/serac/services/internal/lake/reach"
	"github.com/serac-lakehouse/serac/services/internal/plan"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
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
	reader := reach.NewReader(table.Store)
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
	age := retention.Age
	if table.Properties().GetBool("write.metadata.delete-after-commit.enabled", false) {
		age = 0
	}
	isOld := func(written time.Time) bool {
		return !written.IsZero() && r.now().Sub(written) >= max(age, retention.Floors.Minimum)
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

// weighPins walks the retained snapshots, the longest kept first, so that each file counts for what holds it longest.
func weighPins(ctx context.Context, reader *reach.Reader, table *catalog.Table, retention *plan.Retention, into *seracv1.Plan) (*reach.Live, error) {
	live, statistics := reach.NewLive(reader), reach.Statistics(table.Metadata)
	for _, pin := range retention.Pins {
		weighed := &seracv1.Pin{Reason: pin.Reason, Snapshots: int64(len(pin.Snapshots))}
		count := func(file reach.File) {
			weighed.Files, weighed.Bytes = weighed.GetFiles()+1, weighed.GetBytes()+file.Size
		}
		if err := live.AddSnapshots(ctx, pin.Snapshots, count); err != nil {
			return nil, err
		}
		for _, snapshot := range pin.Snapshots {
			for _, file := range statistics[snapshot.SnapshotID] {
				if live.Add(file.Location) {
					count(file)
				}
			}
		}
		if !pin.Until.IsZero() {
			weighed.EndTime = timestamppb.New(pin.Until)
		}
		if pin.Reason != "" && len(into.GetPins()) < maxListed {
			into.Pins = append(into.Pins, weighed)
		}
	}
	return live, nil
}

// freeing proposes what the expired snapshots reach and the retained ones do not.
type freeing struct {
	live     *reach.Live
	roots    ownership.Roots
	proposal *gate.Proposal
	skips    plan.Skips
	err      error
}

func (f *freeing) run(ctx context.Context, table *catalog.Table, retention *plan.Retention, superseded []ownership.MetadataFile, into *seracv1.Plan) error {
	expired := f.live.Beyond()
	// What a damaged snapshot alone named is left for the orphan sweep. Refusing would keep the damage for ever.
	damage, err := expired.AddReadable(ctx, retention.Expired, func(file reach.File) { f.add(file, nil) })
	if err != nil {
		return err
	}
	statistics := reach.Statistics(table.Metadata)
	for _, snapshot := range retention.Expired {
		for _, file := range statistics[snapshot.SnapshotID] {
			if expired.Add(file.Location) {
				f.add(file, nil)
			}
		}
	}
	for _, file := range superseded {
		f.add(reach.File{Location: file.Location, Size: file.Size, Kind: seracv1.FileKind_FILE_KIND_METADATA}, timestamppb.New(file.ModTime))
	}
	if into.Skips = f.skips; len(damage) > 0 {
		into.Warnings = append(into.Warnings, &seracv1.Problem{
			Message: fmt.Sprintf("%s of the expiring snapshots cannot be read: %s", plan.Count(len(damage), "file"), fault.Message(damage[0])),
			Remedy:  "The files that only those named are left for the orphans step.",
		})
	}
	return cmp.Or(f.err, f.proposal.Close())
}

func (f *freeing) add(file reach.File, written *timestamppb.Timestamp) {
	match, mismatch := f.live.Match(file.Location)
	example := strings.ToValidUTF8(file.Location, "\uFFFD")
	switch _, _, isHeld := f.roots.Holding(file.Location); {
	case match == reach.Exact:
	case !isHeld:
		f.skips.Add("they are outside the table's locations", example)
	case mismatch != nil:
		f.err = mismatch
	case match == reach.Near:
		f.skips.Add("a live file has nearly the same path", example)
	case example != file.Location:
		f.skips.Add("the name is not UTF-8", example)
	default:
		f.proposal.Add(&workerv1.LedgerFile{Location: file.Location, Size: file.Size, Kind: file.Kind, ModifyTime: written})
	}
}

func describeIdle(retention *plan.Retention) string {
	snapshots := len(retention.Retained())
	if snapshots <= 1 {
		return plan.Count(snapshots, "snapshot")
	}
	age := "any age"
	if retention.Age < 100*365*policy.Day {
		age = policy.FormatDuration(retention.Age)
	}
	return fmt.Sprintf("%s, and retention keeps them all (%s, and the last %d)", plan.Count(snapshots, "snapshot"), age, retention.Count)
}

func describeExpiry(effect *seracv1.Effect) string {
	var removed, parts []string
	for _, count := range []struct {
		number int64
		noun   string
	}{{effect.GetSnapshotsExpired(), "snapshot"}, {effect.GetRefsRemoved(), "ref"}, {effect.GetSchemasRemoved(), "schema"}, {effect.GetSpecsRemoved(), "partition spec"}} {
		if count.number > 0 {
			removed = append(removed, plan.Count(count.number, count.noun))
		}
	}
	if len(removed) > 0 {
		parts = append(parts, "expire "+strings.Join(removed, ", "))
	}
	if effect.GetFilesFreed() > 0 {
		parts = append(parts, fmt.Sprintf("free %s in %s", plan.Size(effect.GetBytesFreed()), plan.Count(effect.GetFilesFreed(), "file")))
	}
	if effect.GetFloorsRecorded() > 0 {
		parts = append(parts, "record "+plan.Count(effect.GetFloorsRecorded(), "floor")+" on the table")
	}
	return strings.Join(parts, "; ")
}

func (r *run) commitExpiry(ctx context.Context) (*workerv1.Report, error) {
	planned := &workerv1.Expiry{}
	if err := r.commitPayload(planned); err != nil {
		return nil, err
	}
	request := r.commitRequest()
	request.Amendment = commit.Expiry{Planned: planned, Rules: r.completePolicy, Now: r.now, Uses: reach.Uses{}}
	report, err := commit.Run(ctx, request)
	if fault.Is(err, fault.Failed) && fault.RemedyOf(err) == "" && len(planned.GetSchemaIds())+len(planned.GetSpecIds()) > 0 {
		err = fault.New(fault.Failed, "%w", err).WithRemedy("An older catalog cannot remove schemas or specs. Set expire.clean-metadata to false.")
	}
	if err == nil && len(report.GetStaleUnits()) == 0 {
		err = r.confirmExpiry(ctx, planned)
	}
	return &workerv1.Report{Result: &workerv1.Report_Commit{Commit: report}}, err
}

// confirmExpiry withdraws the task's lot unless the expiry is known to have cost no ref. The report releases it.
func (r *run) confirmExpiry(ctx context.Context, planned *workerv1.Expiry) error {
	table, err := r.load(ctx)
	if err != nil {
		return err
	}
	confirmed, err := commit.ConfirmExpiry(ctx, table, planned)
	if confirmed || err != nil {
		return err
	}
	return resolveLots(ctx, r.gate(r.GetTable().GetUuid()), table)
}

// resolveLots finds out what became of the expiries whose executors never said. The files of one that cannot be
// confirmed come off the ledger, and are orphans if it did land.
func resolveLots(ctx context.Context, ledger gate.Gate, table *catalog.Table) error {
	lots, err := ledger.Lots(ctx)
	if err != nil {
		return err
	}
	for _, lot := range lots {
		if !lot.GetUnconfirmed() {
			continue
		}
		planned := &workerv1.Expiry{}
		if err := proto.Unmarshal(lot.GetEvidence(), planned); err != nil {
			return fmt.Errorf("read the evidence of lot %s: %w", lot.GetId(), err)
		}
		confirmed, err := commit.ConfirmExpiry(ctx, table, planned)
		if err == nil {
			err = ledger.Resolve(ctx, lot, confirmed)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
