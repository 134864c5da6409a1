package command

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/serac-lakehouse/serac/services/cli/internal/render"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

func (a *app) runCommand() *cobra.Command {
	var flags requestFlags
	var yes, detach, allowDelete bool
	var key string
	cmd := &cobra.Command{
		Use:   "run [MATCH]",
		Short: "Do the maintenance that tables need",
		Example: `  serac run lake.sales.orders
  serac run 'lake.*.events' --only compact --set compact.target-file-size=256MiB
  serac run lake.sales --only expire,orphans,purge --allow-delete`,
		Args: asUsed,
		RunE: func(cmd *cobra.Command, args []string) error {
			request, err := flags.request()
			if err != nil {
				return err
			}
			request.AllowDelete, request.IdempotencyKey = allowDelete, key
			asked := job{match: matchOf(args), request: request, detach: detach, confirm: matchOf(args) == "" && !yes}
			if asked.confirm && !render.IsTerminal(os.Stdin) {
				return fault.New(fault.Usage, "without a MATCH, run would maintain every table").WithRemedy("Name what to maintain, or add --yes.")
			}
			return a.withSession(cmd.Context(), func(s *session) error {
				if err := s.checkDetach(detach); err != nil {
					return err
				}
				return s.maintain(cmd.Context(), asked)
			})
		},
	}
	flags.addTo(cmd)
	addAllowDelete(cmd, &allowDelete)
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "without a MATCH, maintain every table and do not ask")
	cmd.Flags().BoolVar(&detach, "detach", false, "start the runs on the server and return")
	cmd.Flags().StringVar(&key, "idempotency-key", "", "if a run was already started on a table with this `KEY`, follow that one instead")
	return cmd
}

func (s *session) checkDetach(detach bool) error {
	if detach && s.hosted {
		return fault.New(fault.Usage, "--detach needs a server to carry on with the runs").WithRemedy("Start serac up, or name one with --server.")
	}
	return nil
}
