package command

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/cli/internal/demo"
	"github.com/serac-lakehouse/serac/services/cli/internal/render"
	"github.com/serac-lakehouse/serac/services/internal/platform/config"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

func (a *app) demoCommand() *cobra.Command {
	var serve bool
	var listen addresses
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Build a neglected lake, maintain it, and show before and after",
		Long: `Build a neglected lake, maintain it, and show before and after.

The lake is a new temporary directory, or one under --state-dir. Your own configuration and catalogs are not used.`,
		Args: asUsed,
		RunE: func(cmd *cobra.Command, _ []string) error {
			lake, err := a.demo(cmd.Context())
			if err != nil || !serve {
				return err
			}
			return a.serveDemo(cmd.Context(), lake, listen)
		},
	}
	cmd.Flags().BoolVar(&serve, "serve", false, "then serve the lake in auto mode, beside a job that keeps writing to it")
	listen.addTo(cmd)
	return cmd
}

func (a *app) demo(ctx context.Context) (lake *demo.Lake, err error) {
	var before []demo.Content
	err = a.spin("Writing a neglected lake", func() (err error) {
		if lake, err = demo.Build(ctx, a.config.StateDir); err == nil {
			before, err = lake.Read(ctx)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return lake, a.showDemo(ctx, lake, before)
}

func (a *app) showDemo(ctx context.Context, lake *demo.Lake, before []demo.Content) error {
	footprint, err := lake.Footprint()
	if err != nil {
		return err
	}
	a.confineTo(lake)
	story := a.story()
	story.write(story.Heading("A neglected lake, in %s", lake.Dir))
	for _, table := range before {
		story.note("  %-22s%s", table.Table, table.Story)
	}
	if err := a.withSession(ctx, func(s *session) error { return s.tour(ctx) }); err != nil {
		return err
	}
	if err := a.compareStorage(lake, footprint); err != nil {
		return err
	}
	if err := a.compareRows(ctx, lake, before); err != nil {
		return err
	}
	story.write(story.Heading("The lake is yours to explore, and to delete"))
	story.note("  serac --config %s runs list", render.Argument(lake.ConfigFile))
	story.note("For your own tables, type serac tables: it finds your .pyiceberg.yaml, or takes --catalog-uri.")
	return nil
}

// serveDemo lets the lake look after itself, while a stream keeps degrading one table.
func (a *app) serveDemo(ctx context.Context, lake *demo.Lake, listen addresses) error {
	if err := lake.Automate(); err != nil {
		return err
	}
	story, serac := a.story(), "serac --config "+render.Argument(lake.ConfigFile)
	story.write(story.Heading("Now the lake looks after itself"))
	story.note("It is in auto mode, and every %s a stream litters %s again. Watch from another terminal:", demo.BurstInterval, demo.StreamingTable)
	story.note("  %s status", serac)
	story.note("  %s health %s --history", serac, demo.StreamingTable)
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error { return lake.Stream(ctx) })
	both.Go(func() error { return a.serve(ctx, listen) })
	return both.Wait()
}

// confineTo drops every setting that could lead the demo to a real catalog, server or database.
func (a *app) confineTo(lake *demo.Lake) {
	a.config, a.server = config.Options{File: lake.ConfigFile}, ""
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "SERAC_") || strings.HasPrefix(strings.ToUpper(name), "PYICEBERG_") {
			_ = os.Unsetenv(name) // It fails only for a name that cannot be set.
		}
	}
}

// impatience has the demo delete at once what a real lake would keep for days.
var impatience = setFlag{"expire.older-than=0s", "expire.retain-last=1", "expire.keep-readers=0s", "delete.delay=0s"}

func (s *session) tour(ctx context.Context) error {
	overrides, err := impatience.overrides()
	if err != nil {
		return err
	}
	maintenance := job{match: demo.Catalog, request: &seracv1.StartRunRequest{}}
	expiry := job{match: demo.Catalog, request: &seracv1.StartRunRequest{
		Steps: []seracv1.Step{seracv1.Step_STEP_EXPIRE}, Overrides: overrides, AllowDelete: true,
	}}
	if s.wantsJSON() {
		return s.tourInJSON(ctx, maintenance, expiry)
	}
	tables := func() error { return s.tables(ctx, "", tableFilter{}) }
	for _, stop := range []struct {
		typed, aside string
		show         func() error
	}{
		{"tables", "", tables},
		{"health " + demo.StreamingTable, "", func() error { return s.health(ctx, demo.StreamingTable) }},
		{"run " + demo.Catalog, "", func() error { return s.maintain(ctx, maintenance) }},
		{
			"run " + demo.Catalog + " --only expire --allow-delete --set " + strings.Join(impatience, " --set "),
			"Old snapshots keep the replaced files for a week. This lake is a throwaway, so the demo does not wait.",
			func() error { return s.maintain(ctx, expiry) },
		},
		{"tables", "", tables},
	} {
		if stop.aside != "" {
			s.stdout.write("\n" + s.stdout.Note("%s", stop.aside))
		}
		s.stdout.write(s.stdout.Heading("$ serac %s", stop.typed))
		if err := stop.show(); err != nil {
			return err
		}
	}
	return nil
}

// tourInJSON prints the runs of all the jobs as one message.
func (s *session) tourInJSON(ctx context.Context, jobs ...job) error {
	listing, err := s.find(ctx, &seracv1.RefreshTablesRequest{Match: demo.Catalog, DiscoverOnly: true})
	if err != nil {
		return err
	}
	all, errs := &seracv1.ListRunsResponse{}, catalogsFailed(listing.GetCatalogProblems())
	for _, asked := range jobs {
		runs, err := s.runEach(ctx, asked, listing.GetTables())
		all.Runs, errs = append(all.Runs, runs...), append(errs, err)
	}
	for _, run := range all.GetRuns() {
		errs = append(errs, runFailed(ctx, run))
	}
	return errors.Join(append(errs, s.print(all, ""), ctx.Err())...)
}

func (a *app) compareStorage(lake *demo.Lake, before demo.Footprint) error {
	after, err := lake.Footprint()
	if err != nil {
		return err
	}
	story := a.story()
	story.write(story.Heading("Storage given back, by a walk of the directory"))
	story.note("  %s → %s", render.FilesAndSize(before.Files, before.Bytes), render.FilesAndSize(after.Files, after.Bytes))
	return nil
}

func (a *app) compareRows(ctx context.Context, lake *demo.Lake, before []demo.Content) error {
	var after []demo.Content
	err := a.spin("Reading every row", func() (err error) {
		after, err = lake.Read(ctx)
		return err
	})
	if err != nil {
		return err
	}
	story := a.story()
	story.write(story.Heading("The same rows, by iceberg-go's own reader"))
	for index, table := range after {
		if table != before[index] {
			return tableError{fault.New(fault.Unsafe, "%s: its rows have changed", table.Table).WithRemedy("This is a bug in Serac; please report it.")}
		}
		story.note("  %-22s%12s, checksum %016x before and after", table.Table, render.Count(table.Rows, "row"), table.Checksum)
	}
	return nil
}
