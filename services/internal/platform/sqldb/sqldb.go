// Package sqldb opens and migrates the database that a service keeps its state in: SQLite or PostgreSQL.
//
// One query text serves both when it uses $1 placeholders, the column types TEXT, BIGINT, BOOLEAN and BYTEA,
// ON CONFLICT and RETURNING.
package sqldb

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"regexp"
	"strings"
	"time"

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/wait"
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
	// lockSchema excludes every other process that migrates the database, and returns the pool to migrate through.
	lockSchema(ctx context.Context, pool *sql.DB) (locked *sql.DB, unlock func(), err error)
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
	path, err := sqlitePath(url)
	switch {
	case err != nil:
		return nil, err
	case path != "":
		return openSQLite(ctx, path)
	default:
		return openPostgres(ctx, url)
	}
}

// Await repeats a service's opening of its database for as long as the server is down or still starting.
func Await[T any](ctx context.Context, log *slog.Logger, open func() (T, error)) (T, error) {
	note := fault.FirstLogger(log, "waiting for the database")
	for {
		opened, err := open()
		if !fault.Is(err, fault.Transient) {
			return opened, err
		}
		note(ctx, err)
		if err := wait.For(ctx, 500*time.Millisecond); err != nil {
			return opened, err
		}
	}
}

// meantForPostgres fits what would otherwise pass for a file's name, and give each replica a database of its own.
var meantForPostgres = regexp.MustCompile(`^postgres(ql)?:|password=|(^|\s)(host|hostaddr|dbname|user|service) *=`)

// sqlitePath is empty for a URL of PostgreSQL's.
func sqlitePath(url string) (string, error) {
	const remedy = "Use a file's path, a sqlite:// URL or a postgres:// URL."
	scheme, rest, hasScheme := strings.Cut(url, "://")
	switch {
	case url == "" || url == "sqlite://":
		return "", fault.New(fault.Usage, "no database is configured").WithRemedy(remedy)
	case !hasScheme && meantForPostgres.MatchString(url):
		return "", fault.New(fault.Usage, "the database is given as keywords, or as a URL that lacks its //").WithRemedy("Use a postgres:// URL.")
	case !hasScheme:
		return url, nil
	case scheme == "sqlite":
		return rest, nil
	case scheme == "postgres" || scheme == "postgresql":
		return "", nil
	default:
		return "", fault.New(fault.Usage, "databases of the kind %q are not supported", scheme).WithRemedy(remedy)
	}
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
			return nil, classify(fmt.Errorf("read a row: %w", err))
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
