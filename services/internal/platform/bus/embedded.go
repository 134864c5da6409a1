package bus

import (
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// Embed starts a NATS server that only the returned Bus can reach. Messages stay in memory, but JetStream insists
// on a directory.
func Embed(dir string, log *slog.Logger) (*Bus, error) {
	embedded, err := server.NewServer(&server.Options{
		DontListen: true,
		NoSigs:     true,
		NoLog:      true,
		JetStream:  true,
		StoreDir:   dir,
	})
	if err != nil {
		return nil, fmt.Errorf("configure the embedded NATS server: %w", err)
	}
	stop := func() {
		// Shutdown alone sleeps for 50 ms to warn consumers, who have all gone. It also does whatever this fails to.
		_ = embedded.DisableJetStream()
		embedded.Shutdown()
		embedded.WaitForShutdown()
	}
	embedded.Start()
	if !embedded.JetStreamEnabled() || !embedded.ReadyForConnections(10*time.Second) {
		stop()
		return nil, errors.New("the embedded NATS server did not start: is " + dir + " writable?")
	}
	bus, err := connect("", log, nats.InProcessServer(embedded))
	if err != nil {
		stop()
		return nil, fmt.Errorf("connect to the embedded NATS server: %w", err)
	}
	bus.stopServer = stop
	return bus, nil
}
