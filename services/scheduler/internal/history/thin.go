package history

import (
	"context"
	"log/slog"
	"time"

	"github.com/serac-lakehouse/serac/services/internal/platform/wait"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

const thinningInterval = 15 * time.Minute

// tier says how long points stay in it. Then the worst of each table's in a bucket goes on to the next, if there is one.
type tier struct{ age, bucket time.Duration }

var tiers = []tier{
	{age: policy.Day, bucket: time.Hour},
	{age: 14 * policy.Day, bucket: policy.Day},
	{age: 400 * policy.Day, bucket: policy.Day},
}

// KeepThin thins the history now and then, until ctx ends.
func KeepThin(ctx context.Context, state *store.Store, now func() time.Time, log *slog.Logger) {
	wait.Repeat(ctx, thinningInterval, func() {
		if err := thin(ctx, state, now()); err != nil && ctx.Err() == nil {
			log.Warn("cannot thin the health history", "error", err)
		}
	})
}

// thin works in small transactions, so that scans never wait long for it.
func thin(ctx context.Context, state *store.Store, now time.Time) error {
	for level, tier := range tiers {
		// Only whole buckets are thinned.
		end := now.Add(-tier.age).Truncate(tier.bucket)
		for {
			points, err := state.Read(ctx).OldestPoints(level, end)
			if err != nil {
				return err
			}
			if len(points) == 0 {
				break
			}
			if err := state.Write(ctx, func(tx store.Tx) error { return thinBuckets(tx, level, points) }); err != nil {
				return err
			}
		}
	}
	return nil
}

func thinBuckets(tx store.Tx, level int, points []*store.PointHead) (err error) {
	width, done := tiers[level].bucket, map[store.PointHead]bool{}
	for _, point := range points {
		bucket := store.PointHead{Owner: point.Owner, Time: point.Time.Truncate(width)}
		switch {
		case done[bucket]:
		case level == len(tiers)-1:
			err = tx.ForgetPoints(bucket.Owner, bucket.Time.Add(width))
		default:
			err = tx.KeepWorstPoint(bucket.Owner, bucket.Time, bucket.Time.Add(width), level+1)
		}
		if err != nil {
			return err
		}
		done[bucket] = true
	}
	return nil
}
