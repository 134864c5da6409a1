package bus

import (
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestASubscriberHearsAnotherProgram(t *testing.T) {
	messages, err := Embed(t.TempDir(), slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	t.Cleanup(messages.Close)
	heard, subscriptions := make(chan string, 1), messages.conn.NumSubscriptions()
	go func() {
		_ = messages.Subscribe(t.Context(), "lakekeeper.>", "group", func(data []byte) { heard <- string(data) })
	}()
	require.Eventually(t, func() bool { return messages.conn.NumSubscriptions() > subscriptions }, time.Minute, time.Millisecond)
	require.NoError(t, messages.conn.Publish("lakekeeper.events", []byte("event")))
	require.Equal(t, "event", <-heard)
	require.ErrorContains(t, messages.Subscribe(t.Context(), "two words", "group", nil), `"two words"`)
}
