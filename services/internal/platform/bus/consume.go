package bus

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/wait"
)

const (
	// pullWait bounds how long a pull that a restarted server has forgotten goes unnoticed.
	pullWait        = 2 * time.Second
	reconnectPause  = 250 * time.Millisecond
	redeliveryPause = time.Second
	// busyPause lets later messages past one that has been declined.
	busyPause = 25 * time.Millisecond
)

// ErrBusy is how a handler leaves a message to whichever consumer has room first.
var ErrBusy = errors.New("there is no room for the message")

// Consume handles up to slots messages at a time, until ctx ends and the handlers have returned. A handler's context
// ends with ctx and holds the publisher's trace. A message whose handler fails is delivered again after a pause.
func (b *Bus) Consume(ctx context.Context, queue Queue, slots int, handle func(ctx context.Context, data []byte) error) error {
	if slots < 1 {
		return fault.New(fault.Usage, "the %s queue needs at least one slot, and has %d", queue, slots)
	}
	var handlers sync.WaitGroup
	defer handlers.Wait()
	source := puller{bus: b, queue: queue}
	busy := make(chan struct{}, slots)
	for {
		// Nothing is fetched ahead of a free slot: its timer would run, and another consumer might be idle.
		select {
		case busy <- struct{}{}:
		case <-ctx.Done():
			return nil
		}
		message := source.next(ctx)
		if message == nil {
			return nil
		}
		handlers.Go(func() {
			defer func() { <-busy }()
			b.deliver(ctx, queue, message, handle)
		})
	}
}

func (b *Bus) deliver(ctx context.Context, queue Queue, message jetstream.Msg, handle func(context.Context, []byte) error) {
	ctx = propagation.TraceContext{}.Extract(ctx, propagation.HeaderCarrier(message.Headers()))
	ctx, span := otel.Tracer("serac/bus").Start(ctx, "process "+string(queue), trace.WithSpanKind(trace.SpanKindConsumer))
	defer span.End()

	stop := keepInProgress(message)
	err := handle(ctx, message.Data())
	stop()

	// An acknowledgement that is lost costs only a redelivery.
	switch {
	case err == nil:
		_ = message.Ack()
	case ctx.Err() != nil:
		_ = message.Nak()
	case errors.Is(err, ErrBusy):
		_ = message.NakWithDelay(busyPause)
	default:
		span.SetStatus(codes.Error, err.Error())
		b.log.Warn("a message will be delivered again", "subject", message.Subject(), "error", err)
		_ = message.NakWithDelay(redeliveryPause)
	}
}

func keepInProgress(message jetstream.Msg) (stop func()) {
	stopped := make(chan struct{})
	go func() {
		for ticks := time.Tick(ackWait / 4); ; {
			select {
			case <-ticks:
				_ = message.InProgress()
			case <-stopped:
				return
			}
		}
	}()
	return func() { close(stopped) }
}

// puller fetches a queue's messages one by one, and creates the stream and consumer whenever they may be missing.
type puller struct {
	bus      *Bus
	queue    Queue
	consumer jetstream.Consumer
}

// next returns nil when ctx ends.
func (p *puller) next(ctx context.Context) jetstream.Msg {
	for warned := false; ctx.Err() == nil; {
		message, err := p.pull(ctx)
		if err == nil {
			return message
		}
		// An empty queue and a consumer that is gone can look alike.
		p.consumer = nil
		if idle := errors.Is(err, nats.ErrTimeout) || errors.Is(err, context.DeadlineExceeded); idle || ctx.Err() != nil {
			continue
		}
		if !warned {
			p.bus.log.Warn("waiting for a queue", "queue", p.queue, "error", err)
			warned = true
		}
		_ = wait.For(ctx, reconnectPause)
	}
	return nil
}

func (p *puller) pull(ctx context.Context) (jetstream.Msg, error) {
	if err := p.bus.checkConnected(); err != nil {
		return nil, err
	}
	if p.consumer == nil {
		if err := p.attach(ctx); err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, pullWait)
	defer cancel()
	return p.consumer.Next(jetstream.FetchContext(ctx))
}

func (p *puller) attach(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	stream, err := p.bus.openStream(ctx, p.queue.streamConfig())
	if err != nil {
		return err
	}
	settings := p.queue.consumerConfig()
	if p.consumer, err = stream.Consumer(ctx, settings.Durable); err != nil {
		p.consumer, err = stream.CreateOrUpdateConsumer(ctx, settings)
	}
	return err
}
