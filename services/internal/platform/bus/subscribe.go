package bus

import (
	"context"

	"github.com/nats-io/nats.go"

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// Subscribe hands what another program publishes on a subject to one member of a group, until ctx ends.
// What is published while no member listens is lost.
func (b *Bus) Subscribe(ctx context.Context, subject, group string, handle func(data []byte)) error {
	subscription, err := b.conn.QueueSubscribe(subject, group, func(message *nats.Msg) { handle(message.Data) })
	if err != nil {
		return fault.New(fault.Usage, "subscribe to %q: %w", subject, err)
	}
	<-ctx.Done()
	// A connection that has closed has no subscription left to end.
	_ = subscription.Unsubscribe()
	return nil
}
