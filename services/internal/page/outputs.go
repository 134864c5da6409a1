package page

import (
	"cmp"
	"context"
	"math"

	"github.com/serac-lakehouse/serac/services/internal/page/encode"
	"github.com/serac-lakehouse/serac/services/internal/page/transcode"
)

// outputs gathers rows into row groups, and row groups into files.
type outputs struct {
	job     *Job
	plan    *plan
	crew    *crew
	courier *courier
	memory  *encode.Memory
	writers []*encode.Writer
	// buffered is the number of rows that the writers hold.
	buffered int64
	// left is the input still to come, as a multiple of that already added. It is infinite if that is not known.
	left float64

	// spent, if set, is called once storage has taken every byte.
	spent func()

	// file is nil until the current file has a row group.
	file     *encode.File
	finished []Output
}

func newOutputs(job *Job, plan *plan) (_ *outputs, err error) {
	budget := plan.budget
	o := &outputs{job: job, plan: plan, courier: newCourier(job.Store), left: math.Inf(1)}
	o.memory = encode.NewMemory(budget.blockSize(), budget.rowGroupLimit(), budget.dictionaries()-plan.bloomMemory)
	for _, settings := range plan.columns {
		o.writers = append(o.writers, encode.NewWriter(settings, o.memory))
	}
	o.crew, err = newCrew(plan, o.writers, parallelismOf(job))
	return o, err
}

// next returns where the next row will be.
func (o *outputs) next() (output int, row int64) {
	if o.file == nil {
		return len(o.finished), o.buffered
	}
	return len(o.finished), o.file.Rows + o.buffered
}

func (o *outputs) fileSize() int64 {
	if o.file == nil {
		return 0
	}
	return o.file.Size()
}

func (o *outputs) bufferedSize() (size int64) {
	for _, writer := range o.writers {
		size += writer.Size()
	}
	return size
}

// totalSize is the size of all that has been added.
func (o *outputs) totalSize() int64 {
	size := o.fileSize() + o.bufferedSize()
	for _, output := range o.finished {
		size += output.Size
	}
	return size
}

func (o *outputs) rowGroupLimit() int64 { return min(o.plan.rowGroupSize, o.fileLimit()-o.fileSize()) }

// step returns how many bytes to add before the next call of settle. Steps shrink as the row group fills.
func (o *outputs) step() int64 {
	limit := o.rowGroupLimit()
	return min(max((limit-o.bufferedSize())/2, limit/16, 1), o.plan.budget.step())
}

func (j *Job) targetFileSize() int64 { return cmp.Or(j.TargetFileSize, defaultTargetFileSize) }

// fileLimit returns the size at which the current file ends. That is past the target if all that is left fits in it.
func (o *outputs) fileLimit() int64 {
	target := o.job.targetFileSize()
	// The margin keeps a wrong guess from making a file so large that it is rewritten again.
	most := o.job.MaxFileSize - o.job.MaxFileSize/16
	if float64(o.fileSize()+o.bufferedSize())+o.left*float64(o.totalSize()+1) <= float64(most) {
		return max(target, most)
	}
	return target
}

// settle ends the row group if it is full.
func (o *outputs) settle(ctx context.Context) error {
	o.crew.garbage.collect()
	if limit := o.rowGroupLimit(); o.bufferedSize() < limit-limit/32 {
		return nil
	}
	return o.endRowGroup(ctx)
}

// endRowGroup also ends the file, unless there is room for a row group worth having.
func (o *outputs) endRowGroup(ctx context.Context) error {
	if err := o.writeRowGroup(ctx); err != nil {
		return err
	}
	if limit := o.fileLimit(); limit-o.fileSize() > min(o.plan.rowGroupSize/4, limit/10) {
		return nil
	}
	return o.endFile()
}

func (o *outputs) writeRowGroup(ctx context.Context) error {
	if o.buffered == 0 {
		return nil
	}
	chunks := make([]*encode.Chunk, len(o.writers))
	err := o.crew.each(ctx, false, func(_ context.Context, worker *transcode.Worker, leaf int) (err error) {
		if chunks[leaf], err = o.writers[leaf].Finish(worker.Scratch); err == nil && chunks[leaf].Stats.Rows != o.buffered {
			err = errUnsafe("%q has %d rows in a row group of %d", o.plan.layout.Leaves[leaf].Path, chunks[leaf].Stats.Rows, o.buffered)
		}
		return err
	})
	if err == nil && o.file == nil {
		o.file, err = encode.NewFile(o.plan.layout.Schema, o.memory), o.courier.create(ctx, o.job.NextLocation())
	}
	if err != nil {
		return err
	}
	o.buffered = 0
	return o.courier.write(o.file.AddRowGroup(chunks), false)
}

func (o *outputs) endFile() error {
	file := o.file
	if file == nil {
		return nil
	}
	end := file.Finish()
	o.file = nil
	o.finished = append(o.finished, Output{
		Location: o.courier.location, Size: file.Size(), Rows: file.Rows, SplitOffsets: file.SplitOffsets, Metrics: o.plan.metrics(file),
	})
	return o.courier.write(end, true)
}

// finish writes what is left, and returns once every file is durable.
func (o *outputs) finish(ctx context.Context) error {
	if err := o.writeRowGroup(ctx); err != nil {
		return err
	}
	if err := o.endFile(); err != nil {
		return err
	}
	o.courier.unsent.Wait()
	o.memory.Release()
	o.crew.garbage.finish(o.totalSize())
	if o.spent != nil {
		o.spent()
	}
	return o.courier.wait()
}
