package laketest

import (
	"bytes"
	"os"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
)

const deleteFilePathField = 2147483546

// Delete deletes rows by id, with position deletes or, in format version 3, vectors.
func (t *Table) Delete(ids ...int64) {
	t.t.Helper()
	t.Change(func(tx *table.Transaction) error {
		return tx.Delete(t.t.Context(), iceberg.IsIn(iceberg.Reference("id"), ids...), nil)
	})
}

// DeleteEqual commits an equality delete on the fields. In a partitioned table the keys need their region too.
func (t *Table) DeleteEqual(fields []int, keys ...Row) {
	t.t.Helper()
	t.Change(func(tx *table.Transaction) error {
		return tx.NewRowDelta(nil).AddDeletes(t.writeEquality(tx, fields, keys)...).Commit(t.t.Context())
	})
}

// Upsert commits the rows together with an equality delete of their ids, as Flink does.
func (t *Table) Upsert(rows ...Row) {
	t.t.Helper()
	added := t.WriteFiles(rows)
	t.Change(func(tx *table.Transaction) error {
		return tx.NewRowDelta(nil).AddRows(added...).AddDeletes(t.writeEquality(tx, []int{FieldID}, rows)...).Commit(t.t.Context())
	})
}

func (t *Table) writeEquality(tx *table.Transaction, fields []int, keys []Row) []iceberg.DataFile {
	t.t.Helper()
	loaded := t.Load()
	spec := loaded.Spec()
	columns := slices.DeleteFunc(loaded.Schema().Fields(), func(column iceberg.NestedField) bool {
		return !slices.Contains(fields, column.ID) && len(spec.FieldsBySourceID(column.ID)) == 0
	})
	files, err := tx.WriteEqualityDeletes(t.t.Context(), fields, once(t.record(iceberg.NewSchema(0, columns...), keys)))
	require.NoError(t.t, err)
	return files
}

// DeletePosition commits one position-delete file for the same position in each of the files, which share a partition.
func (t *Table) DeletePosition(position int, files ...iceberg.DataFile) {
	t.t.Helper()
	var locations []string
	for _, file := range files {
		locations = append(locations, file.FilePath())
	}
	slices.Sort(locations)
	var rows []Row
	for _, location := range locations {
		rows = append(rows, Row{"file_path": location, "pos": position})
	}
	record := t.record(iceberg.PositionalDeleteSchema, rows)
	var content bytes.Buffer
	writer, err := pqarrow.NewFileWriter(record.Schema(), &content, parquet.NewWriterProperties(), pqarrow.DefaultWriterProps())
	require.NoError(t.t, err)
	require.NoError(t.t, writer.Write(record))
	require.NoError(t.t, writer.Close())

	loaded := t.Load()
	location := loaded.Location() + "/data/" + uuid.NewString() + "-deletes.parquet"
	require.NoError(t.t, os.WriteFile(strings.TrimPrefix(location, "file://"), content.Bytes(), 0o600))
	builder, err := iceberg.NewDataFileBuilder(*loaded.Metadata().PartitionSpecByID(int(files[0].SpecID())), iceberg.EntryContentPosDeletes,
		location, iceberg.ParquetFile, files[0].Partition(), nil, nil, int64(len(rows)), int64(content.Len()))
	require.NoError(t.t, err)
	builder.LowerBoundValues(map[int][]byte{deleteFilePathField: []byte(locations[0])}).
		UpperBoundValues(map[int][]byte{deleteFilePathField: []byte(locations[len(locations)-1])})
	t.Change(func(tx *table.Transaction) error {
		return tx.NewRowDelta(nil).AddDeletes(builder.Build()).Commit(t.t.Context())
	})
}
