package laketest_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/serac-lakehouse/serac/services/internal/laketest"
)

func TestDroppedTableKeepsItsFilesAndCanBeRegistered(t *testing.T) {
	laketest.OnEveryStore(t, func(t *testing.T, lake *laketest.Lake) {
		table := lake.CreateTable("db.t", laketest.Options{Partitioned: true, Location: lake.Warehouse() + "/elsewhere"})
		table.AppendFiles(1, 2, "eu", "us")
		rows, files, metadata := table.Rows(), lake.Files(table.Location()), table.Load().MetadataLocation()
		require.Len(t, rows, 4)
		require.Subset(t, files, []string{metadata, table.DataFiles()[0].FilePath()})

		table.Drop()
		require.Equal(t, files, lake.Files(lake.Warehouse()+"/elsewhere/"))
		require.Empty(t, lake.Files(lake.Warehouse()+"/else"))
		registered := lake.Register("other.t", metadata)
		require.Equal(t, rows, registered.Rows())
		registered.AppendFiles(1, 1)

		lake.Remove(metadata)
		require.False(t, lake.Exists(metadata))
	})
}
