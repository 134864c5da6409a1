package step

import (
	"context"
	"fmt"
	"slices"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/executor/internal/commit"
	"github.com/serac-lakehouse/serac/services/executor/internal/manifest"
	"github.com/serac-lakehouse/serac/services/executor/internal/payload"
	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
	"github.com/serac-lakehouse/serac/services/internal/lake/storage"
	"github.com/serac-lakehouse/serac/services/internal/plan"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
)

type manifestsStep struct{}

func (manifestsStep) plan(_ context.Context, task *run, inv *inventory.Inventory, header *workerv1.PlanHeader) (*planned, error) {
	approved, err := task.approval()
	if err != nil {
		return nil, err
	}
	if approved != nil {
		narrowed := *inv
		narrowed.Manifests = slices.DeleteFunc(slices.Clone(inv.Manifests), func(listed *inventory.Manifest) bool { return !approved.manifests[listed.FilePath()] })
		inv = &narrowed
	}
	upkeep, err := plan.Manifests(inv, task.rules.Manifests)
	if err != nil {
		return nil, err
	}
	header.TargetFileSize = upkeep.TargetFileSize
	made := &planned{summary: upkeep.Idle, predicted: &seracv1.Effect{}}
	if approved != nil {
		made.summary = nothingApproved
	}
	for i, group := range upkeep.Groups {
		inputs := &workerv1.FileGroup{Label: fmt.Sprintf("(%s of spec %d)", group.Content, group.SpecID)}
		for _, listed := range group.Manifests {
			inputs.Manifests = append(inputs.Manifests, listed.FilePath())
		}
		made.groups = append(made.groups, plannedGroup{unit: i, inputs: inputs, action: &seracv1.Action{
			Partition: inputs.GetLabel(), Reason: group.Reason, InputFiles: int64(len(group.Manifests)), InputBytes: group.Bytes, OutputFiles: group.Outputs,
		}})
		made.predicted.ManifestsRemoved += int64(len(group.Manifests))
		made.predicted.ManifestsAdded += group.Outputs
		made.summary = fmt.Sprintf("rewrite %s into about %d", words.Count(made.predicted.GetManifestsRemoved(), "manifest"), made.predicted.GetManifestsAdded())
	}
	return made, nil
}

func (manifestsStep) work(ctx context.Context, task *run, table *catalog.Table, inputs *workerv1.FileGroup) (*worked, error) {
	inv, err := task.inventory(ctx, table)
	if err != nil {
		return nil, err
	}
	wanted := map[string]bool{}
	for _, location := range inputs.GetManifests() {
		wanted[location] = true
	}
	draft := storage.NewDraft(table.Store)
	defer draft.Discard()
	clustering := manifest.Clustering{Inventory: inv, Store: draft, TargetSize: task.header.GetTargetFileSize(), Memory: task.Memory / 2}
	result, oversized := &workerv1.GroupResult{}, false
	// Those that a writer has replaced since the plan are simply left out.
	for _, listed := range inv.Manifests {
		if wanted[listed.FilePath()] {
			clustering.Inputs, oversized = append(clustering.Inputs, listed), oversized || listed.Length() > 2*clustering.TargetSize
			result.ReplacedManifests = append(result.ReplacedManifests, &workerv1.ReplacedManifest{Location: listed.FilePath(), FirstRowId: listed.FirstRowID()})
		}
	}
	if len(clustering.Inputs) == 0 {
		return nil, fault.New(fault.Stale, "another writer replaced the manifests")
	}
	written, err := clustering.Run(ctx)
	if err != nil {
		return nil, err
	}
	if fewer, split := len(written) < len(clustering.Inputs), oversized && len(written) > len(clustering.Inputs); !fewer && !split {
		done := &worked{result: &workerv1.GroupResult{}}
		for _, listed := range clustering.Inputs {
			done.skips.Add("rewriting would not bring the manifests closer to the target size", listed.FilePath())
		}
		return done, nil
	}
	draft.Keep()
	for _, file := range written {
		result.Manifests = append(result.Manifests, payload.FromManifest(file))
	}
	return &worked{result: result}, nil
}

func (manifestsStep) validator(*run, []commit.Unit) commit.Validator { return commit.ManifestUpkeep{} }
