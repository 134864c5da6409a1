package step

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/executor/internal/commit"
	"github.com/serac-lakehouse/serac/services/executor/internal/deletes"
	"github.com/serac-lakehouse/serac/services/executor/internal/payload"
	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
	"github.com/serac-lakehouse/serac/services/internal/plan"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
)

type deletesStep struct{}

// plan needs no narrowing for a second round: what has been committed no longer qualifies.
func (deletesStep) plan(_ context.Context, task *run, inv *inventory.Inventory, header *workerv1.PlanHeader) (*planned, error) {
	upkeep, err := planDeletes(task, inv)
	if err != nil {
		return nil, err
	}
	header.TargetFileSize = upkeep.TargetFileSize
	made := &planned{summary: upkeep.Idle, skips: upkeep.Skips, predicted: &seracv1.Effect{}}
	replaced := map[inventory.ID]bool{}
	for _, group := range upkeep.Groups {
		made.groups = append(made.groups, plannedGroup{
			unit: group.Unit,
			action: &seracv1.Action{
				Partition: group.Label, Reason: group.Reason, InputFiles: int64(len(group.Deletes)),
				InputBytes: inventory.TotalBytes(group.Deletes), OutputFiles: group.Outputs,
			},
			inputs: &workerv1.FileGroup{Label: group.Label, PerFile: group.PerFile}, data: group.Data, deletes: group.Deletes,
		})
		for _, file := range group.Deletes {
			if !replaced[file.ID()] {
				replaced[file.ID()] = true
				made.predicted.DeleteBytesRemoved += file.Bytes()
			}
		}
		made.predicted.DeleteFilesAdded += group.Outputs
	}
	if made.predicted.DeleteFilesRemoved = int64(len(replaced)); len(replaced) > 0 {
		made.summary = fmt.Sprintf("replace %s with at most %d", words.Count(made.predicted.GetDeleteFilesRemoved(), "delete file"), made.predicted.GetDeleteFilesAdded())
	}
	return made, nil
}

func planDeletes(task *run, inv *inventory.Inventory) (*plan.DeleteUpkeep, error) {
	upkeep, planErr := plan.Deletes(inv, task.rules.Deletes)
	approved, approvalErr := task.approval()
	activity, activityErr := task.activity(inv)
	switch err := cmp.Or(planErr, approvalErr, activityErr); {
	case err != nil || len(upkeep.Groups) == 0:
		return upkeep, err
	case approved != nil:
		upkeep.Idle = nothingApproved
		return upkeep.Without(func(group plan.DeleteGroup) bool {
			return slices.ContainsFunc(group.Deletes, func(file *inventory.File) bool { return !approved.deletes[file.ID()] })
		}), nil
	case activity != nil:
		upkeep.Idle = "row-level writers are active where there are delete files to merge"
		return upkeep.Without(activity.Disturbs), nil
	default:
		return upkeep, nil
	}
}

func (deletesStep) work(ctx context.Context, task *run, table *catalog.Table, inputs *workerv1.FileGroup) (*worked, error) {
	result, err := replaceDeletes(ctx, task, table, inputs)
	if !fault.Is(err, fault.Unsupported) {
		return &worked{result: result}, err
	}
	done := &worked{result: &workerv1.GroupResult{}}
	for _, file := range inputs.GetDeletes() {
		done.skips.Add(fault.Message(err), file.GetLocation())
	}
	return done, nil
}

// replaceDeletes writes the effect that the group's delete files have on its data files.
func replaceDeletes(ctx context.Context, task *run, table *catalog.Table, inputs *workerv1.FileGroup) (*workerv1.GroupResult, error) {
	specs, data, index, err := resolveFiles(table, inputs)
	if err != nil {
		return nil, err
	}
	byPosition, err := deletes.NewPositionReader(data, task.Memory).Read(ctx, table.Store, index, data)
	if err != nil {
		return nil, err
	}
	byEquality, err := deletes.EqualityMatcher{Table: table, Specs: specs, Memory: task.Memory, Scratch: task.scratch}.Match(ctx, index, data)
	if err != nil {
		return nil, err
	}
	var deleted []deletes.Rows
	unchanged := map[inventory.ID]bool{}
	for i, file := range data {
		positions, sources := roaring64.Or(byPosition[i], byEquality[i]), index.Positions(file)
		if len(sources) == 1 && sources[0].Kind == inventory.Vector && positions.GetCardinality() == byPosition[i].GetCardinality() {
			unchanged[sources[0].ID()] = true
		} else {
			deleted = append(deleted, deletes.Rows{File: file, Positions: positions})
		}
	}
	result := &workerv1.GroupResult{}
	writer := deletes.Writer{Table: table, Specs: specs, PerFile: inputs.GetPerFile(), TargetFileSize: task.header.GetTargetFileSize(), Memory: task.Memory}
	if result.Added, err = writer.Write(ctx, deleted); err != nil {
		return nil, err
	}
	for i, file := range payload.ToFiles(inputs.GetDeletes()) {
		if !unchanged[file.ID()] {
			result.ReplacedDeletes = append(result.ReplacedDeletes, int32(i))
		}
	}
	// A merge keeps its newest input's sequence number, so that engines do not take it for a new delete.
	// A conversion is one, and takes its commit's.
	if !slices.ContainsFunc(index.All, func(file *inventory.File) bool { return file.Kind == inventory.EqualityDeletes }) {
		for _, file := range result.GetAdded() {
			file.Sequence = &index.All[len(index.All)-1].Sequence
		}
	}
	return result, nil
}

func (deletesStep) validator(*run, []commit.Unit) commit.Validator { return commit.DeleteUpkeep{} }
