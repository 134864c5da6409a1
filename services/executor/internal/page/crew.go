package page

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/serac-lakehouse/serac/services/executor/internal/page/encode"
	"github.com/serac-lakehouse/serac/services/executor/internal/page/transcode"
)

// crew works through all columns in parallel.
type crew struct {
	workers []transcode.Worker
	// cores is the number of workers to use while none has to wait for storage.
	cores int
	// order has the columns that took longest last time first, so that the workers finish together.
	order []int
	took  []time.Duration
}

func newCrew(plan *plan, parallelism int) (_ *crew, err error) {
	c := &crew{
		workers: make([]transcode.Worker, plan.budget.workers(2*parallelism)),
		cores:   plan.budget.workers(parallelism),
		took:    make([]time.Duration, len(plan.columns)),
	}
	for i := range c.workers {
		if c.workers[i].Scratch, err = encode.NewScratch(plan.compression); err != nil {
			return nil, err
		}
	}
	for leaf := range plan.columns {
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
	group, ctx := errgroup.WithContext(ctx)
	var taken atomic.Int64
	for i := range workers {
		group.Go(func() (err error) {
			for next := taken.Add(1); next <= int64(len(c.order)) && err == nil; next = taken.Add(1) {
				leaf, start := c.order[next-1], time.Now()
				if err = ctx.Err(); err == nil {
					err = task(ctx, &workers[i], leaf)
				}
				c.took[leaf] += time.Since(start) - c.took[leaf]/2
			}
			return err
		})
	}
	err := group.Wait()
	slices.SortFunc(c.order, func(a, b int) int { return cmp.Compare(c.took[b], c.took[a]) })
	return err
}
