package command

import (
	"context"

	"github.com/spf13/cobra"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
)

func (a *app) resumeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "resume MATCH",
		Short: "Allow runs again on tables that were set aside",
		Args:  asUsed,
		RunE:  a.calling(resume),
	}
}

func resume(ctx context.Context, s *session, args []string) error {
	response, err := s.api.Tables.ResumeTables(ctx, &seracv1.ResumeTablesRequest{Match: matchOf(args)})
	if err != nil {
		return err
	}
	text := ""
	for _, table := range response.GetTables() {
		text += s.stdout.Note("Resumed %s.", table)
	}
	if text == "" {
		text = s.stdout.Note("No table that matches %q is set aside.", args[0])
	}
	return s.print(response, text)
}
