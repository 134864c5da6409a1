package command

import (
	"context"
	"errors"
	"strings"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/cli/internal/demo"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
)

// impatience has the demo delete at once what a real lake would keep for days.
var impatience = setFlag{"expire.older-than=0s", "expire.retain-last=1", "expire.keep-readers=0s", "delete.delay=0s"}

func (s *session) tour(ctx context.Context, lake *demo.Lake) error {
	overrides, err := impatience.overrides()
	if err != nil {
		return err
	}
	maintenance := job{match: demo.Catalog, request: &seracv1.StartRunRequest{}}
	expiry := job{match: demo.Catalog, request: &seracv1.StartRunRequest{
		Steps: []seracv1.Step{seracv1.Step_STEP_EXPIRE}, Overrides: overrides, AllowDelete: true,
	}}
	if s.wantsJSON() {
		return s.tourInJSON(ctx, lake, maintenance, expiry)
	}
	queried := demo.QueriedTable
	tables := func() error { return s.tables(ctx, "", tableFilter{}) }
	for _, stop := range []struct {
		typed, aside string
		show         func() error
	}{
		{"tables", "", tables},
		{"health " + demo.StreamingTable, "", func() error { return s.health(ctx, demo.StreamingTable) }},
		{"run " + demo.Catalog, "", func() error { return s.maintain(ctx, maintenance) }},
		{
			"telemetry import " + words.Argument(lake.QueryLog()), queried + " is healthy, and yet its dashboards read all of it.",
			func() error { return s.importLogs(ctx, "", []string{lake.QueryLog()}) },
		},
		{"layout recommend " + queried, "", func() error { return s.recommendLayout(ctx, queried) }},
		{"layout apply " + queried, "", func() error { return s.applyLayout(ctx, &seracv1.ApplyLayoutRequest{Table: queried}) }},
		{"run " + queried, "", func() error { return s.maintain(ctx, job{match: queried, request: &seracv1.StartRunRequest{}}) }},
		{"layout show " + queried, "", func() error { return s.showLayout(ctx, queried) }},
		{
			"run " + demo.Catalog + " --only expire --allow-delete --set " + strings.Join(impatience, " --set "),
			"Old snapshots keep the replaced files for a week or more. This lake is a throwaway, so the demo does not wait.",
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

// tourInJSON adopts the layout first, and then prints the runs of all the jobs as one message.
func (s *session) tourInJSON(ctx context.Context, lake *demo.Lake, jobs ...job) error {
	if _, err := s.importLog(ctx, "", lake.QueryLog()); err != nil {
		return err
	}
	adopted, err := s.adoptLayout(ctx, &seracv1.ApplyLayoutRequest{Table: demo.QueriedTable})
	if err := errors.Join(err, runFailed(ctx, adopted.GetRun())); err != nil {
		return err
	}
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
