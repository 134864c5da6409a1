package bus

import (
	"context"
	"errors"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.opentelemetry.io/otel/propagation"
	"google.golang.org/protobuf/proto"

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// Publish queues a message with the trace of ctx, unless one with the same id is still waiting or being handled.
func (b *Bus) Publish(ctx context.Context, queue Queue, id string, msg proto.Message) error {
	data, err := proto.Marshal(b.Redactor.Message(msg))
	if err != nil {
		return err
	}
	if err := b.checkConnected(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	message := &nats.Msg{Subject: queue.subject(id), Data: data, Header: nats.Header{}}
	propagation.TraceContext{}.Inject(ctx, propagation.HeaderCarrier(message.Header))

	if err := b.enqueue(ctx, queue, message); err != nil {
		return fault.New(fault.Transient, "publish on %s: %w", message.Subject, err)
	}
	return nil
}

// enqueue creates the queue's stream if NATS has lost it, or never had it.
func (b *Bus) enqueue(ctx context.Context, queue Queue, message *nats.Msg) error {
	if err := b.send(ctx, message); !errors.Is(err, jetstream.ErrNoStreamResponse) {
		return err
	}
	if _, err := b.openStream(ctx, queue.streamConfig()); err != nil {
		return err
	}
	return b.send(ctx, message)
}

func (b *Bus) send(ctx context.Context, message *nats.Msg) error {
	_, err := b.jetStream.PublishMsg(ctx, message, jetstream.WithRetryAttempts(0))
	// Every refusal by a stream's limits has the same code, so only the text tells a duplicate from a full stream.
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok && strings.Contains(refusal.Description, "per subject") {
		return nil
	}
	return err
}
