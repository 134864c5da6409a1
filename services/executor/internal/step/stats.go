package step

import (
	"context"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/executor/internal/commit"
	"github.com/serac-lakehouse/serac/services/executor/internal/stats"
	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
	"github.com/serac-lakehouse/serac/services/internal/plan"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
)

type statsStep struct{}

func (statsStep) plan(_ context.Context, task *run, inv *inventory.Inventory, _ *workerv1.PlanHeader) (*planned, error) {
	if idle := plan.StatsIdle(inv, task.rules.Stats); idle != "" {
		return &planned{summary: idle}, nil
	}
	action := &seracv1.Action{Reason: "the snapshot has no partition statistics", InputFiles: int64(len(inv.Manifests)), OutputFiles: 1}
	return &planned{
		summary:   "write statistics for " + words.Count(len(inventory.ByPartition(inv.Data)), "partition"),
		predicted: &seracv1.Effect{StatisticsFilesAdded: 1},
		groups:    []plannedGroup{{action: action, inputs: &workerv1.FileGroup{}}},
	}, nil
}

// work describes the head as it finds it, which is more use than the planned snapshot if a writer has moved on.
func (statsStep) work(ctx context.Context, task *run, table *catalog.Table, _ *workerv1.FileGroup) (*worked, error) {
	inv, err := task.inventory(ctx, table)
	if err != nil {
		return nil, err
	}
	result := &workerv1.GroupResult{}
	if plan.StatsIdle(inv, task.rules.Stats) == "" {
		result.Statistics, err = stats.Write(ctx, inv, task.Memory)
	}
	return &worked{result: result}, err
}

func (statsStep) validator(*run, []commit.Unit) commit.Validator { return commit.Statistics{} }
