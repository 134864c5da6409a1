package codec

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/serac-lakehouse/serac/services/internal/page/format"
)

// Compressor appends the compressed form of src to dst. It serves one goroutine at a time.
type Compressor func(dst, src []byte) ([]byte, error)

// NewCompressor prepares a compressor. A level outside the codec's range counts as the nearest within it.
func NewCompressor(setting Setting) (Compressor, error) {
	switch setting.Codec {
	case format.Zstd:
		return newZstd(cmp.Or(setting.Level, 3))
	case format.Gzip:
		writer, err := gzip.NewWriterLevel(nil, min(max(cmp.Or(setting.Level, 6), 1), 9))
		return streaming(writer), err
	case format.Brotli:
		return streaming(brotli.NewWriterOptions(nil, brotli.WriterOptions{
			Quality: min(max(setting.Level, 1), brotli.BestCompression), LGWin: 20,
		})), nil
	case format.Snappy:
		return appendSnappy, nil
	case format.LZ4Raw:
		return newLZ4(), nil
	default:
		return func(dst, src []byte) ([]byte, error) { return append(dst, src...), nil }, nil
	}
}

// NewQuickCompressor prepares a faster compressor whose output the same codec reads. It returns nil unless the setting
// is zstd with no level chosen.
func NewQuickCompressor(setting Setting) (Compressor, error) {
	if setting != (Setting{Codec: format.Zstd}) {
		return nil, nil
	}
	return newZstd(1)
}

func newZstd(level int) (Compressor, error) {
	encoder, err := zstd.NewWriter(nil,
		zstd.WithEncoderLevel(zstd.EncoderLevelFromZstd(level)),
		zstd.WithEncoderConcurrency(1),
		zstd.WithWindowSize(1<<20),
		zstd.WithEncoderCRC(false), // The page has a checksum of its own.
		zstd.WithZeroFrames(true),
		zstd.WithAllLitEntropyCompression(true),
	)
	return func(dst, src []byte) ([]byte, error) { return encoder.EncodeAll(src, dst), nil }, err
}

func appendSnappy(dst, src []byte) ([]byte, error) {
	dst = slices.Grow(dst, s2.MaxEncodedLen(len(src)))
	return dst[:len(dst)+len(s2.EncodeSnappy(dst[len(dst):cap(dst)], src))], nil
}

func newLZ4() Compressor {
	var compressor lz4.Compressor
	return func(dst, src []byte) ([]byte, error) {
		dst = slices.Grow(dst, lz4.CompressBlockBound(len(src)))
		size, err := compressor.CompressBlock(src, dst[len(dst):cap(dst)])
		return dst[:len(dst)+size], err
	}
}

type streamWriter interface {
	io.WriteCloser
	Reset(io.Writer)
}

func streaming(writer streamWriter) Compressor {
	return func(dst, src []byte) ([]byte, error) {
		buffer := bytes.NewBuffer(dst)
		writer.Reset(buffer)
		_, err := writer.Write(src)
		err = errors.Join(err, writer.Close())
		return buffer.Bytes(), err
	}
}
