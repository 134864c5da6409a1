package render

import (
	"cmp"
	"fmt"
	"strings"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
)

// effect says what a step changed.
func effect(step *seracv1.RunStep) string {
	return cmp.Or(strings.Join(changes(step.GetEffect()), ", "), "committed")
}

func changes(effect *seracv1.Effect) (parts []string) {
	replaced := func(noun string, removed, added int64) {
		if removed+added > 0 {
			parts = append(parts, fmt.Sprintf("%s → %s", words.Count(removed, noun), number(added).text))
		}
	}
	counted := func(count int64, noun, verb string) {
		if count > 0 {
			parts = append(parts, words.Count(count, noun)+" "+verb)
		}
	}
	weighed := func(files, bytes int64, verb string) {
		if files > 0 {
			parts = append(parts, words.FilesAndSize(files, bytes)+" "+verb)
		}
	}
	replaced("data file", effect.GetDataFilesRemoved(), effect.GetDataFilesAdded())
	replaced("delete file", effect.GetDeleteFilesRemoved(), effect.GetDeleteFilesAdded())
	if len(parts) == 0 { // Every commit rewrites manifests, which is news only when it does nothing else.
		replaced("manifest", effect.GetManifestsRemoved(), effect.GetManifestsAdded())
	}
	counted(effect.GetDeletedRowsDropped(), "deleted row", "dropped")
	counted(effect.GetStatisticsFilesAdded(), "statistics file", "written")
	counted(effect.GetSnapshotsExpired(), "snapshot", "expired")
	counted(effect.GetRefsAdded(), "branch", "made")
	counted(effect.GetLayoutsChanged(), "layout", "recorded")
	counted(effect.GetRefsRemoved(), "ref", "removed")
	counted(effect.GetSchemasRemoved(), "unused schema", "removed")
	counted(effect.GetSpecsRemoved(), "unused partition spec", "removed")
	counted(effect.GetFloorsRecorded(), "retention floor", "recorded")
	weighed(effect.GetFilesFreed(), effect.GetBytesFreed(), "put on the ledger")
	weighed(effect.GetFilesDeleted(), effect.GetBytesDeleted(), "deleted")
	weighed(effect.GetFilesTrashed(), effect.GetBytesTrashed(), "moved to the trash")
	counted(effect.GetFilesKept(), "file", "kept (serac ledger list --state kept says why)")
	counted(effect.GetFilesRestored(), "file", "restored")
	counted(effect.GetSnapshotsUndone(), "commit", "undone")
	return parts
}

func toPurge(predicted *seracv1.Effect) string {
	var parts []string
	if files := predicted.GetFilesDeleted(); files > 0 {
		parts = append(parts, "delete "+words.FilesAndSize(files, predicted.GetBytesDeleted()))
	}
	if files := predicted.GetFilesTrashed(); files > 0 {
		parts = append(parts, "move "+words.FilesAndSize(files, predicted.GetBytesTrashed())+" to the trash")
	}
	return strings.Join(parts, ", ")
}
