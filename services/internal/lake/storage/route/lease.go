package route

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/serac-lakehouse/serac/services/internal/platform/wait"
)

const (
	renewalMargin = 5 * time.Minute
	// renewalPause spares a catalog that is down, or that keeps handing out the same dying credentials.
	renewalPause = time.Second
)

// lease keeps one table's access fresh. It starts no goroutine and no timer, so an idle table costs only its strings.
type lease struct {
	renew   Renew
	current atomic.Pointer[term]
	// turn is a lock that a waiter can give up on. It guards failure and failedAt.
	turn     chan struct{}
	failure  error
	failedAt time.Time
}

// term is the access between two renewals.
type term struct {
	Access
	renewAt, expiresAt time.Time
	// firmUntil is the soonest that it is replaced, even if the store refuses it.
	firmUntil time.Time
	// clients holds what was made from this access, so that requests do not parse properties.
	clients sync.Map
}

func newLease(access Access, renew Renew) *lease {
	made := &lease{renew: renew, turn: make(chan struct{}, 1)}
	made.current.Store(newTerm(access, 0))
	return made
}

func newTerm(access Access, atLeast time.Duration) *term {
	begun := &term{Access: access, expiresAt: access.expiry(), firmUntil: time.Now().Add(atLeast)}
	if !begun.expiresAt.IsZero() {
		left := time.Until(begun.expiresAt)
		// Round drops the monotonic reading, which stands still while a machine sleeps.
		begun.renewAt = time.Now().Add(max(left-renewalMargin, left/2, atLeast)).Round(0)
	}
	return begun
}

// get returns access that has not expired, as far as it says.
func (l *lease) get(ctx context.Context) (*term, error) {
	held := l.current.Load()
	if l.renew == nil || held.renewAt.IsZero() || time.Now().Before(held.renewAt) {
		return held, nil
	}
	// While the old credentials last, one caller renews them and the others carry on.
	if time.Now().Before(held.expiresAt) && len(l.turn) > 0 {
		return held, nil
	}
	if err := l.replace(ctx, held); err != nil && !time.Now().Before(held.expiresAt) {
		return nil, err
	}
	return l.current.Load(), nil
}

// replaceRefused renews a term that the store has refused. That may be for want of a permission, and then every request comes here.
func (l *lease) replaceRefused(ctx context.Context, refused *term) error {
	if err := wait.For(ctx, time.Until(refused.firmUntil)); err != nil {
		return err
	}
	return l.replace(ctx, refused)
}

// replace renews a term, once for all who found it stale.
func (l *lease) replace(ctx context.Context, stale *term) error {
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if l.current.Load() != stale {
		return nil
	}
	if l.failure != nil && time.Since(l.failedAt) < renewalPause {
		return l.failure
	}
	access, err := l.renew(ctx)
	if err != nil {
		err = fmt.Errorf("renew the table's storage credentials: %w", err)
		if ctx.Err() == nil {
			l.failure, l.failedAt = err, time.Now()
		}
		return err
	}
	l.failure = nil
	l.current.Store(newTerm(access, renewalPause))
	return nil
}
