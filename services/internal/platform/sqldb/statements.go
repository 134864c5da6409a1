package sqldb

import (
	"context"
	"database/sql/driver"
	"errors"
)

// Enough for the statements of a run. Those that are built for one use soon make room.
const keptStatements = 256

// preparing makes SQLite connections that keep their statements, since most take longer to parse than to run.
// PostgreSQL's driver does that by itself.
type preparing struct{ driver.Connector }

type sqliteConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.SessionResetter
	driver.Validator
}

type sqliteStatement interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

func (p preparing) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := p.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return &preparingConn{sqliteConn: conn.(sqliteConn), idle: map[string]sqliteStatement{}}, nil
}

// preparingConn has no ExecContext or QueryContext, so database/sql prepares every statement, and closes it when its
// rows are closed.
type preparingConn struct {
	sqliteConn
	// idle lacks the statements in use, so that a query can run within itself.
	idle map[string]sqliteStatement
}

func (c *preparingConn) Prepare(query string) (driver.Stmt, error) {
	statement, isKept := c.idle[query]
	if delete(c.idle, query); !isKept {
		prepared, err := c.sqliteConn.Prepare(query)
		if err != nil {
			return nil, err
		}
		statement = prepared.(sqliteStatement)
	}
	return lent{sqliteStatement: statement, conn: c, query: query}, nil
}

func (c *preparingConn) Close() error { return errors.Join(c.forget(), c.sqliteConn.Close()) }

func (c *preparingConn) forget() (err error) {
	for _, statement := range c.idle {
		err = errors.Join(err, statement.Close())
	}
	clear(c.idle)
	return err
}

// lent is a statement that goes back to its connection.
type lent struct {
	sqliteStatement
	conn  *preparingConn
	query string
}

func (l lent) Close() (err error) {
	if l.conn.idle[l.query] != nil {
		return l.sqliteStatement.Close()
	}
	if len(l.conn.idle) == keptStatements {
		err = l.conn.forget()
	}
	l.conn.idle[l.query] = l.sqliteStatement
	return err
}
