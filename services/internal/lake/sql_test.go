package lake_test

import (
	"database/sql"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/serac-lakehouse/serac/services/internal/lake"
	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/laketest"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

var (
	events      = catalog.Name{Namespace: []string{"db"}, Table: "events"}
	setProperty = []table.Update{table.NewSetPropertiesUpdate(iceberg.Properties{"owner": "serac"})}
)

func open(t *testing.T, name string, properties map[string]string) (catalog.Catalog, error) {
	catalogs := lake.New(map[string]map[string]string{name: properties})
	t.Cleanup(func() { require.NoError(t, catalogs.Close()) })
	return catalogs.Catalog(t.Context(), name)
}

func list(t *testing.T, source catalog.Catalog) (names []string, errs []error) {
	for name, err := range source.Tables(t.Context(), func(namespace []string) bool { return namespace[0] != "unwanted" }) {
		if err != nil {
			errs = append(errs, err)
		} else {
			names = append(names, strings.Join(name.Namespace, "/")+"/"+name.Table)
		}
	}
	return names, errs
}

func TestSQLCatalogListsNestedNamespacesAndNoViews(t *testing.T) {
	fixture := laketest.New(t)
	for _, name := range []string{"db.events", "db.inner.deep.t", "db.view", "unwanted.t"} {
		fixture.CreateTable(name, laketest.Options{})
	}
	db, err := sql.Open("sqlite", fixture.Dir+"/catalog.db")
	require.NoError(t, err)
	_, err = db.Exec(`UPDATE iceberg_tables SET iceberg_type = 'VIEW' WHERE table_name = 'view'`)
	require.NoError(t, err)
	require.NoError(t, db.Close())
	source, err := open(t, "lake", fixture.Properties())
	require.NoError(t, err)

	names, errs := list(t, source)

	require.Empty(t, errs)
	require.ElementsMatch(t, []string{"db/events", "db/inner/deep/t"}, names)
}

func TestSQLCatalogUnderTheWrongNameSaysWhichNamesItHolds(t *testing.T) {
	fixture := laketest.New(t)
	fixture.CreateTable("db.events", laketest.Options{})
	source, err := open(t, "default", fixture.Properties())
	require.NoError(t, err)

	_, errs := list(t, source)
	require.EqualError(t, errs[0], `the database holds no catalog named "default"; it holds ["lake"]`)
}

func TestMistypedSQLiteCatalogIsNotCreated(t *testing.T) {
	path := t.TempDir() + "/typo.db"
	_, err := open(t, "lake", map[string]string{"type": "sql", "uri": "sqlite:///" + path})
	require.ErrorContains(t, err, path)
	require.NoFileExists(t, path)
}

func TestBadDatabaseURIDoesNotShowItsPassword(t *testing.T) {
	_, err := open(t, "lake", map[string]string{"type": "sql", "uri": "postgresql://user:hunter2@127.0.0.1:port/db"})
	require.True(t, fault.Is(err, fault.Usage), err)
	require.NotContains(t, err.Error(), "hunter2")
}

func TestSQLCommitKeepsWhatIcebergGoWouldLose(t *testing.T) {
	fixture := laketest.New(t)
	written := fixture.CreateTable("db.events", laketest.Options{Version: 3})
	written.AppendFiles(1, 1)
	path := strings.TrimPrefix(written.Load().MetadataLocation(), "file://")
	original, err := os.ReadFile(path)
	require.NoError(t, err)
	statistics := `"statistics":[{"snapshot-id":1,"statistics-path":"s","file-size-in-bytes":2,"file-footer-size-in-bytes":1,` +
		`"blob-metadata":[{"type":"apache-datasketches-theta-v1","snapshot-id":1,"sequence-number":1,"fields":[1]}]}]`
	kept := []string{`"vendor-field":{"a":1}`, statistics, `"key-id":"k1"`, `"initial-default":9007199254740993`}
	edited := strings.Replace(string(original), `"format-version"`, kept[0]+","+kept[1]+`,"format-version"`, 1)
	edited = strings.Replace(edited, `"manifest-list"`, kept[2]+`,"manifest-list"`, 1)
	edited = strings.Replace(edited, `"name":"id"`, kept[3]+`,"name":"id"`, 1)
	require.NoError(t, os.WriteFile(path, []byte(edited), 0o600))
	source, err := open(t, "lake", fixture.Properties())
	require.NoError(t, err)
	next := *written.Load().CurrentSnapshot()
	next.SnapshotID, next.SequenceNumber, next.FirstRowID = 7, 2, new(int64(1))

	require.NoError(t, source.Commit(t.Context(), events, nil, append(setProperty, table.NewAddSnapshotUpdate(&next))))

	committed, err := os.ReadFile(strings.TrimPrefix(written.Load().MetadataLocation(), "file://"))
	require.NoError(t, err)
	require.True(t, json.Valid(committed))
	for _, text := range kept {
		require.Contains(t, string(committed), text)
	}
	require.NotContains(t, string(committed), "null")
	require.Equal(t, "serac", written.Load().Properties()["owner"])
	require.Equal(t, 2, written.Snapshots())
}

func TestRacingSQLCommitsOnOneHeadLandOnce(t *testing.T) {
	fixture := laketest.New(t)
	written := fixture.CreateTable("db.events", laketest.Options{})
	written.AppendFiles(1, 1)
	source, err := open(t, "lake", fixture.Properties())
	require.NoError(t, err)
	head := written.Load().CurrentSnapshot().SnapshotID
	const racers = 8
	results := make(chan error)
	for range racers {
		go func() {
			results <- source.Commit(t.Context(), events, []table.Requirement{table.AssertRefSnapshotID("tag", nil)},
				[]table.Update{table.NewSetSnapshotRefUpdate("tag", head, table.TagRef, 0, 0, 0)})
		}()
	}
	landed := 0
	for range racers {
		if err := <-results; err == nil {
			landed++
		} else {
			require.ErrorIs(t, err, table.ErrCommitFailed)
		}
	}
	require.Equal(t, 1, landed)
}
