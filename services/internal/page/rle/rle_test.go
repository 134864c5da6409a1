package rle_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/serac-lakehouse/serac/services/internal/page/rle"
)

func TestPackingMatchesTheSpecsExample(t *testing.T) {
	require.Equal(t, []byte{0b11, 0b10001000, 0b11000110, 0b11111010}, rle.Append(nil, []uint8{0, 1, 2, 3, 4, 5, 6, 7}, 3))
}

func TestValuesOfEveryWidthComeBackInPiecesOfAnySize(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for width := 1; width <= 32; width++ {
		var values []uint32
		for len(values) < 3000 {
			repeats := 1
			if random.IntN(200) == 0 {
				repeats = random.IntN(40)
			}
			values = append(values, slices.Repeat([]uint32{random.Uint32() >> (32 - width)}, repeats)...)
		}
		decoder, decoded := rle.NewDecoder[uint32](rle.Append(nil, values, width), width), make([]uint32, len(values))
		for piece := range slices.Chunk(decoded, 1+random.IntN(100)) {
			require.True(t, decoder.Read(piece, 1<<width))
		}
		require.Equal(t, values, decoded, "width %d", width)
	}
}

func TestAStreamThatIsShortOrOutOfRangeIsRefused(t *testing.T) {
	for _, values := range [][]uint8{{0, 1, 2, 5, 0, 1, 2, 3}, slices.Repeat([]uint8{5}, 8)} {
		reads := func(stream []byte, count, limit int) bool {
			decoder := rle.NewDecoder[uint8](stream, 3)
			return decoder.Read(make([]uint8, count), limit)
		}
		stream := rle.Append(nil, values, 3)
		require.True(t, reads(stream, 8, 6))
		require.False(t, reads(stream, 8, 5))
		require.False(t, reads(stream, 9, 6))
		require.False(t, reads(stream[:len(stream)-1], 8, 6))
	}
}

func TestCodesOfNoBitsAreZero(t *testing.T) {
	const runOfTwo, oneGroup = 2 << 1, 1<<1 | 1
	decoder, codes := rle.NewDecoder[uint32]([]byte{runOfTwo, oneGroup}, 0), slices.Repeat([]uint32{7}, 10)
	require.True(t, decoder.Read(codes, 1))
	require.Equal(t, make([]uint32, 10), codes)
}

func BenchmarkRoundTrip(b *testing.B) {
	const width = 11
	values := make([]uint32, 20_000)
	for i := range values {
		values[i] = uint32(i*7919) % (1 << width)
	}
	var stream []byte
	for b.Loop() {
		stream = rle.Append(stream[:0], values, width)
		decoder := rle.NewDecoder[uint32](stream, width)
		decoder.Read(values, 1<<width)
	}
}

func TestLevelsOfEveryWidthPackAsCodesDoAndComeBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for width := 1; width <= 8; width++ {
		var levels []uint8
		var codes []uint32
		for len(levels) < 3000 {
			value, repeats := random.Uint32()>>(32-width), 1+random.IntN(90)*random.IntN(10)/9*(random.IntN(10)/9)
			levels, codes = append(levels, slices.Repeat([]uint8{uint8(value)}, repeats)...), append(codes, slices.Repeat([]uint32{value}, repeats)...)
		}
		stream := rle.Append(nil, levels, width)
		require.Equal(t, rle.Append(nil, codes, width), stream, "width %d", width)
		decoder, decoded := rle.NewDecoder[uint8](stream, width), make([]uint8, len(levels))
		for piece := range slices.Chunk(decoded, 1+random.IntN(100)) {
			require.True(t, decoder.Read(piece, 1<<width))
		}
		require.Equal(t, levels, decoded, "width %d", width)
	}
}

func TestACodeOutOfRangeIsRefusedWhereverItIs(t *testing.T) {
	for _, width := range []int{3, 17, 30} {
		for at := range 203 {
			codes := slices.Repeat([]uint32{0, 4}, 102)[:203]
			codes[at] = 5
			for limit, want := range map[int]bool{5: false, 6: true} {
				decoder := rle.NewDecoder[uint32](rle.Append(nil, codes, width), width)
				require.Equal(t, want, decoder.Read(make([]uint32, len(codes)), limit), "width %d at %d", width, at)
			}
		}
	}
}

func TestARunIsWrittenOnlyWhereItSavesBytes(t *testing.T) {
	mixed := []uint8{1, 0, 1, 0, 1, 0, 1, 0}
	require.Equal(t, []byte{5<<1 | 1, 0x55, 0, 0, 0, 0}, rle.Append(nil, append(mixed, make([]uint8, 31)...), 1))
	require.Equal(t, []byte{1<<1 | 1, 0x55, 32 << 1, 0}, rle.Append(nil, append(mixed, make([]uint8, 32)...), 1))
}
