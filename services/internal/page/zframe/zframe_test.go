package zframe_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/serac-lakehouse/serac/services/internal/page/zframe"
)

var judge, _ = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))

func requireExpands(t require.TestingT, frame, page []byte) {
	frame, kept := bytes.CutPrefix(frame, []byte("kept"))
	require.True(t, kept)
	read, err := judge.DecodeAll(frame, nil)
	require.NoError(t, err)
	require.True(t, bytes.Equal(page, read))
}

// sample makes the values of a kind of column.
type sample struct {
	name  string
	width int
	value func(random *rand.Rand, i int) []byte
}

func number(value uint64) []byte { return binary.LittleEndian.AppendUint64(nil, value) }

func text(value string) []byte {
	return append(binary.LittleEndian.AppendUint32(nil, uint32(len(value))), value...)
}

var samples = []sample{
	{"counter", 8, func(_ *rand.Rand, i int) []byte { return number(uint64(1e9 + 4*i)) }},
	{"time", 8, func(r *rand.Rand, i int) []byte { return number(uint64(1767225600e3+i*1000+r.IntN(250)) * 1000) }},
	{"amount", 8, func(r *rand.Rand, _ int) []byte { return number(r.Uint64N(1e7)) }},
	{"decimal", 16, func(r *rand.Rand, _ int) []byte { return binary.BigEndian.AppendUint64(number(0), r.Uint64N(1e11)) }},
	{"hash", 0, func(r *rand.Rand, _ int) []byte { return text(fmt.Sprintf("%016x%016x", r.Uint64(), r.Uint64())) }},
	{"address", 0, func(r *rand.Rand, _ int) []byte {
		return text(fmt.Sprintf("https://shop.example/items/%x?from=search", r.Uint64()>>r.IntN(24)))
	}},
}

func (s sample) page(count int) (page []byte) {
	random := rand.New(rand.NewPCG(1, 1))
	for i := range count {
		page = append(page, s.value(random, i)...)
	}
	return page
}

func TestSeamsComeCloseToASearchOnTheColumnsThatTheyAreFor(t *testing.T) {
	search, err := zstd.NewWriter(nil, zstd.WithAllLitEntropyCompression(true))
	require.NoError(t, err)
	var encoder zframe.Encoder
	for _, sample := range samples {
		page := sample.page(20_000)
		frame := encoder.AppendSeams([]byte("kept"), page, 0, sample.width)
		requireExpands(t, frame, page)
		t.Log(sample.name, len(frame), len(search.EncodeAll(page, nil)))
		require.Less(t, len(frame), len(search.EncodeAll(page, nil))*11/10, sample.name)
	}
}

// drawPage makes values that share stretches of every length with earlier ones, in runs of differing character, so
// that all codes, sizes of table and ends of blocks come up.
func drawPage(t *rapid.T, width int) (page []byte, valuesAt int) {
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 1))
	page = make([]byte, rapid.SampledFrom([]int{0, 1, 7, 300, 131_072, 140_000}).Draw(t, "levels"))
	valuesAt = len(page)
	var value []byte
	for range rapid.IntRange(0, 4).Draw(t, "runs") {
		end := len(page) + 1<<rapid.IntRange(0, 18).Draw(t, "size")
		longest, alphabet := 1<<rapid.IntRange(0, 18).Draw(t, "longest"), rapid.SampledFrom([]int{1, 2, 16, 256}).Draw(t, "alphabet")
		rarity := rapid.SampledFrom([]int{1, 1, 3, 100, 20_000}).Draw(t, "rarity of change")
		for len(page) < end {
			if len(value) == 0 || random.IntN(rarity) == 0 {
				size := max(width, len(value))
				if width == 0 && random.IntN(2) == 0 {
					size = random.IntN(longest + 1)
				}
				value = append(value, make([]byte, size)...)[:size]
				changed := value[random.IntN(size+1):]
				for i := range changed[:random.IntN(len(changed)+1)>>random.IntN(3)] {
					changed[i] = byte(random.IntN(alphabet))
				}
			}
			if width == 0 {
				page = binary.LittleEndian.AppendUint32(page, uint32(len(value)))
			}
			page = append(page, value...)
		}
	}
	return page, valuesAt
}

