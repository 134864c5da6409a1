package container

import (
	"bytes"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/twmb/avro/ocf"
)

const maxBlockBytes = 1 << 30

type decompressor interface {
	Decompress(block []byte) ([]byte, error)
	Close() error
}

func codecOf(name string) (decompressor, error) {
	switch name {
	case "", "null":
		return uncompressed{}, nil
	case "deflate":
		return inflaters.Get().(*inflater), nil
	case "snappy":
		return ocf.SnappyCodec(), nil
	case "zstandard":
		return ocf.ZstdCodec(nil, nil)
	default:
		return nil, fmt.Errorf("its codec is %q", name)
	}
}

type uncompressed struct{}

func (uncompressed) Decompress(block []byte) ([]byte, error) { return block, nil }
func (uncompressed) Close() error                            { return nil }

var inflaters = sync.Pool{New: func() any { return &inflater{reader: flate.NewReader(nil)} }}

// inflater reuses its window and its output, since PyIceberg writes a block for each entry.
type inflater struct {
	reader io.ReadCloser
	output bytes.Buffer
}

func (i *inflater) Decompress(block []byte) ([]byte, error) {
	if err := i.reader.(flate.Resetter).Reset(bytes.NewReader(block), nil); err != nil {
		return nil, err
	}
	i.output.Reset()
	_, err := i.output.ReadFrom(io.LimitReader(i.reader, maxBlockBytes))
	return i.output.Bytes(), err
}

func (i *inflater) Close() error {
	inflaters.Put(i)
	return nil
}

var deflaters = sync.Pool{New: func() any {
	deflater, _ := flate.NewWriter(nil, flate.DefaultCompression) // It fails only for an unknown level.
	return deflater
}}

func deflate(block []byte) []byte {
	var compressed bytes.Buffer
	deflater := deflaters.Get().(*flate.Writer)
	defer deflaters.Put(deflater)
	deflater.Reset(&compressed)
	// Only the buffer could fail these, and it does not.
	_, _ = deflater.Write(block)
	_ = deflater.Close()
	return compressed.Bytes()
}
