package inventory

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/serac-lakehouse/serac/services/internal/lake/container"
)

// layout has the fields of a manifest's entries.
type layout struct {
	status, snapshotID, sequence, fileSequence                     *container.Field
	content, location, format, partition, rows, size, key, firstID *container.Field
	values, nulls, nans, lower, upper, splits                      *container.Field
	target, offset, length, equalityFields                         *container.Field
}

func layoutOf(schema *container.Schema) *layout {
	field := schema.Field
	return &layout{
		status: field("status"), snapshotID: field("snapshot_id"), sequence: field("sequence_number"), fileSequence: field("file_sequence_number"),
		content: field("data_file.content"), location: field("data_file.file_path"), format: field("data_file.file_format"),
		partition: field("data_file.partition"), rows: field("data_file.record_count"), size: field("data_file.file_size_in_bytes"),
		key: field("data_file.key_metadata"), firstID: field("data_file.first_row_id"),
		values: field("data_file.value_counts"), nulls: field("data_file.null_value_counts"), nans: field("data_file.nan_value_counts"),
		lower: field("data_file.lower_bounds"), upper: field("data_file.upper_bounds"), splits: field("data_file.split_offsets"),
		target: field("data_file.referenced_data_file"), offset: field("data_file.content_offset"), length: field("data_file.content_size_in_bytes"),
		equalityFields: field("data_file.equality_ids"),
	}
}

// read returns an entry of a manifest of the given content, without its partition and with nothing inherited.
func (l *layout) read(record *container.Record, manifest iceberg.ManifestContent) (iceberg.ManifestEntryStatus, *File, error) {
	file := &File{
		Location:     string(record.Get(l.location).Bytes()),
		Encrypted:    len(record.Get(l.key).Bytes()) > 0,
		Format:       formatOf(record.Get(l.format).Bytes()),
		Rows:         record.Get(l.rows).Long(),
		Size:         record.Get(l.size).Long(),
		Sequence:     record.Get(l.sequence).LongOr(Inherited),
		FileSequence: record.Get(l.fileSequence).LongOr(Inherited),
		SnapshotID:   record.Get(l.snapshotID).LongOr(Inherited),
	}
	if id := record.Get(l.firstID); !id.IsNull() {
		file.FirstRowID = new(id.Long())
	}
	status, content := record.Get(l.status).Long(), record.Get(l.content).Long()
	switch ofDeletes := manifest == iceberg.ManifestContentDeletes; {
	case status < int64(iceberg.EntryStatusEXISTING) || status > int64(iceberg.EntryStatusDELETED):
		return 0, nil, fmt.Errorf("the entry for %s has the status %d", file.Location, status)
	case content == int64(iceberg.EntryContentData) && !ofDeletes:
	case content == int64(iceberg.EntryContentEqDeletes) && ofDeletes:
		file.Kind, file.Scope = EqualityDeletes, &Scope{}
		for id := range record.Get(l.equalityFields).Items() {
			file.EqualityFields = append(file.EqualityFields, int(id.Long()))
		}
	case content == int64(iceberg.EntryContentPosDeletes) && ofDeletes:
		if file.Kind, file.Scope = PositionDeletes, l.scope(record); file.Format == iceberg.PuffinFile {
			file.Kind = Vector
		}
	default:
		return 0, nil, fmt.Errorf("the entry for %s has the content %d, in a manifest of %s", file.Location, content, manifest)
	}
	return iceberg.ManifestEntryStatus(status), file, nil
}

func (l *layout) scope(record *container.Record) *Scope {
	scope := &Scope{Target: string(record.Get(l.target).Bytes()), Offset: record.Get(l.offset).Long(), Length: record.Get(l.length).Long()}
	if scope.Target == "" {
		lower, upper := record.Get(l.lower).Lookup(DeletePathField).Bytes(), record.Get(l.upper).Lookup(DeletePathField).Bytes()
		if bytes.Equal(lower, upper) {
			scope.Target = string(lower)
		} else {
			scope.LowerTarget, scope.UpperTarget = string(lower), string(upper)
		}
	}
	return scope
}

// formatOf evens out writers that spell the format in lower case.
func formatOf(name []byte) iceberg.FileFormat {
	if bytes.EqualFold(name, []byte(iceberg.ParquetFile)) {
		return iceberg.ParquetFile
	}
	return iceberg.FileFormat(strings.ToUpper(string(name)))
}