func TestEveryFrameExpandsToItsPageEvenIfTheWidthIsWrong(t *testing.T) {
	var encoder zframe.Encoder
	widths := rapid.SampledFrom([]int{0, 0, 0, 1, 3, 4, 8, 12, 16, 200})
	rapid.Check(t, func(t *rapid.T) {
		width := widths.Draw(t, "width")
		page, valuesAt := drawPage(t, width)

		requireExpands(t, encoder.AppendSeams([]byte("kept"), page, valuesAt, width), page)
		requireExpands(t, encoder.AppendSeams([]byte("kept"), page, 0, widths.Draw(t, "wrong width")), page)
		requireExpands(t, encoder.AppendHuffman([]byte("kept"), page), page)
		requireExpands(t, zframe.AppendStored([]byte("kept"), page), page)
	})
}

func TestABlockTakesEveryNumberOfSequences(t *testing.T) {
	for _, around := range []int{3, 128, 0x7F00, 70_000} {
		for count := around - 3; count <= around+6; count++ {
			var page []byte
			for i := range count {
				page = append(page, byte(i), 1, 2, 3)
			}
			frame := new(zframe.Encoder).AppendSeams([]byte("kept"), page, 0, 4)
			requireExpands(t, frame, page)
			require.Less(t, len(frame), 100+len(page)/3)
		}
	}
}

func TestAFrameDeclaresASmallWindowAndKeepsToIt(t *testing.T) {
	for size, isMatched := range map[int]bool{1<<20 - 4: true, 1<<20 - 3: false} {
		value := make([]byte, size)
		_, _ = rand.NewChaCha8([32]byte{}).Read(value)
		page := append([]byte("levels"), bytes.Repeat(text(string(value)), 2)...)

		frame := new(zframe.Encoder).AppendSeams([]byte("kept"), page, len("levels"), 0)

		requireExpands(t, frame, page)
		require.Equal(t, isMatched, len(frame) < len(page))
		var header zstd.Header
		require.NoError(t, header.Decode(frame[len("kept"):]))
		require.EqualValues(t, 1<<20, header.WindowSize)
	}
}

func TestNarrowFramesExpandToTheirInput(t *testing.T) {
	var encoder zframe.Encoder
	rapid.Check(t, func(t *rapid.T) {
		count := rapid.SampledFrom([]int{63, 64, 129, 130, 600, 16_002, 16_003, 16_130, 40_000}).Draw(t, "values")
		varying, base := rapid.IntRange(0, 41).Draw(t, "bits"), rapid.Uint64().Draw(t, "base")
		page := rapid.SliceOfN(rapid.Byte(), 0, 20).Draw(t, "levels")
		valuesAt, random := len(page), rand.New(rand.NewPCG(base, 1))
		for range count {
			page = binary.LittleEndian.AppendUint64(page, base^random.Uint64N(1<<varying))
		}

		frame, ok := encoder.AppendNarrow([]byte("kept"), page, valuesAt)

		if require.Equal(t, count >= 64 && varying <= 40, ok); ok {
			requireExpands(t, frame, page)
			require.Less(t, len(frame), 110+count*max(1, (varying+7)/8))
		}
	})
}

func TestAPrefixJoinsAnyFrameButOneWithAChecksum(t *testing.T) {
	content := bytes.Repeat([]byte("a page that refers back to itself, "), 20_000)
	for _, checksum := range []bool{false, true} {
		var frame bytes.Buffer // Like Java's, it does not give its size.
		writer, err := zstd.NewWriter(&frame, zstd.WithEncoderCRC(checksum))
		require.NoError(t, err)
		_, err = writer.Write(content)
		require.NoError(t, errors.Join(err, writer.Close()))
		if require.Equal(t, !checksum, zframe.CanPrepend(frame.Bytes())); checksum {
			continue
		}
		for _, frame := range [][]byte{frame.Bytes(), writer.EncodeAll(content, nil), new(zframe.Encoder).AppendHuffman(nil, content)} {
			joined, err := zframe.Prepend([]byte("kept"), []byte("levels"), frame)
			require.NoError(t, err)
			requireExpands(t, joined, append([]byte("levels"), content...))
		}
	}
}

func BenchmarkSeams(b *testing.B) {
	var encoder zframe.Encoder
	for _, sample := range samples {
		page := sample.page(20_000)
		b.Run(sample.name, func(b *testing.B) {
			b.SetBytes(int64(len(page)))
			var frame []byte
			for b.Loop() {
				frame = encoder.AppendSeams(frame[:0], page, 0, sample.width)
			}
		})
	}
}
