package manifest_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/executor/internal/manifest"
	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
	"github.com/serac-lakehouse/serac/services/internal/lake/storage/local"
	"github.com/serac-lakehouse/serac/services/internal/plan"
)

var ofDeletes = plan.Family{Content: iceberg.ManifestContentDeletes}

// foreignDeletes writes a version 2 manifest with one delete file, whose entry has one optional field.
func foreignDeletes(t *testing.T, content int, name string, id int, typ string, value any) []iceberg.ManifestFile {
	schema := fmt.Sprintf(`{"type": "record", "name": "manifest_entry", "fields": [{"name": "status", "type": "int", "field-id": 0},
		{"name": "data_file", "field-id": 2, "type": {"type": "record", "name": "r2", "fields": [
			{"name": %q, "field-id": %d, "type": [%s, "null"]},
			{"name": "content", "type": "int", "field-id": 134}, {"name": "file_path", "type": "string", "field-id": 100},
			{"name": "file_format", "type": "string", "field-id": 101},
			{"name": "partition", "type": {"type": "record", "name": "r102", "fields": []}, "field-id": 102},
			{"name": "record_count", "type": "long", "field-id": 103}, {"name": "file_size_in_bytes", "type": "long", "field-id": 104}]}}]}`, name, id, typ)
	var encoded bytes.Buffer
	writer, err := ocf.NewWriter(&encoded, avro.MustParse(schema), ocf.WithSchema(schema),
		ocf.WithMetadata(map[string][]byte{"format-version": []byte("2"), "content": []byte("deletes")}))
	require.NoError(t, err)
	require.NoError(t, writer.Encode(map[string]any{"status": 1, "data_file": map[string]any{
		name: value, "content": content, "file_path": "/deletes", "file_format": "PARQUET", "partition": map[string]any{}, "record_count": 1, "file_size_in_bytes": 1,
	}}))
	require.NoError(t, writer.Close())
	location := filepath.Join(t.TempDir(), "m.avro")
	require.NoError(t, os.WriteFile(location, encoded.Bytes(), 0o600))
	return []iceberg.ManifestFile{iceberg.NewManifestFile(2, location, int64(encoded.Len()), 0, 1).
		Content(iceberg.ManifestContentDeletes).SequenceNum(-1, -1).AddedFiles(1).AddedRows(1).Build()}
}

func keptDelete(t *testing.T, manifests []iceberg.ManifestFile) iceberg.DataFile {
	inv := committed(t, tableOf(t, t.TempDir(), 2), manifests)
	writer := manifest.NewWriter(inv, local.Store{}, ofDeletes, 2, 1<<20)
	require.NoError(t, inventory.LiveEntries(t.Context(), local.Store{}, inv.Manifests, func(entry inventory.Entry) error { return writer.Keep(t.Context(), entry) }))
	written, err := writer.Close(t.Context())
	require.NoError(t, err)
	return readByLibrary(t, written)[0].DataFile()
}

func TestAVersion2PositionDeleteKeepsItsDataFile(t *testing.T) {
	kept := keptDelete(t, foreignDeletes(t, 1, "referenced_data_file", 143, `"string"`, "/data"))
	require.Equal(t, "/data", shown(kept.ReferencedDataFile()))
}

func TestAFieldUnderAnotherNameIsFoundByItsID(t *testing.T) {
	kept := keptDelete(t, foreignDeletes(t, 2, "equality_field_ids", 135, `{"type": "array", "items": "long"}`, []any{int64(7)}))
	require.Equal(t, []int{7}, kept.EqualityFieldIDs())
}

func TestACutManifestIsRefusedWhereItsListHasNoCounts(t *testing.T) {
	inv := tableOf(t, t.TempDir(), 1)
	writer := manifest.NewWriter(inv, local.Store{}, plan.Family{}, 1, 1<<20)
	require.NoError(t, writer.Add(t.Context(), []*workerv1.File{{Location: "/data", Format: "PARQUET"}}))
	written, err := writer.Close(t.Context())
	require.NoError(t, err)
	location := written[0].FilePath()
	uncounted := []iceberg.ManifestFile{iceberg.NewManifestFile(1, location, written[0].Length(), 0, 1).AddedFiles(-1).ExistingFiles(-1).Build()}
	require.Len(t, committed(t, inv, uncounted).Data, 1)

	content, err := local.Store{}.ReadAll(t.Context(), location)
	require.NoError(t, err)
	marker := content[len(content)-16:]
	require.NoError(t, os.Truncate(location, int64(bytes.Index(content, marker)+len(marker))))
	_, err = tryCommitted(t, inv, uncounted)
	require.ErrorContains(t, err, "bytes, and the manifest list says")
}

