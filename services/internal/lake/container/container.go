// Package container reads and writes the Avro files that manifests and manifest lists are.
//
// Most of an entry is column metrics, which few readers want. So a record is only split into its fields, by the
// writer's schema, and a field is decoded when it is asked for, or copied as it is.
package container

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"maps"
	"sync"

	"github.com/twmb/avro"

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

const (
	largeFile   = 256 << 10
	blocksAhead = 4
	// maxInflated is the most that Inflate holds.
	maxInflated = 4 << 20
)

type header struct {
	Magic [4]byte           `avro:"magic"`
	Meta  map[string][]byte `avro:"meta"`
	Sync  [16]byte          `avro:"sync"`
}

var headerSchema = sync.OnceValue(func() *avro.Schema {
	return avro.MustParse(`{"type": "record", "name": "header", "fields": [
		{"name": "magic", "type": {"type": "fixed", "name": "magic", "size": 4}},
		{"name": "meta", "type": {"type": "map", "values": "bytes"}},
		{"name": "sync", "type": {"type": "fixed", "name": "sync", "size": 16}}]}`)
})

// File is a view of an Avro file's content.
type File struct {
	Schema *Schema
	// LastBlockBytes is the size, uncompressed, of the last block that Each has come to.
	LastBlockBytes int
	header         header
	blocks         []byte
	// inflated, unless nil, has all the blocks.
	inflated []plainBlock
}

type plainBlock struct {
	records int64
	block   []byte
}

// Open reads a file's header.
func Open(content []byte) (file *File, err error) {
	file = &File{}
	if file.blocks, err = headerSchema().Decode(content, &file.header, avro.AliasInput()); err != nil || string(file.header.Magic[:]) != "Obj\x01" {
		return nil, errors.New("it is not an Avro file")
	}
	file.Schema, err = schemaOf(file.header.Meta["avro.schema"])
	return file, err
}

// Meta returns a property of the header.
func (f *File) Meta(key string) string { return string(f.header.Meta[key]) }

// Each visits the records in order. A record, and the bytes taken from it, last only until visit returns.
func (f *File) Each(visit func(*Record) error) error {
	blocks := f.eachBlock
	if f.inflated != nil {
		blocks = f.eachInflated
	} else if len(f.blocks) > largeFile {
		blocks = f.eachBlockAhead
	}
	record := &Record{schema: f.Schema, starts: make([]int, len(f.Schema.leaves)+1)}
	return blocks(func(count int64, block []byte) error {
		record.block, f.LastBlockBytes = block, len(block)
		return record.each(count, visit)
	})
}

// Inflate decompresses a small file now, so that another core than Each's can do it. Any damage is left for Each to report.
func (f *File) Inflate() {
	if len(f.blocks) > largeFile {
		return
	}
	var inflated []plainBlock
	size := 0
	err := f.eachBlock(func(records int64, block []byte) error {
		if size += len(block); size > maxInflated {
			return errors.ErrUnsupported
		}
		inflated = append(inflated, plainBlock{records, bytes.Clone(block)})
		return nil
	})
	if err == nil {
		f.inflated = inflated
	}
}

func (f *File) eachInflated(visit func(records int64, block []byte) error) error {
	for _, next := range f.inflated {
		if err := visit(next.records, next.block); err != nil {
			return err
		}
	}
	return nil
}

func (f *File) eachBlock(visit func(records int64, block []byte) error) error {
	codec, err := codecOf(f.Meta("avro.codec"))
	if err != nil {
		return err
	}
	defer codec.Close()
	for blocks := f.blocks; len(blocks) > 0; {
		records, block, rest, err := f.cut(blocks)
		if err == nil {
			block, err = codec.Decompress(block)
		}
		if err == nil {
			err = visit(records, block)
		}
		if blocks = rest; err != nil {
			return err
		}
	}
	return nil
}

// eachBlockAhead is eachBlock with the decompression, which is nearly half of the work, on another core.
func (f *File) eachBlockAhead(visit func(records int64, block []byte) error) error {
	ready, stopped := make(chan plainBlock, blocksAhead), make(chan struct{})
	defer close(stopped)
	var readErr error
	go func() {
		defer close(ready)
		// Besides those that are ready, one is being filled and one visited.
		var buffers [blocksAhead + 2][]byte
		next := 0
		readErr = fault.Guard(func() error {
			return f.eachBlock(func(records int64, block []byte) error {
				next = (next + 1) % len(buffers)
				buffers[next] = append(buffers[next][:0], block...)
				select {
				case ready <- plainBlock{records, buffers[next]}:
					return nil
				case <-stopped:
					return context.Canceled
				}
			})
		})
	}()
	for next := range ready {
		if err := visit(next.records, next.block); err != nil {
			return err
		}
	}
	return readErr
}

// cut takes the first of a file's blocks.
func (f *File) cut(blocks []byte) (records int64, compressed, rest []byte, err error) {
	records, countWidth := binary.Varint(blocks)
	size, sizeWidth := binary.Varint(blocks[max(0, countWidth):])
	if start := countWidth + sizeWidth; countWidth > 0 && sizeWidth > 0 && records >= 0 && size >= 0 && size <= int64(len(blocks)-start) {
		end := start + int(size)
		if rest, isWhole := bytes.CutPrefix(blocks[end:], f.header.Sync[:]); isWhole {
			return records, blocks[start:end], rest, nil
		}
	}
	return 0, nil, nil, errors.New("a block is cut or damaged")
}

func appendBlock(content []byte, records int64, data []byte, sync [16]byte) []byte {
	content = binary.AppendVarint(binary.AppendVarint(content, records), int64(len(data)))
	return append(append(content, data...), sync[:]...)
}

// Excerpt is a file without an end, through which another Avro reader is shown single records.
type Excerpt struct {
	bytes.Buffer
	sync [16]byte
}

// NewExcerpt starts an excerpt for the records of this file, and of others with its schema.
func (f *File) NewExcerpt() (*Excerpt, error) {
	plain := f.header
	plain.Meta = maps.Clone(plain.Meta)
	plain.Meta["avro.codec"] = []byte("null")
	start, err := headerSchema().AppendEncode(nil, &plain)
	return &Excerpt{Buffer: *bytes.NewBuffer(start), sync: plain.Sync}, err
}

// Add makes a record the next to be read.
func (e *Excerpt) Add(record *Record) {
	e.Write(appendBlock(e.AvailableBuffer(), 1, record.block[record.starts[0]:record.starts[len(record.starts)-1]], e.sync))
}
