package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"
	"github.com/stretchr/testify/suite"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/types/known/timestamppb"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/bus"
	"github.com/serac-lakehouse/serac/services/internal/platform/bus/bustest"
	"github.com/serac-lakehouse/serac/services/internal/platform/config"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/redact"
	"github.com/serac-lakehouse/serac/services/internal/platform/sqldb"
	"github.com/serac-lakehouse/serac/services/internal/platform/sqldb/sqltest"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/wake"
)

const (
	failed    = seracv1.EventType_EVENT_TYPE_RUN_FAILED
	succeeded = seracv1.EventType_EVENT_TYPE_RUN_SUCCEEDED
	// patience only bounds a test that is going to fail.
	patience = 20 * time.Second
)

func TestOnSQLite(t *testing.T) { suite.Run(t, &outbox{newDatabase: sqltest.SQLite}) }

// outbox is a feed on a real database, with a clock that stands still.
type outbox struct {
	suite.Suite
	newDatabase func(testing.TB) *sqldb.DB

	feed    Feed
	elapsed atomic.Int64
	log     *bytes.Buffer
	metrics *sdkmetric.ManualReader
	meters  *sdkmetric.MeterProvider
}

func (o *outbox) SetupTest() {
	state, err := store.New(o.T().Context(), o.newDatabase(o.T()))
	o.Require().NoError(err)
	o.log, o.metrics = &bytes.Buffer{}, sdkmetric.NewManualReader()
	o.meters = sdkmetric.NewMeterProvider(sdkmetric.WithReader(o.metrics))
	o.feed = Feed{
		Store: state, Board: wake.NewBoard(time.Hour), Poll: time.Millisecond, Log: slog.New(slog.NewTextHandler(o.log, nil)),
		Now: func() time.Time { return time.Unix(1_800_000_000, o.elapsed.Load()) },
	}
}

func (o *outbox) pass(duration time.Duration) { o.elapsed.Add(int64(duration)) }

func (o *outbox) add(kind seracv1.EventType, table, owner string) string {
	return o.record(&seracv1.Event{Type: kind, Table: table, Owner: owner, Summary: "it happened"})
}

func (o *outbox) record(event *seracv1.Event) string {
	event.EventTime = timestamppb.New(o.feed.Now())
	o.Require().NoError(o.feed.Store.Write(o.T().Context(), func(tx store.Tx) error { return tx.AddEvent(event) }))
	o.Require().NoError(o.feed.Store.Order(o.T().Context(), store.EventJournal))
	return event.Id
}

func (o *outbox) replica(hooks ...config.Webhook) *Webhooks {
	webhooks, err := NewWebhooks(o.feed, hooks, o.meters.Meter("test"))
	o.Require().NoError(err)
	return webhooks
}

// deliver does all that is due, as a scheduler that has just started.
func (o *outbox) deliver(hooks ...config.Webhook) {
	webhooks := o.replica(hooks...)
	o.NoError(webhooks.route(o.T().Context()))
	for _, receiver := range webhooks.receivers {
		o.NoError(receiver.deliverDue(o.T().Context()))
	}
}

func (o *outbox) outcomes() map[string]int64 {
	var collected metricdata.ResourceMetrics
	o.Require().NoError(o.metrics.Collect(o.T().Context(), &collected))
	counts := map[string]int64{}
	for _, point := range collected.ScopeMetrics[0].Metrics[0].Data.(metricdata.Sum[int64]).DataPoints {
		outcome, _ := point.Attributes.Value("outcome")
		counts[outcome.AsString()] += point.Value
	}
	return counts
}

type post struct {
	header http.Header
	body   []byte
	event  *seracv1.Event
}

// inbox is a receiver that gives its answers in turn, and then accepts everything.
type inbox struct {
	hook    config.Webhook
	mutex   sync.Mutex
	posts   []post
	answers []http.HandlerFunc
}

func (o *outbox) inbox(answers ...http.HandlerFunc) *inbox {
	box := &inbox{answers: answers}
	server := httptest.NewServer(http.HandlerFunc(func(writer http.ResponseWriter, request *http.Request) {
		body, err := io.ReadAll(request.Body)
		o.NoError(err)
		var sent payload
		event := &seracv1.Event{}
		o.NoError(json.Unmarshal(body, &sent))
		o.NoError(protojson.Unmarshal(sent.Data, event))
		box.mutex.Lock()
		turn := len(box.posts)
		box.posts = append(box.posts, post{header: request.Header, body: body, event: event})
		box.mutex.Unlock()
		if turn < len(box.answers) {
			box.answers[turn](writer, request)
		}
	}))
	o.T().Cleanup(server.Close)
	box.hook = config.Webhook{URL: server.URL + "/token-in-path", Events: []seracv1.EventType{failed}}
	return box
}

func (b *inbox) tables() (tables []string) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	for _, received := range b.posts {
		tables = append(tables, received.event.Table)
	}
	return tables
}

