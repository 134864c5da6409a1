package commit

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/apache/iceberg-go/table"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/ownership"
	"github.com/serac-lakehouse/serac/services/internal/lake/reach"
	"github.com/serac-lakehouse/serac/services/internal/plan"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

// A REST catalog built on an older Iceberg refuses an update that removes several snapshots. But each update costs a
// catalog a pass over all of them, so past this many they go in one.
const maxSingleRemovals = 1000

// Expiry removes snapshots and refs, and records floors. It lands whole or is stale, so that the files on the ledger
// are exactly those that it frees.
type Expiry struct {
	Planned *workerv1.Expiry
	// Rules gives the policy of the table as an attempt finds it.
	Rules func(context.Context, *catalog.Table) (policy.Policy, error)
	Now   func() time.Time
	// Uses lasts from one attempt to the next. Reading every manifest list again would lose every race on a busy table.
	Uses reach.Uses
}

func (e Expiry) amend(ctx context.Context, served *catalog.Table) (change, error) {
	current, err := served.Complete(ctx)
	if err != nil {
		return change{}, err
	}
	rules, err := e.Rules(ctx, current)
	if err != nil {
		return change{}, err
	}
	metadata := current.Metadata
	retention, err := plan.ExpireWithin(metadata, current.Properties(), rules, e.Now(), &plan.Allowance{
		Snapshots: e.Planned.GetSnapshotIds(), Refs: e.Planned.GetRefs(),
		Schemas: e.Planned.GetSchemaIds(), Specs: e.Planned.GetSpecIds(),
	})
	if err != nil {
		return change{}, err
	}
	amended := change{requirements: assertRefs(current), report: &workerv1.CommitReport{Effect: &seracv1.Effect{
		SnapshotsExpired: int64(len(e.Planned.GetSnapshotIds())), RefsRemoved: int64(len(e.Planned.GetRefs())),
		SchemasRemoved: int64(len(e.Planned.GetSchemaIds())), SpecsRemoved: int64(len(e.Planned.GetSpecIds())),
		FloorsRecorded: int64(len(e.Planned.GetProperties())),
	}}}
	if floors := retention.Floors.Unrecorded; len(floors) > 0 {
		amended.updates = append(amended.updates, table.NewSetPropertiesUpdate(floors))
	}
	// What is gone already was removed by an earlier attempt, or by another tool.
	snapshots, refs := remaining(metadata, e.Planned), plan.RefsOf(metadata)
	aged := slices.DeleteFunc(slices.Clone(e.Planned.GetRefs()), func(name string) bool { return refs[name].SnapshotRefType == "" })
	if len(snapshots)+len(aged) == 0 {
		return amended, nil
	}
	if !rules.Expire.Enabled {
		return change{}, staleBecause("expire.enabled has become false")
	}
	if err := holdsStill(current, retention, snapshots, aged); err != nil {
		return change{}, err
	}
	for _, name := range aged {
		amended.updates = append(amended.updates, table.NewRemoveSnapshotRefUpdate(name))
	}
	perUpdate := 1
	if current.Direct || len(snapshots) > maxSingleRemovals {
		perUpdate = max(1, len(snapshots))
	}
	for ids := range slices.Chunk(snapshots, perUpdate) {
		amended.updates = append(amended.updates, table.NewRemoveSnapshotsUpdate(ids, false))
	}
	return amended, e.removeUnused(ctx, current, retention, &amended)
}

func remaining(metadata table.Metadata, planned *workerv1.Expiry) []int64 {
	return slices.DeleteFunc(slices.Clone(planned.GetSnapshotIds()), func(id int64) bool { return metadata.SnapshotByID(id) == nil })
}

// assertRefs ties a commit to every ref that the table has. Only where we swap the pointer ourselves can it also be
// tied to there being no other.
func assertRefs(current *catalog.Table) []table.Requirement {
	requirements := []table.Requirement{table.AssertTableUUID(current.Metadata.TableUUID())}
	refs := plan.RefsOf(current.Metadata)
	for _, name := range slices.Sorted(maps.Keys(refs)) {
		requirements = append(requirements, table.AssertRefSnapshotID(name, new(refs[name].SnapshotID)))
	}
	if current.Direct {
		requirements = append(requirements, catalog.Unchanged{MetadataLocation: current.MetadataLocation})
	}
	return requirements
}

