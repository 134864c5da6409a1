package fault_test

import (
	"context"
	"fmt"
	"io/fs"
	"testing"

	"github.com/stretchr/testify/require"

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
