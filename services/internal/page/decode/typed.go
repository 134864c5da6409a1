package decode

import (
	"encoding/binary"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/serac-lakehouse/serac/services/internal/page/column"
)

// typedReader hides the type of arrow-go's reader.
type typedReader interface {
	// read decodes at most len(def) entries of one page, and holds their values.
	read(def, rep []int16) (entries int, err error)
	// take moves some of the held values to out, and returns how many are left.
	take(out *column.Values) (left int, err error)
}

func newTypedReader(reader file.ColumnChunkReader) typedReader {
	switch reader := reader.(type) {
	case *file.BooleanColumnChunkReader:
		return readAs(reader.ReadBatchInPage, moveFixed)
	case *file.Int32ColumnChunkReader:
		return readAs(reader.ReadBatchInPage, moveNumbers)
	case *file.Int64ColumnChunkReader:
		return readAs(reader.ReadBatchInPage, moveNumbers)
	case *file.Int96ColumnChunkReader:
		return readAs(reader.ReadBatchInPage, moveFixed)
	case *file.Float32ColumnChunkReader:
		return readAs(reader.ReadBatchInPage, moveNumbers)
	case *file.Float64ColumnChunkReader:
		return readAs(reader.ReadBatchInPage, moveNumbers)
	case *file.ByteArrayColumnChunkReader:
		return readAs(reader.ReadBatchInPage, moveArrays)
	case *file.FixedLenByteArrayColumnChunkReader:
		return readAs(reader.ReadBatchInPage, moveArrays)
	default:
		return nil
	}
}

type readerOf[T any] struct {
	decode       func(int64, []T, []int16, []int16) (int64, int, error)
	move         func(*column.Values, []T) (rest []T, err error)
	buffer, held []T
}

func readAs[T any](decode func(int64, []T, []int16, []int16) (int64, int, error), move func(*column.Values, []T) ([]T, error)) typedReader {
	return &readerOf[T]{decode: decode, move: move}
}

func (r *readerOf[T]) read(def, rep []int16) (int, error) {
	clear(r.buffer) // Some decoders write into the slices that they find, which may be views of a dictionary.
	entries, count, err := r.decode(int64(len(def)), column.Resize(&r.buffer, len(def)), def, rep)
	if err != nil {
		return 0, err
	}
	r.held = r.buffer[:count]
	return int(entries), nil
}

func (r *readerOf[T]) take(out *column.Values) (left int, err error) {
	r.held, err = r.move(out, r.held)
	return len(r.held), err
}

// moveNumbers counts on little-endian memory, as the engine's Arrow records do.
//
//nolint:unparam // It has the form of the other moves.
func moveNumbers[T int32 | int64 | float32 | float64](out *column.Values, values []T) (rest []T, err error) {
	out.Data = append(out.Data, arrow.GetBytes(values)...)
	return values[len(values):], nil
}

func moveFixed[T any](out *column.Values, values []T) (rest []T, err error) {
	out.Data, err = binary.Append(out.Data, binary.LittleEndian, values)
	return values[len(values):], err
}

// moveArrays stops early because a small page can name a long value of its dictionary many times.
func moveArrays[T ~[]byte](out *column.Values, values []T) ([]T, error) {
	data, offsets, width, moved := out.Data, out.Offsets, out.Width, 0
	for ; moved < len(values) && len(data) < batchBytes; moved++ {
		switch value := values[moved]; {
		case width == 0:
			data = append(binary.LittleEndian.AppendUint32(data, uint32(len(value))), value...)
			offsets = append(offsets, uint32(len(data)))
		case width == len(value):
			data = append(data, value...)
		default:
			return nil, errors.New("a value does not have its column's length")
		}
	}
	out.Data, out.Offsets = data, offsets
	return values[moved:], nil
}