func TestAnEntryThatWouldBeWrongIsNotStored(t *testing.T) {
	vector := int32(inventory.Vector)
	for name, test := range map[string]struct {
		family plan.Family
		file   *workerv1.File
		want   string
	}{
		"no format":               {plan.Family{}, &workerv1.File{Location: "f"}, "cannot go in"},
		"data in Puffin":          {plan.Family{}, &workerv1.File{Location: "f", Format: "PUFFIN"}, "cannot go in"},
		"a negative size":         {plan.Family{}, &workerv1.File{Location: "f", Format: "PARQUET", Size: -1}, "cannot go in"},
		"a vector for no file":    {ofDeletes, &workerv1.File{Location: "f", Format: "PUFFIN", Kind: vector}, "cannot go in"},
		"a vector in version 2":   {ofDeletes, &workerv1.File{Location: "f", Format: "PUFFIN", Kind: vector, Target: "d", Offset: 4, Length: 9}, "does not read back"},
		"a row id in version 2":   {plan.Family{}, &workerv1.File{Location: "f", Format: "PARQUET", FirstRowId: new(int64(5))}, "does not read back"},
		"data among delete files": {ofDeletes, &workerv1.File{Location: "f", Format: "PARQUET"}, "does not read back"},
	} {
		t.Run(name, func(t *testing.T) {
			writer := manifest.NewWriter(tableOf(t, t.TempDir(), 2), local.Store{}, test.family, 1, 1<<20)
			err := writer.Add(t.Context(), []*workerv1.File{test.file})
			if err == nil {
				_, err = writer.Close(t.Context())
			}
			require.ErrorContains(t, err, test.want)
		})
	}
	writer := manifest.NewWriter(tableOf(t, t.TempDir(), 2), local.Store{}, plan.Family{}, 1, 1<<20)
	require.ErrorContains(t, writer.Remove(t.Context(), []*inventory.File{{Location: "f", Format: "PARQUET", Sequence: inventory.Inherited}}), "sequence number -1")
}

// Java and PyIceberg go by field ids and logical types, which iceberg-go would not miss.
func TestAVersion2DeleteManifestHasTheSchemaOfADataManifestAndOneFieldMore(t *testing.T) {
	inv := tableOf(t, t.TempDir(), 2, iceberg.DecimalTypeOf(9, 2), iceberg.PrimitiveTypes.UUID, iceberg.PrimitiveTypes.UUID, iceberg.PrimitiveTypes.TimestampTz)
	schemaOf := func(family plan.Family, kind inventory.Kind) string {
		writer := manifest.NewWriter(inv, local.Store{}, family, 1, 1<<20)
		require.NoError(t, writer.Add(t.Context(), []*workerv1.File{{Location: "f", Format: "PARQUET", Kind: int32(kind), Tuple: make([]byte, 4)}}))
		written, err := writer.Close(t.Context())
		require.NoError(t, err)
		content, err := local.Store{}.ReadAll(t.Context(), written[0].FilePath())
		require.NoError(t, err)
		reader, err := ocf.NewReader(bytes.NewReader(content))
		require.NoError(t, err)
		return string(reader.Metadata()["avro.schema"])
	}
	var want map[string]any
	require.NoError(t, json.Unmarshal([]byte(schemaOf(plan.Family{}, inventory.Data)), &want))
	file := want["fields"].([]any)[4].(map[string]any)["type"].(map[string]any)
	file["fields"] = append(file["fields"].([]any), json.RawMessage(`{"name": "referenced_data_file", "field-id": 143, "type": ["null", "string"], "default": null}`))
	encoded, err := json.Marshal(want)
	require.NoError(t, err)
	require.JSONEq(t, string(encoded), schemaOf(ofDeletes, inventory.PositionDeletes))
}
