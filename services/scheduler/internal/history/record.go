// Package history keeps each table's past health, under its UUID, so that it follows a rename.
package history

import (
	"hash/fnv"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

// heartbeat is how long health that stays the same goes unrecorded.
const heartbeat = time.Hour

// Record notes the health of a table that has just been scanned, if it is news.
func Record(tx store.Tx, table *seracv1.Table, now time.Time) error {
	health := table.GetHealth()
	if health == nil {
		return nil
	}
	point := &seracv1.HealthPoint{Score: health.Score, Status: health.Status, Signals: health.Signals}
	digest, err := digestOf(point)
	if err != nil {
		return err
	}
	head := store.PointHead{Owner: store.SubjectOf(table.Identity), Time: now.Truncate(time.Microsecond), Digest: digest}
	last, err := tx.LastPoint(head.Owner)
	if err != nil || last != nil && last.Digest == digest && now.Sub(last.Time) < heartbeat {
		return err
	}
	point.ScanTime = timestamppb.New(head.Time)
	return tx.AddPoint(head, point)
}

func digestOf(point *seracv1.HealthPoint) (int64, error) {
	if point = proto.CloneOf(point); point.Signals != nil {
		// It drifts with the clock while the table stands still.
		point.Signals.CommitsPerHour = 0
	}
	encoded, err := proto.MarshalOptions{Deterministic: true}.Marshal(point)
	hash := fnv.New64a()
	hash.Write(encoded)
	return int64(hash.Sum64()), err
}
