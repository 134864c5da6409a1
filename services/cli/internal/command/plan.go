package command

import (
	"github.com/spf13/cobra"
)

func (a *app) planCommand() *cobra.Command {
	var flags requestFlags
	cmd := &cobra.Command{
		Use:     "plan [MATCH]",
		Short:   "Show what run would do, and change nothing",
		Example: "  serac plan lake.sales --set compact.min-input-files=2",
		Args:    asUsed,
		RunE: func(cmd *cobra.Command, args []string) error {
			request, err := flags.request()
			if err != nil {
				return err
			}
			request.DryRun = true
			return a.withSession(cmd.Context(), func(s *session) error {
				return s.maintain(cmd.Context(), job{match: matchOf(args), request: request})
			})
		},
	}
	flags.addTo(cmd)
	return cmd
}
