package container

import (
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/avro"
)

// specNames are the Iceberg spec's names for the fields of entries and of manifest lists, by field id.
var specNames = map[string]string{
	"0": "status", "1": "snapshot_id", "2": "data_file", "3": "sequence_number", "4": "file_sequence_number",
	"100": "file_path", "101": "file_format", "102": "partition", "103": "record_count", "104": "file_size_in_bytes",
	"108": "column_sizes", "109": "value_counts", "110": "null_value_counts", "125": "lower_bounds", "128": "upper_bounds",
	"131": "key_metadata", "132": "split_offsets", "134": "content", "135": "equality_ids", "137": "nan_value_counts",
	"140": "sort_order_id", "142": "first_row_id", "143": "referenced_data_file", "144": "content_offset", "145": "content_size_in_bytes",
	"500": "manifest_path", "501": "manifest_length", "502": "partition_spec_id", "504": "added_files_count",
	"505": "existing_files_count", "506": "deleted_files_count", "503": "added_snapshot_id", "517": "content", "519": "key_metadata",
}

// namesOf gives a field that the writer named in its own way the spec's name for its id, by which Java reads it.
// Otherwise it would read as null. A name that the spec has counts for more than an id.
func namesOf(fields []avro.SchemaField) []string {
	names, known := make([]string, len(fields)), slices.Collect(maps.Values(specNames))
	for i, field := range fields {
		names[i] = field.Name
	}
	for i, field := range fields {
		if name := specNames[fmt.Sprint(field.Props["field-id"])]; name != "" && !slices.Contains(names, name) && !slices.Contains(known, field.Name) {
			names[i] = name
		}
	}
	return names
}
