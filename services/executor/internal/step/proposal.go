package step

import (
	"context"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/health"
	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// maxListed bounds the snapshots that a plan lists.
const maxListed = 1000

// proposal is the plan of a step that rewrites no file.
type proposal struct {
	*workerv1.PlanReport
	// commit is the payload of the one commit that the plan needs, if it needs one.
	commit proto.Message
	action *seracv1.Action
}

func newProposal(tableUUID string) *proposal {
	return &proposal{PlanReport: &workerv1.PlanReport{TableUuid: tableUUID, Plan: &seracv1.Plan{Predicted: &seracv1.Effect{}}, NoWork: true}}
}

func (r *run) propose(ctx context.Context, planner func(context.Context, *catalog.Table, *proposal) error) (*workerv1.Report, []*workerv1.Group, error) {
	table, err := r.loadToPlan(ctx)
	if err != nil {
		return nil, nil, err
	}
	made := newProposal(table.Metadata.TableUUID().String())
	if r.GetMeasureHealth() {
		made.Health = r.measure(ctx, table)
	}
	switch limit, step := table.Limits.MayCommit(), r.GetStep(); {
	case limit == nil:
		err = planner(ctx, table, made)
	case step == seracv1.Step_STEP_EXPIRE || step == seracv1.Step_STEP_ORPHANS:
		err = r.decline(made, limit)
	default:
		err = limit
	}
	return made.conclude(ctx, err)
}

// measure gives no health for a table whose head cannot be read. These steps say for themselves what stops them,
// and a rollback is for just such a table.
func (r *run) measure(ctx context.Context, table *catalog.Table) *seracv1.Health {
	head, err := inventory.Head(table.Metadata, r.rules.Branch)
	if err != nil || r.GetStorageOnly() && !health.WorthMeasuring(head) {
		return nil
	}
	inv, err := r.inventory(ctx, table)
	if fault.Is(err, fault.Unsupported) {
		return health.Uninterpreted(table, head, r.rules, err, r.now())
	}
	if err != nil {
		return nil
	}
	measured, _ := health.Measure(ctx, inv, r.rules, r.now())
	return measured
}

// conclude turns an error that no retry would cure into a refusal, which leaves the run's other steps to go on.
func (p *proposal) conclude(ctx context.Context, err error) (*workerv1.Report, []*workerv1.Group, error) {
	report := &workerv1.Report{Result: &workerv1.Report_Plan{Plan: p.PlanReport}}
	switch class := fault.ClassOf(err); {
	case err != nil && (ctx.Err() != nil || class == fault.Transient || class == fault.Stale || class == fault.Unsafe):
		return nil, nil, err
	case err != nil:
		p.Plan, p.Refusal = &seracv1.Plan{Summary: "refused"}, problemOf(err)
		return report, nil, nil
	case p.commit == nil:
		return report, nil, nil
	}
	encoded, err := proto.Marshal(p.commit)
	p.Evidence, p.Plan.ActionCount = encoded, 1
	return report, []*workerv1.Group{{Action: p.action, Payload: encoded}}, err
}

func problemOf(err error) *seracv1.Problem {
	return &seracv1.Problem{Message: fault.Message(err), Remedy: fault.RemedyOf(err)}
}

// decline is for a table whose owner has ruled a step out. That is a refusal only if the step was asked for by name.
func (r *run) decline(made *proposal, why error) error {
	if r.GetStepNamed() {
		return why
	}
	made.Plan.Summary = fault.Message(why)
	return nil
}

func (p *proposal) warn(message, remedy string) {
	p.Plan.Warnings = append(p.Plan.Warnings, &seracv1.Problem{Message: message, Remedy: remedy})
}

// commitOnce asks for a commit that needs to know nothing beyond its task.
func (p *proposal) commitOnce(summary string) {
	p.Plan.Summary, p.commit, p.action = summary, &emptypb.Empty{}, &seracv1.Action{Reason: summary}
}
