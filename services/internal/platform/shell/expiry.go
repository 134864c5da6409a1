package shell

import (
	"context"
	"time"

	"google.golang.org/grpc"

	"github.com/serac-lakehouse/serac/services/internal/platform/auth"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// untilExpiry ends a stream when its caller's token expires. A deadline would travel on to peers, and come back as theirs.
func untilExpiry(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
	expiry := auth.From(stream.Context()).Expiry
	if expiry.IsZero() {
		return handle(service, stream)
	}
	ctx, cancel := context.WithCancelCause(stream.Context())
	defer cancel(nil)
	timer := time.AfterFunc(time.Until(expiry), func() {
		cancel(fault.New(fault.Unauthenticated, "the token expired at %s", expiry.UTC().Format(time.RFC3339)).
			WithRemedy("Call again with a new token. A run goes on without its watcher."))
	})
	defer timer.Stop()
	err := handle(service, expiringStream{ServerStream: stream, ctx: ctx})
	if cause := context.Cause(ctx); err != nil && fault.Is(cause, fault.Unauthenticated) {
		return cause
	}
	return err
}

type expiringStream struct {
	grpc.ServerStream
	ctx context.Context
}

func (s expiringStream) Context() context.Context { return s.ctx }

func (s expiringStream) RecvMsg(message any) error {
	if err := s.ServerStream.RecvMsg(message); err != nil {
		return err
	}
	return s.ctx.Err()
}
