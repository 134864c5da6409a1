package layouts

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/wait"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/telemetry/internal/advise"
)

const (
	tick = 10 * time.Second
	// Tables that were queried within busyWindow are looked at on every tick, and the rest every quietInterval.
	busyWindow    = 5 * time.Minute
	quietWindow   = 30 * 24 * time.Hour
	quietInterval = 15 * time.Minute
	// claimTime bounds the work on a table, and is also the wait after a lasting failure.
	claimTime = 10 * time.Minute
	// A table rests for restRatio times as long as its advice took, within these bounds.
	restRatio         = 200
	minRest, maxRest  = time.Minute, 6 * time.Hour
	restWhileTooEarly = 30 * time.Second
)

// Publish sends advice to the schedulers.
type Publish func(ctx context.Context, advice *workerv1.Advice) error

// Watch advises on the tables that are queried, one at a time, until ctx ends.
func (s *Server) Watch(ctx context.Context, publish Publish, log *slog.Logger) {
	var quietDue time.Time
	for wait.For(ctx, tick) == nil {
		var err error
		window := busyWindow
		if now := s.now(); !now.Before(quietDue) {
			window, quietDue = quietWindow, now.Add(quietInterval)
			err = s.store.ForgetAdvice(ctx, now.Add(-quietWindow))
		}
		if err = errors.Join(err, s.Round(ctx, window, publish, log)); err != nil && ctx.Err() == nil {
			log.WarnContext(ctx, "layout advice was not brought up to date", "error", err)
		}
	}
}

// Round advises on the tables that are due, among those queried within a window.
func (s *Server) Round(ctx context.Context, window time.Duration, publish Publish, log *slog.Logger) error {
	names, err := s.store.Active(ctx, s.now().Add(-window))
	if err != nil || len(names) == 0 {
		return err
	}
	resting, err := s.store.AdviceNotDue(ctx, s.now())
	if err != nil {
		return err
	}
	slices.Sort(resting)
	for _, name := range names {
		if _, isResting := slices.BinarySearch(resting, name); isResting {
			continue
		}
		start := s.now()
		if claimed, err := s.store.ClaimAdvice(ctx, name, start, start.Add(claimTime)); err != nil {
			return err
		} else if !claimed {
			continue
		}
		err := fault.Guard(func() error { return s.refresh(ctx, name, publish) })
		if fault.Is(err, fault.Transient) {
			err = errors.Join(err, s.store.ScheduleAdvice(ctx, name, s.now().Add(minRest)))
		}
		if err != nil && ctx.Err() == nil && !fault.Is(err, fault.NotFound) {
			log.WarnContext(ctx, "no layout advice was made", "table", name, "error", err)
		}
		// Ingest and callers keep at least half of the time.
		if wait.For(ctx, s.now().Sub(start)) != nil {
			return ctx.Err()
		}
	}
	return nil
}

func (s *Server) refresh(ctx context.Context, name string, publish Publish) error {
	ctx, cancel := context.WithTimeout(ctx, claimTime)
	defer cancel()
	return s.with(ctx, name, func(t subject) error {
		advice, rest := &workerv1.Advice{Table: t.Name, TableUuid: t.Identity.GetUuid(), LongestQuery: durationpb.New(t.view.Longest)}, quietInterval
		if t.Policy.Layout.Mode != policy.ModeOff {
			record, err := s.advise(ctx, t, true)
			if err != nil {
				return err
			}
			advice.TableUuid, advice.Reason = record.GetTableUuid(), record.GetRecommendation().GetReason()
			if record.GetRecommendation().GetVerdict() == seracv1.Verdict_VERDICT_CHANGE {
				advice.SortOrder = record.GetRecommendation().GetSortOrder()
			}
			if rest = min(max(restRatio*s.now().Sub(t.now), minRest), maxRest); !advise.HasEvidence(t.view) {
				rest = restWhileTooEarly
			}
		}
		if err := publish(ctx, advice); err != nil {
			return err
		}
		return s.store.ScheduleAdvice(ctx, name, s.now().Add(rest))
	})
}
