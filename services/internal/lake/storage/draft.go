package storage

import (
	"context"
	"sync"
)

// Draft is a Store that remembers the files made through it, so that work that fails can take them all back.
type Draft struct {
	Store
	mutex   sync.Mutex
	writers []Writer
}

// NewDraft wraps a store.
func NewDraft(store Store) *Draft { return &Draft{Store: store} }

// Create implements Store.
func (d *Draft) Create(ctx context.Context, location string) (Writer, error) {
	writer, err := d.Store.Create(ctx, location)
	if err == nil {
		d.mutex.Lock()
		defer d.mutex.Unlock()
		d.writers = append(d.writers, writer)
	}
	return writer, err
}

// Keep gives up the right to discard the files made so far. Call it before anyone else can learn of them.
func (d *Draft) Keep() { d.take() }

// Discard takes back the files made since the last Keep. One that cannot be removed is left as an orphan.
func (d *Draft) Discard() {
	for _, writer := range d.take() {
		_ = writer.Discard()
	}
}

func (d *Draft) take() []Writer {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	writers := d.writers
	d.writers = nil
	return writers
}
