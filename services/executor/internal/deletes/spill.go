package deletes

import (
	"bufio"
	"context"
	"encoding/binary"
	"hash/maphash"
	"io"
	"os"
	"slices"

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

const (
	// Two files a bucket must stay well under the usual limit on open files.
	maxBuckets      = 128
	spillBufferSize = 32 << 10
)

// spill deals delete keys and row keys out to buckets on disk by hash, so that each bucket can be joined alone.
type spill struct {
	seed          maphash.Seed
	deletes, rows []*spillFile
}

// spillFile is records of a key and two numbers.
type spillFile struct {
	file    *os.File
	writer  *bufio.Writer
	records int64
	bytes   int64
}

func newSpill(directory string, buckets int) (*spill, error) {
	s := &spill{seed: maphash.MakeSeed()}
	if err := os.MkdirAll(directory, 0o700); err != nil {
		return nil, scratchError(err)
	}
	for range min(buckets, maxBuckets) {
		for _, side := range []*[]*spillFile{&s.deletes, &s.rows} {
			file, err := os.CreateTemp(directory, "keys")
			if err == nil {
				*side = append(*side, &spillFile{file: file, writer: bufio.NewWriterSize(file, spillBufferSize)})
				err = os.Remove(file.Name()) // Unnamed, it goes even if we crash.
			}
			if err != nil {
				s.close()
				return nil, scratchError(err)
			}
		}
	}
	return s, nil
}

func scratchError(err error) error {
	if err == nil {
		return nil
	}
	return fault.New(fault.Failed, "spill keys to scratch space: %w", err).WithRemedy("Free space in the executor's state directory, or raise executor.memory.")
}

func (s *spill) close() {
	if s == nil {
		return
	}
	for _, bucket := range slices.Concat(s.deletes, s.rows) {
		_ = bucket.file.Close()
	}
}

func (s *spill) bucket(key []byte) uint64 { return maphash.Bytes(s.seed, key) % uint64(len(s.rows)) }

func (s *spill) addDelete(key []byte, sequence int64) error {
	return s.deletes[s.bucket(key)].add(key, uint64(sequence), 0)
}

func (s *spill) addRow(key []byte, file int, position uint64) error {
	return s.rows[s.bucket(key)].add(key, uint64(file), position)
}

func (f *spillFile) add(key []byte, first, second uint64) error {
	record := binary.AppendUvarint(f.writer.AvailableBuffer(), uint64(len(key)))
	record = append(binary.AppendUvarint(binary.AppendUvarint(record, first), second), key...)
	f.records, f.bytes = f.records+1, f.bytes+int64(len(record))
	_, err := f.writer.Write(record)
	return scratchError(err)
}

// each visits the records from the start. It counts them, so that a short file is an error and not fewer deletes.
func (f *spillFile) each(ctx context.Context, visit func(key []byte, first, second uint64) error) error {
	if err := f.writer.Flush(); err != nil {
		return scratchError(err)
	}
	reader := bufio.NewReaderSize(io.NewSectionReader(f.file, 0, f.bytes), 8*spillBufferSize)
	var key []byte
	for range f.records {
		var numbers [3]uint64
		var err error
		for i := 0; i < len(numbers) && err == nil; i++ {
			numbers[i], err = binary.ReadUvarint(reader)
		}
		if key = slices.Grow(key[:0], int(numbers[0]))[:numbers[0]]; err == nil {
			_, err = io.ReadFull(reader, key)
		}
		if err != nil {
			return scratchError(err)
		}
		if err := visit(key, numbers[1], numbers[2]); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// join reports each row whose key is among the deletes, with a delete's sequence number. A bucket that outgrows
// the limit takes several rounds, so a row may be reported more than once.
func (s *spill) join(ctx context.Context, set *keySet, limit int64, match func(file int, position uint64, sequence int64)) error {
	set.reset()
	for i, rows := range s.rows {
		probe := func() error {
			defer set.reset()
			return rows.each(ctx, func(key []byte, file, position uint64) error {
				if sequence, found := set.get(key); found {
					match(int(file), position, sequence)
				}
				return nil
			})
		}
		err := s.deletes[i].each(ctx, func(key []byte, sequence, _ uint64) error {
			for !set.add(key, int64(sequence), limit) {
				if err := probe(); err != nil {
					return err
				}
			}
			return nil
		})
		if err == nil {
			err = probe()
		}
		if err != nil {
			return err
		}
	}
	return nil
}
