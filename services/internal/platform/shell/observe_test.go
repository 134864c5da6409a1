package shell

import (
	"context"
	"errors"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/codes"
	metricspb "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	tracepb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"

	"github.com/serac-lakehouse/serac/services/internal/platform/redact"
)

type traceCollector struct {
	tracepb.UnimplementedTraceServiceServer
	received chan string
}

func (c traceCollector) Export(_ context.Context, request *tracepb.ExportTraceServiceRequest) (*tracepb.ExportTraceServiceResponse, error) {
	c.received <- request.String()
	return &tracepb.ExportTraceServiceResponse{}, nil
}

type metricCollector struct {
	metricspb.UnimplementedMetricsServiceServer
	received chan string
}

func (c metricCollector) Export(
	_ context.Context, request *metricspb.ExportMetricsServiceRequest,
) (*metricspb.ExportMetricsServiceResponse, error) {
	c.received <- request.String()
	return &metricspb.ExportMetricsServiceResponse{}, nil
}

func TestClosingSendsTracesAndMetricsToTheCollector(t *testing.T) {
	listener, err := Listen("127.0.0.1:0", false)
	require.NoError(t, err)
	collector, traces, metrics := grpc.NewServer(), make(chan string, 10), make(chan string, 10)
	tracepb.RegisterTraceServiceServer(collector, traceCollector{received: traces})
	metricspb.RegisterMetricsServiceServer(collector, metricCollector{received: metrics})
	go func() { _ = collector.Serve(listener) }()
	defer collector.Stop()
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "http://"+listener.Addr().String())

	observer, err := Observe(t.Context(), "serac-scanner", false, Env{Log: slog.New(slog.DiscardHandler), Redactor: redact.New([]string{"marked-secret"})})
	require.NoError(t, err)
	_, span := otel.Tracer("test").Start(t.Context(), "a-span")
	span.RecordError(errors.New("an echo of marked-secret"))
	span.SetStatus(codes.Error, "marked-secret again")
	span.End()
	counter, err := otel.Meter("test").Int64Counter("a.counter")
	require.NoError(t, err)
	counter.Add(t.Context(), 1)
	observer.Close()

	require.NotEmpty(t, traces)
	trace := <-traces
	require.Regexp(t, "serac-scanner.*a-span.*an echo of", trace)
	require.NotContains(t, trace, "marked-secret")
	require.NotEmpty(t, metrics)
	require.Contains(t, <-metrics, "a.counter")
}
