package notify

import (
	"context"
	"errors"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/serac-lakehouse/serac/services/internal/platform/bus"
	"github.com/serac-lakehouse/serac/services/internal/platform/config"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

// Publish keeps the bus's stream of events up to date, until ctx ends.
func (f Feed) Publish(ctx context.Context, messages *bus.Bus) {
	// Each look is a request to NATS too, so there are fewer.
	f.repeat(ctx, 5*f.Poll, "cannot publish events", func() error { return f.publish(ctx, messages) })
}

// publish keeps its mark under the stream's incarnation, so a stream that was wiped gets every kept event again.
// Replicas may publish the same event, and the stream drops the repeat by its id.
func (f Feed) publish(ctx context.Context, messages *bus.Bus) error {
	incarnation, err := messages.OpenEvents(ctx)
	if err != nil {
		return err
	}
	mark := "published to " + incarnation
	for {
		after, err := f.Store.Read(ctx).Mark(mark)
		if err != nil {
			return err
		}
		events, err := f.Store.Read(ctx).Events(after)
		if len(events) == 0 {
			return err
		}
		through, err := f.publishEach(ctx, messages, events)
		if through > 0 {
			err = errors.Join(err, f.Store.Write(ctx, func(tx store.Tx) error { return tx.RaiseMark(mark, through) }))
		}
		if err != nil {
			return err
		}
	}
}

func (f Feed) publishEach(ctx context.Context, messages *bus.Bus, events []store.Event) (through int64, err error) {
	for _, event := range events {
		body, err := protojson.Marshal(f.Secrets.Message(event.View))
		if err == nil {
			err = messages.PublishEvent(ctx, config.EventName(event.View.Type), event.View.Id, body)
		}
		if err != nil {
			return through, err
		}
		through = event.Place
	}
	return through, nil
}
