package manifest

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/twmb/avro"

	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/lake/container"
	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
	"github.com/serac-lakehouse/serac/services/internal/lake/partition"
)

// Format version 1 requires a block size, which nothing reads.
const blockSize = 64 << 20

// targetField is missing from iceberg-go's schema for format version 2. It may be all that ties a position-delete file
// to its data file.
var targetField = avro.SchemaField{
	Name: "referenced_data_file", Props: map[string]any{"field-id": 143}, HasDefault: true,
	Type: avro.SchemaNode{Type: "union", Branches: []avro.SchemaNode{{Type: "null"}, {Type: "string"}}},
}

// entry is a file to write. An existing one has its source, and an added one has its metrics.
type entry struct {
	inventory.File
	status iceberg.ManifestEntryStatus
	source *container.Record
	added  *workerv1.File
	// section is its part of the manifest.
	section int
}

// isSound reports whether the entry has all that the spec requires of it.
func (e *entry) isSound() bool {
	if e.Location == "" || e.Rows < 0 || e.Size < 0 {
		return false
	}
	if e.status != iceberg.EntryStatusADDED {
		return e.Sequence >= 0
	}
	if e.Kind == inventory.Vector {
		return e.Format == iceberg.PuffinFile && e.Target != ""
	}
	return slices.Contains([]iceberg.FileFormat{iceberg.ParquetFile, iceberg.OrcFile, iceberg.AvroFile}, e.Format)
}

// encoder writes the entries of one manifest.
type encoder struct {
	*container.Writer
	spec *partition.Spec
	// sourceFields has, for each field of ours, the same one in the schema of the last source.
	sourceSchema *container.Schema
	sourceFields []*container.Field
}

func newEncoder(header []byte, spec *partition.Spec) (*encoder, error) {
	writer, err := container.NewWriter(header)
	return &encoder{Writer: writer, spec: spec}, err
}

func (e *encoder) encode(next *entry) error {
	e.Section(next.section)
	if next.source != nil && next.source.Schema() != e.sourceSchema {
		e.sourceSchema, e.sourceFields = next.source.Schema(), nil
		for _, field := range e.Schema.Fields() {
			e.sourceFields = append(e.sourceFields, e.sourceSchema.Field(field.Name))
		}
	}
	for i, field := range e.Schema.Fields() {
		switch typ := field.Type; field.Name {
		case "status":
			e.Long(typ, int64(next.status))
		case "snapshot_id":
			e.Long(typ, next.SnapshotID)
		case "sequence_number":
			e.optional(typ, next.Sequence, next.Sequence != inventory.Inherited)
		case "file_sequence_number":
			e.optional(typ, next.FileSequence, next.FileSequence != inventory.Inherited)
		case "data_file.content":
			e.Long(typ, int64(contentOf(next.Kind)))
		case "data_file.file_path":
			e.Bytes(typ, next.Location)
		case "data_file.file_format":
			e.Bytes(typ, string(next.Format))
		case "data_file.record_count":
			e.Long(typ, next.Rows)
		case "data_file.file_size_in_bytes":
			e.Long(typ, next.Size)
		case "data_file.block_size_in_bytes":
			e.Long(typ, blockSize)
		case "data_file.first_row_id":
			if next.FirstRowID == nil {
				e.Null(typ)
			} else {
				e.Long(typ, *next.FirstRowID)
			}
		case "data_file.partition":
			if err := e.partition(typ, next.Partition); err != nil {
				return err
			}
		default:
			if next.source != nil {
				e.Transcribe(typ, next.source.Get(e.sourceFields[i]))
			} else {
				e.describe(field, next)
			}
		}
	}
	return e.EndRecord()
}

// describe writes an optional field of an entry that has no source.
func (e *encoder) describe(field *container.Field, next *entry) {
	typ, metrics, isVector := field.Type, next.added.GetMetrics(), next.Kind == inventory.Vector
	bound := func(typ *container.Type, value []byte) { e.Bytes(typ, string(value)) }
	switch name := field.Name; {
	case name == "data_file.sort_order_id" && next.Kind == inventory.Data:
		e.Long(typ, int64(next.added.GetSortOrderId()))
	case name == "data_file.referenced_data_file" && next.Scope != nil && next.Target != "" && (isVector || metrics == nil): // Otherwise the bounds name it.
		e.Bytes(typ, next.Target)
	case name == "data_file.content_offset" && isVector:
		e.Long(typ, next.Offset)
	case name == "data_file.content_size_in_bytes" && isVector:
		e.Long(typ, next.Length)
	case name == "data_file.equality_ids" && next.Kind == inventory.EqualityDeletes:
		e.Array(typ, len(next.EqualityFields), func(item *container.Type, i int) { e.Long(item, int64(next.EqualityFields[i])) })
	case metrics == nil:
		e.Null(typ)
	case name == "data_file.split_offsets":
		e.Array(typ, len(metrics.GetSplitOffsets()), func(item *container.Type, i int) { e.Long(item, metrics.GetSplitOffsets()[i]) })
	case name == "data_file.column_sizes":
		byColumn(e, typ, metrics.GetColumnSizes(), e.Long)
	case name == "data_file.value_counts":
		byColumn(e, typ, metrics.GetValueCounts(), e.Long)
	case name == "data_file.null_value_counts":
		byColumn(e, typ, metrics.GetNullCounts(), e.Long)
	case name == "data_file.nan_value_counts":
		byColumn(e, typ, metrics.GetNanCounts(), e.Long)
	case name == "data_file.lower_bounds":
		byColumn(e, typ, metrics.GetLowerBounds(), bound)
	case name == "data_file.upper_bounds":
		byColumn(e, typ, metrics.GetUpperBounds(), bound)
	default:
		e.Null(typ)
	}
}

func byColumn[V any](e *encoder, typ *container.Type, values map[int32]V, write func(*container.Type, V)) {
	ids := slices.Sorted(maps.Keys(values))
	e.Array(typ, len(ids), func(pair *container.Type, i int) {
		e.Long(pair.Members()[0], int64(ids[i]))
		write(pair.Members()[1], values[ids[i]])
	})
}

func (e *encoder) optional(typ *container.Type, value int64, isSet bool) {
	if isSet {
		e.Long(typ, value)
	} else {
		e.Null(typ)
	}
}

// partition relies on Avro's encoding of all but integers and decimals being Iceberg's single-value serialization.
func (e *encoder) partition(typ *container.Type, key partition.Key) error {
	values, members := e.spec.Values(key), typ.Members()
	if len(values) != len(members) {
		return fmt.Errorf("the partition has %d values for %d fields", len(values), len(members))
	}
	for i, value := range values {
		if value == nil {
			e.Null(members[i])
			continue
		}
		if number := reflect.ValueOf(value); number.CanInt() {
			e.Long(members[i], number.Int())
			continue
		}
		serialized, err := value.MarshalBinary()
		if err != nil {
			return err
		}
		if _, isDecimal := value.(iceberg.DecimalLiteral); isDecimal {
			e.Decimal(members[i], serialized)
		} else {
			e.Bytes(members[i], string(serialized))
		}
	}
	return nil
}

func contentOf(kind inventory.Kind) iceberg.ManifestEntryContent {
	switch kind {
	case inventory.Data:
		return iceberg.EntryContentData
	case inventory.EqualityDeletes:
		return iceberg.EntryContentEqDeletes
	default:
		return iceberg.EntryContentPosDeletes
	}
}
