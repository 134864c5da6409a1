package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
	"github.com/serac-lakehouse/serac/services/internal/lake/partition"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

const (
	// Spark's groups are 100 GiB. Ours are a few target files, so that one partition spreads over a fleet.
	targetsPerGroup = 8
	minGroupSize    = 64 << 20
	// Each range of a sort may read all of its files, so only a sort that would keep an executor busy for a while is cut.
	minRangeSize = 1 << 30
	// These bound a task's messages, and the row selections that it holds in memory.
	maxGroupFiles = 50_000
	maxGroupRows  = 100_000_000
	maxMovedRows  = 20_000_000
)

// Compaction is the plan of the compact step.
type Compaction struct {
	Band   Band
	Groups []Group
	Skips  Skips
	// Idle says why there is no group, when there is none.
	Idle string
}

// Group is data files that one task rewrites.
type Group struct {
	Label string
	// Files share a partition, unless they Move.
	Files []*inventory.File
	// Move sends the rows to the partitions of the table's current spec.
	Move    bool
	Outputs int64
	// These count the files that were chosen for each reason. A file may have several.
	Small, Oversized, Deleted, Overlapping int
	// Ranges is how many tasks share a sorted group by key range. It is at most 1 for a single task.
	Ranges int
}

// Reason says why the group is rewritten.
func (g Group) Reason() string {
	var reasons []string
	for _, reason := range []struct {
		files int
		text  string
	}{
		{g.Small, words.Count(g.Small, "small file")}, {g.Oversized, words.Count(g.Oversized, "oversized file")},
		{g.Deleted, words.Count(g.Deleted, "file") + " over a delete threshold"}, {g.Overlapping, words.Count(g.Overlapping, "overlapping file")},
	} {
		if reason.files > 0 {
			reasons = append(reasons, reason.text)
		}
	}
	return cmp.Or(strings.Join(reasons, ", "), "compact.rewrite-all is set")
}

// Scope narrows a plan to some of the data files. Nil is all of them.
type Scope func(*inventory.File) bool

// And narrows a scope further.
func (s Scope) And(other Scope) Scope {
	if s == nil {
		return other
	}
	return func(file *inventory.File) bool { return s(file) && other(file) }
}

// Circumstances are what a compaction goes by, beyond the policy. Each may be nil.
type Circumstances struct {
	Scope Scope
	// Activity merges in size tiers, for a table that is maintained often. Spark's rules would rewrite a growing
	// partition's largest small file with every few new ones.
	Activity *Activity
	// Clustering sorts the groups, and adds the files that overlap.
	Clustering *Clustering
	// Approved says that an earlier plan chose every file in the scope. Levels would differ without the files around them.
	Approved bool
}

// Compact plans a rewrite by the rules of Spark's rewrite_data_files.
func Compact(inv *inventory.Inventory, options policy.Compact, given Circumstances) (*Compaction, error) {
	band, err := BandOf(inv, options)
	if err != nil {
		return nil, err
	}
	if !options.Enabled {
		return &Compaction{Band: band, Idle: "compact.enabled is false"}, nil
	}
	planner := compactPlanner{inv: inv, options: options, plan: &Compaction{Band: band}, clustering: given.Clustering, overlapping: map[*inventory.File]bool{}}
	staying, moving := planner.rewritable(given.Scope)
	for _, key := range sortedKeys(staying) {
		files := slices.DeleteFunc(slices.Clone(staying[key]), func(file *inventory.File) bool { return !planner.isMisfit(file) })
		if given.Activity != nil && !options.RewriteAll {
			files = planner.lowestTiers(key, files, given.Activity)
		}
		if given.Clustering != nil {
			files = planner.withOverlapping(files, staying[key], given.Approved)
		}
		if len(files) > 0 {
			planner.addGroups(label(inv, key), files, false)
		}
	}
	if len(moving) > 0 {
		planner.addGroups("(older partition specs)", moving, true)
	}
	planner.orderAndLimit()
	if len(planner.plan.Groups) == 0 {
		planner.plan.Idle = planner.whyIdle(given.Scope != nil)
	}
	return planner.plan, nil
}

type compactPlanner struct {
	inv     *inventory.Inventory
	options policy.Compact
	plan    *Compaction
	// clustering is nil for a binpack. overlapping has the files that were chosen for that reason alone.
	clustering  *Clustering
	overlapping map[*inventory.File]bool
	// mostPassedOver is the size of the largest group that was too small to run.
	mostPassedOver int
	// upperTiers says that tiers are why some files are not merged.
	upperTiers bool
	// limited says that compact.max-files-to-rewrite has cut a group.
	limited bool
}

func (p *compactPlanner) isMisfit(file *inventory.File) bool {
	return p.options.RewriteAll || p.plan.Band.Small(file) || p.plan.Band.Oversized(file) || p.overDeleteThreshold(file)
}

// rewritable returns the misfits and, under an order, the files that they or others may overlap.
func (p *compactPlanner) rewritable(scope Scope) (staying map[partition.Key][]*inventory.File, moving []*inventory.File) {
	staying = map[partition.Key][]*inventory.File{}
	obstacles, currentSpec, mayMove := findObstacles(p.inv), p.inv.Table.Metadata.DefaultPartitionSpec(), p.mayMove()
	for _, file := range p.inv.Data {
		isMisfit := p.isMisfit(file)
		if !isMisfit && p.clustering == nil || scope != nil && !scope(file) {
			continue
		}
		switch reason := obstacles.toRewriting(file); {
		case reason != "":
			p.plan.Skips.Add(reason, file.Location)
		case isMisfit && mayMove && file.Partition.SpecID != currentSpec:
			moving = append(moving, file)
		default:
			staying[file.Partition] = append(staying[file.Partition], file)
		}
	}
	return staying, moving
}

