package page

import (
	"context"
	"errors"

	"github.com/serac-lakehouse/serac/services/internal/page/column"
	"github.com/serac-lakehouse/serac/services/internal/page/encode"
	"github.com/serac-lakehouse/serac/services/internal/page/input"
	"github.com/serac-lakehouse/serac/services/internal/page/metrics"
	"github.com/serac-lakehouse/serac/services/internal/page/sorter"
	"github.com/serac-lakehouse/serac/services/internal/page/transcode"
	"github.com/serac-lakehouse/serac/services/internal/query/sortkey"
)

// SortJob is a rewrite whose outputs, taken in order, hold the rows in the order of a key. Ties keep input order.
type SortJob struct {
	Job
	Key sortkey.Key
	// Scales rank each field of a curve. Without them the job samples its own inputs, and can have no range.
	Scales []sortkey.Scale
	// From and To limit the job to the rows with From <= key < To, and nil is no limit. A row's key is the normal forms
	// of its fields, or on a curve its place as eight big-endian bytes.
	From, To []byte
	// Scratch is a directory for runs that outgrow the memory budget. By default it is the system's temporary one.
	Scratch string
	// ScratchSize, unless 0, refuses a job that is expected to spill more.
	ScratchSize int64
}

// SortResult is what a sort wrote. It has no placements and counts no paths.
type SortResult struct {
	Result
	// Taken has the rows that each input gave.
	Taken []Taken
	// Spilled is the bytes written to scratch, and Merged the inputs that were in order already and were only merged.
	Spilled int64
	Merged  int
}

// Taken sums up a set of an input's rows, so that the shares of several jobs can be proved to make up the whole.
type Taken = sorter.Taken

// Sort is Rewrite for a SortJob, with the same verification, errors and clean-up.
func Sort(ctx context.Context, job SortJob) (SortResult, error) {
	for pace := newPace(&job.Job); ; pace.restartSlower() {
		s, err := newSorting(ctx, &job, &pace)
		if err != nil {
			return SortResult{}, err
		}
		result, err := s.run(ctx)
		if err == nil {
			return result, nil
		}
		s.outputs.courier.discard()
		if !errors.Is(err, encode.ErrFull) || pace.hasRestarted() {
			return SortResult{}, err
		}
	}
}

// sorting feeds a sorter the inputs, and the outputs what it gives back.
type sorting struct {
	job     *SortJob
	plan    *plan
	options sorter.Options
	sorter  *sorter.Sorter
	outputs *outputs
	pace    *pace
}

func newSorting(ctx context.Context, job *SortJob, pace *pace) (_ *sorting, err error) {
	s := &sorting{job: job, pace: pace}
	if s.plan, err = newPlan(&job.Job, metrics.Default); err != nil {
		return nil, err
	}
	s.plan.budget.sorts = true
	budget := s.plan.budget
	s.plan.rowGroupSize = min(s.plan.rowGroupSize, budget.rowGroup())
	if pace.hasRestarted() { // This leaves room for the largest row.
		s.plan.rowGroupSize = min(s.plan.rowGroupSize, budget.rowGroup()/2)
	}
	if err := job.prepare(ctx, budget); err != nil {
		return nil, err
	}
	opener, err := input.NewOpener(job.Store, s.plan.layout, job.Properties, budget.footer())
	if err != nil {
		return nil, err
	}
	s.options = sorter.Options{
		Layout: s.plan.layout, Opener: opener, Key: job.Key, Scales: job.Scales, From: job.From, To: job.To,
		Scratch: job.Scratch, ScratchSize: job.ScratchSize,
		Memory: budget.total, Output: budget.rowGroupLimit(), Limits: budget.limits(), Workers: budget.workers(parallelismOf(&job.Job)),
		Blame: func(index int, err error) error { return blame(index, job.Inputs[index].Location, err) },
		Share: s.share,
		Tidy:  func() { newGarbage(budget).collect() },
	}
	for i := range job.Inputs {
		in := &job.Inputs[i]
		s.options.Inputs = append(s.options.Inputs, sorter.Input{Entry: in.entry(), Dropped: in.Dropped, Kept: in.keptBefore(in.Rows), Lineage: in.lineage})
	}
	if s.sorter, err = sorter.New(&s.options); err != nil {
		return nil, err
	}
	if s.outputs, err = newOutputs(&job.Job, s.plan); err != nil {
		return nil, err
	}
	if job.Spent != nil && !job.VerifyContent {
		s.outputs.spent = func() {
			s.sorter.Wait() // The next job may need the scratch space too.
			job.Spent()
		}
	}
	return s, nil
}

