package sqldb

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/wait"
)

const (
	maxTries = 10
	// retryStep is how much the longest pause grows with each try.
	retryStep = 10 * time.Millisecond
)

// Tx runs change in a transaction, and commits unless it fails. SQLite runs one at a time. PostgreSQL reads
// committed rows, so a change that depends on a row must lock it first, as UPDATE ... RETURNING does.
//
// After a deadlock, a serialisation failure or a lost connection, change is run again. So it must start afresh
// whatever it gathers, and leave what it is given as it was. A commit that got no answer is never repeated.
func (db *DB) Tx(ctx context.Context, change func(tx *sql.Tx) error) error {
	for try := 1; ; try++ {
		again, err := db.try(ctx, change)
		if !again || try == maxTries {
			return classify(err)
		}
		if wait.For(ctx, rand.N(time.Duration(try)*retryStep)) != nil {
			return classify(err)
		}
	}
}

func (db *DB) try(ctx context.Context, change func(tx *sql.Tx) error) (again bool, err error) {
	done, err := db.dialect.admitWriter(ctx)
	if err != nil {
		return false, err
	}
	defer done()
	// A cancelled transaction would roll back in the background, after the next writer has been admitted.
	tx, err := db.BeginTx(context.WithoutCancel(ctx), nil)
	if err != nil {
		return isLost(err), fault.New(fault.Transient, "begin a transaction: %w", err)
	}
	defer func() { _ = tx.Rollback() }()
	if err := change(tx); err != nil {
		return isConflict(err) || isLost(err), err
	}
	err = tx.Commit()
	return isConflict(err), err
}

func hasCode(err error, prefixes ...string) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(refusal.Code, prefix) })
}

func isConflict(err error) bool { return hasCode(err, "40001", "40P01") }

// isLost is true of a connection that broke or was ended by the server, and not of one that could not be made.
func isLost(err error) bool {
	if _, refused := errors.AsType[*pgconn.ConnectError](err); refused || pgconn.Timeout(err) {
		return false
	}
	_, broken := errors.AsType[*net.OpError](err)
	return broken || errors.Is(err, driver.ErrBadConn) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, pgconn.ErrConnClosed) ||
		hasCode(err, "08", "57P", "25P03")
}

// classify marks as worth another try whatever says more about the server than about the request.
func classify(err error) error {
	if _, classed := errors.AsType[*fault.Error](err); classed || err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	_, refused := errors.AsType[*pgconn.ConnectError](err)
	// The codes are those of a lack of resources, a cancelled statement, a wait for a lock, and a standby.
	if refused || isLost(err) || isConflict(err) || pgconn.Timeout(err) || hasCode(err, "53", "57", "55P03", "25006") {
		return fault.New(fault.Transient, "database: %w", err)
	}
	return err
}

// turnstile admits as many as its capacity.
type turnstile chan struct{}

func (t turnstile) enter(ctx context.Context) (leave func(), err error) {
	select {
	case t <- struct{}{}:
		return func() { <-t }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