// holdsStill proves that fresh retention lets the same refs and snapshots go.
func holdsStill(current *catalog.Table, retention *plan.Retention, snapshots []int64, refs []string) error {
	if err := ownership.Permitted(current); err != nil {
		return staleBecause("%w", err)
	}
	if !slices.Equal(retention.AgedRefs, refs) {
		return staleBecause("the table's branches or tags have changed")
	}
	expired := map[int64]bool{}
	for _, snapshot := range retention.Expired {
		expired[snapshot.SnapshotID] = true
	}
	if needed := slices.IndexFunc(snapshots, func(id int64) bool { return !expired[id] }); needed >= 0 {
		return staleBecause("snapshot %d has come to be retained", snapshots[needed])
	}
	return nil
}

func (e Expiry) removeUnused(ctx context.Context, current *catalog.Table, retention *plan.Retention, amended *change) error {
	if len(e.Planned.GetSchemaIds())+len(e.Planned.GetSpecIds()) == 0 {
		return nil
	}
	schemas, specs, err := plan.Unused(ctx, current.Metadata, retention, reach.NewReader(current.Store, current.Metadata), e.Uses)
	amended.report.Effect.SchemasRemoved, amended.report.Effect.SpecsRemoved = int64(len(schemas)), int64(len(specs))
	amended.requirements = append(amended.requirements,
		table.AssertCurrentSchemaID(current.Metadata.CurrentSchema().ID), table.AssertDefaultSpecID(current.Metadata.DefaultPartitionSpec()))
	if len(specs) > 0 {
		amended.updates = append(amended.updates, table.NewRemoveSpecUpdate(specs))
	}
	if len(schemas) > 0 {
		amended.updates = append(amended.updates, table.NewRemoveSchemasUpdate(schemas))
	}
	return err
}

// ConfirmExpiry reports whether an expiry is known to have landed at the cost of no ref. A catalog silently drops a
// ref that was made while the request was on its way, if its snapshot is among those removed. That is a fault.Unsafe.
func ConfirmExpiry(ctx context.Context, served *catalog.Table, planned *workerv1.Expiry) (bool, error) {
	current, err := served.Complete(ctx)
	if err != nil || len(remaining(current.Metadata, planned)) > 0 {
		return false, err
	}
	if current.Direct || len(planned.GetSnapshotIds()) == 0 {
		return true, nil
	}
	after := current.Metadata
	for _, logged := range slices.Backward(slices.Collect(current.Metadata.PreviousFiles())) {
		before, err := catalog.ReadMetadata(ctx, current.Store, current.Name, logged.MetadataFile)
		if errors.Is(err, fs.ErrNotExist) {
			break
		}
		if err != nil {
			return false, err
		}
		if len(remaining(before.Metadata, planned)) > 0 {
			err := checkRefs(&before.Table, after, planned)
			return err == nil, err
		}
		after = before.Metadata
	}
	return false, nil // The log no longer reaches back to the expiry.
}

func checkRefs(before *catalog.Table, after table.Metadata, planned *workerv1.Expiry) error {
	kept := plan.RefsOf(after)
	for name, ref := range plan.RefsOf(before.Metadata) {
		if _, isKept := kept[name]; !isKept && !slices.Contains(planned.GetRefs(), name) {
			return fault.New(fault.Unsafe, "the %s %q was made while an expiry was on its way, and the catalog dropped it with its snapshot %d", ref.SnapshotRefType, name, ref.SnapshotID).
				WithRemedy("No file has been deleted, and none will be while the table is set aside. To read the snapshot, register %s as a table with gc.enabled=false, and copy what you need.", before.MetadataLocation)
		}
	}
	return nil
}
