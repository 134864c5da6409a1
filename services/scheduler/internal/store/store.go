// Package store holds all of the scheduler's state, and all of its SQL. It decides nothing.
//
// A transaction that changes a run, its tasks or its plan starts with LockRun, and locks a table or a lot only after that.
package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"embed"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/serac-lakehouse/serac/services/internal/platform/sqldb"
)

//go:embed migrations
var migrations embed.FS

// Store is the scheduler's database.
type Store struct {
	db *sqldb.DB
}

// New brings the database's schema up to date.
func New(ctx context.Context, db *sqldb.DB) (*Store, error) {
	if err := db.Migrate(ctx, "scheduler", migrations); err != nil {
		return nil, err
	}
	return &Store{db: db}, nil
}

// Reader makes queries under one context. A look-up that finds nothing returns nil.
type Reader struct {
	ctx context.Context
	db  sqldb.Querier
}

// Tx is a transaction.
type Tx struct{ Reader }

// Read returns a Reader outside any transaction.
func (s *Store) Read(ctx context.Context) Reader { return Reader{ctx: ctx, db: s.db} }

// Write runs change in a transaction, and commits unless it fails.
func (s *Store) Write(ctx context.Context, change func(Tx) error) error {
	return s.db.Tx(ctx, func(tx *sql.Tx) error { return change(Tx{Reader{ctx: ctx, db: tx}}) })
}

// NewID returns 130 random bits as text.
func NewID() string { return strings.ToLower(rand.Text()) }

func all[T any](r Reader, scan func(*sql.Rows) (T, error), query string, args ...any) ([]T, error) {
	return sqldb.Collect(r.ctx, r.db, scan, query, args...)
}

// first returns the zero value when there is no row.
func first[T any](r Reader, scan func(*sql.Rows) (T, error), query string, args ...any) (value T, err error) {
	values, err := all(r, scan, query, args...)
	if len(values) > 0 {
		value = values[0]
	}
	return value, err
}

// counts reads rows of a key and a number.
func counts[K comparable](r Reader, query string) (map[K]int64, error) {
	byKey := map[K]int64{}
	_, err := all(r, func(rows *sql.Rows) (key K, err error) {
		var count int64
		err = rows.Scan(&key, &count)
		byKey[key] = count
		return key, err
	}, query)
	return byKey, err
}

func (tx Tx) exec(query string, args ...any) error {
	_, err := tx.db.ExecContext(tx.ctx, query, args...)
	return err
}

// insert adds rows, many to a statement, in place of the %s in query.
func (tx Tx) insert(query string, rows [][]any) error {
	for batch := range slices.Chunk(rows, 32) {
		var tuples []string
		var args []any
		for _, row := range batch {
			placeholders := make([]string, len(row))
			for i := range row {
				placeholders[i] = fmt.Sprintf("$%d", len(args)+i+1)
			}
			tuples = append(tuples, "("+strings.Join(placeholders, ", ")+")")
			args = append(args, row...)
		}
		if err := tx.exec(fmt.Sprintf(query, strings.Join(tuples, ", ")), args...); err != nil {
			return err
		}
	}
	return nil
}

// listOf returns the placeholders and the arguments of a query whose only parameters are a list.
func listOf(values []string) (list string, args []any) {
	placeholders := make([]string, len(values))
	for i, value := range values {
		placeholders[i], args = fmt.Sprintf("$%d", i+1), append(args, value)
	}
	return strings.Join(placeholders, ", "), args
}

// instant stores the zero time as NULL.
func instant(t time.Time) sql.NullInt64 {
	return sql.NullInt64{Int64: t.UnixMicro(), Valid: !t.IsZero()}
}

func timeOf(column sql.NullInt64) time.Time {
	if !column.Valid {
		return time.Time{}
	}
	return time.UnixMicro(column.Int64)
}

// decode reads a message from a column, and NULL as nil.
func decode[M any, P interface {
	*M
	proto.Message
}](column []byte) (P, error) {
	if column == nil {
		return nil, nil
	}
	message := P(new(M))
	return message, proto.Unmarshal(column, message)
}

// scanMessage reads a row whose one column is a message.
func scanMessage[M any, P interface {
	*M
	proto.Message
}](rows *sql.Rows) (P, error) {
	column, err := sqldb.Column[[]byte](rows)
	if err != nil {
		return nil, err
	}
	return decode[M, P](column)
}

// prefixEnd is above every name that starts with prefix.
func prefixEnd(prefix string) string { return prefix + "\U0010FFFF" }
