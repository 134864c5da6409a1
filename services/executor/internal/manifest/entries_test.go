package manifest_test

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	icetable "github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/executor/internal/manifest"
	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
	"github.com/serac-lakehouse/serac/services/internal/lake/partition"
	"github.com/serac-lakehouse/serac/services/internal/lake/reach"
	"github.com/serac-lakehouse/serac/services/internal/lake/storage/local"
	"github.com/serac-lakehouse/serac/services/internal/plan"
)

// tableOf has one partition field for each type.
func tableOf(t require.TestingT, directory string, version int, types ...iceberg.Type) *inventory.Inventory {
	var columns []iceberg.NestedField
	var fields []iceberg.PartitionField
	for i, typ := range types {
		columns = append(columns, iceberg.NestedField{ID: i + 1, Name: fmt.Sprint("my-col", i), Type: typ})
		fields = append(fields, iceberg.PartitionField{SourceIDs: []int{i + 1}, FieldID: 1000 + i, Name: columns[i].Name, Transform: iceberg.IdentityTransform{}})
	}
	metadata, err := icetable.NewMetadata(iceberg.NewSchema(0, columns...), new(iceberg.NewPartitionSpec(fields...)), icetable.UnsortedSortOrder, directory,
		iceberg.Properties{"format-version": fmt.Sprint(version)})
	require.NoError(t, err)
	return &inventory.Inventory{Table: &catalog.Table{Metadata: metadata, Store: local.Store{}}, Specs: partition.SpecsOf(metadata)}
}

// committed returns the inventory of the table once snapshot 1, with sequence number 9, has added the manifests.
func committed(t *testing.T, inv *inventory.Inventory, manifests []iceberg.ManifestFile) *inventory.Inventory {
	loaded, err := tryCommitted(t, inv, manifests)
	require.NoError(t, err)
	return loaded
}

func tryCommitted(t *testing.T, inv *inventory.Inventory, manifests []iceberg.ManifestFile) (*inventory.Inventory, error) {
	var list bytes.Buffer
	metadata := inv.Table.Metadata
	snapshot := &icetable.Snapshot{SnapshotID: 1, TimestampMs: metadata.LastUpdatedMillis(), ManifestList: manifests[0].FilePath() + ".list"}
	if metadata.Version() > 1 {
		snapshot.SequenceNumber = 9
	}
	if metadata.Version() > 2 {
		snapshot.FirstRowID, snapshot.AddedRows = new(int64), new(int64)
	}
	require.NoError(t, iceberg.WriteManifestList(metadata.Version(), &list, 1, nil, &snapshot.SequenceNumber, 0, manifests))
	require.NoError(t, os.WriteFile(snapshot.ManifestList, list.Bytes(), 0o600))
	metadata, err := icetable.UpdateTableMetadata(metadata, []icetable.Update{
		icetable.NewAddSnapshotUpdate(snapshot), icetable.NewSetSnapshotRefUpdate("main", 1, icetable.BranchRef, -1, -1, -1),
	}, "")
	require.NoError(t, err)
	return inventory.Load(t.Context(), &catalog.Table{Metadata: metadata, Store: local.Store{}}, "main", nil)
}

func readByLibrary[M iceberg.ManifestFile](t *testing.T, manifests []M) (entries []iceberg.ManifestEntry) {
	for _, listed := range manifests {
		content, err := local.Store{}.ReadAll(t.Context(), listed.FilePath())
		require.NoError(t, err)
		read, err := iceberg.ReadManifest(listed, bytes.NewReader(content), true)
		require.NoError(t, err)
		entries = append(entries, read...)
	}
	return entries
}

func shown[T any](optional *T) any {
	if optional == nil {
		return nil
	}
	return *optional
}

func wholly(entry iceberg.ManifestEntry) string {
	file := entry.DataFile()
	return fmt.Sprintln(entry.SnapshotID(), entry.SequenceNum(), shown(entry.FileSequenceNum()), file.ContentType(), file.FilePath(), file.FileFormat(),
		file.Partition(), file.Count(), file.FileSizeBytes(), file.ColumnSizes(), file.ValueCounts(), file.NullValueCounts(), file.NaNValueCounts(),
		file.LowerBoundValues(), file.UpperBoundValues(), string(file.KeyMetadata()), file.SplitOffsets(), file.EqualityFieldIDs(), shown(file.SortOrderID()),
		shown(file.FirstRowID()), shown(file.ReferencedDataFile()), shown(file.ContentOffset()), shown(file.ContentSizeInBytes()))
}

