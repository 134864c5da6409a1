package step

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/iceberg-go"

	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/pkg/sortorder"
	"github.com/serac-lakehouse/serac/services/executor/internal/keys"
	"github.com/serac-lakehouse/serac/services/executor/internal/rewrite"
	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
	"github.com/serac-lakehouse/serac/services/internal/page"
	"github.com/serac-lakehouse/serac/services/internal/plan"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/query/sortkey"
)

// A binpack can carry a late delete over to its outputs, and a sort cannot. So after this many losses we stop sorting.
const maxLostSorts = 2

// lostSorts counts the plans of this step whose sorts went stale.
func (r *run) lostSorts() int32 {
	if len(r.Groups) > 0 && r.header.GetSorting() != nil && !r.header.GetAssignRowIds() {
		return r.header.GetLostSorts() + 1
	}
	return r.header.GetLostSorts()
}

// clustering is nil when the plan is a binpack.
func (r *run) clustering(ctx context.Context, inv *inventory.Inventory) (*plan.Clustering, error) {
	order, err := plan.OrderOf(inv.Table.Metadata, r.rules.Compact)
	if err != nil || !r.rules.Compact.Enabled || r.lostSorts() >= maxLostSorts && !r.GetTrial() {
		return nil, err
	}
	return plan.ClusteringOf(ctx, inv, order)
}

func leftUnsorted(task *run) (skips plan.Skips, err error) {
	files, err := task.lostFiles()
	for _, id := range slices.SortedFunc(maps.Keys(inventory.IDs(files)), func(a, b inventory.ID) int { return cmp.Compare(a.Location, b.Location) }) {
		skips.Add(fmt.Sprintf("not sorted, since writers changed their rows during %d sorts in a row", maxLostSorts), id.Location)
	}
	return skips, err
}

func describeSorting(clustering *plan.Clustering) *workerv1.Sorting {
	sorting := &workerv1.Sorting{SortOrder: clustering.Order.Order().String(), DeclaredId: int32(clustering.DeclaredID)}
	for _, id := range clustering.IDs() {
		sorting.FieldIds = append(sorting.FieldIds, int32(id))
	}
	return sorting
}

// sortingOf is nil for a group that is not sorted.
func sortingOf(header *workerv1.PlanHeader, inputs *workerv1.FileGroup, schema *iceberg.Schema) (*rewrite.Sorting, error) {
	planned := header.GetSorting()
	if planned == nil {
		return nil, nil
	}
	var ids []int
	for _, id := range planned.GetFieldIds() {
		ids = append(ids, int(id))
	}
	order, err := sortorder.Parse(planned.GetSortOrder())
	if err != nil {
		return nil, fmt.Errorf("read the planned order: %w", err)
	}
	sorting := &rewrite.Sorting{Run: inputs.GetRun(), DeclaredID: planned.GetDeclaredId(), Range: inputs.GetRange()}
	sorting.Key, err = sortkey.BindIDs(order, ids, schema)
	return sorting, err
}

// share is the part of a group that one task takes.
type share struct {
	files []*inventory.File
	// keys is nil when that is all of it.
	keys *workerv1.KeyRange
}

// sharesOf cuts a large sorted group by key range. That takes a sample of its rows, which a dry run is spared.
func (r *run) sharesOf(ctx context.Context, inv *inventory.Inventory, clustering *plan.Clustering, group plan.Group, targetSize int64) ([]share, error) {
	whole := []share{{files: group.Files}}
	if group.Ranges <= 1 || r.GetDryRun() {
		return whole, nil
	}
	metadata := inv.Table.Metadata
	job := page.SortJob{Key: clustering.Key, Job: page.Job{
		Store: inv.Table.Store, Schema: metadata.CurrentSchema(), Properties: metadata.Properties(), TargetFileSize: targetSize, Memory: r.Memory,
	}}
	for _, file := range group.Files {
		job.Inputs = append(job.Inputs, keys.InputOf(file, inv.Specs))
	}
	scales, cuts, err := page.Split(ctx, job, group.Ranges)
	if class := fault.ClassOf(err); err != nil && (class == fault.Transient || ctx.Err() != nil) {
		return nil, err
	}
	if err != nil || len(cuts) == 0 {
		return whole, nil //nolint:nilerr // A damaged file fails its own group when that is worked on, and not the plan.
	}
	var encoded []*workerv1.Scale
	for _, scale := range scales {
		encoded = append(encoded, &workerv1.Scale{Cuts: scale.Cuts, Ranks: scale.Ranks, Slabs: scale.Slabs})
	}
	var shares []share
	ends := slices.Concat([][]byte{nil}, cuts, [][]byte{nil})
	for i, files := range clustering.Within(group.Files, cuts) {
		if len(files) > 0 {
			shares = append(shares, share{files: files, keys: &workerv1.KeyRange{From: ends[i], To: ends[i+1], Scales: encoded}})
		}
	}
	return shares, nil
}
