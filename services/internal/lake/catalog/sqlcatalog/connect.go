package sqlcatalog

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite" // Registers the driver.

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

const (
	connectTimeout = 10 * time.Second
	maxConnections = 8
)

func connect(ctx context.Context, uri string) (*sql.DB, error) {
	db, err := openDatabase(uri)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(maxConnections)
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	if err := db.PingContext(ctx); err != nil {
		return nil, fault.New(fault.Transient, "connect to the catalog's database: %w", errors.Join(err, db.Close())).
			WithRemedy("Check the catalog's uri, and that the database is up.")
	}
	return db, nil
}

func openDatabase(uri string) (*sql.DB, error) {
	scheme, rest, _ := strings.Cut(strings.TrimPrefix(uri, "jdbc:"), ":")
	switch dialect, _, _ := strings.Cut(scheme, "+"); dialect {
	case "sqlite":
		// SQLAlchemy's sqlite:///a.db is relative, and sqlite:////a.db absolute.
		path, _, _ := strings.Cut(strings.TrimPrefix(rest, "///"), "?")
		if _, err := os.Stat(path); err != nil {
			return nil, fault.New(fault.Failed, "open the catalog's database: %w", err).
				WithRemedy("Check the catalog's uri. An absolute path takes four slashes: sqlite:////data/catalog.db.")
		}
		return sql.Open("sqlite", "file:"+url.PathEscape(path)+"?mode=rw&_pragma=busy_timeout(10000)")
	case "postgresql", "postgres":
		config, err := pgx.ParseConfig("postgres:" + rest)
		if err != nil {
			// The parser's error may quote the password.
			return nil, fault.New(fault.Usage, "the catalog's uri is not of the form postgresql://user:password@host:port/database")
		}
		return stdlib.OpenDB(*config), nil
	default:
		return nil, fault.New(fault.Usage, "a SQL catalog's uri must start with sqlite: or postgresql:")
	}
}
