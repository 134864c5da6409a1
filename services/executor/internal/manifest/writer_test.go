package manifest_test

import (
	"bytes"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"github.com/serac-lakehouse/serac/services/executor/internal/manifest"
	"github.com/serac-lakehouse/serac/services/internal/lake"
	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
	"github.com/serac-lakehouse/serac/services/internal/laketest"
	"github.com/serac-lakehouse/serac/services/internal/plan"
)

// Readers take a null lower bound to mean that every value is null, and skip the manifest.
func TestAnEmptyStringIsAPartitionBound(t *testing.T) {
	ctx, fixture := t.Context(), laketest.New(t)
	events := fixture.CreateTable("db.events", laketest.Options{Partitioned: true})
	events.AppendFiles(1, 1, "")
	source := lake.New(map[string]map[string]string{laketest.CatalogName: fixture.Properties()})
	defer source.Close()
	opened, err := source.Catalog(ctx, laketest.CatalogName)
	require.NoError(t, err)
	table, err := opened.Load(ctx, catalog.Name{Namespace: []string{"db"}, Table: "events"})
	require.NoError(t, err)
	inv, err := inventory.Load(ctx, table, "main", nil)
	require.NoError(t, err)

	writer := manifest.NewWriter(inv, table.Store, plan.Family{}, 1, 1<<20)
	require.NoError(t, writer.Write(ctx, iceberg.EntryStatusEXISTING, events.Entries()[0]))
	manifests, err := writer.Close(ctx)
	require.NoError(t, err)

	for _, commit := range []string{"adds the manifest", "carries it over"} {
		var list bytes.Buffer
		require.NoError(t, iceberg.WriteManifestList(2, &list, 1, nil, new(int64(2)), 0, manifests))
		manifests, err = iceberg.ReadManifestList(&list)
		require.NoError(t, err)
		summary := manifests[0].Partitions()[0]
		require.Equal(t, &[]byte{}, summary.LowerBound, "in the commit that %s", commit)
		require.Equal(t, &[]byte{}, summary.UpperBound, "in the commit that %s", commit)
	}
}
