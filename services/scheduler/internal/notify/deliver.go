package notify

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/wait"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

const (
	requestTimeout = 15 * time.Second
	// claimLife is how long the attempt of a replica that has died holds a delivery up.
	claimLife      = time.Minute
	firstPause     = 5 * time.Second
	longestPause   = time.Hour
	maxAnswerBytes = 64 << 10
)

// receiver is a webhook's URL. That is a secret, so logs and metrics give its number in the configuration.
type receiver struct {
	Feed
	id       string
	number   int
	url      string
	key      []byte
	timeout  time.Duration
	attempts metric.Int64Counter
}

// restMark holds the time until which the receiver has asked to be left alone.
func (r receiver) restMark() string { return "rest of " + r.id }

func (r receiver) deliverDue(ctx context.Context) error {
	for state := r.Store.Read(ctx); ; {
		delivery, err := state.DueDelivery(r.id, r.Now())
		if delivery == nil || err != nil {
			return err
		}
		if rest, err := state.Mark(r.restMark()); err != nil || r.Now().UnixMicro() < rest {
			return err
		}
		var attempt int
		err = r.Store.Write(ctx, func(tx store.Tx) (err error) {
			attempt, err = tx.ClaimDelivery(delivery, r.Now().Add(claimLife))
			return err
		})
		if attempt > 0 && err == nil {
			delivery.Attempts = attempt
			err = r.attempt(ctx, delivery)
		}
		if err != nil {
			return err
		}
	}
}

func (r receiver) attempt(ctx context.Context, delivery *store.Delivery) error {
	event := delivery.Event.View
	if isStale(event, r.Now()) {
		r.note(ctx, event, "abandoned", errors.New("the event is stale"))
		return r.Store.Write(ctx, func(tx store.Tx) error { return tx.EndDelivery(delivery) })
	}
	status, retryAfter, failure := r.post(ctx, event)
	if failure != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	// What was delivered is recorded even by a scheduler that is stopping.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
	defer cancel()
	if failure == nil || status == http.StatusGone {
		outcome := "delivered"
		if failure != nil {
			outcome = "abandoned"
		}
		r.note(ctx, event, outcome, failure)
		return r.Store.Write(ctx, func(tx store.Tx) error { return tx.EndDelivery(delivery) })
	}
	r.note(ctx, event, "failed", failure)
	now := r.Now()
	due := now.Add(backoff(delivery.Attempts))
	asked := askedPause(retryAfter, now)
	if asked > 0 {
		due = now.Add(asked)
	}
	return r.Store.Write(ctx, func(tx store.Tx) error {
		if asked > 0 || status == http.StatusTooManyRequests {
			if err := tx.RaiseMark(r.restMark(), due.UnixMicro()); err != nil {
				return err
			}
		}
		return tx.PostponeDelivery(delivery, due)
	})
}

func (r receiver) note(ctx context.Context, event *seracv1.Event, outcome string, failure error) {
	r.attempts.Add(ctx, 1, metric.WithAttributes(attribute.Int("webhook", r.number), attribute.String("outcome", outcome)))
	if failure != nil {
		r.Log.Warn("a webhook did not get an event", "webhook", r.number, "event", event.Id, "outcome", outcome, "error", failure)
	}
}

func (r receiver) post(ctx context.Context, event *seracv1.Event) (status int, retryAfter string, err error) {
	body, err := payloadOf(r.Secrets.Message(event).(*seracv1.Event))
	if err != nil {
		return 0, "", err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.url, bytes.NewReader(body))
	if err != nil {
		return 0, "", withoutURL(err)
	}
	timestamp := strconv.FormatInt(r.Now().Unix(), 10)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "serac")
	request.Header.Set("Webhook-Id", event.Id)
	request.Header.Set("Webhook-Timestamp", timestamp)
	if len(r.key) > 0 {
		request.Header.Set("Webhook-Signature", sign(r.key, event.Id, timestamp, body))
	}
	client := http.Client{Timeout: r.timeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	answer, err := client.Do(request)
	if err != nil {
		return 0, "", withoutURL(err)
	}
	defer answer.Body.Close()
	// Reading the answer lets the connection be used again.
	_, _ = io.CopyN(io.Discard, answer.Body, maxAnswerBytes)
	if answer.StatusCode/100 != 2 {
		err = fmt.Errorf("it answered with status %d", answer.StatusCode)
	}
	return answer.StatusCode, answer.Header.Get("Retry-After"), err
}

func withoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}

// backoff doubles with each attempt, less up to a fifth so that deliveries that failed together spread out.
func backoff(attempts int) time.Duration {
	pause := min(firstPause<<min(attempts-1, 16), longestPause)
	return pause - rand.N(pause/5)
}

// askedPause is what a receiver's Retry-After header gets it.
func askedPause(header string, now time.Time) time.Duration {
	return min(wait.RetryAfter(header, now), longestPause)
}
