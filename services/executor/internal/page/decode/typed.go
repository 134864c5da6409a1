package decode

import (
	"encoding/binary"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/serac-lakehouse/serac/services/executor/internal/page/column"
)

// batchReader reads at most len(def) entries of one page, and appends their values to out.
type batchReader func(def, rep []int16, out *column.Values) (entries int, err error)

func newBatchReader(reader file.ColumnChunkReader, limit int) batchReader {
	switch reader := reader.(type) {
	case *file.BooleanColumnChunkReader:
		return readAs(reader.ReadBatchInPage, appendFixed)
	case *file.Int32ColumnChunkReader:
		return readAs(reader.ReadBatchInPage, appendFixed)
	case *file.Int64ColumnChunkReader:
		return readAs(reader.ReadBatchInPage, appendFixed)
	case *file.Int96ColumnChunkReader:
		return readAs(reader.ReadBatchInPage, appendFixed)
	case *file.Float32ColumnChunkReader:
		return readAs(reader.ReadBatchInPage, appendFixed)
	case *file.Float64ColumnChunkReader:
		return readAs(reader.ReadBatchInPage, appendFixed)
	case *file.ByteArrayColumnChunkReader:
		return readAs(reader.ReadBatchInPage, appendArrays[parquet.ByteArray](limit))
	case *file.FixedLenByteArrayColumnChunkReader:
		return readAs(reader.ReadBatchInPage, appendArrays[parquet.FixedLenByteArray](limit))
	default:
		return nil
	}
}

func readAs[T any](read func(int64, []T, []int16, []int16) (int64, int, error), add func(*column.Values, []T) error) batchReader {
	var values []T
	return func(def, rep []int16, out *column.Values) (int, error) {
		clear(values) // Some decoders write into the slices that they find, which may be views of a dictionary.
		entries, count, err := read(int64(len(def)), column.Resize(&values, len(def)), def, rep)
		if err != nil {
			return 0, err
		}
		return int(entries), add(out, values[:count])
	}
}

func appendFixed[T any](out *column.Values, values []T) (err error) {
	out.Data, err = binary.Append(out.Data, binary.LittleEndian, values)
	return err
}

// appendArrays has a limit because a small page can name a long value of its dictionary many times.
func appendArrays[T ~[]byte](limit int) func(*column.Values, []T) error {
	return func(out *column.Values, values []T) error {
		for _, value := range values {
			if out.Append(value); len(out.Data) > limit {
				return errTooLarge
			}
		}
		return nil
	}
}
