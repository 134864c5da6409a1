package decode

import (
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/serac-lakehouse/serac/services/executor/internal/page/column"
)

// batchReader reads at most len(def) entries of one page, and appends their values to out.
type batchReader func(def, rep []int16, out *column.Values) (entries int, err error)

func newBatchReader(reader file.ColumnChunkReader, limit int) batchReader {
	switch reader := reader.(type) {
	case *file.BooleanColumnChunkReader:
		return readAs(reader.ReadBatchInPage, limit, appendBoolean)
	case *file.Int32ColumnChunkReader:
		return readAs(reader.ReadBatchInPage, limit, func(out *column.Values, value int32) {
			out.Data = binary.LittleEndian.AppendUint32(out.Data, uint32(value))
		})
	case *file.Int64ColumnChunkReader:
		return readAs(reader.ReadBatchInPage, limit, func(out *column.Values, value int64) {
			out.Data = binary.LittleEndian.AppendUint64(out.Data, uint64(value))
		})
	case *file.Int96ColumnChunkReader:
		return readAs(reader.ReadBatchInPage, limit, func(out *column.Values, value parquet.Int96) { out.Append(value[:]) })
	case *file.Float32ColumnChunkReader:
		return readAs(reader.ReadBatchInPage, limit, func(out *column.Values, value float32) {
			out.Data = binary.LittleEndian.AppendUint32(out.Data, math.Float32bits(value))
		})
	case *file.Float64ColumnChunkReader:
		return readAs(reader.ReadBatchInPage, limit, func(out *column.Values, value float64) {
			out.Data = binary.LittleEndian.AppendUint64(out.Data, math.Float64bits(value))
		})
	case *file.ByteArrayColumnChunkReader:
		return readAs(reader.ReadBatchInPage, limit, func(out *column.Values, value parquet.ByteArray) { out.Append(value) })
	case *file.FixedLenByteArrayColumnChunkReader:
		return readAs(reader.ReadBatchInPage, limit, func(out *column.Values, value parquet.FixedLenByteArray) { out.Append(value) })
	default:
		return nil
	}
}

func readAs[T any](read func(int64, []T, []int16, []int16) (int64, int, error), limit int, add func(*column.Values, T)) batchReader {
	var values []T
	return func(def, rep []int16, out *column.Values) (int, error) {
		clear(values) // Some decoders write into the slices that they find, which may be views of a dictionary.
		entries, count, err := read(int64(len(def)), column.Resize(&values, len(def)), def, rep)
		if err != nil {
			return 0, err
		}
		for _, value := range values[:count] {
			if add(out, value); len(out.Data) > limit {
				return 0, errTooLarge
			}
		}
		return int(entries), nil
	}
}

func appendBoolean(out *column.Values, value bool) {
	var bit byte
	if value {
		bit = 1
	}
	out.Data = append(out.Data, bit)
}
