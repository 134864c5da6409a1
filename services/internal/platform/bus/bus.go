// Package bus moves work between services on JetStream queues. It delivers at least once, and may lose everything
// when NATS restarts: a message only wakes a service, and whoever needs an answer publishes again from SQL.
package bus

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/redact"
)

// requestTimeout bounds each exchange with NATS.
const requestTimeout = 2 * time.Second

// Bus is a connection to NATS.
type Bus struct {
	// Redactor, if set before the first message, takes secrets out of what is published.
	Redactor *redact.Redactor

	conn      *nats.Conn
	jetStream jetstream.JetStream
	log       *slog.Logger
	// stopServer is set when the server is embedded.
	stopServer func()
}

// Connect dials the comma-separated servers of url. It does not wait for one to answer, and never gives up on them.
func Connect(url string, log *slog.Logger) (*Bus, error) {
	if url == "" {
		return nil, fault.New(fault.Usage, "no NATS server is configured").WithRemedy("Set nats.url.")
	}
	bus, err := connect(url, log,
		nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1), nats.ReconnectWait(250*time.Millisecond),
		nats.PingInterval(10*time.Second),
		nats.ReconnectHandler(func(*nats.Conn) { log.Info("connected to NATS") }),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			if err != nil {
				log.Warn("lost the connection to NATS", "error", err)
			}
		}))
	if err != nil {
		// The client's message quotes the URL, which may hold a password.
		return nil, fault.New(fault.Usage, "nats.url is not valid").WithRemedy("Write it as nats://HOST:PORT.")
	}
	return bus, nil
}

func connect(url string, log *slog.Logger, options ...nats.Option) (*Bus, error) {
	logError := nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { log.Warn("NATS", "error", err) })
	conn, err := nats.Connect(url, append(options, nats.Name("serac"), logError)...)
	if err != nil {
		return nil, err
	}
	jetStream, err := jetstream.New(conn, jetstream.WithDefaultTimeout(requestTimeout))
	if err != nil {
		conn.Close()
		return nil, err
	}
	return &Bus{conn: conn, jetStream: jetStream, log: log}, nil
}

// Close sends what is buffered, disconnects, and stops an embedded server.
func (b *Bus) Close() {
	if b.conn.IsConnected() {
		_ = b.conn.FlushTimeout(requestTimeout)
	}
	b.conn.Close()
	if b.stopServer != nil {
		b.stopServer()
	}
}

// checkConnected spares callers the wait for a timeout while the client reconnects.
func (b *Bus) checkConnected() error {
	if !b.conn.IsConnected() {
		return fault.New(fault.Transient, "NATS is unreachable").WithRemedy("Check nats.url, and that the server is running.")
	}
	return nil
}

// createStream leaves alone a stream that exists, so that an operator can give it more replicas.
func (b *Bus) createStream(ctx context.Context, queue Queue) error {
	_, err := b.jetStream.CreateStream(ctx, queue.streamConfig())
	if err != nil && !errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
		return fmt.Errorf("create the stream %s: %w", queue.stream(), err)
	}
	return nil
}
