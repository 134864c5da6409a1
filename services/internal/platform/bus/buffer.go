package bus

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/wait"
)

// MaxParcel is the most data that a parcel holds: NATS's 1 MiB, less room for headers.
const MaxParcel = 1<<20 - 4<<10

const (
	bufferBytes = 256 << 20
	bufferLife  = 7 * 24 * time.Hour
	// A load is fetched a few parcels at a time, until it has reached either bound.
	loadParcels  = 5000
	loadBytes    = 2 << 20
	fetchParcels = 32
	// A small load costs nearly as much as a full one. So one that empties the buffer is followed by a rest of
	// restFactor times as long as it took, in which a trickle adds up.
	restFactor       = 20
	longestRest      = time.Second
	longestPostponed = time.Minute
	// storeRefused is JetStream's code for a stream at its limits.
	storeRefused jetstream.ErrorCode = 10077
)

// The buffer is the one queue whose messages nobody would send again. So it is on disk, and refuses when it is full.
func bufferStream() jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name: queries.stream(), Subjects: []string{queries.prefix() + "*"}, Retention: jetstream.WorkQueuePolicy,
		Storage: jetstream.FileStorage, MaxBytes: bufferBytes, MaxAge: bufferLife, Discard: jetstream.DiscardNew,
	}
}

func bufferConsumer() jetstream.ConsumerConfig {
	return jetstream.ConsumerConfig{
		Durable: "workers", AckPolicy: jetstream.AckExplicitPolicy, AckWait: time.Minute, MaxDeliver: -1, MaxAckPending: -1, MemoryStorage: true,
	}
}

// Parcel is one message of the buffer of queries.
type Parcel struct {
	Header nats.Header
	Data   []byte
	// Time is when the buffer took it.
	Time time.Time
}

// Fate is what becomes of a parcel that has been handled.
type Fate int

const (
	// Consumed takes it off the buffer.
	Consumed Fate = iota
	// Erased also overwrites it on disk.
	Erased
	// Postponed has it delivered again, after a pause that grows. Later parcels do not wait for it.
	Postponed
)

// Buffer adds a parcel to the buffer of queries. Every error is worth another try.
func (b *Bus) Buffer(ctx context.Context, parcel Parcel) error {
	if err := b.checkConnected(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 5*requestTimeout)
	defer cancel()
	message := &nats.Msg{Subject: queries.subject("serac"), Header: parcel.Header, Data: parcel.Data}
	err := b.enqueue(ctx, queries, message)
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok && refusal.ErrorCode == storeRefused {
		return fault.New(fault.Transient, "the buffer of queries is full: %s", refusal.Description).
			WithRemedy("Send them again later. If this lasts, the telemetry service's log says what it waits for.")
	}
	if err != nil {
		return fault.New(fault.Transient, "buffer queries: %w", err)
	}
	return nil
}

// ConsumeBuffer hands over the buffer a load at a time, until ctx ends. The handler returns each parcel's fate.
func (b *Bus) ConsumeBuffer(ctx context.Context, handle func(context.Context, []Parcel) []Fate) {
	source := puller{bus: b, queue: queries}
	for first := source.next(ctx); first != nil; first = source.next(ctx) {
		load, isFull := gather(source.consumer, first)
		parcels := make([]Parcel, len(load))
		for i, message := range load {
			parcels[i] = Parcel{Header: message.Headers(), Data: message.Data(), Time: metadataOf(message).Timestamp}
		}
		began := time.Now()
		if b.settle(ctx, load, handle(ctx, parcels)); !isFull {
			_ = wait.For(ctx, min(restFactor*time.Since(began), longestRest))
		}
	}
}

func gather(consumer jetstream.Consumer, first jetstream.Msg) (load []jetstream.Msg, isFull bool) {
	load, size := []jetstream.Msg{first}, len(first.Data())
	for len(load) < loadParcels && size < loadBytes {
		fetched, err := consumer.FetchNoWait(fetchParcels)
		if err != nil {
			return load, false // The next pull meets the same error, and reports it.
		}
		before := len(load)
		for message := range fetched.Messages() {
			load, size = append(load, message), size+len(message.Data())
		}
		if len(load)-before < fetchParcels {
			return load, size >= loadBytes
		}
	}
	return load, true
}

// settle ignores a lost acknowledgement, which costs only a redelivery.
func (b *Bus) settle(ctx context.Context, load []jetstream.Msg, fates []Fate) {
	erase := b.eraser(context.WithoutCancel(ctx))
	for i, message := range load {
		switch metadata := metadataOf(message); {
		case fates[i] == Postponed && ctx.Err() != nil:
			_ = message.Nak()
		case fates[i] == Postponed, fates[i] == Erased && erase(metadata.Sequence.Stream) != nil:
			_ = message.NakWithDelay(min(reconnectPause<<min(metadata.NumDelivered, 10), longestPostponed))
		default:
			_ = message.Ack()
		}
	}
}

// eraser gives up at its first failure, so that a load does not wait for a timeout for each parcel.
func (b *Bus) eraser(ctx context.Context) func(sequence uint64) error {
	var stream jetstream.Stream
	var failure error
	return func(sequence uint64) error {
		if failure != nil {
			return failure
		}
		if stream == nil {
			stream, failure = b.jetStream.Stream(ctx, queries.stream())
		}
		if failure == nil {
			failure = stream.SecureDeleteMsg(ctx, sequence)
		}
		if failure != nil {
			b.log.Warn("buffered queries were not erased, and will be delivered again", "error", failure)
		}
		return failure
	}
}

func metadataOf(message jetstream.Msg) *jetstream.MsgMetadata {
	metadata, err := message.Metadata()
	if err != nil { // Only a message that did not come from a stream has none.
		return &jetstream.MsgMetadata{}
	}
	return metadata
}
