package step

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/apache/iceberg-go"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/executor/internal/commit"
	"github.com/serac-lakehouse/serac/services/executor/internal/payload"
	"github.com/serac-lakehouse/serac/services/executor/internal/rewrite"
	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
	"github.com/serac-lakehouse/serac/services/internal/lake/partition"
	"github.com/serac-lakehouse/serac/services/internal/plan"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

type compactStep struct{}

func (compactStep) plan(ctx context.Context, task *run, inv *inventory.Inventory, header *workerv1.PlanHeader) (*planned, error) {
	clustering, err := task.clustering(ctx, inv)
	if err != nil {
		return nil, err
	}
	compaction, err := planCompaction(ctx, task, inv, clustering)
	if err != nil {
		return nil, err
	}
	header.MinFileSize, header.TargetFileSize, header.MaxFileSize = compaction.Band.Min, compaction.Band.Target, compaction.Band.Max
	made := &planned{summary: compaction.Idle, skips: compaction.Skips, predicted: &seracv1.Effect{}, allOrNothing: !task.rules.Compact.PartialProgress}
	if header.LostSorts = task.lostSorts(); clustering != nil {
		header.Sorting = describeSorting(clustering)
	} else if task.header.GetSorting() != nil && header.GetLostSorts() >= maxLostSorts {
		if made.skips, err = leftUnsorted(task); err != nil {
			return nil, err
		}
	}
	deferred := compaction.Bound(inv, plan.MaxPlanFiles)
	for unit, group := range compaction.Groups {
		shares, err := task.sharesOf(ctx, inv, clustering, group, compaction.Band.Target)
		if err != nil {
			return nil, err
		}
		made.groups = append(made.groups, tasksOf(inv, unit, group, shares)...)
		made.predicted.DataFilesRemoved += int64(len(group.Files))
		made.predicted.DataFilesAdded += group.Outputs
		made.predicted.DataBytesRemoved += inventory.TotalBytes(group.Files)
	}
	if len(made.groups) == 0 {
		return made, nil
	}
	made.summary = fmt.Sprintf("rewrite %s (%s) into about %d", words.Count(made.predicted.GetDataFilesRemoved(), "file"),
		words.Size(made.predicted.GetDataBytesRemoved()), made.predicted.GetDataFilesAdded())
	if clustering != nil {
		made.summary += ", sorted by " + header.GetSorting().GetSortOrder()
	}
	if deferred > 0 {
		made.summary += fmt.Sprintf(", and leave %s for the next run", words.Count(deferred, "file"))
	}
	// After an upgrade to version 3, whichever commit comes next gives the rows their ids. Were that another writer's,
	// during our rewrite, the rows would change ids when we commit. So we make that commit first, and plan again.
	lacksRowIDs := slices.ContainsFunc(inv.Data, func(file *inventory.File) bool { return file.FirstRowID == nil })
	if header.AssignRowIds = header.GetFormatVersion() >= 3 && lacksRowIDs; header.GetAssignRowIds() && !task.GetDryRun() {
		made.groups = []plannedGroup{{action: &seracv1.Action{Reason: "give the rows their ids, and then plan again"}, inputs: &workerv1.FileGroup{}}}
	}
	return made, nil
}

// tasksOf shares a group's bytes out among its tasks, so that budgets and progress count each byte once.
func tasksOf(inv *inventory.Inventory, unit int, group plan.Group, shares []share) (tasks []plannedGroup) {
	run, count := plan.NewRun(), int64(len(shares))
	bytes := inventory.TotalBytes(group.Files) + inventory.TotalBytes(inv.Deletes.Covering(group.Files))
	for i, share := range shares {
		part := func(total int64) int64 { return total*int64(i+1)/count - total*int64(i)/count }
		action := &seracv1.Action{
			Partition: group.Label, Reason: group.Reason(), InputFiles: int64(len(share.files)), InputBytes: part(bytes), OutputFiles: part(group.Outputs),
		}
		if share.keys != nil {
			action.Reason += fmt.Sprintf("; key range %d of %d", i+1, count)
		}
		tasks = append(tasks, plannedGroup{unit: unit, action: action, data: share.files, deletes: inv.Deletes.Covering(share.files), inputs: &workerv1.FileGroup{
			Label: group.Label, Move: group.Move, Run: run, Range: share.keys, Overlapping: group.Overlapping > 0 || share.keys != nil,
		}})
	}
	return tasks
}

