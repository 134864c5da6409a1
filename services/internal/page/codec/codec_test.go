package codec_test

import (
	"bytes"
	"testing"

	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/stretchr/testify/require"

	"github.com/serac-lakehouse/serac/services/internal/page/codec"
)

func TestArrowGoReadsWhatEachCodecWritesAndOnlyTheRightSizeIsAccepted(t *testing.T) {
	for _, name := range []string{"zstd", "snappy", "gzip", "brotli", "lz4", "none"} {
		id, ok := codec.Parse(name)
		require.True(t, ok)
		compressor, err := codec.NewCompressor(codec.Setting{Codec: id})
		require.NoError(t, err)
		judge, err := compress.GetCodec(compress.Compression(id))
		require.NoError(t, err)
		var decompressor codec.Decompressor
		for _, repeats := range []int{1, 100, 32 << 10, 100_000} {
			page := bytes.Repeat([]byte("page"), repeats)
			stored, err := compressor([]byte("levels"), page)
			require.NoError(t, err)
			stored, kept := bytes.CutPrefix(stored, []byte("levels"))
			require.True(t, kept && bytes.Equal(page, judge.Decode(make([]byte, len(page)), stored)), name)

			for _, size := range []int{len(page) - 1, len(page), len(page) + 1} {
				read, err := decompressor.Decompress(id, nil, stored, size)
				require.Equal(t, size == len(page), err == nil, name)
				require.True(t, err != nil || bytes.Equal(page, read), name)
			}
		}
	}
}
