// Package wake tells those who wait in this process that the database has changed. What another replica changes
// is found by polling.
package wake

import (
	"context"
	"sync"
	"time"

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// Board connects changes to waiters by a key, such as a run's id.
type Board struct {
	poll    time.Duration
	closed  chan struct{}
	mutex   sync.Mutex
	waiters map[string]map[chan struct{}]bool
}

// NewBoard returns a board whose waiters also look for themselves at the given interval.
func NewBoard(poll time.Duration) *Board {
	return &Board{poll: poll, closed: make(chan struct{}), waiters: map[string]map[chan struct{}]bool{}}
}

// Until calls check now and after each change, until it says that the wait is over or fails.
func (b *Board) Until(ctx context.Context, key string, check func() (over bool, err error)) error {
	changed := b.join(key)
	defer b.leave(key, changed)
	for {
		if over, err := check(); over || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-time.After(b.poll):
		case <-ctx.Done():
			return ctx.Err()
		case <-b.closed:
			if over, err := check(); over || err != nil {
				return err
			}
			return fault.New(fault.Transient, "the scheduler is stopping")
		}
	}
}

// Notify wakes the key's waiters.
func (b *Board) Notify(key string) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	for changed := range b.waiters[key] {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
}

// Close ends every wait, so that clients move to another replica.
func (b *Board) Close() { close(b.closed) }

func (b *Board) join(key string) chan struct{} {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.waiters[key] == nil {
		b.waiters[key] = map[chan struct{}]bool{}
	}
	changed := make(chan struct{}, 1)
	b.waiters[key][changed] = true
	return changed
}

func (b *Board) leave(key string, changed chan struct{}) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if delete(b.waiters[key], changed); len(b.waiters[key]) == 0 {
		delete(b.waiters, key)
	}
}
