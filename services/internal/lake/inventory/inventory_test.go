package inventory_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	icetable "github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/serac-lakehouse/serac/services/internal/lake"
	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/intercept"
	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
	"github.com/serac-lakehouse/serac/services/internal/lake/storage"
	"github.com/serac-lakehouse/serac/services/internal/laketest"
)

// newLoader returns a function that takes the inventory of db.events, and says how many files it read.
func newLoader(t testing.TB, fixture *laketest.Lake) func(*inventory.Cache) (*inventory.Inventory, int64) {
	var reads atomic.Int64
	catalogs := &intercept.Lake{Lake: lake.New(map[string]map[string]string{"lake": fixture.Properties()}), Hook: func(_ intercept.Call, do func() error) error {
		reads.Add(1)
		return do()
	}}
	t.Cleanup(func() { require.NoError(t, catalogs.Close()) })
	return func(cache *inventory.Cache) (*inventory.Inventory, int64) {
		source, err := catalogs.Catalog(t.Context(), "lake")
		require.NoError(t, err)
		table, err := source.Load(t.Context(), catalog.Name{Namespace: []string{"db"}, Table: "events"})
		require.NoError(t, err)
		reads.Store(0)
		loaded, err := inventory.Load(t.Context(), table, "main", cache)
		require.NoError(t, err)
		return loaded, reads.Load()
	}
}

func TestEachManifestIsReadOnceAcrossSnapshotsWhileItFitsTheCache(t *testing.T) {
	fixture := laketest.New(t)
	events, load := fixture.CreateTable("db.events", laketest.Options{}), newLoader(t, fixture)
	roomy, cramped := inventory.NewCache(100), inventory.NewCache(2)
	for appends := 1; appends <= 5; appends++ {
		events.AppendFiles(1, 1)
		loaded, reads := load(roomy)
		require.Len(t, loaded.Data, appends)
		require.EqualValues(t, 2, reads, "the manifest list and the new manifest")
		_, reads = load(cramped)
		require.GreaterOrEqual(t, reads, int64(appends))
	}
}

func TestATableLargerThanTheCacheIsReadAgainOnlyInPart(t *testing.T) {
	const manifests, room = 40, 20
	fixture := laketest.New(t)
	events, load := fixture.CreateTable("db.events", laketest.Options{}), newLoader(t, fixture)
	for range manifests {
		events.AppendFiles(1, 1)
	}
	cache := inventory.NewCache(2 * room) // A manifest weighs as much as a file.
	load(cache)
	_, reads := load(cache)
	require.EqualValues(t, 1+manifests-room, reads)
}

// panicking is a store that panics over any file but one.
type panicking struct {
	storage.Store
	spared string
}

func (p panicking) ReadAll(ctx context.Context, location string) ([]byte, error) {
	if location != p.spared {
		panic("boom")
	}
	return p.Store.ReadAll(ctx, location)
}

func TestAPanicOverAManifestIsAnErrorOfItsTable(t *testing.T) {
	fixture := laketest.New(t)
	fixture.CreateTable("db.events", laketest.Options{}).AppendFiles(1, 1)
	loaded, _ := newLoader(t, fixture)(nil)
	loaded.Table.Store = panicking{loaded.Table.Store, loaded.Snapshot.ManifestList}

	_, loadErr := inventory.Load(t.Context(), loaded.Table, "main", nil)
	_, extentsErr := loaded.Extents(t.Context(), []int{laketest.FieldID})

	require.ErrorContains(t, loadErr, "boom")
	require.ErrorContains(t, extentsErr, "boom")
}

func TestManifestListWithoutAFormatVersionKeepsItsDeleteManifests(t *testing.T) {
	fixture := laketest.New(t)
	events := fixture.CreateTable("db.events", laketest.Options{})
	events.AppendFiles(1, 2)
	events.Delete(1)
	path := strings.TrimPrefix(events.Load().CurrentSnapshot().ManifestList, "file://")
	list, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Contains(t, string(list), "format-version")
	require.NoError(t, os.WriteFile(path, bytes.Replace(list, []byte("format-version"), []byte("something-else"), 1), 0o600))

	loaded, _ := newLoader(t, fixture)(nil)

	require.Len(t, loaded.Data, 1)
	require.Len(t, loaded.Deletes.Positions(loaded.Data[0]), 1)
}

func TestSharedReadersGiveWhatIcebergGoReadsFromEachManifestAlone(t *testing.T) {
	fixture := laketest.New(t)
	events, load := fixture.CreateTable("db.events", laketest.Options{Version: 1, Partitioned: true}), newLoader(t, fixture)
	optional := func(value *int64) any {
		if value == nil {
			return nil
		}
		return *value
	}
	for version := 1; version <= 3; version++ {
		if version > 1 {
			events.Change(func(tx *icetable.Transaction) error { return tx.UpgradeFormatVersion(version) })
		}
		var rows []laketest.Row
		for files := 1; files <= 4; files++ {
			rows = events.NewRows(files*2, strings.Split("abcd"[:files], "")...)
			events.Append(rows...)
		}
		if events.Overwrite(int64(rows[0]["id"].(int))); version > 1 {
			events.Delete(int64(rows[1]["id"].(int)))
		}
		var want, got []string
		for _, entry := range events.Entries() {
			file := entry.DataFile()
			want = append(want, fmt.Sprintln(file.FilePath(), file.Partition()[1000], entry.SnapshotID(), entry.SequenceNum(), optional(entry.FileSequenceNum()), optional(file.FirstRowID())))
		}
		loaded, _ := load(nil)
		for _, file := range slices.Concat(loaded.Data, loaded.Deletes.All) {
			got = append(got, fmt.Sprintln(file.Location, loaded.Specs[0].Values(file.Partition)[0], file.SnapshotID, file.Sequence, file.FileSequence, optional(file.FirstRowID)))
		}
		require.ElementsMatch(t, want, got, "version %d", version)
	}
}

func BenchmarkLoadOneManifestPerFile(b *testing.B) {
	fixture := laketest.New(b)
	events, load := fixture.CreateTable("db.events", laketest.Options{Partitioned: true}), newLoader(b, fixture)
	for range 60 {
		events.AppendFiles(1, 1)
	}
	for b.Loop() {
		loaded, _ := load(nil)
		require.Len(b, loaded.Data, 60)
	}
}
