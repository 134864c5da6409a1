// Package deletes turns delete files of all three kinds into the positions of deleted rows, and positions into
// new delete files.
package deletes

import (
	"context"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// Small files wait on storage and so are read many at a time; large ones take memory and a core.
const (
	tinyFileSize  = 32 << 10
	smallFileSize = 1 << 20
	tinyAtOnce    = 64
	smallAtOnce   = 16
	largeAtOnce   = 2
)

func eachFile(ctx context.Context, files []*inventory.File, visit func(ctx context.Context, index int) error) error {
	group, groupCtx := errgroup.WithContext(ctx)
	slots := semaphore.NewWeighted(tinyAtOnce)
	for i, file := range files {
		weight := int64(1)
		if file.Bytes() > smallFileSize {
			weight = tinyAtOnce / largeAtOnce
		} else if file.Bytes() > tinyFileSize {
			weight = tinyAtOnce / smallAtOnce
		}
		if slots.Acquire(groupCtx, weight) != nil {
			break
		}
		group.Go(func() error {
			defer slots.Release(weight)
			return fault.Guard(func() error { return visit(groupCtx, i) })
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

func errUnreadable(file *inventory.File) error {
	return fault.New(fault.Unsupported, "the delete file %s is encrypted or not Parquet", file.Location)
}