func answer(status int, header ...string) http.HandlerFunc {
	return func(writer http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(header, 2) {
			writer.Header().Set(pair[0], pair[1])
		}
		writer.WriteHeader(status)
	}
}

func hang(_ http.ResponseWriter, request *http.Request) { <-request.Context().Done() }

func (o *outbox) TestEventsGoToTheirOwnersAndTheRestToTheFallback() {
	all, sales, rest := o.inbox(), o.inbox(), o.inbox()
	sales.hook.Owners, rest.hook.Owners, rest.hook.Fallback = []string{"Sales"}, []string{"ops"}, true
	rest.hook.Events = []seracv1.EventType{failed, succeeded}
	o.add(failed, "orders", "sales")
	o.add(failed, "logs", "ops")
	o.add(failed, "payroll", "hr")
	o.add(failed, "stray", "")
	o.add(succeeded, "leads", "sales")
	o.deliver(all.hook, sales.hook, rest.hook, all.hook)
	o.Equal([]string{"orders", "logs", "payroll", "stray"}, all.tables())
	o.Equal([]string{"orders"}, sales.tables())
	o.Equal([]string{"logs", "payroll", "stray", "leads"}, rest.tables())
}

func (o *outbox) TestAWebhookGetsNoDataValueAndNoSecret() {
	box := o.inbox()
	o.feed.Secrets = redact.New([]string{"the-password"})
	o.record(&seracv1.Event{Type: failed, Table: "lake.in/out", Summary: "lake.in/out: it failed in name=Ann", Problem: &seracv1.Problem{
		Message: "the-password cannot read s3://lake/name=Ann Lee/f.parquet", Remedy: `Restore "Ann Lee".`,
	}})
	o.deliver(box.hook)
	o.NotRegexp("Ann|Lee|the-password", string(box.posts[0].body))
	o.Contains(string(box.posts[0].body), `"text":"lake.in/out: it failed in [hidden]\n[redacted] cannot read [hidden]\nRestore [hidden]"`)
}

func (o *outbox) TestAFailedDeliveryIsSignedAgainAndRetriedWithBackoff() {
	box := o.inbox(answer(500), answer(404))
	box.hook.Secret = "whsec_c2VjcmV0"
	id := o.add(failed, "orders", "")
	for _, step := range []struct {
		wait  time.Duration
		posts int
	}{{0, 1}, {3 * time.Second, 1}, {2 * time.Second, 2}, {7 * time.Second, 2}, {3 * time.Second, 3}, {time.Hour, 3}} {
		o.pass(step.wait)
		o.deliver(box.hook)
		o.Require().Len(box.tables(), step.posts)
	}
	last := box.posts[2]
	timestamp := strconv.FormatInt(o.feed.Now().Add(-time.Hour).Unix(), 10)
	o.Equal(id, last.header.Get("webhook-id"))
	o.Equal(timestamp, last.header.Get("webhook-timestamp"))
	o.Equal(sign([]byte("secret"), id, timestamp, last.body), last.header.Get("webhook-signature"))
	o.Equal(map[string]int64{"failed": 2, "delivered": 1}, o.outcomes())
}

func (o *outbox) TestTooManyRequestsRestsTheWholeReceiver() {
	box := o.inbox(answer(429, "Retry-After", "120"))
	o.add(failed, "first", "")
	o.deliver(box.hook)
	o.pass(119 * time.Second)
	o.add(failed, "second", "")
	o.deliver(box.hook)
	o.Equal([]string{"first"}, box.tables())
	o.pass(time.Second)
	o.deliver(box.hook)
	o.ElementsMatch([]string{"first", "first", "second"}, box.tables())
}

func (o *outbox) TestARedirectIsAFailureAndGoneIsFinal() {
	elsewhere := o.inbox()
	box := o.inbox(answer(307, "Location", elsewhere.hook.URL), answer(410))
	o.add(failed, "orders", "")
	for range 3 {
		o.deliver(box.hook)
		o.pass(time.Minute)
	}
	o.Len(box.tables(), 2)
	o.Empty(elsewhere.tables())
	o.Equal(map[string]int64{"failed": 1, "abandoned": 1}, o.outcomes())
}

func (o *outbox) TestNobodyIsToldOfStaleEvents() {
	box := o.inbox(answer(500))
	o.add(failed, "yesterday", "")
	o.pass(24 * time.Hour)
	o.add(failed, "today", "")
	o.deliver(box.hook)
	o.pass(7 * time.Hour)
	o.deliver(box.hook)
	o.Equal([]string{"today"}, box.tables())
	o.Equal(map[string]int64{"failed": 1, "abandoned": 1}, o.outcomes())
}

