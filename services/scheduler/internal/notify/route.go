package notify

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/otel/metric"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/config"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

const (
	routedMark = "routed"
	// staleAge is when an event is no longer worth anyone's attention. A one-shot host's wait for the next server.
	staleAge = 6 * time.Hour
)

// Webhooks sends events to the configured receivers.
type Webhooks struct {
	feed      Feed
	hooks     []config.Webhook
	receivers []receiver
}

// NewWebhooks gives webhooks that share a URL one receiver, which gets each event once.
func NewWebhooks(feed Feed, hooks []config.Webhook, meter metric.Meter) (*Webhooks, error) {
	attempts, err := meter.Int64Counter("serac.webhook.attempts", metric.WithDescription("Attempts to deliver an event, by outcome."))
	w := &Webhooks{feed: feed, hooks: hooks}
	for i, hook := range hooks {
		if slices.ContainsFunc(w.receivers, func(earlier receiver) bool { return earlier.url == hook.URL }) {
			continue
		}
		key, keyErr := hook.Key()
		err = errors.Join(err, keyErr)
		w.receivers = append(w.receivers, receiver{
			Feed: feed, id: receiverID(hook), number: i + 1, url: hook.URL, key: key, timeout: requestTimeout, attempts: attempts,
		})
	}
	return w, err
}

// receiverID outlasts a change to the order of the webhooks, and keeps the URL out of the database.
func receiverID(hook config.Webhook) string {
	sum := sha256.Sum256([]byte(hook.URL))
	return hex.EncodeToString(sum[:16])
}

// Run delivers until ctx ends. Each receiver has a loop of its own, so a slow one delays no other.
func (w *Webhooks) Run(ctx context.Context) {
	var loops sync.WaitGroup
	defer loops.Wait()
	for _, receiver := range w.receivers {
		loops.Go(func() {
			w.feed.repeat(ctx, w.feed.Poll, "cannot read a webhook's deliveries", func() error { return receiver.deliverDue(ctx) })
		})
	}
	w.feed.repeat(ctx, w.feed.Poll, "cannot route events", func() error { return w.route(ctx) })
}

// route turns each new event into its deliveries, once.
func (w *Webhooks) route(ctx context.Context) error {
	for state := w.feed.Store.Read(ctx); ; {
		after, err := state.Mark(routedMark)
		if err != nil {
			return err
		}
		events, err := state.Events(after)
		if len(events) == 0 {
			return err
		}
		err = w.feed.Store.Write(ctx, func(tx store.Tx) error {
			if routed, err := tx.LockMark(routedMark); err != nil || routed != after {
				return err
			}
			now := w.feed.Now()
			for _, event := range events {
				for _, hook := range w.takers(event.View, now) {
					if err := tx.AddDelivery(receiverID(hook), event, now); err != nil {
						return err
					}
				}
			}
			return tx.RaiseMark(routedMark, events[len(events)-1].Place)
		})
		if err != nil {
			return err
		}
	}
}

func (w *Webhooks) takers(event *seracv1.Event, now time.Time) []config.Webhook {
	if isStale(event, now) {
		return nil
	}
	namesOwner := func(hook config.Webhook) bool {
		return slices.ContainsFunc(hook.Owners, func(owner string) bool { return strings.EqualFold(owner, event.Owner) })
	}
	wanting := slices.DeleteFunc(slices.Clone(w.hooks), func(hook config.Webhook) bool { return !slices.Contains(hook.Events, event.Type) })
	owned := slices.ContainsFunc(wanting, namesOwner)
	return slices.DeleteFunc(wanting, func(hook config.Webhook) bool {
		if hook.Fallback {
			return owned && !namesOwner(hook)
		}
		return len(hook.Owners) > 0 && !namesOwner(hook)
	})
}

func isStale(event *seracv1.Event, at time.Time) bool {
	return at.Sub(event.EventTime.AsTime()) > staleAge
}
