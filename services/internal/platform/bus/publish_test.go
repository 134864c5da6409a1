package bus

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/redact"
)

func TestAMessageLeavesWithoutItsSendersSecrets(t *testing.T) {
	bus := embedded(t)
	bus.Redactor = redact.New([]string{"the-password"})
	sent := &seracv1.Table{Problem: &seracv1.Problem{Message: "the catalog refused the-password"}}
	require.NoError(t, bus.Publish(t.Context(), Tasks, "a", sent))

	ctx, stop := context.WithTimeout(t.Context(), patience)
	defer stop()
	received := &seracv1.Table{}
	require.NoError(t, bus.Consume(ctx, Tasks, 1, func(_ context.Context, data []byte) error {
		assert.NoError(t, proto.Unmarshal(data, received))
		stop()
		return nil
	}))
	require.Equal(t, "the catalog refused [redacted]", received.GetProblem().GetMessage())
}
