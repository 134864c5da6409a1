package commit

import (
	"context"
	"sync"
)

const maxConcurrentCommits = 8

// Throttle limits an executor's concurrent commits to one catalog. Each failed request halves the limit and each
// commit raises it by one, so that a catalog whose commits keep colliding gets fewer of ours. The zero value is ready.
type Throttle struct {
	mutex sync.Mutex
	// withheld is how far the limit is below its maximum.
	active, withheld int
	// left is closed when a commit leaves.
	left chan struct{}
}

func (t *Throttle) enter(ctx context.Context) (leave func(), err error) {
	for {
		t.mutex.Lock()
		if t.active < maxConcurrentCommits-t.withheld {
			t.active++
			t.mutex.Unlock()
			return t.leave, nil
		}
		if t.left == nil {
			t.left = make(chan struct{})
		}
		left := t.left
		t.mutex.Unlock()
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-left:
		}
	}
}

func (t *Throttle) leave() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.active--; t.left != nil {
		close(t.left)
		t.left = nil
	}
}

func (t *Throttle) record(conflict bool) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if limit := maxConcurrentCommits - t.withheld; conflict {
		t.withheld = maxConcurrentCommits - max(1, limit/2)
	} else {
		t.withheld = max(0, t.withheld-1)
	}
}
