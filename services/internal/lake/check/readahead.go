package check

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/serac-lakehouse/serac/services/internal/lake/reach"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

const (
	manifestBytesAhead = 32 << 20
	entriesAhead       = 256
)

// readAhead fetches manifests concurrently, and hands out their entries in order.
type readAhead struct {
	ctx     context.Context
	crew    *errgroup.Group
	reader  *reach.Reader
	waiting []*manifest
	started []*stream
	bytes   int64
}

type stream struct {
	size  int64
	files chan reach.File
	// err is set before files is closed.
	err error
}

// newReadAhead queues each manifest where the snapshots first name it.
func newReadAhead(ctx context.Context, crew *errgroup.Group, reader *reach.Reader, snapshots []*snapshot) *readAhead {
	ahead, queued := &readAhead{ctx: ctx, crew: crew, reader: reader}, map[*manifest]bool{}
	for _, snapshot := range snapshots {
		for _, manifest := range snapshot.manifests {
			if !queued[manifest] {
				queued[manifest], ahead.waiting = true, append(ahead.waiting, manifest)
			}
		}
	}
	return ahead
}

// next visits the live files of the next manifest.
func (r *readAhead) next(visit func(reach.File)) error {
	for len(r.waiting) > 0 && len(r.started) < concurrentRequests && (len(r.started) == 0 || r.bytes < manifestBytesAhead) {
		r.start(r.waiting[0].Manifest)
		r.waiting = r.waiting[1:]
	}
	head := r.started[0]
	r.started, r.bytes = r.started[1:], r.bytes-head.size
	for file := range head.files {
		visit(file)
	}
	return head.err
}

func (r *readAhead) start(manifest reach.Manifest) {
	started := &stream{size: manifest.Size, files: make(chan reach.File, entriesAhead)}
	r.started, r.bytes = append(r.started, started), r.bytes+started.size
	r.crew.Go(func() error {
		defer close(started.files)
		started.err = fault.Guard(func() error {
			return r.reader.Entries(r.ctx, manifest, func(file reach.File) {
				select {
				case started.files <- file:
				case <-r.ctx.Done():
				}
			})
		})
		return nil
	})
}
