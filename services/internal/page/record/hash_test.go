package record

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/serac-lakehouse/serac/services/internal/page/column"
)

// optionalLeaf makes a batch in which nil is null.
func optionalLeaf(width int, values ...[]byte) *column.Batch {
	batch := &column.Batch{}
	batch.Reset(column.Leaf{Width: width, MaxDef: 1})
	for _, value := range values {
		if batch.Entries, batch.Def = batch.Entries+1, append(batch.Def, 0); value != nil {
			batch.Def[batch.Entries-1] = 1
			batch.Values.Append(value)
		}
	}
	return batch
}

func hashOf(batchSize int, leaves ...*column.Batch) [2]uint64 {
	var hasher Hasher
	hasher.Start(leaves[0].Rows())
	for _, leaf := range leaves {
		hasher.StartLeaf()
		for rest := *leaf; rest.Entries > 0; {
			hasher.Add(new(rest.Cut(min(batchSize, rest.Entries))))
		}
	}
	return hasher.Sum()
}

func TestEveryBitAndTheLengthOfAValueCount(t *testing.T) {
	for _, width := range []int{0, 1, 4, 7, 8, 16} {
		values := [][]byte{nil}
		for size := range 20 {
			if width > 0 && size != width {
				continue
			}
			values = append(values, make([]byte, size))
			for bit := range 8 * size {
				values = append(values, make([]byte, size))
				values[len(values)-1][bit/8] = 1 << (bit % 8)
			}
		}
		seen := map[[2]uint64]bool{}
		var sum [2]uint64
		for _, value := range values {
			hash := hashOf(1, optionalLeaf(width, value))
			seen[hash], sum = true, [2]uint64{sum[0] + hash[0], sum[1] + hash[1]}
		}
		require.Len(t, seen, len(values))
		for _, batchSize := range []int{3, len(values)} {
			require.Equal(t, sum, hashOf(batchSize, optionalLeaf(width, values...)), "neighbours and batches must not matter")
		}
	}
}

func TestSmallTablesHashAlikeOnlyIfTheyHaveTheSameRows(t *testing.T) {
	for _, width := range []int{0, 4, 8} {
		size := max(width, 1)
		choices := [][]byte{nil, make([]byte, size), append([]byte{1}, make([]byte, size-1)...), bytes.Repeat([]byte{0xff}, size)}
		const distinctRows = 4 * 4 * 4
		seen := map[[2]uint64]string{}
		for n := range distinctRows * distinctRows {
			first, second := n/distinctRows, n%distinctRows
			var leaves []*column.Batch
			for leaf := range 3 {
				leaves = append(leaves, optionalLeaf(width, choices[first>>(2*leaf)%4], choices[second>>(2*leaf)%4]))
			}
			seen[hashOf(2, leaves...)] = fmt.Sprint(min(first, second), max(first, second))
		}
		tables := map[string]bool{}
		for _, table := range seen {
			tables[table] = true
		}
		require.Len(t, seen, distinctRows*(distinctRows+1)/2)
		require.Len(t, tables, len(seen))
	}
}

func TestCodesHashAsTheirValues(t *testing.T) {
	short, long := []byte("ab"), []byte("longer than a word")
	coded := optionalLeaf(0, long, nil, short, long)
	coded.Dictionary, coded.Codes, coded.Values = &column.Dictionary{Values: optionalLeaf(0, short, long).Values}, []uint32{1, 0, 1}, column.Values{}
	require.Equal(t, hashOf(4, optionalLeaf(0, long, nil, short, long)), hashOf(4, coded))
}
