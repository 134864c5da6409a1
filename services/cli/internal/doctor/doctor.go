// Package doctor tests a configuration from this process. It starts no service, so it works when they will not start.
package doctor

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/lake"
	"github.com/serac-lakehouse/serac/services/internal/lake/diagnose"
	"github.com/serac-lakehouse/serac/services/internal/platform/config"
	"github.com/serac-lakehouse/serac/services/internal/platform/diagnosis"
	"github.com/serac-lakehouse/serac/services/internal/platform/shell"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

// Examine runs every test that the configuration calls for. Only a configuration that cannot be read is an error.
func Examine(ctx context.Context, options config.Options, match string, write bool) (*seracv1.DiagnoseResponse, error) {
	env, err := shell.NewEnv(options, slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, err
	}
	catalogs := lake.New(env.Config.Catalogs)
	defer catalogs.Close()
	tests := diagnose.Tests{Match: policy.ParseMatch(match), Write: write}
	result := &seracv1.DiagnoseResponse{Diagnoses: slices.Concat(machine(ctx, env.Config), fleet(ctx, env.Config), tests.Run(ctx, catalogs))}
	return env.Redactor.Message(result).(*seracv1.DiagnoseResponse), nil
}

func machine(ctx context.Context, settings config.Config) []*seracv1.Diagnosis {
	report := diagnosis.Report{Subject: "this machine"}
	report.Add("configuration", seracv1.Severity_SEVERITY_UNSPECIFIED,
		words.Count(len(settings.Catalogs), "catalog")+", "+words.Count(len(settings.Policies), "policy"), "")
	report.Try(ctx, "state", "Choose a directory that this user may write, with --state-dir or state-dir.",
		func(context.Context) (string, error) { return settings.StateDir, tryWriting(settings.StateDir) })
	if scratch := settings.Executor.ScratchDir; scratch != "" {
		report.Try(ctx, "scratch", "Set executor.scratch-dir to a directory that this user may write.",
			func(context.Context) (string, error) { return scratch, tryWriting(scratch) })
	}
	return report.Results
}

// tryWriting leaves nothing behind: for a directory that is yet to be made, it tries the one that would hold it.
func tryWriting(directory string) error {
	existing := directory
	for _, err := os.Stat(existing); os.IsNotExist(err) && existing != filepath.Dir(existing); _, err = os.Stat(existing) {
		existing = filepath.Dir(existing)
	}
	probe, err := os.CreateTemp(existing, ".serac-doctor-*")
	if err != nil {
		return fmt.Errorf("write in %s: %w", directory, err)
	}
	_ = probe.Close() // It is empty.
	return os.Remove(probe.Name())
}
