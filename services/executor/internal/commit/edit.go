package commit

import (
	"slices"

	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/executor/internal/payload"
	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
)

// Edit is the sum of the valid units.
type Edit struct {
	removed map[inventory.ID]*inventory.File
	added   []*workerv1.File
	// deleteTargets has the data files that a shared position-delete file names, where its content was read.
	deleteTargets     map[string][]string
	replacedManifests map[string]bool
	addedManifests    []*workerv1.NewManifest
	statistics        *workerv1.StatisticsFile
	// overwrite makes engines treat the snapshot as one that deleted rows, and forced asks for a snapshot of no change.
	overwrite, forced bool
}

func newEdit() *Edit {
	return &Edit{removed: map[inventory.ID]*inventory.File{}, deleteTargets: map[string][]string{}, replacedManifests: map[string]bool{}}
}

func (e *Edit) needsSnapshot() bool {
	return e.forced || len(e.removed)+len(e.added)+len(e.replacedManifests) > 0
}

func (e *Edit) remove(files []*inventory.File) {
	for _, file := range files {
		e.removed[file.ID()] = file
	}
}

// retireDeletes also removes each delete file that applied to a removed data file and applies to no surviving one.
func (e *Edit) retireDeletes(head *Head) {
	if len(head.Deletes.All) == 0 {
		return
	}
	var gone, surviving []*inventory.File
	for _, file := range head.Data {
		if e.removed[file.ID()] != nil {
			gone = append(gone, file)
		} else {
			surviving = append(surviving, file)
		}
	}
	candidates := head.Deletes.Covering(gone)
	if len(candidates) == 0 {
		return
	}
	// A position delete cannot name a file that this commit adds, but an equality delete may well apply to one.
	newData := slices.DeleteFunc(payload.ToFiles(e.added), func(file *inventory.File) bool { return file.Kind != inventory.Data })
	needed, neededByNew := inventory.IDs(head.Deletes.Covering(surviving)), inventory.IDs(head.Deletes.Covering(newData))
	survives := func(location string) bool {
		id := inventory.ID{Location: location}
		return len(head.live(id)) > 0 && e.removed[id] == nil
	}
	for _, file := range candidates {
		isNeeded := needed[file.ID()] || file.Kind == inventory.EqualityDeletes && neededByNew[file.ID()]
		if targets, wasRead := e.deleteTargets[file.Location]; wasRead && file.Kind == inventory.PositionDeletes {
			isNeeded = isNeeded && slices.ContainsFunc(targets, survives)
		}
		if !isNeeded && file.Readable() {
			e.removed[file.ID()] = file
		}
	}
}
