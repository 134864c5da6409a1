package sqldb

import (
	"context"
	"database/sql"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// schemaLockKey spells "serac".
const schemaLockKey = 0x7365726163

type postgres struct{}

func openPostgres(ctx context.Context, url string) (*DB, error) {
	settings, err := pgx.ParseConfig(url)
	if err != nil {
		// The parser's message quotes the URL, and cannot always find the password in a malformed one.
		return nil, fault.New(fault.Usage, "the database URL is not valid").
			WithRemedy("Write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE, with special characters percent-encoded.")
	}
	if settings.ConnectTimeout == 0 {
		settings.ConnectTimeout = 10 * time.Second
	}
	// A replica that is paused in mid-transaction must not hold its row locks for ever.
	pool := stdlib.OpenDB(*settings, stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, "SET idle_in_transaction_session_timeout = '60s'")
		return err
	}))
	pool.SetMaxOpenConns(16)
	pool.SetMaxIdleConns(16)
	if err := pool.PingContext(ctx); err != nil {
		_ = pool.Close()
		return nil, fault.New(fault.Transient, "connect to PostgreSQL: %w", err).
			WithRemedy("Check that the server is running and that the database URL is right.")
	}
	return &DB{DB: pool, dialect: postgres{}}, nil
}

func (postgres) name() string { return "postgres" }

func (postgres) lockSchema(ctx context.Context, pool *sql.DB) (func(), error) {
	conn, err := pool.Conn(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := conn.ExecContext(ctx, "SELECT pg_advisory_lock($1)", schemaLockKey); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return func() {
		_, _ = conn.ExecContext(context.WithoutCancel(ctx), "SELECT pg_advisory_unlock($1)", schemaLockKey)
		_ = conn.Close()
	}, nil
}

func (postgres) admitWriter(ctx context.Context) (func(), error) { return func() {}, ctx.Err() }
