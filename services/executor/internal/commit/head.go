package commit

import (
	"slices"

	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
	"github.com/serac-lakehouse/serac/services/internal/lake/partition"
)

// Head is the table as one attempt found it.
type Head struct {
	*inventory.Inventory
	plan *workerv1.PlanHeader
	// Both indexes are filled on first use.
	byID        map[inventory.ID][]*inventory.File
	byPartition map[partition.Key][]*inventory.File
}

// live returns several entries for a file that a writer committed more than once.
func (h *Head) live(id inventory.ID) []*inventory.File {
	if h.byID == nil {
		h.byID = make(map[inventory.ID][]*inventory.File, len(h.Data))
		for _, file := range slices.Concat(h.Data, h.Deletes.All) {
			h.byID[file.ID()] = append(h.byID[file.ID()], file)
		}
	}
	return h.byID[id]
}

// find returns the head's entries for planned files, or a fault.Stale if one is gone. A file that was removed and
// added again has other deletes or row ids, and counts as gone. So does a data file that is now listed twice.
func (h *Head) find(planned []*inventory.File) ([]*inventory.File, error) {
	found := make([]*inventory.File, len(planned))
	for i, file := range planned {
		entries := h.live(file.ID())
		same := slices.IndexFunc(entries, func(entry *inventory.File) bool {
			return entry.Sequence == file.Sequence && entry.Partition == file.Partition
		})
		if same < 0 || file.Kind == inventory.Data && len(entries) > 1 {
			return nil, staleBecause("another writer removed or replaced %s", file.Location)
		}
		found[i] = entries[same]
	}
	return found, nil
}

// reachedBy returns the data files that any entry of the delete files could apply to, without a walk of the table.
func (h *Head) reachedBy(deletes map[inventory.ID]bool) []*inventory.File {
	if h.byPartition == nil {
		h.byPartition = inventory.ByPartition(h.Data)
	}
	var reached []*inventory.File
	seen := map[partition.Key]bool{}
	for id := range deletes {
		for _, entry := range h.live(id) {
			switch {
			case inventory.IsGlobal(h.Specs, entry):
				return slices.Clone(h.Data)
			case entry.Target != "":
				reached = append(reached, h.live(inventory.ID{Location: entry.Target})...)
			case !seen[entry.Partition]:
				seen[entry.Partition], reached = true, append(reached, h.byPartition[entry.Partition]...)
			}
		}
	}
	return reached
}
