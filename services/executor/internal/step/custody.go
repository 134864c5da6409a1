package step

import (
	"context"
	"fmt"

	"google.golang.org/protobuf/proto"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/executor/internal/commit"
	"github.com/serac-lakehouse/serac/services/executor/internal/gate"
	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/ownership"
)

// custody runs a task of the steps that decide which snapshots, files and layout a table keeps.
func (r *run) custody(ctx context.Context) (report *workerv1.Report, groups []*workerv1.Group, err error) {
	type task struct {
		step seracv1.Step
		kind workerv1.TaskKind
	}
	const plan, commit, purge = workerv1.TaskKind_TASK_KIND_PLAN, workerv1.TaskKind_TASK_KIND_COMMIT, workerv1.TaskKind_TASK_KIND_PURGE
	switch (task{r.GetStep(), r.GetKind()}) {
	case task{seracv1.Step_STEP_EXPIRE, plan}:
		return r.propose(ctx, r.planExpiry)
	case task{seracv1.Step_STEP_ORPHANS, plan}:
		return r.propose(ctx, r.planSweep)
	case task{seracv1.Step_STEP_ROLLBACK, plan}:
		return r.propose(ctx, r.planRollback)
	case task{seracv1.Step_STEP_LAYOUT, plan}:
		return r.propose(ctx, r.planLayout)
	case task{seracv1.Step_STEP_BRANCH, plan}:
		return r.propose(ctx, r.planTrialBranch)
	case task{seracv1.Step_STEP_TRIAL, plan}:
		return r.propose(ctx, r.planTrialEnd)
	case task{seracv1.Step_STEP_RECLAIM, plan}:
		made := newProposal(r.GetTable().GetUuid())
		return made.conclude(ctx, r.planReclaim(ctx, made))
	case task{seracv1.Step_STEP_EXPIRE, commit}:
		report, err = r.commitExpiry(ctx)
	case task{seracv1.Step_STEP_ROLLBACK, commit}:
		report, err = r.commitRollback(ctx)
	case task{seracv1.Step_STEP_LAYOUT, commit}:
		report, err = r.commitAmendment(ctx, r.layout())
	case task{seracv1.Step_STEP_BRANCH, commit}:
		report, err = r.commitAmendment(ctx, r.trialBranch())
	case task{seracv1.Step_STEP_TRIAL, commit}:
		report, err = r.commitTrialEnd(ctx)
	case task{seracv1.Step_STEP_PURGE, purge}, task{seracv1.Step_STEP_RESTORE, purge}:
		report, err = r.purge(ctx)
	default:
		err = r.unknown()
	}
	return report, nil, err
}

func (r *run) gate(tableUUID string) gate.Gate {
	return gate.Gate{Client: r.ledger, Lease: r.GetLease(), TableUUID: tableUUID}
}

func (r *run) loadComplete(ctx context.Context) (*catalog.Table, error) {
	table, err := r.load(ctx)
	if err != nil {
		return nil, err
	}
	return table.Complete(ctx)
}

func (r *run) claim(table *catalog.Table) ownership.Claim {
	return ownership.Claim{Catalog: r.GetTable().GetCatalog(), Table: table, Reload: r.loadComplete, Rules: r.rules.Delete, Proposes: true}
}

// commitPayload decodes the one group of a proposal's commit task.
func (r *run) commitPayload(into proto.Message) error {
	if len(r.Groups) != 1 {
		return fmt.Errorf("the commit has %d groups", len(r.Groups))
	}
	return proto.Unmarshal(r.Groups[0].GetPayload(), into)
}

func (r *run) commitAmendment(ctx context.Context, amendment commit.Amendment) (*workerv1.Report, error) {
	request := r.commitRequest()
	request.Amendment = amendment
	report, err := commit.Run(ctx, request)
	return &workerv1.Report{Result: &workerv1.Report_Commit{Commit: report}}, err
}
