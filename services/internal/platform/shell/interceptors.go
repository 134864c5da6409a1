package shell

import (
	"context"
	"errors"
	"runtime/debug"
	"slices"

	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/auth"
	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/recovery"
	"go.opentelemetry.io/contrib/instrumentation/google.golang.org/grpc/otelgrpc"
	"go.opentelemetry.io/contrib/instrumentation/google.golang.org/grpc/otelgrpc/filters"
	"go.opentelemetry.io/otel/propagation"
	"google.golang.org/grpc"

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

const maxMessageBytes = 64 << 20

func tracing() []otelgrpc.Option {
	return []otelgrpc.Option{
		otelgrpc.WithPropagators(propagation.TraceContext{}),
		otelgrpc.WithFilter(filters.Not(filters.HealthCheck())),
	}
}

// chain is the interceptor chain of every server, from the outside in. Unary calls pass admitting before it.
func (s *Server) chain() []grpc.ServerOption {
	onPanic := recovery.WithRecoveryHandler(func(value any) error {
		s.gate.log.Error("a call panicked", "panic", value, "stack", string(debug.Stack()))
		return errors.New("internal error: the server's log has the details")
	})
	return []grpc.ServerOption{
		grpc.StatsHandler(otelgrpc.NewServerHandler(tracing()...)),
		grpc.ChainUnaryInterceptor(unaryToStatus, s.redactUnary, recovery.UnaryServerInterceptor(onPanic)),
		grpc.ChainStreamInterceptor(streamToStatus, s.redactStream, recovery.StreamServerInterceptor(onPanic),
			auth.StreamServerInterceptor(s.gate.admit), untilExpiry),
		grpc.MaxRecvMsgSize(maxMessageBytes),
	}
}

// admitting has each unary method know its caller before it reads the request. An interceptor runs only after,
// by when a stranger has had the largest message buffered and decoded.
func (s *Server) admitting(desc grpc.ServiceDesc) *grpc.ServiceDesc {
	desc.Methods = slices.Clone(desc.Methods)
	for index, method := range desc.Methods {
		desc.Methods[index].Handler = func(service any, ctx context.Context, read func(any) error, chain grpc.UnaryServerInterceptor) (any, error) {
			err := fault.Guard(func() (err error) {
				ctx, err = s.gate.admit(ctx)
				return err
			})
			if err != nil {
				return nil, fault.ToStatus(s.redactor.Error(err))
			}
			return method.Handler(service, ctx, read, chain)
		}
	}
	return &desc
}

// clientChain is the interceptor chain of every connection.
func clientChain() []grpc.DialOption {
	return []grpc.DialOption{
		grpc.WithStatsHandler(otelgrpc.NewClientHandler(tracing()...)),
		grpc.WithChainUnaryInterceptor(unaryFromStatus),
		grpc.WithChainStreamInterceptor(streamFromStatus),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxMessageBytes)),
	}
}

func unaryToStatus(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	response, err := handle(ctx, request)
	return response, fault.ToStatus(err)
}

func streamToStatus(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
	return fault.ToStatus(handle(service, stream))
}

func unaryFromStatus(
	ctx context.Context, method string, request, response any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption,
) error {
	return fault.FromStatus(invoke(ctx, method, request, response, conn, options...))
}

func streamFromStatus(
	ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, options ...grpc.CallOption,
) (grpc.ClientStream, error) {
	stream, err := open(ctx, desc, conn, method, options...)
	if err != nil {
		return nil, fault.FromStatus(err)
	}
	return classedStream{stream}, nil
}

// classedStream passes io.EOF on unchanged, since that is no status.
type classedStream struct{ grpc.ClientStream }

func (s classedStream) SendMsg(message any) error {
	return fault.FromStatus(s.ClientStream.SendMsg(message))
}

func (s classedStream) RecvMsg(message any) error {
	return fault.FromStatus(s.ClientStream.RecvMsg(message))
}
