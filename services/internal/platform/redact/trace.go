package redact

import (
	"context"
	"slices"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/trace"
)

// Exporter returns an exporter that takes the secrets out of the errors that spans record.
func (r *Redactor) Exporter(next trace.SpanExporter) trace.SpanExporter {
	return exporter{SpanExporter: next, redactor: r}
}

type exporter struct {
	trace.SpanExporter
	redactor *Redactor
}

func (e exporter) ExportSpans(ctx context.Context, spans []trace.ReadOnlySpan) error {
	clean := make([]trace.ReadOnlySpan, len(spans))
	for index, original := range spans {
		clean[index] = span{ReadOnlySpan: original, redactor: e.redactor}
	}
	return e.SpanExporter.ExportSpans(ctx, clean)
}

type span struct {
	trace.ReadOnlySpan
	redactor *Redactor
}

func (s span) Status() trace.Status {
	status := s.ReadOnlySpan.Status()
	status.Description = s.redactor.String(status.Description)
	return status
}

func (s span) Events() []trace.Event {
	events := slices.Clone(s.ReadOnlySpan.Events())
	for index, event := range events {
		events[index].Attributes = nil
		for _, pair := range event.Attributes {
			if pair.Value.Type() == attribute.STRING {
				pair = pair.Key.String(s.redactor.String(pair.Value.AsString()))
			}
			events[index].Attributes = append(events[index].Attributes, pair)
		}
	}
	return events
}
