package sqldb

import (
	"context"
	"database/sql"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	modernc "modernc.org/sqlite"
)

// With a write-ahead log at this level a commit costs no fsync. A power cut can lose the last commits, but never
// part of one. Transactions take the write lock as they begin, since upgrading to it later fails without waiting.
const sqliteOptions = "_txlock=immediate&_pragma=busy_timeout(30000)&_pragma=synchronous(NORMAL)&_pragma=foreign_keys(ON)"

type sqlite struct {
	path string
	// writer queues this process's transactions, which SQLite itself would do by sleeping.
	writer turnstile
}

func openSQLite(ctx context.Context, path string) (*DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, fmt.Errorf("create the database's directory: %w", err)
	}
	source := url.URL{Scheme: "file", Path: filepath.ToSlash(path), RawQuery: sqliteOptions}
	connector, err := modernc.NewConnector(source.String())
	if err != nil {
		return nil, err
	}
	pool := sql.OpenDB(preparing{connector})
	pool.SetMaxOpenConns(8)
	pool.SetMaxIdleConns(8)
	file := sqlite{path: path, writer: make(turnstile, 1)}
	if err := file.useWriteAheadLog(ctx, pool); err != nil {
		_ = pool.Close()
		return nil, fmt.Errorf("open the database %s: %w", path, err)
	}
	return &DB{DB: pool, dialect: file}, nil
}

// useWriteAheadLog takes the schema lock because a change of journal mode ignores the busy timeout.
func (s sqlite) useWriteAheadLog(ctx context.Context, pool *sql.DB) error {
	_, unlock, err := s.lockSchema(ctx, pool)
	if err != nil {
		return err
	}
	defer unlock()
	_, err = pool.ExecContext(ctx, "PRAGMA journal_mode = WAL")
	return err
}

func (sqlite) name() string { return "sqlite3" }

func (s sqlite) lockSchema(ctx context.Context, pool *sql.DB) (*sql.DB, func(), error) {
	lock := flock.New(s.path + "-schema")
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return nil, nil, err
	}
	return pool, func() { _ = lock.Unlock() }, nil
}

func (s sqlite) admitWriter(ctx context.Context) (func(), error) { return s.writer.enter(ctx) }
