package page

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/serac-lakehouse/serac/services/internal/lake/storage"
	"github.com/serac-lakehouse/serac/services/internal/page/encode"
)

// courierBacklog is the number of parts that may wait to be written: a row group, and the end of its file.
const courierBacklog = 2

// courier writes the parts of files in order, in the background, while the next row group is built.
type courier struct {
	store *storage.Draft
	// location and writer are the current file's.
	location string
	writer   storage.Writer

	backlog chan struct{}
	// last is closed when all parts so far are written, and their files closed.
	last chan struct{}
	// unsent counts the parts that storage has yet to take.
	unsent sync.WaitGroup
	err    atomic.Pointer[error]
}

func newCourier(store storage.Store) *courier {
	c := &courier{store: storage.NewDraft(store), backlog: make(chan struct{}, courierBacklog), last: make(chan struct{})}
	close(c.last)
	return c
}

func (c *courier) create(ctx context.Context, location string) (err error) {
	c.location = location
	c.writer, err = c.store.Create(ctx, location)
	c.note(location, err)
	return c.failure()
}

// write adds a part to the current file. It returns the error of any earlier part.
func (c *courier) write(part *encode.Part, isLast bool) error {
	location, writer, previous, done := c.location, c.writer, c.last, make(chan struct{})
	c.backlog <- struct{}{}
	c.last = done
	c.unsent.Add(1)
	go func() {
		<-previous
		c.note(location, part.Write(writer))
		c.unsent.Done()
		if isLast && c.failure() == nil {
			c.note(location, writer.Close())
		}
		<-c.backlog
		close(done)
	}()
	return c.failure()
}

// wait returns once all that was given is written.
func (c *courier) wait() error {
	<-c.last
	return c.failure()
}

// discard takes back every file.
func (c *courier) discard() {
	<-c.last
	c.store.Discard()
}

// note keeps the first error.
func (c *courier) note(location string, err error) {
	if err != nil {
		c.err.CompareAndSwap(nil, new(fmt.Errorf("write %s: %w", location, err)))
	}
}

func (c *courier) failure() error {
	if err := c.err.Load(); err != nil {
		return *err
	}
	return nil
}
