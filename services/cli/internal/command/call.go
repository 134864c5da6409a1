package command

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/cli/internal/call"
	"github.com/serac-lakehouse/serac/services/cli/internal/render"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
)

// longestScript is past the parser's limit, so that it is the parser that names it.
const longestScript = 2 << 20

func (a *app) callCommand() *cobra.Command {
	var file, catalog string
	var set setFlag
	var dryRun, allowDelete bool
	cmd := &cobra.Command{
		Use:   "call [STATEMENT]",
		Short: "Run Spark's or Trino's maintenance statements",
		Long: `Run Spark's or Trino's maintenance statements, with their defaults and Spark's result columns.

Spark: rewrite_data_files, rewrite_position_delete_files, rewrite_manifests, expire_snapshots,
       remove_orphan_files, compute_partition_stats
Trino: optimize, optimize_manifests, expire_snapshots, remove_orphan_files

Every statement is read, and every table found, before the first runs. One that fails stops the rest.`,
		Example: `  serac call "CALL lake.system.rewrite_data_files('sales.orders')"
  serac call "ALTER TABLE lake.sales.orders EXECUTE optimize WHERE day >= DATE '2026-03-01'"
  serac call --file nightly.sql --catalog lake --dry-run`,
		Args: asUsed,
		RunE: func(cmd *cobra.Command, args []string) error {
			if (file == "") == (len(args) == 0) {
				return misuse(cmd, "give either a STATEMENT or --file")
			}
			script, scriptErr := scriptOf(file, args)
			overrides, setErr := set.overrides()
			if err := errors.Join(scriptErr, setErr); err != nil {
				return err
			}
			calls, err := call.Read(script, strings.TrimSpace(catalog), time.Now())
			if err != nil {
				return err
			}
			for _, each := range calls {
				each.Override(overrides)
				each.Request.DryRun, each.Request.AllowDelete = each.Request.GetDryRun() || dryRun, allowDelete
			}
			return a.withSession(cmd.Context(), func(s *session) error { return s.callAll(cmd.Context(), calls) })
		},
	}
	cmd.Flags().StringVarP(&file, "file", "f", "", "read the statements from `FILE`, or - for standard input")
	cmd.Flags().StringVar(&catalog, "catalog", "", "take the tables to be in the catalog `NAME`, whatever the engine calls it")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show what each statement would do, and change nothing")
	set.addTo(cmd)
	addAllowDelete(cmd, &allowDelete)
	return cmd
}

func scriptOf(path string, args []string) (_ string, err error) {
	if path == "" {
		return args[0], nil
	}
	file := os.Stdin
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return "", fault.New(fault.Usage, "%w", err)
		}
		defer file.Close()
	}
	script, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), longestScript))
	if err != nil {
		return "", fault.New(fault.Usage, "%w", err)
	}
	return string(script), nil
}

func (s *session) callAll(ctx context.Context, calls []*call.Call) error {
	for _, each := range calls {
		if err := s.prepare(ctx, each); fault.Is(err, fault.Usage) || fault.Is(err, fault.NotFound) {
			return each.Blame(err)
		} else if err != nil {
			return err
		}
	}
	results := []render.CallResult{}
	var errs []error
	for index, each := range calls {
		result, err := s.callOne(ctx, each)
		if errs = append(errs, err); result.Run != nil {
			results = append(results, result)
		}
		if err == nil && result.Run.GetState() == seracv1.RunState_RUN_STATE_SUCCEEDED {
			continue
		}
		if rest := calls[index+1:]; len(rest) > 0 {
			errs = append(errs, fault.New(fault.Failed, "%s not run, from line %d on", words.Count(len(rest), "statement"), rest[0].Line))
		}
		break
	}
	if s.wantsJSON() {
		text, err := render.CallsJSON(results)
		s.stdout.write(text)
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

func (s *session) prepare(ctx context.Context, each *call.Call) error {
	table, _, err := s.findOne(ctx, &seracv1.RefreshTablesRequest{Match: each.Request.GetTable(), DiscoverOnly: each.Fit == nil})
	if err != nil || each.Fit == nil || table.GetHealth() == nil { // The run says why a table cannot be read.
		return err
	}
	return each.Fit(table.GetHealth().GetSignals())
}

// callOne tells of the run on standard error, so that standard output has the result alone.
func (s *session) callOne(ctx context.Context, each *call.Call) (result render.CallResult, err error) {
	for _, note := range each.Notes {
		s.stderr.note("note: line %d: %s", each.Line, note)
	}
	start := func(ctx context.Context, _ bool, _ *seracv1.Run) (*seracv1.Run, error) {
		response, err := s.api.Runs.StartRun(ctx, each.Request)
		return response.GetRun(), err
	}
	run, err := s.see(ctx, errand{table: each.Request.GetTable(), start: start}, each.Request.GetDryRun(), nil)
	if err != nil {
		return result, err
	}
	s.stderr.write(s.stderr.Run(run))
	result = render.CallResult{Line: each.Line, Procedure: each.Procedure, Notes: append([]string{}, each.Notes...), Columns: each.Columns(), Run: run}
	if ctx.Err() == nil && (run.GetState() == seracv1.RunState_RUN_STATE_SUCCEEDED || render.Commits(run) > 0) {
		if result.Rows, err = each.Rows(ctx, s.api, run); err != nil {
			result.Rows = nil
		} else if !s.wantsJSON() {
			s.stdout.write(s.stdout.CallResult(result))
		}
	}
	return result, errors.Join(err, runFailed(ctx, run), ctx.Err())
}
