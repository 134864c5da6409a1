package plan

import (
	"fmt"
	"slices"

	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
	"github.com/serac-lakehouse/serac/services/internal/lake/partition"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

const conversionGroupSize = 4 << 30

// DeleteUpkeep is the plan of the deletes step.
type DeleteUpkeep struct {
	TargetFileSize int64
	Groups         []DeleteGroup
	Skips          Skips
	Idle           string
}

// DeleteGroup replaces delete files with position deletes, or vectors, of the same effect on the data files.
// With no data file, the delete files are dangling and just go.
type DeleteGroup struct {
	// Unit is shared by groups that share a delete file.
	Unit    int
	Label   string
	Reason  string
	Deletes []*inventory.File
	Data    []*inventory.File
	// PerFile asks for one output for each data file.
	PerFile bool
	Outputs int64
}

// Deletes plans delete-file upkeep.
func Deletes(inv *inventory.Inventory, options policy.Deletes) (*DeleteUpkeep, error) {
	target, err := targetSize(inv, options.TargetFileSize, "write.delete.target-file-size-bytes", 64<<20)
	if err != nil {
		return nil, err
	}
	plan := &DeleteUpkeep{TargetFileSize: target, Idle: "the table has no delete files"}
	if len(inv.Deletes.All) == 0 {
		return plan, nil
	}
	if !options.Enabled {
		return &DeleteUpkeep{TargetFileSize: target, Idle: "deletes.enabled is false"}, nil
	}
	planner := deletePlanner{inv: inv, options: options, plan: plan, obstacles: findObstacles(inv), vectors: inv.Table.Metadata.Version() >= 3}
	for dangling := range slices.Chunk(inv.Deletes.Dangling(inv.Data), maxGroupFiles) {
		planner.add(DeleteGroup{Unit: planner.newUnit(), Reason: words.Count(len(dangling), "dangling delete file"), Deletes: dangling})
	}
	byPartition := inventory.ByPartition(inv.Data)
	converting := planner.planConversions(byPartition)
	for _, key := range sortedKeys(byPartition) {
		if !converting[key] {
			planner.planMerges(key, byPartition[key])
		}
	}
	plan.Idle = fmt.Sprintf("no delete file is dangling, and no partition has %d to merge (deletes.min-input-files)", options.MinInputFiles)
	return plan, nil
}

// Without drops each unit that has a group which is not wanted.
func (d *DeleteUpkeep) Without(unwanted func(DeleteGroup) bool) *DeleteUpkeep {
	dropped := map[int]bool{}
	for _, group := range d.Groups {
		dropped[group.Unit] = dropped[group.Unit] || unwanted(group)
	}
	narrowed := *d
	narrowed.Groups = slices.DeleteFunc(slices.Clone(d.Groups), func(group DeleteGroup) bool { return dropped[group.Unit] })
	return &narrowed
}

// Disturbs reports whether replacing a group's delete files could fail a row-level writer that is at work.
func (a *Activity) Disturbs(group DeleteGroup) bool {
	return slices.ContainsFunc(group.Data, func(file *inventory.File) bool { return a.Contended(file.Partition) })
}

type deletePlanner struct {
	inv       *inventory.Inventory
	options   policy.Deletes
	plan      *DeleteUpkeep
	obstacles obstacles
	// vectors is true from format version 3, which forbids new position-delete files.
	vectors bool
	units   int
}

func (p *deletePlanner) newUnit() int {
	p.units++
	return p.units - 1
}

func (p *deletePlanner) add(group DeleteGroup) { p.plan.Groups = append(p.plan.Groups, group) }

// planConversions plans equality deletes into positions, and returns the partitions that it took.
func (p *deletePlanner) planConversions(byPartition map[partition.Key][]*inventory.File) map[partition.Key]bool {
	taken := map[partition.Key]bool{}
	if !p.options.ConvertEquality {
		return taken
	}
	// A global delete can go only when every partition has been converted, so those partitions are one unit.
	var units [][]partition.Key
	var underGlobal []partition.Key
	for _, key := range sortedKeys(byPartition) {
		oldest := slices.MinFunc(byPartition[key], inventory.CompareAge)
		if local, global := p.inv.Deletes.Equality(key, oldest.Sequence); len(global) > 0 {
			underGlobal = append(underGlobal, key)
		} else if len(local) > 0 {
			units = append(units, []partition.Key{key})
		}
	}
	for _, keys := range append(units, underGlobal) {
		if slices.ContainsFunc(keys, func(key partition.Key) bool { return !p.allReadable(byPartition[key]) }) {
			continue
		}
		unit := p.newUnit()
		for _, key := range keys {
			taken[key] = true
			p.addConversion(unit, key, byPartition[key])
		}
	}
	return taken
}

func (p *deletePlanner) allReadable(data []*inventory.File) bool {
	for _, file := range data {
		if reason := p.obstacles.toReading(file); reason != "" && p.needsConversion(file) {
			p.plan.Skips.Add("equality deletes stay, because "+reason, file.Location)
			return false
		}
	}
	return true
}

// needsConversion takes in files with position-delete files too when vectors are written: a vector must absorb
// those, and they can go only once every file that they cover has one.
func (p *deletePlanner) needsConversion(file *inventory.File) bool {
	local, global := p.inv.Deletes.Equality(file.Partition, file.Sequence)
	return len(local)+len(global) > 0 || p.vectors && slices.ContainsFunc(p.inv.Deletes.Positions(file), isPositionFile)
}

func isPositionFile(file *inventory.File) bool { return file.Kind == inventory.PositionDeletes }

func (p *deletePlanner) addConversion(unit int, key partition.Key, files []*inventory.File) {
	weight := func(file *inventory.File) float64 {
		return max(float64(file.Size)/conversionGroupSize, 1.0/maxGroupFiles)
	}
	for _, data := range cutEvenly(filter(files, p.needsConversion), weight) {
		deletes := p.inv.Deletes.Covering(data)
		equality := filter(deletes, func(file *inventory.File) bool { return file.Kind == inventory.EqualityDeletes })
		if !p.vectors {
			deletes = equality
		}
		p.add(DeleteGroup{
			Unit: unit, Label: label(p.inv, key), Reason: words.Count(len(equality), "equality-delete file") + " to convert",
			Deletes: deletes, Data: data, PerFile: !p.wantsSharedFiles(), Outputs: p.outputs(data),
		})
	}
}

// wantsSharedFiles follows the table's property. Without one a delete file is for one data file, as Spark writes
// them, which lets a reader skip it and lets the delete ratio be known.
func (p *deletePlanner) wantsSharedFiles() bool {
	return !p.vectors && p.inv.Table.Metadata.Properties()["write.delete.granularity"] == "partition"
}

func (p *deletePlanner) outputs(data []*inventory.File) int64 {
	if p.wantsSharedFiles() {
		return 1
	}
	return int64(len(data))
}

func (p *deletePlanner) planMerges(key partition.Key, data []*inventory.File) {
	small := func(file *inventory.File) bool {
		return isPositionFile(file) && file.Readable() && file.Size < p.plan.TargetFileSize/4*3
	}
	switch {
	case p.vectors:
		// Every position-delete file of the partition goes, or none: a vector hides those that it has not absorbed.
		if files, covered := p.choose(data, isPositionFile); !slices.ContainsFunc(files, unreadable) {
			p.addMerge(key, files, covered, true)
		}
	case p.wantsSharedFiles():
		files, covered := p.choose(data, small)
		p.addMerge(key, files, covered, false)
	default:
		var files, covered []*inventory.File
		for _, file := range data {
			if targeted, _ := p.inv.Deletes.Targeted(file); len(filter(targeted, small)) > 1 {
				files, covered = append(files, filter(targeted, small)...), append(covered, file)
			}
		}
		p.addMerge(key, files, covered, true)
		files, covered = p.choose(data, func(file *inventory.File) bool { return small(file) && file.Target == "" })
		p.addMerge(key, files, covered, false)
	}
}

func unreadable(file *inventory.File) bool { return !file.Readable() }

// choose returns the wanted position deletes of the data files, and the data files that they apply to.
func (p *deletePlanner) choose(data []*inventory.File, wanted func(*inventory.File) bool) (deletes, covered []*inventory.File) {
	deletes = filter(p.inv.Deletes.Covering(data), wanted)
	shared := filter(deletes, func(file *inventory.File) bool { return file.Target == "" })
	slices.Reverse(shared) // The newest is the likeliest to apply.
	return deletes, filter(data, func(file *inventory.File) bool {
		targeted, isVector := p.inv.Deletes.Targeted(file)
		return !isVector && (slices.ContainsFunc(targeted, wanted) || slices.ContainsFunc(shared, func(position *inventory.File) bool {
			return file.Sequence <= position.Sequence && position.Spans(file.Location)
		}))
	})
}

func (p *deletePlanner) addMerge(key partition.Key, deletes, data []*inventory.File, perFile bool) {
	group := DeleteGroup{Label: label(p.inv, key), Deletes: deletes, Data: data, PerFile: perFile, Outputs: int64(len(data))}
	if !perFile {
		group.Outputs = 1 + inventory.TotalBytes(deletes)/p.plan.TargetFileSize
	}
	if len(deletes) >= max(2, p.options.MinInputFiles) && (p.vectors || group.Outputs < int64(len(deletes))) {
		group.Reason = words.Count(len(deletes), "small position-delete file")
	} else if group.Deletes = filter(deletes, func(file *inventory.File) bool { return outlived(file, data) }); len(group.Deletes) > 0 && !p.vectors {
		group.Reason, group.Outputs = words.Count(len(group.Deletes), "position-delete file")+" whose data files are gone", 0
	} else {
		return
	}
	if !slices.ContainsFunc(data, func(file *inventory.File) bool { return p.obstacles.duplicates[file.Location] }) {
		group.Unit = p.newUnit()
		p.add(group)
	}
}

// outlived spots a shared delete file that matches only data files added after it, which is what a compaction that
// keeps sequence numbers leaves. That is no proof, so the file is merged, which reads it, rather than dropped.
func outlived(file *inventory.File, data []*inventory.File) bool {
	return file.Target == "" && !slices.ContainsFunc(data, func(candidate *inventory.File) bool {
		return candidate.FileSequence <= file.FileSequence && file.Spans(candidate.Location)
	})
}

func filter(files []*inventory.File, keep func(*inventory.File) bool) []*inventory.File {
	var kept []*inventory.File
	for _, file := range files {
		if keep(file) {
			kept = append(kept, file)
		}
	}
	return kept
}
