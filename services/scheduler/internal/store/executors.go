package store

import (
	"time"

	"google.golang.org/protobuf/proto"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
)

// Executors returns those that were last seen after a time, as they described themselves.
func (r Reader) Executors(after time.Time) ([]*seracv1.Executor, error) {
	return all(r, scanMessage[seracv1.Executor], `SELECT view FROM executors WHERE seen_time > $1`, after.UnixMicro())
}

// SaveExecutor adds an executor to the list, or brings it up to date.
func (tx Tx) SaveExecutor(executor *seracv1.Executor) error {
	view, err := proto.Marshal(executor)
	if err != nil {
		return err
	}
	return tx.exec(`INSERT INTO executors (name, seen_time, view) VALUES ($1, $2, $3)
		ON CONFLICT (name) DO UPDATE SET seen_time = excluded.seen_time, view = excluded.view`, executor.Name, executor.LastSeenTime.AsTime().UnixMicro(), view)
}

// DeleteExecutor takes an executor off the list.
func (tx Tx) DeleteExecutor(name string) error {
	return tx.exec(`DELETE FROM executors WHERE name = $1`, name)
}

// ForgetExecutors deletes those that were last seen by a time.
func (tx Tx) ForgetExecutors(until time.Time) error {
	return tx.exec(`DELETE FROM executors WHERE seen_time <= $1`, until.UnixMicro())
}
