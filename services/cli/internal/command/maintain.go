package command

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/cli/internal/render"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
)

// runsAtOnce keeps executors busy while one table plans or commits, and keeps few plans waiting to go stale.
const runsAtOnce = 4

// job is what one plan or run command asks for.
type job struct {
	match string
	// request is for each table, but for the name.
	request *seracv1.StartRunRequest
	confirm bool
	detach  bool
}

// maintain takes every matching table through a run, and tells of each as it ends.
func (s *session) maintain(ctx context.Context, asked job) error {
	began := time.Now()
	listing, err := s.find(ctx, &seracv1.RefreshTablesRequest{Match: asked.match, DiscoverOnly: true})
	if err != nil {
		return err
	}
	tables, errs := listing.GetTables(), catalogsFailed(listing.GetCatalogProblems())
	if asked.confirm && len(tables) > 0 {
		if err := s.confirm(ctx, "Maintain "+words.Count(len(tables), "table")+"?"); err != nil {
			return err
		}
		began = time.Now()
	}
	runs, err := s.runEach(ctx, asked, tables)
	closing := ""
	if len(runs) > 1 {
		closing = s.stdout.Totals(runs, time.Since(began))
	} else if len(tables)+len(errs) == 0 {
		closing = s.stdout.Note(noTables)
	}
	errs = append(errs, s.print(&seracv1.ListRunsResponse{Runs: runs}, closing), err)
	for _, run := range runs {
		errs = append(errs, runFailed(ctx, run))
	}
	if ctx.Err() != nil {
		errs = append(errs, interrupted(runs, len(tables), err == nil))
	}
	return errors.Join(errs...)
}

// batch is the runs of one job.
type batch struct {
	*session
	job
	progress *render.Progress
	many     bool
	printing sync.Mutex
	warned   render.Warned
}

// runEach returns runs in the order of the tables. One table's failure is in its run, and stops no other.
// An error is one that all would meet, and no further run starts after it.
func (s *session) runEach(ctx context.Context, asked job, tables []*seracv1.Table) ([]*seracv1.Run, error) {
	b := &batch{session: s, job: asked, progress: render.NewProgress(s.stderr.file), many: len(tables) > 1, warned: render.Warned{}}
	defer b.progress.Close()
	defer s.announceCancelling(ctx, b.progress)()

	runs := make([]*seracv1.Run, len(tables))
	workers, mayStart := errgroup.WithContext(ctx)
	workers.SetLimit(runsAtOnce)
	for index, table := range tables {
		workers.Go(func() (err error) {
			if mayStart.Err() == nil {
				runs[index], err = b.runOne(ctx, table.GetName())
			}
			return err
		})
	}
	err := workers.Wait()
	return slices.DeleteFunc(runs, func(run *seracv1.Run) bool { return run == nil }), err
}

func (b *batch) runOne(ctx context.Context, table string) (*seracv1.Run, error) {
	update, done := b.progress.Track(table)
	run, err := b.start(ctx, table)
	if err == nil && run.GetId() != "" && !b.detach {
		run, err = b.watchOrCancel(ctx, run.GetId(), update)
	}
	done()
	if err == nil && !b.wantsJSON() {
		err = b.describe(ctx, run)
	}
	return run, err
}

func (b *batch) describe(ctx context.Context, run *seracv1.Run) error {
	b.printing.Lock()
	defer b.printing.Unlock()
	if !b.many {
		// With no bar left to draw around, a long list goes straight out.
		b.progress.Close()
	}
	return b.writeRun(ctx, b.progress.Around(b.stdout.file), run, b.stdout.RunAround(b.warned.Abridge(run), b.many), b.many)
}

func (b *batch) start(ctx context.Context, table string) (*seracv1.Run, error) {
	request := proto.CloneOf(b.request)
	request.Table = table
	// Breaking this call off could leave a run whose id we never learn.
	response, err := b.api.Runs.StartRun(context.WithoutCancel(ctx), request)
	if err != nil {
		return refusedRun(table, request.GetDryRun(), err)
	}
	return response.GetRun(), nil
}

// interrupted says what was committed only if that is certain, which it is not when a run was lost sight of.
func interrupted(runs []*seracv1.Run, tables int, certain bool) error {
	commits, purged := 0, int64(0)
	for _, run := range runs {
		commits, purged = commits+render.Commits(run), purged+render.Purged(run)
		certain = certain && run.GetProblem() == nil // The problem may be a commit of unknown outcome.
	}
	message := "interrupted"
	if certain && commits > 0 {
		message += " after " + words.Count(commits, "commit") + ", which will stay"
	} else if certain && purged == 0 {
		message += " before anything was committed"
	}
	if purged > 0 {
		message += "; " + words.Count(purged, "file") + " purged"
	}
	if certain && tables > len(runs) {
		message += "; " + words.Count(tables-len(runs), "table") + " not reached"
	}
	return fault.New(fault.Failed, "%s", message).WithRemedy("Every table keeps its rows. Run the command again to do the rest.")
}
