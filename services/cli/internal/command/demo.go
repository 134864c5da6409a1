package command

import (
	"context"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/serac-lakehouse/serac/services/cli/internal/demo"
	"github.com/serac-lakehouse/serac/services/internal/platform/config"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
)

func (a *app) demoCommand() *cobra.Command {
	var serve, roles bool
	var listen addresses
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Build a neglected lake, maintain it, and show before and after",
		Long: `Build a neglected lake, maintain it, and show before and after.

The lake is a new temporary directory, or one under --state-dir. Your own configuration and catalogs are not used.`,
		Args: asUsed,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if roles && !serve {
				return fault.New(fault.Usage, "--roles is for a demo that is served").WithRemedy("Add --serve.")
			}
			lake, err := a.demo(cmd.Context())
			if err != nil || !serve {
				return err
			}
			return a.serveDemo(cmd.Context(), lake, listen, roles)
		},
	}
	cmd.Flags().BoolVar(&serve, "serve", false, "then serve the lake and its console, beside a job that keeps writing to it")
	cmd.Flags().BoolVar(&roles, "roles", false, "with --serve, have callers sign in, and print a token for each role")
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
	pruning, err := lake.Prune(ctx)
	if err != nil {
		return err
	}
	a.confineTo(lake)
	story := a.story()
	story.write(story.Heading("A neglected lake, in %s", lake.Dir))
	for _, table := range before {
		story.note("  %-22s%s", table.Table, table.Story)
	}
	if err := a.withSession(ctx, func(s *session) error { return s.tour(ctx, lake) }); err != nil {
		return err
	}
	if err := a.comparePruning(ctx, lake, pruning); err != nil {
		return err
	}
	if err := a.compareStorage(lake, footprint); err != nil {
		return err
	}
	if err := a.compareRows(ctx, lake, before); err != nil {
		return err
	}
	story.write(story.Heading("The lake is yours to explore, and to delete"))
	story.note("  serac --config %s runs list", words.Argument(lake.ConfigFile))
	story.note("For your own tables, type serac tables: it finds your .pyiceberg.yaml, or takes --catalog-uri.")
	return nil
}

// serveDemo lets the lake look after itself, while a stream keeps degrading one table.
func (a *app) serveDemo(ctx context.Context, lake *demo.Lake, listen addresses, roles bool) error {
	if err := a.spin("Writing some more tables", func() error { return lake.Extend(ctx) }); err != nil {
		return err
	}
	err := a.withSession(ctx, func(s *session) error {
		_, err := s.importLog(ctx, "", lake.ShipmentLog())
		return err
	})
	if err != nil {
		return err
	}
	var passes []demo.Pass
	if roles {
		passes = demo.NewPasses()
	}
	if err := lake.Automate(passes); err != nil {
		return err
	}
	story, serac := a.story(), "serac --config "+words.Argument(lake.ConfigFile)
	story.write(story.Heading("Now the lake looks after itself"))
	story.note("Most of it is in auto mode, and every %s a stream litters %s again. Watch from another terminal:", demo.BurstInterval, demo.StreamingTable)
	story.note("  %s status", serac)
	story.note("  %s health %s --history", serac, demo.StreamingTable)
	story.note("In the console, %s awaits your approval, and %s a layout.", demo.GuardedTable, demo.UnsortedTable)
	for _, pass := range passes {
		story.note("  %-10s%s", pass.Role, pass.Token)
	}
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

func (a *app) comparePruning(ctx context.Context, lake *demo.Lake, before demo.Pruning) error {
	after, err := lake.Prune(ctx)
	if err != nil {
		return err
	}
	story := a.story()
	story.write(story.Heading("Files opened for %s, by iceberg-go's own planner", after.Filter))
	story.note("  %d of %d → %d of %d", before.Opened, before.Files, after.Opened, after.Files)
	return nil
}

func (a *app) compareStorage(lake *demo.Lake, before demo.Footprint) error {
	after, err := lake.Footprint()
	if err != nil {
		return err
	}
	story := a.story()
	story.write(story.Heading("Storage given back, by a walk of the directory"))
	story.note("  %s → %s", words.FilesAndSize(before.Files, before.Bytes), words.FilesAndSize(after.Files, after.Bytes))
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
		story.note("  %-22s%12s, checksum %016x before and after", table.Table, words.Count(table.Rows, "row"), table.Checksum)
	}
	return nil
}
