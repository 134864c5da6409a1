package worker

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestTasksShareTheCPUTimeOfWhileTheyRan(t *testing.T) {
	used := time.Minute
	shares := &cpuShares{used: func() time.Duration { return used }}
	first := shares.join()
	used += 4 * time.Second
	second := shares.join()
	used += 6 * time.Second
	require.Equal(t, 7*time.Second, first())
	used += time.Second
	require.Equal(t, 4*time.Second, second())
	used += time.Minute
	require.Zero(t, shares.join()())
}

func TestTheProcessCPUTimeGrowsWithWork(t *testing.T) {
	before := processCPU()
	require.Eventually(t, func() bool { return processCPU() > before }, 20*time.Second, time.Microsecond)
}
