package commit

import (
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
)

func TestKeptManifestGetsTheCountsThatItsOldListLacked(t *testing.T) {
	const unknown = -1
	listed := &inventory.Manifest{
		ManifestFile: iceberg.NewManifestFile(1, "m.avro", 10, 0, 7).
			AddedFiles(unknown).ExistingFiles(unknown).DeletedFiles(unknown).AddedRows(unknown).ExistingRows(unknown).DeletedRows(unknown).Build(),
		Content: &inventory.Content{
			Files:      []*inventory.File{{Location: "a", SnapshotID: 7, Rows: 1}, {Location: "b", SnapshotID: 7, Rows: 2}, {Location: "c", SnapshotID: 6, Rows: 4}},
			Tombstones: inventory.Tally{Files: 5, Rows: 8},
		},
	}
	_, kept := split(&Head{Inventory: &inventory.Inventory{Manifests: []*inventory.Manifest{listed}}}, newEdit())

	require.Equal(t, []int32{2, 1, 5}, []int32{kept[0].AddedDataFiles(), kept[0].ExistingDataFiles(), kept[0].DeletedDataFiles()})
	require.Equal(t, []int64{3, 4, 8}, []int64{kept[0].AddedRows(), kept[0].ExistingRows(), kept[0].DeletedRows()})
}
