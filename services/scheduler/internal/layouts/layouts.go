// Package layouts checks a sort order against its table, and prepares the run that adopts it.
package layouts

import (
	"context"
	"maps"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/pkg/sortorder"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/policies"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/run"
)

// Desk is safe for concurrent use.
type Desk struct {
	Runs    *run.Runner
	Scanner workerv1.ScannerServiceClient
	Advisor seracv1.LayoutServiceClient
}

// Apply starts the run that adopts the request's order, or else the recommended one.
func (d *Desk) Apply(ctx context.Context, table *seracv1.Table, request *seracv1.ApplyLayoutRequest) (*seracv1.ApplyLayoutResponse, error) {
	asked, err := d.open(ctx, table, request)
	if err != nil {
		return nil, err
	}
	response, order := &seracv1.ApplyLayoutResponse{}, request.SortOrder
	if order == "" {
		advised, err := d.Advisor.RecommendLayout(ctx, &seracv1.RecommendLayoutRequest{Table: table.Name})
		if response.Recommendation = advised.GetRecommendation(); response.Recommendation.GetVerdict() != seracv1.Verdict_VERDICT_CHANGE {
			return response, err
		}
		order = response.Recommendation.SortOrder
	}
	layout, err := d.prepare(ctx, asked, order)
	if err == nil {
		response.Run, err = d.Runs.ApplyLayout(ctx, table, layout, request)
	}
	return response, err
}

// Prepare is Apply for a caller that starts the run itself.
func (d *Desk) Prepare(ctx context.Context, table *seracv1.Table, order string) (*run.Layout, error) {
	asked, err := d.open(ctx, table, &seracv1.ApplyLayoutRequest{SortOrder: order})
	if err != nil {
		return nil, err
	}
	return d.prepare(ctx, asked, order)
}

// application is a request that the table's policy allows, with the table as it is now.
type application struct {
	policies.Description
	table         string
	trial, dryRun bool
}

// open makes every refusal that needs no advice, since telemetry samples the table and replaces its last prediction.
func (d *Desk) open(ctx context.Context, table *seracv1.Table, request *seracv1.ApplyLayoutRequest) (*application, error) {
	if err := policy.CheckOverrides(request.Overrides); err != nil {
		return nil, err
	}
	rules, err := d.Runs.Policies.Read(d.Runs.Store.Read(ctx))
	if err != nil {
		return nil, err
	}
	described, err := rules.Describe(ctx, d.Scanner, table)
	if err != nil {
		return nil, err
	}
	settings := policy.Settings{}
	maps.Copy(settings, described.Policy)
	own, err := policy.Parse(settings)
	if err != nil {
		return nil, err
	}
	maps.Copy(settings, request.Overrides)
	overridden, err := policy.Parse(settings)
	if err != nil {
		return nil, err
	}
	if !givesUp(request.SortOrder) {
		err = refuse(table.Name, own, overridden)
	}
	if err == nil && !request.DryRun {
		err = d.Runs.MayStart(ctx, table, request.Overrides)
	}
	return &application{Description: described, table: table.Name, trial: request.Trial || overridden.Layout.Trial, dryRun: request.DryRun}, err
}

func givesUp(order string) bool {
	parsed, err := sortorder.Parse(order)
	return order != "" && err == nil && parsed.Kind == sortorder.None
}

// refuse takes the table's policy with the run's overrides and without, since no override outlasts the run.
func refuse(table string, under ...policy.Policy) error {
	for _, rules := range under {
		if rules.Layout.Mode == policy.ModeOff {
			problem := run.LayoutOffProblem(table)
			return fault.New(fault.Unsafe, "%s", problem.Message).WithRemedy("%s", problem.Remedy)
		}
		if rules.Compact.SortOrder != "" {
			return fault.New(fault.Usage, "%s: its policy's compact.sort-order is %s, which would outrank a layout", table, rules.Compact.SortOrder).
				WithRemedy("Take that key out, or change it. `serac policy explain %s` shows where it is set.", words.Argument(table))
		}
	}
	return nil
}

func (d *Desk) prepare(ctx context.Context, asked *application, order string) (*run.Layout, error) {
	if givesUp(order) {
		return &run.Layout{Adoption: &workerv1.Adoption{SortOrder: run.NoLayout}}, nil
	}
	order, err := asked.Fit(order)
	if err != nil {
		return nil, fault.New(fault.Usage, "%s: %w", asked.table, err).WithRemedy("Correct the order.")
	}
	// An order that is adopted already keeps its prediction, and has nothing to prove.
	isAdopted := asked.SortOrderSource == seracv1.OrderSource_ORDER_SOURCE_LAYOUT && asked.SortOrder == order
	prepared, err := d.Runs.Advice.PrepareLayout(ctx, &workerv1.PrepareLayoutRequest{Table: asked.table, SortOrder: order, DryRun: asked.dryRun || isAdopted})
	if err != nil {
		return nil, err
	}
	return &run.Layout{Adoption: prepared.Adoption, Trial: asked.trial && !isAdopted, Partition: prepared.TrialPartition}, nil
}
