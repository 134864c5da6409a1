package command

import (
	"context"

	"github.com/spf13/cobra"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
)

func (a *app) approveCommand() *cobra.Command {
	var comment string
	var detach bool
	cmd := &cobra.Command{
		Use:   "approve RUN",
		Short: "Let a waiting plan go ahead, and follow it",
		Long: `Let a waiting plan go ahead, and follow it.

The table is planned again as it is now, and the run does no more than the plan that serac runs show gives.`,
		Args: asUsed,
		RunE: a.calling(func(ctx context.Context, s *session, args []string) error {
			return s.approve(ctx, &seracv1.ApproveRunRequest{Id: args[0], Comment: comment}, detach)
		}),
	}
	addComment(cmd, &comment)
	cmd.Flags().BoolVar(&detach, "detach", false, "leave the run to the server and return")
	return cmd
}

func (s *session) approve(ctx context.Context, request *seracv1.ApproveRunRequest, detach bool) error {
	if err := s.checkDetach(detach); err != nil {
		return err
	}
	// Breaking this call off could leave a run going that seems not to have been approved.
	response, err := s.api.Runs.ApproveRun(context.WithoutCancel(ctx), request)
	if err != nil {
		return err
	}
	run := response.GetRun()
	if !detach {
		if run, err = s.seeThrough(ctx, run); err != nil {
			return err
		}
	}
	return s.conclude(ctx, run)
}

func (a *app) rejectCommand() *cobra.Command {
	var comment string
	cmd := &cobra.Command{
		Use:   "reject RUN",
		Short: "Decline a waiting plan",
		Args:  asUsed,
		RunE: a.calling(func(ctx context.Context, s *session, args []string) error {
			response, err := s.api.Runs.RejectRun(ctx, &seracv1.RejectRunRequest{Id: args[0], Comment: comment})
			if err != nil {
				return err
			}
			run := response.GetRun()
			return s.print(run, s.stdout.Note("Rejected run %s. Nothing was changed in %s.", run.GetId(), run.GetTable()))
		}),
	}
	addComment(cmd, &comment)
	return cmd
}

func addComment(cmd *cobra.Command, comment *string) {
	cmd.Flags().StringVar(comment, "comment", "", "put this `TEXT` on record with the decision")
}
