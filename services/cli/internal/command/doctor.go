package command

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/cli/internal/doctor"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

func (a *app) doctorCommand() *cobra.Command {
	var write bool
	cmd := &cobra.Command{
		Use:   "doctor [MATCH]",
		Short: "Test the configuration's connections and permissions, and say what to fix",
		Long: `Test the configuration's connections and permissions, and say what to fix. It changes no table.

The tests run here, with this machine's credentials. With --server, the server tests its own.`,
		Args: asUsed,
		RunE: func(cmd *cobra.Command, args []string) error {
			if write && a.server != "" {
				return fault.New(fault.Usage, "--write cannot be used with a server").WithRemedy("Run it where an executor runs, with the executor's configuration.")
			}
			return a.doctor(cmd.Context(), matchOf(args), write)
		},
	}
	cmd.Flags().BoolVar(&write, "write", false, "also write and delete a small file beside each table tested, and test the right to commit")
	return cmd
}

func (a *app) doctor(ctx context.Context, match string, write bool) error {
	if err := policy.CheckMatch(match); err != nil {
		return err
	}
	var result *seracv1.DiagnoseResponse
	err := a.spin("Testing", func() (err error) {
		if a.server == "" {
			result, err = doctor.Examine(ctx, a.config, match, write)
			return err
		}
		return a.withSession(ctx, func(s *session) (err error) {
			result, err = s.api.Admin.Diagnose(ctx, &seracv1.DiagnoseRequest{Match: match})
			return err
		})
	})
	if err = errors.Join(err, ctx.Err()); err != nil {
		return err
	}
	var failed int64
	for _, diagnosis := range result.GetDiagnoses() {
		if diagnosis.GetSeverity() == seracv1.Severity_SEVERITY_CRITICAL {
			failed++
		}
	}
	text := a.stdout.Diagnoses(result.GetDiagnoses())
	switch {
	case failed > 0:
		err = fault.New(fault.Failed, "%s failed", words.Count(failed, "test"))
	case !write && a.server == "":
		text += a.stdout.Note("Serac can watch this lake. To test what maintenance needs too, add --write.")
	}
	return errors.Join(a.print(result, text), err)
}
