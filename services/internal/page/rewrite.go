package page

import (
	"context"
	"errors"

	"github.com/serac-lakehouse/serac/services/internal/page/encode"
	"github.com/serac-lakehouse/serac/services/internal/page/format"
	"github.com/serac-lakehouse/serac/services/internal/page/input"
	"github.com/serac-lakehouse/serac/services/internal/page/metrics"
	"github.com/serac-lakehouse/serac/services/internal/page/transcode"
)

// Rewrite writes the job's rows as new files, and verifies them. If it fails, it leaves no file behind.
//
// An error that lies with one input wraps an *InputError. The class is fault.Unsupported for what cannot be rewritten
// with certainty or within the memory budget, and fault.Unsafe if the outputs do not match the inputs.
func Rewrite(ctx context.Context, job Job) (Result, error) {
	for pace := newPace(&job); ; {
		r, err := newRewrite(&job, &pace)
		if err != nil {
			return Result{}, err
		}
		result, err := r.run(ctx)
		if err == nil {
			return result, nil
		}
		r.outputs.courier.discard()
		if !errors.Is(err, encode.ErrFull) || !pace.restartSlower() {
			return Result{}, err
		}
	}
}

// rewrite goes through the inputs in steps. In a step, each column takes the same segments, independently of the
// others. Between steps all columns are at the same row, so that is where row groups and files can end.
type rewrite struct {
	job        *Job
	plan       *plan
	opener     *input.Opener
	outputs    *outputs
	columns    []*transcode.Column
	pace       *pace
	trade      transcode.Trade
	placements []Placement
}

func newRewrite(job *Job, pace *pace) (_ *rewrite, err error) {
	r := &rewrite{job: job, pace: pace}
	if r.plan, err = newPlan(job, metrics.Default); err != nil {
		return nil, err
	}
	budget := r.plan.budget
	if pace.hasRestarted() { // A smaller row group leaves more room for a wrong guess.
		r.plan.rowGroupSize = min(r.plan.rowGroupSize, budget.rowGroup()/2)
	}
	if r.opener, err = input.NewOpener(job.Store, r.plan.layout, job.Properties, budget.footer()); err != nil {
		return nil, err
	}
	if r.outputs, err = newOutputs(job, r.plan); err != nil {
		return nil, err
	}
	if !job.VerifyContent {
		r.outputs.spent = job.Spent
	}
	options := transcode.Options{Limits: budget.limits(), ReaderMemory: budget.reader(), OnlyGeneral: job.onlyGeneral}
	for leaf, writer := range r.outputs.writers {
		r.columns = append(r.columns, transcode.NewColumn(leaf, writer, options))
	}
	return r, nil
}

func (r *rewrite) run(ctx context.Context) (Result, error) {
	for window, err := range fetch(ctx, r.job.Inputs, r.opener, r.plan.budget) {
		if err == nil {
			err = r.rewriteWindow(ctx, window)
		}
		if err != nil {
			return Result{}, err
		}
	}
	if err := r.outputs.finish(ctx); err != nil {
		return Result{}, err
	}
	result := r.result()
	if err := r.verify(ctx, &result); err != nil {
		return Result{}, err
	}
	r.pace.finish()
	return result, ctx.Err()
}

