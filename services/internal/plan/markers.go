package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/apache/iceberg-go/table"
)

// keepMarkers keeps what streaming jobs need in order to resume on a branch. They walk parents from the head,
// so every snapshot on the way stays too.
func (k *keeper) keepMarkers(head int64) {
	var chain []*table.Snapshot
	// reaches has, for each place in the chain, the longest reason to keep the way to it.
	var reaches []Pin
	seen, readerSeen := map[string]bool{}, false
	for snapshot, superseded := range k.ancestors(head) {
		var pin Pin
		extend := func(from time.Time, span time.Duration, reason string) {
			if until := from.Add(span); span > 0 && until.After(pin.Until) {
				pin = Pin{Reason: reason, Until: until}
			}
		}
		for _, writer := range writersOf(snapshot) {
			if !seen[writer] {
				seen[writer] = true
				extend(commitTime(snapshot), k.rules.KeepWriters, "a streaming writer resumes from its last commit (expire.keep-writers)")
			}
		}
		// A reader that has caught up passes over maintenance, and stays at the last snapshot that gave it rows.
		if !readerSeen && IsWrite(snapshot) {
			readerSeen = true
			extend(superseded, k.rules.KeepReaders, "a streaming reader may be at the last change of rows (expire.keep-readers)")
		}
		chain, reaches = append(chain, snapshot), append(reaches, pin)
	}
	k.keepWholeHistory(chain)
	var longest Pin
	for place, snapshot := range slices.Backward(chain) {
		if reaches[place].Until.After(longest.Until) {
			longest = reaches[place]
		}
		if longest.Until.After(k.now) {
			k.keepFor(snapshot, k.now, longest.Until.Sub(k.now), longest.Reason)
		}
	}
}

// keepWholeHistory is for Flink's upserts in format version 3. Before it commits a deletion vector, Iceberg's sink
// (1.12) walks back to the table's first snapshot, and fails for good if any on the way has expired.
func (k *keeper) keepWholeHistory(chain []*table.Snapshot) {
	if k.metadata.Version() < 3 || chain[len(chain)-1].ParentSnapshotID != nil {
		return // Once history is cut, keeping the rest helps nobody.
	}
	last := slices.IndexFunc(chain, func(snapshot *table.Snapshot) bool {
		return snapshot.Summary != nil && snapshot.Summary.Properties["flink.job-id"] != "" && snapshot.Summary.Properties.GetInt("added-delete-files", 0) > 0
	})
	for i := 0; last >= 0 && i < len(chain); i++ {
		k.keepFor(chain[i], commitTime(chain[last]), k.rules.KeepWriters, "a Flink upsert job fails on a version 3 table whose history is not whole (expire.keep-writers)")
	}
}

// writersOf names the jobs that look in a snapshot's summary for how far they had got.
func writersOf(snapshot *table.Snapshot) (writers []string) {
	if snapshot.Summary == nil {
		return nil
	}
	summary := snapshot.Summary.Properties
	for key := range summary {
		switch {
		case key == "flink.max-committed-checkpoint-id":
			writers = append(writers, fmt.Sprintf("flink %q %q", summary["flink.job-id"], summary["flink.operator-id"]))
		case key == "spark.sql.streaming.epochId":
			writers = append(writers, "spark "+summary["spark.sql.streaming.queryId"])
		case strings.HasPrefix(key, "kafka.connect.offsets."):
			writers = append(writers, key)
		}
	}
	return writers
}

// keepStaged keeps the snapshots that wait to be published: those that no ref leads to, that were never current,
// and that nobody has cherry-picked. Not every engine gives them a wap.id.
func (k *keeper) keepStaged(snapshots []table.Snapshot, refs map[string]table.SnapshotRef) {
	published := map[int64]bool{}
	for ref := range maps.Values(refs) {
		for snapshot := range k.ancestors(ref.SnapshotID) {
			if published[snapshot.SnapshotID] {
				break
			}
			published[snapshot.SnapshotID] = true
		}
	}
	for entry := range k.metadata.SnapshotLogs() {
		published[entry.SnapshotID] = true
	}
	picked := map[string]bool{}
	for _, snapshot := range snapshots {
		if snapshot.Summary != nil {
			picked[snapshot.Summary.Properties["source-snapshot-id"]] = true
		}
	}
	const reason = "on no branch, and may be waiting to be published (expire.keep-staged)"
	for _, snapshot := range snapshots {
		if published[snapshot.SnapshotID] || picked[fmt.Sprint(snapshot.SnapshotID)] || !k.keepFor(&snapshot, commitTime(&snapshot), k.rules.KeepStaged, reason) {
			continue
		}
		// Publishing an overwrite checks all that has happened since its parent.
		if snapshot.Summary != nil && snapshot.Summary.Operation == table.OpOverwrite && snapshot.ParentSnapshotID != nil {
			for _, since := range k.wayTo(refs[table.MainBranch].SnapshotID, *snapshot.ParentSnapshotID) {
				k.keepFor(since, commitTime(&snapshot), k.rules.KeepStaged, "publishing a staged overwrite needs the history since (expire.keep-staged)")
			}
		}
	}
}

// wayTo returns the snapshots from a head back to an ancestor, or none if it is not one.
func (k *keeper) wayTo(head, ancestor int64) (way []*table.Snapshot) {
	for snapshot := range k.ancestors(head) {
		if way = append(way, snapshot); snapshot.SnapshotID == ancestor {
			return way
		}
	}
	return nil
}
