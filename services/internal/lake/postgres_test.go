//go:build interop

package lake_test

import (
	"database/sql"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	icesql "github.com/apache/iceberg-go/catalog/sql"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/serac-lakehouse/serac/services/internal/platform/sqldb/sqltest"
)

func TestSQLCatalogOnPostgres(t *testing.T) {
	uri, identifier := sqltest.PostgresURL(t), table.Identifier{"db", "events"}
	db, err := sql.Open("pgx", uri)
	require.NoError(t, err)
	defer db.Close()
	writer, err := icesql.NewCatalog("lake", db, icesql.Postgres, iceberg.Properties{"warehouse": "file://" + t.TempDir()})
	require.NoError(t, err)
	require.NoError(t, writer.CreateNamespace(t.Context(), identifier[:1], nil))
	_, err = writer.CreateTable(t.Context(), identifier, iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "id", Type: iceberg.PrimitiveTypes.Int64}))
	require.NoError(t, err)
	_, address, _ := strings.Cut(uri, ":")
	properties := map[string]string{"type": "sql", "uri": "postgresql+psycopg2:" + address}

	source, err := open(t, "lake", properties)
	require.NoError(t, err)
	names, errs := list(t, source)
	require.Empty(t, errs)
	require.Equal(t, []string{"db/events"}, names)
	require.NoError(t, source.Commit(t.Context(), events, nil, setProperty))
	committed, err := writer.LoadTable(t.Context(), identifier)
	require.NoError(t, err)
	require.Equal(t, "serac", committed.Properties()["owner"])

	misnamed, err := open(t, "other", properties)
	require.NoError(t, err)
	_, errs = list(t, misnamed)
	require.ErrorContains(t, errs[0], `it holds ["lake"]`)
}
