package plan

import (
	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

// StatsIdle says why the stats step has nothing to do, or returns "" when the snapshot needs partition statistics.
func StatsIdle(inv *inventory.Inventory, options policy.Stats) string {
	partitioned := false
	for _, spec := range inv.Specs {
		partitioned = partitioned || !spec.Unpartitioned
	}
	switch {
	case !options.Enabled:
		return "stats.enabled is false"
	case !partitioned:
		return "the table is not partitioned"
	case len(inv.Data) == 0:
		return "the table has no data files"
	case len(inv.Specs) < len(inv.Table.Metadata.PartitionSpecs()):
		return "the table has a partition spec that Serac does not know"
	}
	for statistics := range inv.Table.Metadata.PartitionStatistics() {
		if statistics.SnapshotID == inv.Snapshot.SnapshotID {
			return "the snapshot has partition statistics"
		}
	}
	return ""
}
