package health

import (
	"fmt"
	"math"
	"slices"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
	"github.com/serac-lakehouse/serac/services/internal/plan"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
)

const (
	// A point filter reads as many files as the depth, so each halving that a plan brings is worth the same.
	pointsPerHalving = 15
	mostOverlap      = 50
	// unfinishedLayout takes a table out of Healthy until the files from before its layout are clustered too.
	unfinishedLayout = 25
)

// measureClustering fills in the signals of a table that has an order, and finds its overlapping files.
func measureClustering(inv *inventory.Inventory, clustering *plan.Clustering, compaction *plan.Compaction, signals *seracv1.Signals) []*seracv1.Finding {
	if clustering == nil {
		return nil
	}
	now, after := clustering.Depth(inv, compaction)
	signals.SortOrder, signals.SortOrderSource, signals.ClusteringDepth = clustering.Order.Order().String(), clustering.Source, now
	overlapping, points := 0, min(mostOverlap, pointsPerHalving*math.Log2(now/after))
	isFromBefore := fromBefore(inv, clustering.Order)
	for _, group := range compaction.Groups {
		if overlapping += group.Overlapping; group.Overlapping > 0 && slices.ContainsFunc(group.Files, isFromBefore) {
			points = max(points, unfinishedLayout)
		}
	}
	if overlapping == 0 {
		return nil
	}
	return []*seracv1.Finding{{
		Code: "overlapping-files", Step: seracv1.Step_STEP_COMPACT, Penalty: max(1, penalty(points)), Remedy: "Compact the table, which sorts them.",
		Summary: fmt.Sprintf("sorting %s would take the clustering depth from %.1f to %.1f", words.Count(overlapping, "overlapping file"), now, after),
	}}
}

// fromBefore knows the files that are older than the table's adopted layout, and not in its order.
func fromBefore(inv *inventory.Inventory, order plan.Order) func(*inventory.File) bool {
	since := map[int64]bool{}
	for _, snapshot := range inv.Table.Metadata.Snapshots() {
		since[snapshot.SnapshotID] = snapshot.TimestampMs > order.Layout.AdoptTime.UnixMilli()
	}
	return func(file *inventory.File) bool {
		return order.Source == seracv1.OrderSource_ORDER_SOURCE_LAYOUT && !since[file.SnapshotID] && !order.Wrote(file)
	}
}

// boundsFindings tell of sorted files that engines cannot skip, which the depth does not show.
func boundsFindings(inv *inventory.Inventory, clustering *plan.Clustering) []*seracv1.Finding {
	if clustering == nil {
		return nil
	}
	blunt, sorted, column := clustering.Blunt(inv.Data)
	if 2*blunt <= sorted {
		return nil
	}
	return []*seracv1.Finding{{
		Code:    "blunt-bounds",
		Summary: fmt.Sprintf("engines cannot tell %s apart by %s, since its bounds are missing or cut short", words.Count(blunt, "sorted file"), column),
		Remedy:  fmt.Sprintf("Set the table's property write.metadata.metrics.column.%s to full, and compact with compact.rewrite-all.", column),
	}}
}

// orderFindings tell of an order that does not fit the table.
func orderFindings(order plan.Order, refusal error) []*seracv1.Finding {
	finding := &seracv1.Finding{Code: "unusable-sort-order", Severity: seracv1.Severity_SEVERITY_WARNING}
	switch {
	case refusal != nil:
		finding.Summary, finding.Remedy = "the table cannot be compacted: "+fault.Message(refusal), fault.RemedyOf(refusal)
	case order.Unusable != "":
		finding.Summary, finding.Remedy = order.Unusable, "Give the table another order, or set compact.sort-order."
	default:
		return nil
	}
	return []*seracv1.Finding{finding}
}
