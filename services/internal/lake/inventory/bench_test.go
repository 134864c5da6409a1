package inventory_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/serac-lakehouse/serac/services/internal/lake"
	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
	"github.com/serac-lakehouse/serac/services/internal/laketest"
)

func BenchmarkLoadOneManifestPerFile(b *testing.B) {
	fixture := laketest.New(b)
	events := fixture.CreateTable("db.events", laketest.Options{Partitioned: true})
	for range 50 {
		events.AppendFiles(1, 1)
	}
	source, err := lake.New(map[string]map[string]string{"lake": fixture.Properties()}).Catalog(b.Context(), "lake")
	require.NoError(b, err)
	table, err := source.Load(b.Context(), catalog.Name{Namespace: []string{"db"}, Table: "events"})
	require.NoError(b, err)
	for b.Loop() {
		loaded, err := inventory.Load(b.Context(), table, "main", nil)
		require.NoError(b, err)
		require.Len(b, loaded.Data, 50)
	}
}