func planCompaction(ctx context.Context, task *run, inv *inventory.Inventory, clustering *plan.Clustering) (*plan.Compaction, error) {
	scope, scopeErr := compactScope(ctx, task, inv)
	approved, approvalErr := task.approval()
	activity, activityErr := task.activity(inv)
	if err := cmp.Or(scopeErr, approvalErr, activityErr); err != nil {
		return nil, err
	}
	options := task.rules.Compact
	if task.GetTrial() {
		options.RewriteAll, activity = true, nil
		scope = scope.And(func(file *inventory.File) bool {
			return inv.Specs[file.Partition.SpecID].Label(file.Partition) == task.GetPartition()
		})
	}
	var unready []*inventory.File
	if approved != nil {
		scope = scope.And(func(file *inventory.File) bool { return approved.data[file.ID()] })
	} else if activity != nil {
		scope = scope.And(func(file *inventory.File) bool {
			if !activity.Ready(file) {
				unready = append(unready, file)
			}
			return activity.Ready(file)
		})
	}
	compaction, err := task.compactReadable(ctx, inv, options, plan.Circumstances{Scope: scope, Activity: activity, Clustering: clustering, Approved: approved != nil})
	switch {
	case err != nil:
		return nil, err
	case approved != nil:
		compaction.Idle = nothingApproved
	case len(unready) > 0:
		compaction.Idle = activity.Waiting(unready)
	}
	compaction.Groups = withinBudget(compaction.Groups, task.GetMaxBytes(), func(group plan.Group) int64 { return inventory.TotalBytes(group.Files) })
	return compaction, nil
}

// compactScope is compact.where and, for a second plan, the groups that lost a conflict: what is left of their files,
// and what writers have since added beside them. Files that this run has written are never among those.
func compactScope(ctx context.Context, task *run, inv *inventory.Inventory) (plan.Scope, error) {
	where, err := plan.Where(ctx, inv, task.rules.Compact.Where, task.now())
	if err != nil || len(task.Groups) == 0 || task.header.GetAssignRowIds() {
		return where, err
	}
	files, err := task.lostFiles()
	if err != nil {
		return nil, err
	}
	ids, partitions := inventory.IDs(files), inventory.ByPartition(files)
	return func(file *inventory.File) bool {
		isNew := file.Sequence > task.header.GetSequence() && partitions[file.Partition] != nil
		return (ids[file.ID()] || isNew) && (where == nil || where(file))
	}, nil
}

// lostFiles are the inputs of the groups that are planned again.
func (r *run) lostFiles() (files []*inventory.File, err error) {
	lost, err := decodeGroups(r.Groups)
	for _, group := range lost {
		files = append(files, payload.ToFiles(group.Inputs.GetData())...)
	}
	return files, err
}

func (compactStep) work(ctx context.Context, task *run, table *catalog.Table, inputs *workerv1.FileGroup) (*worked, error) {
	specs, data, deletes, err := resolveFiles(table, inputs)
	if err != nil {
		return nil, err
	}
	header, schemas := task.header, table.Metadata.Schemas()
	schema := slices.IndexFunc(schemas, func(schema *iceberg.Schema) bool { return schema.ID == int(header.GetSchemaId()) })
	group := &rewrite.Group{
		Table: table, Specs: specs, Sequence: header.GetSequence(), Data: data, Deletes: deletes,
		Band:   plan.Band{Min: header.GetMinFileSize(), Target: header.GetTargetFileSize(), Max: header.GetMaxFileSize()},
		Always: task.rules.Compact.RewriteAll || task.GetTrial() || inputs.GetOverlapping(), VerifyContent: task.rules.Compact.Verify == policy.VerifyFull,
		Memory: task.Memory, Scratch: task.scratch, ScratchSize: task.scratchSize, Progress: task.Progress, Spent: task.Spent,
	}
	if inputs.GetMove() {
		group.MoveTo = specs[int(header.GetSpecId())]
	}
	// A move must compute partition values in the types that the rows are read in.
	if schema < 0 || inputs.GetMove() && (group.MoveTo == nil || group.MoveTo.Schema.ID != schemas[schema].ID) {
		return nil, fault.New(fault.Stale, "the planned schema or partition spec has been replaced")
	}
	group.Schema = schemas[schema]
	if group.Sorting, err = sortingOf(header, inputs, group.Schema); err != nil {
		return nil, err
	}
	outcome, err := group.Run(ctx)
	if err != nil {
		return nil, err
	}
	if outcome.Verification != nil {
		outcome.Verification.Partition = inputs.GetLabel()
	}
	return &worked{result: outcome.Result, skips: outcome.Skips, verification: outcome.Verification}, nil
}

func resolveFiles(table *catalog.Table, inputs *workerv1.FileGroup) (partition.Specs, []*inventory.File, *inventory.Deletes, error) {
	specs, data, deletes := partition.SpecsOf(table.Metadata), payload.ToFiles(inputs.GetData()), payload.ToFiles(inputs.GetDeletes())
	for _, file := range slices.Concat(data, deletes) {
		if specs[file.Partition.SpecID] == nil {
			return nil, nil, nil, fault.New(fault.Stale, "partition spec %d is gone", file.Partition.SpecID)
		}
	}
	return specs, data, inventory.IndexDeletes(specs, deletes), nil
}

func (compactStep) validator(task *run, units []commit.Unit) commit.Validator {
	return commit.NewCompaction(units, task.Memory)
}
