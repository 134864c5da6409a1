package hivecatalog

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/wait"
)

// Values of Hive's LockType, LockLevel, DataOperationType and LockState.
const (
	exclusive     int32 = 3
	wholeTable    int32 = 2
	noTransaction int32 = 6
	acquired      int32 = 1
	waiting       int32 = 2
)

const (
	agentPrefix    = "serac-"
	firstLockPause = 20 * time.Millisecond
	// A lock is granted only when its owner asks, so those behind us wait out our pause too.
	longestLockPause = 500 * time.Millisecond
	cleanupTimeout   = 30 * time.Second
	// abandonedAfter is a number of missed heartbeats. By default they make Hive's own timeout of 5 minutes.
	abandonedAfter = 5
)

// lock is the exclusive lock on a table that Java and PyIceberg take for a commit.
type lock struct {
	metastore client
	name      catalog.Name
	// agent tells this lock from all others, should the answer with its id be lost.
	agent       string
	id          int64
	stopBeating context.CancelFunc
}

// lock returns once the lock is held. On failure it leaves no request in the metastore's queue.
func (c *Catalog) lock(ctx context.Context, name catalog.Name) (*lock, error) {
	if err := c.client.pace.Wait(ctx); err != nil {
		return nil, err
	}
	beating, stop := context.WithCancel(context.WithoutCancel(ctx))
	l := &lock{metastore: c.client.unpaced(), name: name, agent: agentPrefix + uuid.NewString(), stopBeating: stop}
	if err := l.acquire(ctx, c.settings); err != nil {
		l.release(ctx)
		return nil, fmt.Errorf("lock the table: %w", err)
	}
	go func() {
		for wait.For(beating, c.settings.heartbeatInterval) == nil {
			_ = l.confirm(beating) // The commit confirms for itself.
		}
	}()
	return l, nil
}

func (l *lock) acquire(ctx context.Context, settings settings) error {
	host, _ := os.Hostname() // It only tells people whose lock it is.
	component := record{1: exclusive, 2: wholeTable, 3: l.name.Namespace[0], 4: l.name.Table, 6: noTransaction}
	// If we stopped listening, the lock could be made after we had looked for it to free it.
	result, err := l.metastore.send(context.WithoutCancel(ctx), "lock",
		record{1: record{1: listOf(component), 3: cmp.Or(settings.user, "serac"), 4: cmp.Or(host, "unknown"), 5: l.agent}})
	response := get[record](result, 0)
	l.id = get[int64](response, 1)
	deadline := time.Now().Add(settings.lockTimeout)
	for pause := firstLockPause; err == nil && get[int32](response, 2) == waiting; pause = min(2*pause, longestLockPause) {
		if time.Now().After(deadline) {
			return fault.New(fault.Transient, "another writer has held its lock for over %s%s", settings.lockTimeout, l.holder(ctx)).
				WithRemedy("If that writer is gone, remove its lock from the metastore.")
		}
		if pause == longestLockPause {
			l.freeAbandoned(ctx, abandonedAfter*settings.heartbeatInterval)
		}
		if err = wait.For(ctx, min(pause, settings.heartbeatInterval)); err == nil {
			response, err = ask[record](ctx, l.metastore, "check_lock", record{1: record{1: l.id}}) // It counts as a heartbeat.
		}
	}
	if state := get[int32](response, 2); err == nil && state != acquired {
		return fault.New(fault.Transient, "the metastore did not grant the lock: its state is %d", state)
	}
	return err
}

// confirm renews the lock, and fails if it has lapsed.
func (l *lock) confirm(ctx context.Context) error {
	if _, err := l.metastore.repeat(ctx, "heartbeat", record{1: record{1: l.id}}); err != nil {
		return fmt.Errorf("keep the table's lock: %w", err)
	}
	return nil
}

// release reports no failure, which would say nothing of the commit. The metastore or a later Serac frees what is left.
func (l *lock) release(ctx context.Context) {
	l.stopBeating()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	if l.id != 0 {
		l.unlock(ctx, l.id)
		return
	}
	for _, queued := range l.queue(ctx) {
		if queued.agent == l.agent {
			l.unlock(ctx, queued.id)
		}
	}
}

func (l *lock) unlock(ctx context.Context, id int64) {
	_, _ = l.metastore.repeat(ctx, "unlock", record{1: record{1: id}})
}

// freeAbandoned frees the locks of Serac processes that died. Many metastores never time a lock out, and it would stop
// the table's writers for good. Silence is measured against our own heartbeat, so by the metastore's clock alone.
func (l *lock) freeAbandoned(ctx context.Context, silence time.Duration) {
	queue := l.queue(ctx)
	own := slices.IndexFunc(queue, func(queued queuedLock) bool { return queued.id == l.id })
	for _, queued := range queue {
		if own >= 0 && queued.isSeracs() && queued.heartbeatMs > 0 &&
			queue[own].heartbeatMs-queued.heartbeatMs > silence.Milliseconds() {
			l.unlock(ctx, queued.id)
		}
	}
}

func (l *lock) holder(ctx context.Context) string {
	for _, queued := range l.queue(ctx) {
		if queued.state == acquired {
			return fmt.Sprintf(" (lock %d, of %s on %s)", queued.id, queued.user, queued.host)
		}
	}
	return ""
}

type queuedLock struct {
	id, heartbeatMs   int64
	state             int32
	user, host, agent string
}

// isSeracs goes by the whole agent, since that of a Hive query starts with its user's name.
func (q queuedLock) isSeracs() bool {
	id, hasPrefix := strings.CutPrefix(q.agent, agentPrefix)
	return hasPrefix && uuid.Validate(id) == nil
}

// queue lists the table's locks, held or waiting, or none if the metastore does not answer.
func (l *lock) queue(ctx context.Context) (queue []queuedLock) {
	response, _ := ask[record](ctx, l.metastore, "show_locks", record{1: record{1: l.name.Namespace[0], 2: l.name.Table}})
	for _, r := range itemsOf[record](get[list](response, 1)) {
		queue = append(queue, queuedLock{
			id: get[int64](r, 1), state: get[int32](r, 5), heartbeatMs: get[int64](r, 8),
			user: get[string](r, 10), host: get[string](r, 11), agent: get[string](r, 13),
		})
	}
	return queue
}
