package step

import (
	"context"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/executor/internal/purge"
	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/ownership"
)

func (r *run) purge(ctx context.Context) (*workerv1.Report, error) {
	task := &purge.Task{Gate: r.gate(r.GetTable().GetUuid()), Rate: r.rules.Delete.Rate, Progress: r.Progress}
	if r.GetDeparture() != nil {
		task.OnDisk = r.remains().Root().OnDisk()
		task.Procedure = &purge.Dropped{Remains: r.remains(), Now: r.now, Load: func(ctx context.Context) (*catalog.Table, error) {
			return r.catalog.Load(ctx, catalog.Name{Namespace: r.GetTable().GetNamespace(), Table: r.GetTable().GetName()})
		}}
	} else if err := r.preparePurge(ctx, task); err != nil {
		return nil, err
	}
	report, err := task.Run(ctx)
	return &workerv1.Report{Result: &workerv1.Report_Purge{Purge: report}}, err
}

func (r *run) preparePurge(ctx context.Context, task *purge.Task) error {
	table, err := r.load(ctx)
	if err != nil {
		return err
	}
	if task.OnDisk = ownership.RootsOf(table)[0].OnDisk(); r.GetStep() == seracv1.Step_STEP_RESTORE {
		task.Procedure = &purge.Restore{Table: table}
		return nil
	}
	task.Procedure = &purge.Table{Catalog: r.GetTable().GetCatalog(), Load: r.load, Prover: r.prover, Rules: r.rules, Walk: r.lastWalk.Swap(nil)}
	return resolveLots(ctx, task.Gate, table)
}
