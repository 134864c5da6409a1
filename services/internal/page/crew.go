package page

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/serac-lakehouse/serac/services/internal/page/encode"
	"github.com/serac-lakehouse/serac/services/internal/page/transcode"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// crew works through all columns in parallel.
type crew struct {
	writers []*encode.Writer
	workers []transcode.Worker
	garbage *garbage
	// cores is the number of workers to use while none has to wait for storage.
	cores int
	// order has the columns that took longest last time first, so that the workers finish together.
	order []int
	took  []time.Duration
}

func newCrew(plan *plan, writers []*encode.Writer, parallelism int) (_ *crew, err error) {
	c := &crew{
		workers: make([]transcode.Worker, plan.budget.workers(2*parallelism)),
		cores:   plan.budget.workers(parallelism),
		writers: writers,
		garbage: newGarbage(plan.budget),
		took:    make([]time.Duration, len(writers)),
	}
	relay := make(encode.Relay)
	for i := range c.workers {
		if c.workers[i].Scratch, err = encode.NewScratch(plan.compression, relay); err != nil {
			return nil, err
		}
	}
	for leaf := range writers {
		c.order = append(c.order, leaf)
	}
	return c, nil
}

// columnTask does one column's part of a step.
type columnTask func(ctx context.Context, worker *transcode.Worker, leaf int) error

// each runs the task for every column. If it reads from storage, more workers than cores hide the wait.
func (c *crew) each(ctx context.Context, readsStorage bool, task columnTask) error {
	workers := c.workers[:c.cores]
	if readsStorage {
		workers = c.workers
	}
	leaves := make(chan int, len(c.order))
	for _, leaf := range c.order {
		leaves <- leaf
	}
	close(leaves)

	group, ctx := errgroup.WithContext(ctx)
	var finished atomic.Int64
	allFinished := make(chan struct{})
	for i := range workers {
		group.Go(func() error {
			err := fault.Guard(func() error { return c.work(ctx, &workers[i], leaves, task) })
			if finished.Add(1) == int64(len(workers)) {
				close(allFinished)
			}
			if err == nil && i < c.cores {
				workers[i].Scratch.Help(allFinished)
			}
			return err
		})
	}
	err := group.Wait()
	slices.SortFunc(c.order, func(a, b int) int { return cmp.Compare(c.took[b], c.took[a]) })
	return err
}

func (c *crew) work(ctx context.Context, worker *transcode.Worker, leaves <-chan int, task columnTask) error {
	for leaf := range leaves {
		start := time.Now()
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := task(ctx, worker, leaf); err != nil {
			return err
		}
		if err := c.writers[leaf].Flush(worker.Scratch); err != nil {
			return err
		}
		c.took[leaf] = c.took[leaf]/2 + time.Since(start)
		c.garbage.collect() // One step of a wide table makes as much garbage as the whole budget.
	}
	return nil
}
