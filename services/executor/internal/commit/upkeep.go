package commit

import (
	"context"
	"slices"

	"github.com/apache/iceberg-go/table"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/executor/internal/payload"
	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
)

// DeleteUpkeep validates replaced delete files: one goes only if, at the head, the unit replaces its effect on every
// data file that it applies to. A dangling one applies to none.
type DeleteUpkeep struct{}

// Validate implements Validator.
func (DeleteUpkeep) Validate(_ context.Context, head *Head, unit Unit, edit *Edit) error {
	var planned, covered []*inventory.File
	var added []*workerv1.File
	for _, group := range unit.Groups {
		if len(group.Result.GetReplacedDeletes()) == 0 {
			return nil // The group was skipped, and others may share its delete files.
		}
		deletes := payload.ToFiles(group.Inputs.GetDeletes())
		for _, index := range group.Result.GetReplacedDeletes() {
			planned = append(planned, deletes[index])
		}
		covered, added = append(covered, payload.ToFiles(group.Inputs.GetData())...), append(added, group.Result.GetAdded()...)
	}
	replaced, err := head.find(planned)
	if err != nil {
		return err
	}
	if covered, err = head.find(covered); err != nil {
		return err
	}
	replacedIDs, coveredIDs := inventory.IDs(replaced), inventory.IDs(covered)
	// Removing a file removes all its entries, and one that is newer than we planned for deletes more.
	newest := map[inventory.ID]int64{}
	for _, file := range replaced {
		newest[file.ID()] = max(newest[file.ID()], file.Sequence)
	}
	for id, sequence := range newest {
		if len(covered) > 0 && slices.ContainsFunc(head.live(id), func(entry *inventory.File) bool { return entry.Sequence > sequence }) {
			return staleBecause("another writer committed %s again", id.Location)
		}
	}
	others := slices.DeleteFunc(head.reachedBy(replacedIDs), func(file *inventory.File) bool { return coveredIDs[file.ID()] })
	for _, file := range head.Deletes.Covering(others) {
		if replacedIDs[file.ID()] {
			return staleBecause("%s now applies to a data file that it was not planned for", file.Location)
		}
	}
	if err := checkVectors(head, added, replacedIDs); err != nil {
		return err
	}
	edit.remove(replaced)
	edit.added = append(edit.added, added...)
	// Java looks for deletes that conflict with its own rewrites only in snapshots that are not "replace". It lets an
	// equality delete pass, trusting it to apply to the new files too, and so must learn when one became positions.
	edit.overwrite = edit.overwrite || len(covered) > 0 && slices.ContainsFunc(replaced, func(file *inventory.File) bool { return file.Kind == inventory.EqualityDeletes })
	return nil
}

// checkVectors proves that each new vector has absorbed all position deletes of its data file, since it hides them.
func checkVectors(head *Head, added []*workerv1.File, replaced map[inventory.ID]bool) error {
	for _, vector := range payload.ToFiles(added) {
		if vector.Kind != inventory.Vector {
			continue
		}
		for _, file := range head.Deletes.Positions(head.live(inventory.ID{Location: vector.Target})[0]) {
			if !replaced[file.ID()] {
				return staleBecause("%s has new position deletes", vector.Target)
			}
		}
	}
	return nil
}

// ManifestUpkeep validates rewritten manifests: the head must still list each one that they replace.
type ManifestUpkeep struct{}

// Validate implements Validator.
func (ManifestUpkeep) Validate(_ context.Context, head *Head, unit Unit, edit *Edit) error {
	listed := map[string]*inventory.Manifest{}
	for _, manifest := range head.Manifests {
		listed[manifest.FilePath()] = manifest
	}
	for _, group := range unit.Groups {
		for _, replaced := range group.Result.GetReplacedManifests() {
			if manifest := listed[replaced.GetLocation()]; manifest == nil || !sameID(manifest.FirstRowID(), replaced.FirstRowId) {
				return staleBecause("another writer replaced %s, or gave its rows ids", replaced.GetLocation())
			}
		}
	}
	for _, group := range unit.Groups {
		for _, replaced := range group.Result.GetReplacedManifests() {
			edit.replacedManifests[replaced.GetLocation()] = true
		}
		edit.addedManifests = append(edit.addedManifests, group.Result.GetManifests()...)
	}
	return nil
}

// Statistics validates a partition statistics file, which holds for as long as its snapshot exists.
type Statistics struct{}

// Validate implements Validator.
func (Statistics) Validate(_ context.Context, head *Head, unit Unit, edit *Edit) error {
	file := unit.Groups[0].Result.GetStatistics()
	if file != nil && head.Table.Metadata.SnapshotByID(file.GetSnapshotId()) == nil {
		return staleBecause("snapshot %d was expired", file.GetSnapshotId())
	}
	edit.statistics = file
	return nil
}

// statisticsUpdate has no snapshot to carry the task's id, so the file's own name tells that it landed.
func statisticsUpdate(metadata table.Metadata, file *workerv1.StatisticsFile) ([]table.Update, *seracv1.Effect) {
	effect := &seracv1.Effect{StatisticsFilesAdded: 1}
	for existing := range metadata.PartitionStatistics() {
		if existing.StatisticsPath == file.GetLocation() {
			return nil, effect
		}
	}
	return []table.Update{table.NewSetPartitionStatisticsUpdate(table.PartitionStatisticsFile{
		SnapshotID: file.GetSnapshotId(), StatisticsPath: file.GetLocation(), FileSizeInBytes: file.GetSize(),
	})}, effect
}
