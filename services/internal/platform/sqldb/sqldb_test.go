package sqldb_test

import (
	"database/sql"
	"errors"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/sqldb"
	"github.com/serac-lakehouse/serac/services/internal/platform/sqldb/sqltest"
)

func migration(statement string) *fstest.MapFile {
	return &fstest.MapFile{Data: []byte("-- +goose Up\n" + statement + ";\n")}
}

func counterMigrations() fstest.MapFS {
	return fstest.MapFS{
		"1_counter.sql":        migration("CREATE TABLE counter (value BIGINT, dialect TEXT)"),
		"2_start.sqlite3.sql":  migration("INSERT INTO counter VALUES (0, 'sqlite')"),
		"2_start.postgres.sql": migration("INSERT INTO counter VALUES (0, 'postgres')"),
	}
}

func TestOnSQLite(t *testing.T) { conformance(t, sqltest.SQLiteURL, "sqlite") }

func conformance(t *testing.T, newURL func(testing.TB) string, dialect string) {
	t.Run("replicas start together and lose no update", func(t *testing.T) {
		url := newURL(t)
		var replicas errgroup.Group
		for range 6 {
			replicas.Go(func() error { return startAndCount(t, url, 20) })
		}
		require.NoError(t, replicas.Wait())
		values, err := sqldb.Collect(t.Context(), sqltest.Open(t, url), sqldb.Column[int], "SELECT value FROM counter WHERE dialect = $1", dialect)
		require.NoError(t, err)
		require.Equal(t, []int{120}, values)
	})
	t.Run("a failed change is rolled back", func(t *testing.T) {
		db := sqltest.Open(t, newURL(t))
		require.NoError(t, db.Migrate(t.Context(), "counter", counterMigrations()))
		refusal := errors.New("no")
		require.ErrorIs(t, db.Tx(t.Context(), func(tx *sql.Tx) error {
			_, err := tx.Exec("DELETE FROM counter")
			return errors.Join(err, refusal)
		}), refusal)
		require.NoError(t, db.QueryRow("SELECT value FROM counter").Scan(new(int)))
	})
	t.Run("each service has its own version, and refuses a newer one", func(t *testing.T) {
		db := sqltest.Open(t, newURL(t))
		require.NoError(t, db.Migrate(t.Context(), "counter", counterMigrations()))
		other := fstest.MapFS{"migrations/1_other.sql": migration("CREATE TABLE other (value BIGINT)")}
		require.NoError(t, db.Migrate(t.Context(), "other", other))
		require.NoError(t, db.QueryRow("SELECT COUNT(*) FROM other").Scan(new(int)))
		require.ErrorContains(t, db.Migrate(t.Context(), "counter", other), "is at version 2, and this program knows 1")
	})
}

func startAndCount(t *testing.T, url string, times int) error {
	db, err := sqldb.Open(t.Context(), url)
	if err != nil {
		return err
	}
	defer db.Close()
	err = db.Migrate(t.Context(), "counter", counterMigrations())
	for ; times > 0 && err == nil; times-- {
		err = db.Tx(t.Context(), func(tx *sql.Tx) error {
			var value int
			if err := tx.QueryRow("UPDATE counter SET value = value RETURNING value").Scan(&value); err != nil {
				return err
			}
			_, err := tx.Exec("UPDATE counter SET value = $1", value+1)
			return err
		})
	}
	return err
}

func TestASQLitePathMayHoldAnyCharacter(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new dir?#%41", "state.db")
	require.NoError(t, sqltest.Open(t, "sqlite://"+path).Migrate(t.Context(), "counter", counterMigrations()))
	require.FileExists(t, path)
}

func TestABadURLIsNotQuoted(t *testing.T) {
	for _, url := range []string{
		"", "mysql://me:hunter2@127.0.0.1/db", "postgres://me:hunter2@127.0.0.1:port/db",
		"user=me password=hunter2", "host=127.0.0.1 dbname=hunter2", "postgres:/me:hunter2@127.0.0.1/db",
	} {
		_, err := sqldb.Open(t.Context(), url)
		require.Equal(t, fault.Usage, fault.ClassOf(err), url)
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func TestCheckingSQLiteCreatesNothing(t *testing.T) {
	path := sqltest.SQLiteURL(t)
	_, err := sqldb.Check(t.Context(), path)
	require.NoError(t, err)
	require.NoFileExists(t, path)
	_, err = sqldb.Check(t.Context(), filepath.Dir(path))
	require.ErrorContains(t, err, "is not a file")
}
