package scheduler

import (
	"context"

	"go.opentelemetry.io/otel"
	"google.golang.org/grpc"

	"github.com/serac-lakehouse/serac/services/scheduler/internal/api"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/guard"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/notify"
)

// guard returns the server through which every call is authorised and audited.
func (s *service) guard(server grpc.ServiceRegistrar) grpc.ServiceRegistrar {
	return guard.Guard{Server: server, Store: s.runs.Store, Secrets: s.env.Redactor, Now: s.runs.Now, Log: s.env.Log}
}

// addJournal delivers events.
func (s *service) addJournal(server grpc.ServiceRegistrar) error {
	feed := notify.Feed{Store: s.runs.Store, Board: s.runs.Board, Secrets: s.env.Redactor, Poll: replicaPoll, Now: s.runs.Now, Log: s.env.Log}
	api.RegisterEvents(server, feed)
	if s.env.OneShot {
		// A state directory may never see a server.
		return feed.Prune(context.Background())
	}
	webhooks, err := notify.NewWebhooks(feed, s.env.Config.Webhooks, otel.Meter(meterName))
	s.chores = append(s.chores, feed.Tend, feed.KeepPruned, webhooks.Run)
	// No other program can reach an embedded bus.
	if !s.env.Standalone {
		s.chores = append(s.chores, func(ctx context.Context) { feed.Publish(ctx, s.env.Bus) })
	}
	return err
}
