// Package payload converts between an executor's values and the messages that its tasks pass to one another.
package payload

import (
	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/iceberg-go"

	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
	"github.com/serac-lakehouse/serac/services/internal/lake/partition"
	"github.com/serac-lakehouse/serac/services/internal/page"
)

// FromFiles encodes files that are in a table.
func FromFiles(files []*inventory.File) []*workerv1.File {
	messages := make([]*workerv1.File, len(files))
	for i, file := range files {
		message := &workerv1.File{
			Location: file.Location, Kind: int32(file.Kind), Format: string(file.Format),
			SpecId: int32(file.Partition.SpecID), Tuple: []byte(file.Partition.Tuple), Rows: file.Rows, Size: file.Size,
			Sequence: &file.Sequence, FileSequence: file.FileSequence, FirstRowId: file.FirstRowID,
		}
		if scope := file.Scope; scope != nil {
			message.Target, message.LowerTarget, message.UpperTarget = scope.Target, []byte(scope.LowerTarget), []byte(scope.UpperTarget)
			message.Offset, message.Length, message.EqualityFields = scope.Offset, scope.Length, convert[int32](scope.EqualityFields)
		}
		messages[i] = message
	}
	return messages
}

// ToFiles decodes files.
func ToFiles(messages []*workerv1.File) []*inventory.File {
	files := make([]*inventory.File, len(messages))
	for i, message := range messages {
		file := &inventory.File{
			Location: message.GetLocation(), Kind: inventory.Kind(message.GetKind()), Format: iceberg.FileFormat(message.GetFormat()),
			Partition: PartitionOf(message), Rows: message.GetRows(), Size: message.GetSize(),
			Sequence: message.GetSequence(), FileSequence: message.GetFileSequence(), FirstRowID: message.FirstRowId,
		}
		if file.Kind != inventory.Data {
			file.Scope = &inventory.Scope{
				Target: message.GetTarget(), LowerTarget: string(message.GetLowerTarget()), UpperTarget: string(message.GetUpperTarget()),
				Offset: message.GetOffset(), Length: message.GetLength(), EqualityFields: convert[int](message.GetEqualityFields()),
			}
		}
		files[i] = file
	}
	return files
}

// PartitionOf returns a file's partition.
func PartitionOf(file *workerv1.File) partition.Key {
	return partition.Key{SpecID: int(file.GetSpecId()), Tuple: string(file.GetTuple())}
}

// FromOutput describes a new Parquet file.
func FromOutput(output page.Output, kind inventory.Kind, key partition.Key) *workerv1.File {
	metrics := output.Metrics
	return &workerv1.File{
		Location: output.Location, Kind: int32(kind), Format: string(iceberg.ParquetFile),
		SpecId: int32(key.SpecID), Tuple: []byte(key.Tuple), Rows: output.Rows, Size: output.Size,
		Metrics: &workerv1.FileMetrics{
			SplitOffsets: output.SplitOffsets,
			ColumnSizes:  rekey[int32](metrics.ColumnSizes), ValueCounts: rekey[int32](metrics.ValueCounts),
			NullCounts: rekey[int32](metrics.NullCounts), NanCounts: rekey[int32](metrics.NaNCounts),
			LowerBounds: rekey[int32](metrics.LowerBounds), UpperBounds: rekey[int32](metrics.UpperBounds),
		},
	}
}

// FromPositions encodes a set of positions, which may be nil.
func FromPositions(positions *roaring64.Bitmap) ([]byte, error) {
	if positions == nil || positions.IsEmpty() {
		return nil, nil
	}
	positions.RunOptimize()
	return positions.MarshalBinary()
}

// ToPositions decodes a set of positions.
func ToPositions(encoded []byte) (*roaring64.Bitmap, error) {
	positions := roaring64.New()
	if len(encoded) == 0 {
		return positions, nil
	}
	return positions, positions.UnmarshalBinary(encoded)
}

func convert[To, From int | int32](values []From) []To {
	var converted []To
	for _, value := range values {
		converted = append(converted, To(value))
	}
	return converted
}

func rekey[To, From int | int32, V any](byField map[From]V) map[To]V {
	converted := make(map[To]V, len(byField))
	for field, value := range byField {
		converted[To(field)] = value
	}
	return converted
}
