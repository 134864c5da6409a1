package store

import (
	"database/sql"
	"time"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/sqldb"
)

const commitRetention = 24 * time.Hour

// AddCommit records that a commit has landed on a table, or may have.
func (tx Tx) AddCommit(table *seracv1.TableIdentity, now time.Time) error {
	return tx.exec(`INSERT INTO commits (owner, commit_time) VALUES ($1, $2)`, SubjectOf(table), instant(now))
}

// CommitsSince returns when Serac committed to a table after a time, the oldest first. It remembers a day.
func (r Reader) CommitsSince(table *seracv1.TableIdentity, since time.Time) ([]time.Time, error) {
	return all(r, func(rows *sql.Rows) (time.Time, error) {
		when, err := sqldb.Column[sql.NullInt64](rows)
		return timeOf(when), err
	}, `SELECT commit_time FROM commits WHERE owner = $1 AND commit_time > $2 ORDER BY commit_time`, SubjectOf(table), since.UnixMicro())
}
