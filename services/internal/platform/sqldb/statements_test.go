package sqldb_test

import (
	"database/sql"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/serac-lakehouse/serac/services/internal/platform/sqldb"
	"github.com/serac-lakehouse/serac/services/internal/platform/sqldb/sqltest"
)

func TestAStatementRunsWithinItselfAfterAFailureAndAmongManyOthers(t *testing.T) {
	const insert, above = "INSERT INTO numbers VALUES ($1)", "SELECT n FROM numbers WHERE n > $1 ORDER BY n"
	ctx := t.Context()
	require.NoError(t, sqltest.SQLite(t).Tx(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, "CREATE TABLE numbers (n BIGINT PRIMARY KEY)")
		require.NoError(t, err)
		for i, n := range []int{1, 1, 2, 3} {
			_, err := tx.ExecContext(ctx, insert, n)
			require.Equal(t, i == 1, err != nil)
		}
		for range 2 {
			greater, err := sqldb.Collect(ctx, tx, func(rows *sql.Rows) ([]int, error) {
				n, err := sqldb.Column[int](rows)
				require.NoError(t, err)
				for other := range 100 {
					_, err := tx.ExecContext(ctx, fmt.Sprintf("SELECT %d, %d", n, other))
					require.NoError(t, err)
				}
				return sqldb.Collect(ctx, tx, sqldb.Column[int], above, n)
			}, above, 0)
			require.NoError(t, err)
			require.Equal(t, [][]int{{2, 3}, {3}, nil}, greater)
		}
		return nil
	}))
}