func (r *rewrite) rewriteWindow(ctx context.Context, window *window) error {
	for queue := newQueue(r.job.Inputs, window); !queue.isEmpty(); {
		var err error
		if r.shouldStitch(queue.first()) {
			err = r.stitch(ctx, queue.takeWhole(), window)
		} else {
			err = r.merge(ctx, queue.take(r.pace.stepRows, r.pace.inputFor(r.outputs.step()), r.plan.compression.Codec), window)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *rewrite) merge(ctx context.Context, pieces []piece, window *window) error {
	if err := r.step(ctx, pieces, window); err != nil {
		return err
	}
	return r.outputs.settle(ctx)
}

// shouldStitch picks row groups that are as large as a merged one would be, and that can stay as they are.
// Stitching small ones would make files larger and slower to scan.
func (r *rewrite) shouldStitch(next *piece) bool {
	size, target := next.Group.Extent().Length, r.plan.rowGroupSize
	room := r.outputs.fileLimit()/16*17 - r.outputs.fileSize() - r.outputs.bufferedSize()
	return size >= target/2 && size <= min(target+target/16, room) && next.isUntouched() &&
		transcode.CanStitch(r.columns, &next.Segment)
}

func (r *rewrite) stitch(ctx context.Context, whole piece, window *window) error {
	if err := r.outputs.writeRowGroup(ctx); err != nil {
		return err
	}
	whole.Stitch = true
	if err := r.step(ctx, []piece{whole}, window); err != nil {
		return err
	}
	return r.outputs.endRowGroup(ctx)
}

func (r *rewrite) step(ctx context.Context, pieces []piece, window *window) error {
	before := r.outputs.totalSize()
	var ahead *input.Prefetch
	var forecasts [][]format.Range
	if window.streamed { // It has one row group, and so the step has one piece.
		ahead, forecasts = r.prefetch(&pieces[0].Segment, window.buffer)
		defer ahead.Stop()
	}
	err := r.outputs.crew.each(ctx, window.streamed, func(ctx context.Context, worker *transcode.Worker, leaf int) error {
		for i := range pieces {
			if err := r.columns[leaf].Add(ctx, worker, &pieces[i].Segment); err != nil {
				return blame(pieces[i].index, pieces[i].input.Location, err)
			}
		}
		if ahead != nil {
			for _, extent := range forecasts[leaf] {
				ahead.Forget(extent)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for i := range pieces {
		r.place(&pieces[i])
	}
	written := r.outputs.totalSize() - before
	r.trade.Review(r.columns, written)
	r.pace.record(pieces, r.plan.compression.Codec, written)
	r.outputs.left = r.pace.left()
	return nil
}

// prefetch reads ahead for the columns in the order in which the crew will take them. It returns each one's ranges too.
func (r *rewrite) prefetch(segment *transcode.Segment, buffer []byte) (*input.Prefetch, [][]format.Range) {
	forecasts := make([][]format.Range, len(r.columns))
	var all []format.Range
	for _, leaf := range r.outputs.crew.order {
		forecasts[leaf] = r.columns[leaf].Forecast(segment)
		all = append(all, forecasts[leaf]...)
	}
	return segment.Group.Prefetch(all, buffer), forecasts
}

// place records where a piece's kept rows went.
func (r *rewrite) place(piece *piece) {
	rows := piece.Keep.Rows()
	output, row := r.outputs.next()
	r.outputs.buffered += rows
	if last := len(r.placements) - 1; last >= 0 && r.placements[last].Input == piece.index && r.placements[last].Output == output {
		r.placements[last].Rows += rows
	} else if rows > 0 {
		firstKept := piece.input.keptBefore(piece.Group.FirstRow + piece.Rows.Start)
		r.placements = append(r.placements, Placement{Input: piece.index, FirstKept: firstKept, Rows: rows, Output: output, OutputRow: row})
	}
}

func (r *rewrite) result() Result {
	result := Result{Outputs: r.outputs.finished, Placements: r.placements}
	for _, column := range r.columns {
		result.Copied += column.Chunks[transcode.Copied]
		result.Remapped += column.Chunks[transcode.Remapped]
		result.Recoded += column.Chunks[transcode.Recoded]
		result.General += column.Chunks[transcode.General]
	}
	return result
}

func (r *rewrite) verify(ctx context.Context, result *Result) (err error) {
	var expected tally
	for i := range r.job.Inputs {
		expected.rows += r.job.Inputs[i].keptBefore(r.job.Inputs[i].Rows)
	}
	for _, column := range r.columns {
		expected.entries = append(expected.entries, column.Entries)
	}
	if err := verifyCounts(ctx, r.job.Store, r.plan.layout, result.Outputs, expected); err != nil || !r.job.VerifyContent {
		return err
	}
	scanner := scanner{layout: r.plan.layout, opener: r.opener, budget: r.plan.budget}
	result.ContentHash, err = scanner.verifyContent(ctx, r.job, result.Outputs, ContentHash{})
	return err
}
