package command

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/cli/internal/render"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
)

func (a *app) rollbackCommand() *cobra.Command {
	var target, branch string
	var yes bool
	cmd := &cobra.Command{
		Use:     "rollback TABLE",
		Short:   "Return a table to a snapshot, after showing what that would undo",
		Example: "  serac rollback lake.sales.orders --to 5781947118336215154",
		Args:    asUsed,
		RunE: func(cmd *cobra.Command, args []string) error {
			if target == "" {
				return misuse(cmd, "--to SNAPSHOT is missing")
			}
			id, err := strconv.ParseInt(target, 10, 64)
			if err != nil {
				return misuse(cmd, "--to: %q is not a snapshot's id", target)
			}
			request := &seracv1.RollbackTableRequest{Table: matchOf(args), SnapshotId: id, Branch: branch}
			return a.withSession(cmd.Context(), func(s *session) error { return s.rollback(cmd.Context(), request, yes) })
		},
	}
	cmd.Flags().StringVar(&target, "to", "", "the id of the `SNAPSHOT` to return to")
	cmd.Flags().StringVar(&branch, "branch", "main", "the `BRANCH` to move")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask first")
	return cmd
}

func (s *session) rollback(ctx context.Context, request *seracv1.RollbackTableRequest, yes bool) error {
	if err := s.discover(ctx, request.GetTable()); err != nil {
		return err
	}
	asked := errand{table: request.GetTable(), start: func(ctx context.Context, dryRun bool, agreed *seracv1.Run) (*seracv1.Run, error) {
		// A commit that lands while the question waits was not agreed to, and fails the run.
		request.DryRun, request.HeadSnapshotId = dryRun, plannedHead(agreed)
		response, err := s.api.Runs.RollbackTable(ctx, request)
		return response.GetRun(), err
	}}
	if !yes {
		asked.question = "Roll " + request.GetTable() + " back?"
	}
	run, err := s.runErrand(ctx, asked)
	if err == nil && render.Commits(run) > 0 && !s.wantsJSON() {
		branch := ""
		if request.GetBranch() != "main" {
			branch = " --branch " + words.Argument(request.GetBranch())
		}
		s.stdout.note("Until those snapshots expire, this takes it back:")
		s.stdout.note("  serac rollback %s --to %d%s", words.Argument(request.GetTable()), plannedHead(run), branch)
	}
	return err
}

func plannedHead(run *seracv1.Run) int64 {
	for _, step := range run.GetSteps() {
		if step.GetStep() == seracv1.Step_STEP_ROLLBACK {
			return step.GetPlan().GetHeadSnapshotId()
		}
	}
	return 0
}
