package deletes

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func drawKey(t *rapid.T) string {
	lengths := []int{0, 1, 300, blockSize - sequenceSize, 2 * blockSize}
	return strings.Repeat("k", rapid.SampledFrom(lengths).Draw(t, "length")) + rapid.StringMatching(`[ab]{0,2}`).Draw(t, "suffix")
}

func TestSpilledJoinEqualsAMapAtAnyLimit(t *testing.T) {
	directory := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		spilled, err := newSpill(directory, rapid.IntRange(1, 3).Draw(t, "buckets"))
		require.NoError(t, err)
		defer spilled.close()
		newest := map[string]int64{}
		for range rapid.IntRange(0, 20).Draw(t, "deletes") {
			key, sequence := drawKey(t), rapid.Int64Range(1, 5).Draw(t, "sequence")
			newest[key] = max(newest[key], sequence)
			require.NoError(t, spilled.addDelete([]byte(key), sequence))
		}
		want, got := map[uint64]int64{}, map[uint64]int64{}
		for position := range uint64(20) {
			key := drawKey(t)
			if require.NoError(t, spilled.addRow([]byte(key), 7, position)); newest[key] > 0 {
				want[position] = newest[key]
			}
		}
		limit := rapid.SampledFrom([]int64{1, 3 * blockSize, 1 << 30}).Draw(t, "limit")
		require.NoError(t, spilled.join(t.Context(), newKeySet(), limit, func(file int, position uint64, sequence int64) {
			require.Equal(t, 7, file)
			got[position] = max(got[position], sequence)
		}))
		require.Equal(t, want, got)
	})
}

func TestKeySetStaysWithinItsLimitAndReusesItsMemory(t *testing.T) {
	const limit = 1 << 20
	set := newKeySet()
	fill := func() (count int) {
		for ; set.add([]byte{byte(count), byte(count >> 8), byte(count >> 16)}, int64(count), limit); count++ {
			require.LessOrEqual(t, set.blockBytes+8*int64(len(set.slots)), int64(limit))
		}
		return count
	}
	first := fill()
	require.Greater(t, first, limit/64)
	for key, sequence := range set.all() {
		require.EqualValues(t, int(key[0])|int(key[1])<<8|int(key[2])<<16, sequence)
	}
	set.reset()
	require.Equal(t, first, fill())
}
