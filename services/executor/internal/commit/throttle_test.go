package commit

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
)

// room counts the commits that may start now.
func room(t *testing.T, throttle *Throttle) (count int) {
	unwilling, cancel := context.WithCancel(t.Context())
	cancel()
	for {
		leave, err := throttle.enter(unwilling)
		if err != nil {
			return count
		}
		defer leave()
		count++
	}
}

func TestConflictsHalveConcurrencyAndSuccessesRestoreIt(t *testing.T) {
	throttle := &Throttle{}
	var seen []int
	for _, conflict := range []bool{false, true, true, true, true, false, false} {
		throttle.record(conflict)
		seen = append(seen, room(t, throttle))
	}
	require.Equal(t, []int{8, 4, 2, 1, 1, 2, 3}, seen)
}

func TestWaitingCommitStartsWhenAnotherLeaves(t *testing.T) {
	throttle := &Throttle{withheld: maxConcurrentCommits - 1}
	leave, err := throttle.enter(t.Context())
	require.NoError(t, err)
	entered := make(chan error)
	go func() {
		_, err := throttle.enter(t.Context())
		entered <- err
	}()
	leave()
	require.NoError(t, <-entered)
}