// requireLibraryAgrees holds the walk, the inventory and a rewrite of a family's manifests to what iceberg-go reads.
func requireLibraryAgrees(t *testing.T, inv *inventory.Inventory, manifests []*inventory.Manifest) []iceberg.ManifestFile {
	want := readByLibrary(t, manifests)
	var walked []reach.File
	for _, listed := range manifests {
		require.NoError(t, reach.NewReader(local.Store{}, nil).Entries(t.Context(), reach.Manifest{File: reach.File{Location: listed.FilePath()}}, func(file reach.File) {
			walked = append(walked, file)
		}))
	}
	require.Len(t, walked, len(want))
	writer, seen := manifest.NewWriter(inv, local.Store{}, plan.FamilyOf(manifests[0]), 1, 1<<30), 0
	require.NoError(t, inventory.LiveEntries(t.Context(), local.Store{}, manifests, func(got inventory.Entry) error {
		entry, file := want[seen], want[seen].DataFile()
		key, err := inv.Specs[got.Partition.SpecID].KeyOf(file.Partition())
		require.NoError(t, err)
		require.Equal(t, []any{file.FilePath(), file.FileSizeBytes(), file.Count()}, []any{walked[seen].Location, walked[seen].Size, walked[seen].Rows})
		require.Equal(t,
			[]any{file.FilePath(), file.FileFormat(), key, file.Count(), file.FileSizeBytes(), entry.SnapshotID(), entry.SequenceNum(), shown(file.FirstRowID()), int64(len(file.SplitOffsets()))},
			[]any{got.Location, got.Format, got.Partition, got.Rows, got.Size, got.SnapshotID, got.Sequence, shown(got.FirstRowID), got.Splits()})
		for id, bound := range file.UpperBoundValues() {
			require.Equal(t, string(bound), string(got.Extent(id).Upper))
			require.Equal(t, file.NullValueCounts()[id], inventory.Metrics{Entry: got, Columns: []int{id}}.NullValueCounts()[id])
		}
		seen++
		return writer.Keep(t.Context(), got)
	}))
	written, err := writer.Close(t.Context())
	require.NoError(t, err)
	var list bytes.Buffer
	require.NoError(t, iceberg.WriteManifestList(inv.Table.Metadata.Version(), &list, 1, nil, new(int64(10)), 0, written))
	listed, err := iceberg.ReadManifestList(&list)
	require.NoError(t, err)
	rewritten := readByLibrary(t, listed)
	require.Len(t, rewritten, len(want))
	for i, entry := range rewritten {
		require.Equal(t, wholly(want[i]), wholly(entry))
	}
	return written
}

func drawFile(t *rapid.T, spec *partition.Spec, version int, kinds []inventory.Kind) *workerv1.File {
	key, err := spec.KeyOf(map[int]any{1000: rapid.SampledFrom([]any{nil, "", "a", strings.Repeat("b", 70)}).Draw(t, "text"), 1001: rapid.Int64().Draw(t, "number")})
	require.NoError(t, err)
	count, ids := rapid.Int64Range(0, 1<<40), rapid.SampledFrom([]int32{1, 2, 63, 64, 300, inventory.DeletePathField})
	counts, bounds := rapid.MapOf(ids, count), rapid.MapOf(ids, rapid.SliceOfN(rapid.Byte(), 0, 80))
	kind := rapid.SampledFrom(kinds).Draw(t, "kind")
	file := &workerv1.File{
		Location: "/" + rapid.String().Draw(t, "location"), Kind: int32(kind), Format: "PARQUET", Tuple: []byte(key.Tuple), Rows: count.Draw(t, "rows"), Size: count.Draw(t, "size"),
		Metrics: &workerv1.FileMetrics{
			SplitOffsets: rapid.SliceOf(count).Draw(t, "splits"), ColumnSizes: counts.Draw(t, "sizes"), ValueCounts: counts.Draw(t, "values"),
			NullCounts: counts.Draw(t, "nulls"), NanCounts: counts.Draw(t, "nans"), LowerBounds: bounds.Draw(t, "lower"), UpperBounds: bounds.Draw(t, "upper"),
		},
	}
	if version > 1 {
		file.Sequence = rapid.Ptr(rapid.Int64Range(0, 8), true).Draw(t, "sequence")
	}
	switch kind {
	case inventory.Data:
		if file.SortOrderId = 3; version > 2 {
			file.FirstRowId = rapid.Ptr(count, true).Draw(t, "first row")
		}
	case inventory.EqualityDeletes:
		file.EqualityFields = rapid.SliceOfN(ids, 1, 3).Draw(t, "fields")
	case inventory.Vector:
		file.Format, file.Target, file.Offset, file.Length = "PUFFIN", "/target", count.Draw(t, "offset"), count.Draw(t, "length")
	case inventory.PositionDeletes:
	}
	return file
}

