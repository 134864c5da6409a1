package commit

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/executor/internal/payload"
	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// Our own summary keys. With them a snapshot alone can stand in for the report of the task that made it.
const (
	runKey          = "serac.run-id"
	taskKey         = "serac.task-id"
	staleKey        = "serac.stale-units"
	addedBytesKey   = "serac.added-data-size"
	removedBytesKey = "serac.removed-data-size"
	// These count what the manifests step replaced, as opposed to what any commit rewrites on its way.
	addedManifestsKey   = "serac.added-manifests"
	removedManifestsKey = "serac.removed-manifests"
)

// tally counts files under the names that summaries use after "added-", "removed-" and "total-".
func tally(files []*inventory.File) map[string]int64 {
	counts := map[string]int64{}
	for _, file := range files {
		counts["files-size"] += file.Bytes()
		switch file.Kind {
		case inventory.Data:
			counts["data-files"]++
			counts["records"] += file.Rows
			counts["data-size"] += file.Size
			continue
		case inventory.EqualityDeletes:
			counts["equality-delete-files"]++
			counts["equality-deletes"] += file.Rows
		case inventory.PositionDeletes:
			counts["position-delete-files"]++
			counts["position-deletes"] += file.Rows
		case inventory.Vector:
			counts["dvs"]++
			counts["position-deletes"] += file.Rows
		}
		counts["delete-files"]++
	}
	return counts
}

// summarize counts from the files themselves. It takes nothing from the parent's summary, whose totals may be
// wrong and whose other keys are another engine's markers.
func summarize(head *Head, edit *Edit, manifestsCreated, manifestsKept int) (*table.Summary, error) {
	addedFiles, removedFiles := payload.ToFiles(edit.added), slices.Collect(maps.Values(edit.removed))
	staying := slices.DeleteFunc(slices.Concat(head.Data, head.Deletes.All), func(file *inventory.File) bool { return edit.removed[file.ID()] != nil })
	added, removed, total := tally(addedFiles), tally(removedFiles), tally(append(staying, addedFiles...))
	if added["records"] > removed["records"] {
		return nil, fault.New(fault.Unsafe, "the commit would replace %d rows with %d", removed["records"], added["records"])
	}
	counts := map[string]int64{
		"changed-partition-count": int64(len(inventory.ByPartition(slices.Concat(addedFiles, removedFiles)))),
		"manifests-created":       int64(manifestsCreated),
		"manifests-kept":          int64(manifestsKept),
		"manifests-replaced":      int64(len(head.Manifests) - manifestsKept),
	}
	sparse := map[string]int64{
		addedBytesKey: added["data-size"], removedBytesKey: removed["data-size"],
		addedManifestsKey: int64(len(edit.addedManifests)), removedManifestsKey: int64(len(edit.replacedManifests)),
		"added-data-files": added["data-files"], "deleted-data-files": removed["data-files"],
		"added-records": added["records"], "deleted-records": removed["records"],
	}
	for _, name := range []string{"files-size", "delete-files", "position-delete-files", "equality-delete-files", "dvs", "position-deletes", "equality-deletes"} {
		sparse["added-"+name], sparse["removed-"+name] = added[name], removed[name]
	}
	maps.DeleteFunc(sparse, func(_ string, count int64) bool { return count == 0 })
	maps.Copy(counts, sparse)
	for _, name := range []string{"data-files", "records", "files-size", "delete-files", "position-deletes", "equality-deletes"} {
		counts["total-"+name] = total[name]
	}
	summary := &table.Summary{Operation: table.OpReplace, Properties: iceberg.Properties{"engine-name": "serac"}}
	if edit.overwrite {
		summary.Operation = table.OpOverwrite
	}
	for key, count := range counts {
		summary.Properties[key] = strconv.FormatInt(count, 10)
	}
	return summary, nil
}

func stamp(snapshot *table.Snapshot, runID, taskID string, staleUnits []int32) {
	snapshot.Summary.Properties[runKey], snapshot.Summary.Properties[taskKey] = runID, taskID
	if len(staleUnits) > 0 {
		encoded, _ := json.Marshal(staleUnits) // Integers always encode.
		snapshot.Summary.Properties[staleKey] = string(encoded)
	}
}

// findLanded returns the report of the task's snapshot, if the table has one.
func (l *loop) findLanded(metadata table.Metadata) *workerv1.CommitReport {
	if l.Amendment != nil {
		return nil // It adds none.
	}
	for _, snapshot := range metadata.Snapshots() {
		if snapshot.Summary != nil && snapshot.Summary.Properties[taskKey] == l.TaskID {
			return reportOf(&snapshot)
		}
	}
	return nil
}

func reportOf(snapshot *table.Snapshot) *workerv1.CommitReport {
	properties := snapshot.Summary.Properties
	count := func(key string) int64 {
		value, _ := strconv.ParseInt(properties[key], 10, 64) // An absent count is zero.
		return value
	}
	report := &workerv1.CommitReport{SnapshotId: snapshot.SnapshotID, Effect: &seracv1.Effect{
		DataFilesRemoved: count("deleted-data-files"), DataFilesAdded: count("added-data-files"),
		DataBytesRemoved: count(removedBytesKey), DataBytesAdded: count(addedBytesKey),
		DeleteFilesRemoved: count("removed-delete-files"), DeleteFilesAdded: count("added-delete-files"),
		DeleteBytesRemoved: count("removed-files-size") - count(removedBytesKey), DeleteBytesAdded: count("added-files-size") - count(addedBytesKey),
		ManifestsRemoved: count(removedManifestsKey), ManifestsAdded: count(addedManifestsKey),
		DeletedRowsDropped: count("deleted-records") - count("added-records"),
	}}
	_ = json.Unmarshal([]byte(properties[staleKey]), &report.StaleUnits) // Absent when no unit was stale.
	return report
}
