package plan

// Waste estimates from summaries the bytes that only the expired snapshots hold, and those that the others need.
// What a snapshot removed is free once its parent has gone.
func (r *Retention) Waste() (held, needed int64) {
	expired := map[int64]bool{}
	for _, snapshot := range r.Expired {
		expired[snapshot.SnapshotID] = true
	}
	for _, snapshot := range append(r.Retained(), r.Expired...) {
		if removed := summarySize(snapshot, "removed-files-size"); snapshot.ParentSnapshotID != nil && expired[*snapshot.ParentSnapshotID] {
			held += removed
		} else if !expired[snapshot.SnapshotID] {
			needed += removed
		}
	}
	if len(r.Pins) > 0 {
		needed += summarySize(r.Pins[0].Snapshots[0], "total-files-size")
	}
	return held, needed
}