// lowestTiers leaves out only files whose sole fault is that they are small.
func (p *compactPlanner) lowestTiers(key partition.Key, candidates []*inventory.File, activity *Activity) (files []*inventory.File) {
	var small []*inventory.File
	for _, file := range candidates {
		if p.plan.Band.Small(file) && !p.overDeleteThreshold(file) {
			small = append(small, file)
		} else {
			files = append(files, file)
		}
	}
	tier := activity.tier(key, small, p.plan.Band)
	p.upperTiers = p.upperTiers || len(tier) < len(small) && len(candidates) >= p.options.MinInputFiles
	return append(files, tier...)
}

func (p *compactPlanner) overDeleteThreshold(file *inventory.File) bool {
	if len(p.inv.Deletes.All) == 0 {
		return false
	}
	// Only deletes that are for one data file count towards its ratio: metadata cannot say whose rows the others hold.
	targeted, _ := p.inv.Deletes.Targeted(file)
	if deleted := inventory.TotalRows(targeted); deleted > 0 && float64(deleted)/float64(file.Rows) >= p.options.DeleteRatioThreshold {
		return true
	}
	if p.options.DeleteFileThreshold > len(p.inv.Deletes.All) {
		return false
	}
	local, global := p.inv.Deletes.Equality(file.Partition, file.Sequence)
	return len(p.inv.Deletes.Positions(file))+len(local)+len(global) >= p.options.DeleteFileThreshold
}

func (p *compactPlanner) addGroups(label string, files []*inventory.File, move bool) {
	// Oldest first keeps the order in which rows arrived, which is often the order that queries filter on.
	slices.SortFunc(files, func(a, b *inventory.File) int {
		return cmp.Or(a.Partition.Compare(b.Partition), inventory.CompareAge(a, b))
	})
	if p.clustering != nil && !move {
		p.addSorted(label, files)
		return
	}
	limit, rowLimit := p.groupSize(minGroupSize), float64(maxGroupRows)
	if move {
		rowLimit = maxMovedRows
	}
	weight := func(file *inventory.File) float64 {
		return max(float64(file.Size)/float64(limit), float64(file.Rows)/rowLimit, p.entryWeight(file))
	}
	for _, run := range cutEvenly(files, weight) {
		p.addGroup(label, run, move)
	}
}

func (p *compactPlanner) groupSize(least int64) int64 {
	return cmp.Or(p.options.MaxFileGroupSize, max(least, targetsPerGroup*p.plan.Band.Target))
}

func (p *compactPlanner) addGroup(label string, files []*inventory.File, move bool) {
	band, bytes := p.plan.Band, inventory.TotalBytes(files)
	group := Group{Label: label, Files: files, Move: move, Outputs: band.Outputs(bytes)}
	if move && !p.inv.Specs[p.inv.Table.Metadata.DefaultPartitionSpec()].Unpartitioned {
		// Only the rows can tell how many partitions they go to.
		group.Outputs = max(group.Outputs, int64(len(inventory.ByPartition(files))))
	}
	for _, file := range files {
		group.Small += countIf(band.Small(file))
		group.Oversized += countIf(band.Oversized(file))
		group.Deleted += countIf(p.overDeleteThreshold(file))
		group.Overlapping += countIf(p.overlapping[file])
	}
	enough := len(files) > 1 && (len(files) >= p.options.MinInputFiles || bytes > band.Target)
	if group.Overlapping > 0 {
		enough = p.clustering.runsAmong(files) > 1
	}
	if p.clustering != nil && !move {
		group.Ranges = p.rangesOf(files)
	}
	if p.options.RewriteAll || enough || group.Oversized > 0 || group.Deleted > 0 {
		p.plan.Groups = append(p.plan.Groups, group)
	} else {
		p.mostPassedOver = max(p.mostPassedOver, len(files))
	}
}

func countIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func (p *compactPlanner) whyIdle(scoped bool) string {
	band := p.plan.Band
	switch {
	case len(p.inv.Data) == 0:
		return "the table has no data files"
	case p.limited:
		return fmt.Sprintf("each merge would take more than %s (compact.max-files-to-rewrite)", words.Count(p.options.MaxFilesToRewrite, "file"))
	case p.upperTiers:
		return "the small files are too unlike in size to merge while their partition still grows"
	case p.mostPassedOver > 1:
		return fmt.Sprintf("at most %s in a partition, and compact.min-input-files is %d", words.Count(p.mostPassedOver, "small file"), p.options.MinInputFiles)
	case len(p.plan.Skips) > 0:
		return "the files that need it cannot be rewritten"
	case p.clustering != nil && !scoped:
		return fmt.Sprintf("no files overlap enough to be worth sorting by %s; compact.rewrite-all sorts them all the same", p.clustering.Order.Order())
	case p.mostPassedOver == 1:
		return "no partition has two small files to merge"
	case scoped && p.options.Where != "":
		return "no file that compact.where selects needs it"
	default:
		return fmt.Sprintf("every file is between %s and %s, and under the delete thresholds", words.Size(band.Min), words.Size(band.Max))
	}
}
