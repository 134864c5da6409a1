package reach

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
)

const maxBlockBytes = 1 << 30

// containers reads Avro files. The library's reader parses the schema of each file, which takes longer than
// reading a small manifest, and a table has thousands that share one.
type containers struct {
	header    *avro.Schema
	schemas   sync.Map
	inflaters sync.Pool
}

type avroHeader struct {
	Magic [4]byte           `avro:"magic"`
	Meta  map[string][]byte `avro:"meta"`
	Sync  [16]byte          `avro:"sync"`
}

func newContainers() *containers {
	return &containers{
		header: avro.MustParse(`{"type": "record", "name": "header", "fields": [
			{"name": "magic", "type": {"type": "fixed", "name": "magic", "size": 4}},
			{"name": "meta", "type": {"type": "map", "values": "bytes"}},
			{"name": "sync", "type": {"type": "fixed", "name": "sync", "size": 16}}]}`),
		inflaters: sync.Pool{New: func() any { return &inflater{reader: flate.NewReader(nil)} }},
	}
}

func (c *containers) schema(text []byte) (*avro.Schema, error) {
	parse, _ := c.schemas.LoadOrStore(string(text), sync.OnceValues(func() (*avro.Schema, error) { return avro.Parse(string(text)) }))
	return parse.(func() (*avro.Schema, error))()
}

// eachRecord decodes the fields that T has. A record's strings last only until visit returns.
func eachRecord[T any](c *containers, content []byte, visit func(*T) error) error {
	var header avroHeader
	blocks, err := c.header.Decode(content, &header, avro.AliasInput())
	if err != nil || string(header.Magic[:]) != "Obj\x01" {
		return errors.New("it is not an Avro file")
	}
	schema, err := c.schema(header.Meta["avro.schema"])
	if err != nil {
		return err
	}
	codec, err := c.codec(string(header.Meta["avro.codec"]))
	if err != nil {
		return err
	}
	defer codec.Close()
	options := []avro.Opt{avro.SkipUnknown(), avro.AliasInput()}
	for record := new(T); len(blocks) > 0; {
		var count int64
		var block []byte
		if count, block, blocks, err = cutBlock(blocks, header.Sync[:]); err != nil {
			return err
		}
		if block, err = codec.Decompress(block); err != nil {
			return err
		}
		for range count {
			var blank T
			*record = blank
			if block, err = schema.Decode(block, record, options...); err == nil {
				err = visit(record)
			}
			if err != nil {
				return err
			}
		}
		if len(block) > 0 {
			return errors.New("a block holds more records than it says")
		}
	}
	return nil
}

func cutBlock(blocks, sync []byte) (count int64, block, rest []byte, err error) {
	count, countWidth := binary.Varint(blocks)
	size, sizeWidth := binary.Varint(blocks[max(0, countWidth):])
	if countWidth > 0 && sizeWidth > 0 && count >= 0 && size >= 0 && size <= int64(len(blocks)-countWidth-sizeWidth) {
		blocks = blocks[countWidth+sizeWidth:]
		if rest, isWhole := bytes.CutPrefix(blocks[size:], sync); isWhole {
			return count, blocks[:size], rest, nil
		}
	}
	return 0, nil, nil, errors.New("a block is cut or damaged")
}

type decompressor interface {
	Decompress(block []byte) ([]byte, error)
	Close() error
}

func (c *containers) codec(name string) (decompressor, error) {
	switch name {
	case "", "null":
		return uncompressed{}, nil
	case "deflate":
		pooled := c.inflaters.Get().(*inflater)
		pooled.pool = &c.inflaters
		return pooled, nil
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

// inflater reuses its window and its output, since PyIceberg writes a block for each entry.
type inflater struct {
	reader io.ReadCloser
	output bytes.Buffer
	pool   *sync.Pool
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
	i.pool.Put(i)
	return nil
}
