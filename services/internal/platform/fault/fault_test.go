package fault_test

import (
	"context"
	"fmt"
	"io/fs"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

func TestOutermostClassWinsAndInnerRemedySurvives(t *testing.T) {
	inner := fault.New(fault.Transient, "read: %w", fs.ErrNotExist).WithRemedy("restore it")
	err := fmt.Errorf("table t: %w", fault.New(fault.Unsafe, "verify: %w", inner))

	require.Equal(t, fault.Unsafe, fault.ClassOf(err))
	require.Equal(t, "restore it", fault.RemedyOf(err))
	require.ErrorIs(t, err, fs.ErrNotExist)
	require.False(t, fault.Is(nil, fault.Failed))
}

func TestAReasonCrossesGRPCAndGoesWithItsClass(t *testing.T) {
	busy := fault.New(fault.Stale, "busy").WithReason(fault.TableBusy).WithRemedy("wait")
	received := fault.FromStatus(fault.ToStatus(fmt.Errorf("table t: %w", busy)))

	require.Equal(t, fault.TableBusy, fault.ReasonOf(received))
	require.Equal(t, "wait", fault.RemedyOf(received))
	require.Empty(t, fault.ReasonOf(fault.New(fault.Unsafe, "gave up: %w", busy)))
}

func TestClassMessageAndRemedyCrossGRPC(t *testing.T) {
	for class := fault.Failed; class <= fault.Denied; class++ {
		sent := fmt.Errorf("table t: %w", fault.New(class, "broken").WithRemedy("mend it"))
		received := fault.FromStatus(fault.ToStatus(sent))

		require.Equal(t, class, fault.ClassOf(received))
		require.EqualError(t, received, "table t: broken")
		require.Equal(t, "mend it", fault.RemedyOf(received))
	}
	require.ErrorIs(t, fault.FromStatus(fault.ToStatus(context.Canceled)), context.Canceled)
}

func TestAStatusCanBeSentWhateverBytesTheErrorQuotes(t *testing.T) {
	sent := fault.ToStatus(fault.New(fault.NotFound, "read %s", "a\xffb").WithRemedy("Restore %s.", "a\xffb"))
	_, err := proto.Marshal(status.Convert(sent).Proto())

	require.NoError(t, err)
	require.Equal(t, "Restore a\uFFFDb.", fault.RemedyOf(fault.FromStatus(sent)))
}

func TestOnlyTheFirstOfASeriesOfFailuresIsLogged(t *testing.T) {
	var logged strings.Builder
	note := fault.FirstLogger(slog.New(slog.NewTextHandler(&logged, nil)), "cannot work")
	for _, err := range []error{fs.ErrClosed, fs.ErrExist, nil, fault.New(fault.Transient, "down").WithRemedy("wait"), nil} {
		note(t.Context(), err)
	}
	ended, end := context.WithCancel(t.Context())
	end()
	note(ended, ended.Err())

	require.Regexp(t, `^.* error="file already closed"\n.* error=down remedy=wait\n$`, logged.String())
}