func (s *sorting) run(ctx context.Context) (SortResult, error) {
	defer s.sorter.Wait()
	if err := s.sort(ctx); errors.Is(err, sorter.ErrMismatch) {
		return SortResult{}, errUnsafe("%w", err)
	} else if err != nil {
		return SortResult{}, err
	}
	if err := s.outputs.finish(ctx); err != nil {
		return SortResult{}, err
	}
	result := SortResult{Result: Result{Outputs: s.outputs.finished}, Taken: s.sorter.Taken, Spilled: s.sorter.Spilled, Merged: s.sorter.Merged}
	if err := s.verify(ctx, &result); err != nil {
		return SortResult{}, err
	}
	s.pace.finish()
	return result, ctx.Err()
}

func (s *sorting) sort(ctx context.Context) error {
	defer s.sorter.Close()
	unsorted, err := s.sorter.Survey(ctx)
	if err == nil {
		err = s.load(ctx, unsorted)
	}
	if err != nil {
		return err
	}
	var written int64
	loaded := s.pace.reported
	return s.sorter.Drain(ctx, s.outputs.step, func(step *sorter.Step) error {
		err := s.outputs.crew.each(ctx, false, func(_ context.Context, worker *transcode.Worker, leaf int) error {
			return step.Column(leaf, func(batch *column.Batch) error { return s.outputs.writers[leaf].Append(worker.Scratch, batch) })
		})
		if err != nil {
			return err
		}
		written += step.Rows()
		s.outputs.buffered += step.Rows()
		s.outputs.left = float64(s.sorter.Rows-written) / float64(written)
		s.pace.reportShare(loaded, s.pace.total(), float64(written)/float64(s.sorter.Rows))
		return s.outputs.settle(ctx)
	})
}

// load reads the inputs with the given indexes, which counts as half of the work on them.
func (s *sorting) load(ctx context.Context, indexes []int) error {
	var size int64
	inputs := make([]Input, len(indexes))
	for i, index := range indexes {
		inputs[i], size = s.job.Inputs[index], size+s.job.Inputs[index].Size
	}
	for window, err := range fetch(ctx, inputs, s.options.Opener, s.plan.budget) {
		if err != nil {
			if blamed, ok := errors.AsType[*InputError](err); ok {
				blamed.Input = indexes[blamed.Input]
			}
			return err
		}
		var groups []sorter.Group
		for i, ofInput := range window.groups {
			for j := range ofInput {
				groups = append(groups, sorter.Group{Group: &ofInput[j], Input: indexes[window.firstInput+i]})
			}
		}
		if err := s.sorter.Add(ctx, groups, func(share float64) { s.pace.reportShare(0, size/2, share) }); err != nil {
			return err
		}
	}
	return nil
}

func (s *sorting) verify(ctx context.Context, result *SortResult) (err error) {
	for i, in := range s.options.Inputs {
		if taken := result.Taken[i].Rows; taken != in.Kept && !s.job.hasRange() {
			return errUnsafe("%d rows of %s were sorted instead of %d", taken, in.Location, in.Kept)
		}
	}
	expected := tally{rows: s.sorter.Rows, entries: s.sorter.Entries}
	if err := verifyCounts(ctx, s.job.Store, s.plan.layout, result.Outputs, expected); err != nil || !s.job.VerifyContent {
		return err
	}
	scanner := scanner{layout: s.plan.layout, opener: s.options.Opener, budget: s.plan.budget}
	if s.job.hasRange() {
		scanner.narrow = s.narrow
	}
	result.ContentHash, err = scanner.verifyContent(ctx, &s.job.Job, result.Outputs, ContentHash{})
	return err
}
