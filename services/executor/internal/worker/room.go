package worker

import (
	"context"
	"sync"
	"time"
)

// placeHeld is how long room is kept for a task that was turned away, and may have gone to another executor since.
const placeHeld = 3 * time.Second

// need is what a task takes of an executor.
type need struct {
	memory, scratch int64
	// alone lets no other task in.
	alone bool
}

func (n need) exceeds(other need) bool {
	return n.alone && !other.alone || n.memory > other.memory || n.memory == other.memory && n.scratch > other.scratch
}

// room admits tasks for as long as their needs add up to no more than the executor has.
type room struct {
	size need

	mutex sync.Mutex
	used  need
	tasks int
	// wanted is the largest need that was lately refused. Smaller ones leave room for it, or it would never get in.
	wanted      need
	wantedUntil time.Time
	// changed is closed when a task leaves.
	changed chan struct{}
}

func newRoom(size need) *room { return &room{size: size, changed: make(chan struct{})} }

// enter waits for room, and returns nil if ctx ends first.
func (r *room) enter(ctx context.Context, task need) (leave func()) {
	for {
		changed, entered := r.try(task, time.Now())
		if entered {
			return sync.OnceFunc(func() { r.leave(task) })
		}
		select {
		case <-changed:
		case <-time.After(placeHeld / 10):
		case <-ctx.Done():
			return nil
		}
	}
}

func (r *room) try(task need, now time.Time) (changed <-chan struct{}, entered bool) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if now.After(r.wantedUntil) {
		r.wanted = need{}
	}
	yields := r.wanted.exceeds(task)
	if !r.fits(task, yields) {
		if !yields {
			r.wanted, r.wantedUntil = task, now.Add(placeHeld)
		}
		return r.changed, false
	}
	if !yields {
		r.wanted = need{}
	}
	r.used = need{memory: r.used.memory + task.memory, scratch: r.used.scratch + task.scratch, alone: task.alone}
	r.tasks++
	return nil, true
}

func (r *room) fits(task need, yields bool) bool {
	if r.used.alone || task.alone {
		return r.tasks == 0
	}
	if task == (need{}) {
		return !r.wanted.alone
	}
	if yields {
		task.memory, task.scratch = task.memory+r.wanted.memory, task.scratch+r.wanted.scratch
	}
	return r.used.memory+task.memory <= r.size.memory && r.used.scratch+task.scratch <= r.size.scratch
}

func (r *room) leave(task need) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.used = need{memory: r.used.memory - task.memory, scratch: r.used.scratch - task.scratch}
	r.tasks--
	close(r.changed)
	r.changed = make(chan struct{})
}
