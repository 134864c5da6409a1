// Package sqldb opens and migrates the database that a service keeps its state in: SQLite or PostgreSQL.
//
// One query text serves both when it uses $1 placeholders, the column types TEXT, BIGINT, BOOLEAN and BYTEA,
// ON CONFLICT and RETURNING.
package sqldb

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// DB is a pool of connections. Read from it directly, and write through Tx.
type DB struct {
	*sql.DB
	dialect dialect
}

// dialect holds what differs between the databases.
type dialect interface {
	// name is the dialect's name in goose and in the names of migrations.
	name() string
	// lockSchema excludes every other process that migrates the database.
	lockSchema(ctx context.Context, pool *sql.DB) (unlock func(), err error)
	// admitWriter waits until a transaction may begin.
	admitWriter(ctx context.Context) (done func(), err error)
}

// Querier is a database or a transaction.
type Querier interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// Open connects to a postgres:// URL, or opens the SQLite file at a path or sqlite:// URL, creating it if need be.
func Open(ctx context.Context, url string) (*DB, error) {
	scheme, rest, hasScheme := strings.Cut(url, "://")
	switch {
	case url == "":
		return nil, fault.New(fault.Usage, "no database is configured")
	case !hasScheme && strings.Contains(url, "password="):
		return nil, fault.New(fault.Usage, "the database is given as keywords").WithRemedy("Use a postgres:// URL.")
	case !hasScheme:
		return openSQLite(ctx, url)
	case scheme == "sqlite":
		return openSQLite(ctx, rest)
	case scheme == "postgres" || scheme == "postgresql":
		return openPostgres(ctx, url)
	default:
		return nil, fault.New(fault.Usage, "databases of the kind %q are not supported", scheme).
			WithRemedy("Use a file's path, a sqlite:// URL or a postgres:// URL.")
	}
}

// Tx runs change in a transaction, and commits unless it fails. SQLite runs one at a time. PostgreSQL reads
// committed rows, so a change that depends on a row must lock it first, as UPDATE ... RETURNING does.
func (db *DB) Tx(ctx context.Context, change func(tx *sql.Tx) error) error {
	done, err := db.dialect.admitWriter(ctx)
	if err != nil {
		return err
	}
	defer done()
	// A cancelled transaction would roll back in the background, after the next writer has been admitted.
	tx, err := db.BeginTx(context.WithoutCancel(ctx), nil)
	if err != nil {
		return fault.New(fault.Transient, "begin a transaction: %w", err)
	}
	defer func() { _ = tx.Rollback() }()
	if err := change(tx); err != nil {
		return classify(err)
	}
	return classify(tx.Commit())
}

// Collect runs a query and reads each of its rows with scan.
func Collect[T any](ctx context.Context, from Querier, scan func(*sql.Rows) (T, error), query string, args ...any) ([]T, error) {
	rows, err := from.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, classify(err)
	}
	defer rows.Close()
	var values []T
	for rows.Next() {
		value, err := scan(rows)
		if err != nil {
			return nil, fmt.Errorf("read a row: %w", err)
		}
		values = append(values, value)
	}
	return values, classify(rows.Err())
}

// Column is a scan function for rows of one column.
func Column[T any](rows *sql.Rows) (value T, err error) {
	err = rows.Scan(&value)
	return value, err
}

// classify marks lost connections, deadlocks and server shutdowns as worth another try.
func classify(err error) error {
	_, passing := errors.AsType[*net.OpError](err)
	passing = passing || errors.Is(err, driver.ErrBadConn) || errors.Is(err, io.ErrUnexpectedEOF)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		class := refusal.Code[:min(2, len(refusal.Code))]
		passing = class == "08" || class == "40" || class == "57"
	}
	if passing {
		return fault.New(fault.Transient, "database: %w", err)
	}
	return err
}