func TestIcebergGoReadsWhatIsAddedAndKeptAsWeDo(outer *testing.T) {
	for _, test := range []struct {
		version int
		kinds   []inventory.Kind
	}{
		{1, []inventory.Kind{inventory.Data}},
		{2, []inventory.Kind{inventory.Data}},
		{3, []inventory.Kind{inventory.Data}},
		{2, []inventory.Kind{inventory.PositionDeletes, inventory.EqualityDeletes}},
		{3, []inventory.Kind{inventory.PositionDeletes, inventory.EqualityDeletes, inventory.Vector}},
	} {
		outer.Run(fmt.Sprint(test), func(t *testing.T) {
			inv, family := tableOf(t, t.TempDir(), test.version, iceberg.PrimitiveTypes.String, iceberg.PrimitiveTypes.Int64), plan.Family{}
			if !slices.Contains(test.kinds, inventory.Data) {
				family.Content = iceberg.ManifestContentDeletes
			}
			// Enough for several blocks.
			files, source := make([]*workerv1.File, 500), rapid.Custom(func(t *rapid.T) *workerv1.File { return drawFile(t, inv.Specs[0], test.version, test.kinds) })
			for seed := range files {
				files[seed] = source.Example(seed)
			}
			writer := manifest.NewWriter(inv, local.Store{}, family, 1, 1<<20)
			require.NoError(t, writer.Add(t.Context(), files))
			written, err := writer.Close(t.Context())
			require.NoError(t, err)
			inv = committed(t, inv, written)

			entries := readByLibrary(t, inv.Manifests)
			require.Len(t, entries, len(files))
			for i, want := range files {
				got, metrics, sequence := entries[i].DataFile(), want.GetMetrics(), inv.Snapshot.SequenceNumber
				if want.Sequence != nil {
					sequence = want.GetSequence()
				}
				require.Equal(t,
					fmt.Sprintln(want.GetLocation(), want.GetRows(), want.GetSize(), sequence, want.GetEqualityFields(), metrics.GetSplitOffsets(), metrics.GetColumnSizes(),
						metrics.GetValueCounts(), metrics.GetNullCounts(), metrics.GetNanCounts(), metrics.GetLowerBounds(), metrics.GetUpperBounds()),
					fmt.Sprintln(got.FilePath(), got.Count(), got.FileSizeBytes(), entries[i].SequenceNum(), got.EqualityFieldIDs(), got.SplitOffsets(), got.ColumnSizes(),
						got.ValueCounts(), got.NullValueCounts(), got.NaNValueCounts(), got.LowerBoundValues(), got.UpperBoundValues()))
				requireScope(t, want, got, inv.Manifests[0].Files[i])
			}
			requireLibraryAgrees(t, inv, inv.Manifests)
		})
	}
}

func requireScope(t *testing.T, want *workerv1.File, byLibrary iceberg.DataFile, got *inventory.File) {
	require.EqualValues(t, want.GetKind(), got.Kind)
	lower, upper := string(want.GetMetrics().GetLowerBounds()[inventory.DeletePathField]), string(want.GetMetrics().GetUpperBounds()[inventory.DeletePathField])
	switch {
	case got.Kind == inventory.Data:
		require.Equal(t, 3, shown(byLibrary.SortOrderID()))
		require.True(t, want.FirstRowId == nil || want.GetFirstRowId() == *byLibrary.FirstRowID())
	case got.Kind == inventory.EqualityDeletes:
		require.Equal(t, &inventory.Scope{EqualityFields: byLibrary.EqualityFieldIDs()}, got.Scope)
	case got.Kind == inventory.Vector:
		require.Equal(t, &inventory.Scope{Target: want.GetTarget(), Offset: want.GetOffset(), Length: want.GetLength()}, got.Scope)
		require.Equal(t, got.Scope, &inventory.Scope{Target: *byLibrary.ReferencedDataFile(), Offset: *byLibrary.ContentOffset(), Length: *byLibrary.ContentSizeInBytes()})
	case lower == upper:
		require.Equal(t, &inventory.Scope{Target: lower}, got.Scope)
	default:
		require.Equal(t, &inventory.Scope{LowerTarget: lower, UpperTarget: upper}, got.Scope)
	}
}