func (o *outbox) TestATimeoutIsLoggedWithoutTheURL() {
	webhooks := o.replica(o.inbox(hang).hook)
	webhooks.receivers[0].timeout = 20 * time.Millisecond
	o.add(failed, "orders", "")
	o.Require().NoError(webhooks.route(o.T().Context()))
	o.Require().NoError(webhooks.receivers[0].deliverDue(o.T().Context()))
	o.Contains(o.log.String(), "webhook=1")
	o.NotContains(o.log.String(), "token-in-path")
	o.Equal(map[string]int64{"failed": 1}, o.outcomes())
}

func (o *outbox) TestReplicasShareDeliveriesAndADeadReceiverDelaysNoOther() {
	dead, live := o.inbox(hang, hang), o.inbox()
	ctx, stop := context.WithCancel(o.T().Context())
	var replicas sync.WaitGroup
	for range 2 {
		webhooks := o.replica(dead.hook, live.hook)
		webhooks.receivers[0].timeout = time.Hour
		replicas.Go(func() { webhooks.Run(ctx) })
	}
	var want []string
	for i := range 20 {
		want = append(want, strconv.Itoa(i))
		o.add(failed, want[i], "")
	}
	o.Eventually(func() bool { return len(live.tables()) >= len(want) && len(dead.tables()) == 2 }, patience, time.Millisecond)
	stop()
	replicas.Wait()
	o.ElementsMatch(want, live.tables())

	// The attempts that were cut short are made again.
	o.pass(claimLife)
	o.deliver(dead.hook)
	o.ElementsMatch(want, dead.tables()[2:])
}

func (o *outbox) TestTheStreamHoldsNoSecretAndIsFilledAgainAfterNATSIsWiped() {
	o.feed.Secrets = redact.New([]string{"the-password"})
	server := bustest.New(o.T())
	messages, err := bus.Connect(config.NATS{URL: server.URL()}, slog.New(slog.DiscardHandler))
	o.Require().NoError(err)
	defer messages.Close()
	published := func() (lines []string) {
		o.Require().Eventually(func() bool { return o.feed.publish(o.T().Context(), messages) == nil }, patience, 10*time.Millisecond)
		conn, err := nats.Connect(server.URL())
		o.Require().NoError(err)
		defer conn.Close()
		jetStream, err := jetstream.New(conn)
		o.Require().NoError(err)
		stream, err := jetStream.Stream(o.T().Context(), "SERAC_EVENT")
		o.Require().NoError(err)
		for sequence := range stream.CachedInfo().State.Msgs {
			message, err := stream.GetMsg(o.T().Context(), sequence+1)
			o.Require().NoError(err)
			event := &seracv1.Event{}
			o.Require().NoError(protojson.Unmarshal(message.Data, event))
			o.Equal(event.Id, message.Header.Get(jetstream.MsgIDHeader))
			lines = append(lines, message.Subject+" "+event.Table+event.Problem.GetMessage())
		}
		return lines
	}
	o.add(succeeded, "lake.db.a *", "")
	o.Equal([]string{"serac.event.run.succeeded lake.db.a *"}, published())
	server.Stop()
	o.record(&seracv1.Event{Type: seracv1.EventType_EVENT_TYPE_TABLE_SET_ASIDE, Table: "lake.db.b", Problem: &seracv1.Problem{Message: ": the-password"}})
	server.Start()
	o.Equal([]string{"serac.event.run.succeeded lake.db.a *", "serac.event.table.set-aside lake.db.b: [redacted]"}, published())
}

func (o *outbox) TestOldEventsArePrunedWithTheirDeliveries() {
	ctx, box := o.T().Context(), o.inbox(answer(500))
	old := o.add(failed, "old", "")
	o.deliver(box.hook)
	o.pass(bus.EventLife)
	kept := o.add(succeeded, "kept", "")
	o.pass(time.Second)
	o.Require().NoError(o.feed.Prune(ctx))
	_, err := o.feed.PlaceAfter(ctx, old)
	o.True(fault.Is(err, fault.NotFound))
	place, err := o.feed.PlaceAfter(ctx, kept)
	o.Require().NoError(err)
	o.EqualValues(2, place)
}

func TestTheSignatureIsThatOfStandardWebhooks(t *testing.T) {
	key, err := config.Webhook{Secret: "whsec_" + "MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"}.Key()
	require.NoError(t, err)
	require.Equal(t, "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=",
		sign(key, "msg_p5jXN8AQM9LWM0D4loKWxJek", "1614265330", []byte(`{"test": 2432232314}`)))
}

func TestATablesNameCannotPingOrLink(t *testing.T) {
	require.Equal(t, "&lt;!channel&gt; @\u200bhere &amp; [a]\u200b(https:\u200b//x) b: its run failed\nwhy\nDo this.", textOf(&seracv1.Event{
		Table: "<!channel> @here & [a](https://x)\nb", Summary: "its run failed", Problem: &seracv1.Problem{Message: "why", Remedy: "Do this."},
	}))
}

func TestRetryAfterIsBounded(t *testing.T) {
	require.Equal(t, time.Hour, askedPause("999999", time.Now()))
}
