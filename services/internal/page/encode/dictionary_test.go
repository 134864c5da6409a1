package encode_test

import (
	"cmp"
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/serac-lakehouse/serac/services/internal/page/column"
	"github.com/serac-lakehouse/serac/services/internal/page/encode"
)

func TestEachValueInUseGetsOneCodeAndNoOtherGetsAny(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		width := rapid.SampledFrom([]int{0, 4, 8, 12}).Draw(t, "width")
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 1))
		interner, met := encode.NewInterner(width), map[string]bool{}
		// Numbers close together, also on both sides of where a type wraps.
		base := rapid.SampledFrom([]uint64{0, 1<<31 - 40, 1<<32 - 40, 1<<63 - 40, 1<<64 - 40}).Draw(t, "base")
		for range rapid.IntRange(1, 6).Draw(t, "batches") {
			var batch column.Batch
			batch.Values.Reset(width)
			distinct, shift := 1<<rapid.IntRange(0, 14).Draw(t, "bits"), rapid.SampledFrom([]int{0, 0, 1, 17, 50}).Draw(t, "shift")
			for range rapid.SampledFrom([]int{1, 31, 32, 33, 700, 4096}).Draw(t, "values") {
				number := random.IntN(distinct)
				value := binary.LittleEndian.AppendUint64(make([]byte, 0, 12), base+uint64(number)<<shift)
				batch.Values.Append(value[:cmp.Or(width, number%9)])
			}
			if rapid.Bool().Draw(t, "coded") {
				batch.Dictionary = &column.Dictionary{Values: batch.Values}
				for next := 0; next < batch.Values.Len(); next += random.IntN(40)/20 + random.IntN(50)/49 {
					batch.Codes = append(batch.Codes, uint32(next), uint32(random.IntN(next+1)))
				}
			}

			codes := make([]uint32, batch.Present())
			values := interner.Intern(codes, &batch)

			for i, code := range codes {
				if value := string(batch.Value(i)); value != string(values.At(int(code))) {
					t.Fatalf("%x became %x", value, values.At(int(code)))
				} else {
					met[value] = true
				}
			}
			require.Equal(t, len(met), values.Len())
		}
	})
}
