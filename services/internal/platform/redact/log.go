package redact

import (
	"context"
	"fmt"
	"log/slog"
)

// Logger returns a logger that writes what log would, less the secrets.
func (r *Redactor) Logger(log *slog.Logger) *slog.Logger {
	return slog.New(handler{Handler: log.Handler(), redactor: r})
}

type handler struct {
	slog.Handler
	redactor *Redactor
}

func (h handler) Handle(ctx context.Context, record slog.Record) error {
	clean := slog.NewRecord(record.Time, record.Level, h.redactor.String(record.Message), record.PC)
	for attr := range record.Attrs {
		clean.AddAttrs(h.attr(attr))
	}
	return h.Handler.Handle(ctx, clean)
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return handler{Handler: h.Handler.WithAttrs(h.attrs(attrs)), redactor: h.redactor}
}

func (h handler) WithGroup(name string) slog.Handler {
	return handler{Handler: h.Handler.WithGroup(name), redactor: h.redactor}
}

func (h handler) attrs(attrs []slog.Attr) (clean []slog.Attr) {
	for _, attr := range attrs {
		clean = append(clean, h.attr(attr))
	}
	return clean
}

func (h handler) attr(attr slog.Attr) slog.Attr {
	switch attr.Value = attr.Value.Resolve(); attr.Value.Kind() {
	case slog.KindGroup:
		attr.Value = slog.GroupValue(h.attrs(attr.Value.Group())...)
	case slog.KindString, slog.KindAny:
		text := fmt.Sprintf("%+v", attr.Value.Any())
		if clean := h.redactor.String(text); clean != text {
			attr.Value = slog.StringValue(clean)
		}
	}
	return attr
}
