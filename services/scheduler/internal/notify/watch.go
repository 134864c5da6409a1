package notify

import (
	"context"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

// PlaceAfter returns the place of an event, or without an id that of the newest.
func (f Feed) PlaceAfter(ctx context.Context, id string) (int64, error) {
	if err := f.Store.Order(ctx, store.EventJournal); err != nil {
		return 0, err
	}
	if id == "" {
		return f.Store.Read(ctx).LastPlace(store.EventJournal)
	}
	place, err := f.Store.Read(ctx).PlaceOf(store.EventJournal, id)
	if place == 0 && err == nil {
		return 0, fault.New(fault.NotFound, "there is no event %.64q, or it is no longer kept; from_oldest gives all that are", id)
	}
	return place, err
}

// Watch sends the events after a place, until ctx ends or the scheduler stops.
func (f Feed) Watch(ctx context.Context, after int64, send func(*seracv1.Event) error) error {
	return f.Board.Until(ctx, eventsKey, func() (bool, error) {
		// A one-shot host runs no chore that would do this.
		if err := f.Store.Order(ctx, store.EventJournal); err != nil {
			return false, err
		}
		for {
			events, err := f.Store.Read(ctx).Events(after)
			if len(events) == 0 {
				return false, err
			}
			for _, event := range events {
				if err := send(event.View); err != nil {
					return false, err
				}
				after = event.Place
			}
		}
	})
}
