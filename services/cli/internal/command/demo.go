package command

import (
	"context"
	"os"
	"strings"

	"github.com/spf13/cobra"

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
			if err := a.demo(cmd.Context()); err != nil || !serve {
				return err
			}
			return a.serve(cmd.Context(), listen)
		},
	}
	cmd.Flags().BoolVar(&serve, "serve", false, "then keep serving the lake, as serac up does")
	listen.addTo(cmd)
	return cmd
}

func (a *app) demo(ctx context.Context) error {
	var lake *demo.Lake
	var before []demo.Content
	err := a.spin("Writing a neglected lake", func() (err error) {
		if lake, err = demo.Build(ctx, a.config.StateDir); err == nil {
			before, err = lake.Read(ctx)
		}
		return err
	})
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
	if err := a.compareRows(ctx, lake, before); err != nil {
		return err
	}
	story.write(story.Heading("The lake is yours to explore, and to delete"))
	story.note("  serac --config %s runs list", render.Argument(lake.ConfigFile))
	story.note("For your own tables, type serac tables: it finds your .pyiceberg.yaml, or takes --catalog-uri.")
	return nil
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

func (s *session) tour(ctx context.Context) error {
	tables := func() error { return s.tables(ctx, "") }
	health := func() error { return s.health(ctx, demo.StreamingTable) }
	run := func() error { return s.maintain(ctx, job{match: demo.Catalog, request: &seracv1.StartRunRequest{}}) }
	if s.wantsJSON() {
		return run()
	}
	for _, stop := range []struct {
		typed string
		show  func() error
	}{{"tables", tables}, {"health " + demo.StreamingTable, health}, {"run " + demo.Catalog, run}, {"tables", tables}} {
		s.stdout.write(s.stdout.Heading("$ serac %s", stop.typed))
		if err := stop.show(); err != nil {
			return err
		}
	}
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
