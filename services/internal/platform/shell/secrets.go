package shell

import (
	"context"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/serac-lakehouse/serac/services/internal/platform/redact"
)

// A service takes its secrets out of all that it sends, since the one that receives it may not know them.

func (s *Server) redactUnary(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	response, err := handle(ctx, request)
	if err != nil {
		return nil, s.redactor.Error(err)
	}
	return s.redactor.Message(response.(proto.Message)), nil
}

func (s *Server) redactStream(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
	return s.redactor.Error(handle(service, redactedServerStream{ServerStream: stream, redactor: s.redactor}))
}

type redactedServerStream struct {
	grpc.ServerStream
	redactor *redact.Redactor
}

func (s redactedServerStream) SendMsg(message any) error {
	return s.ServerStream.SendMsg(s.redactor.Message(message.(proto.Message)))
}

func redacting(redactor *redact.Redactor) []grpc.DialOption {
	unary := func(
		ctx context.Context, method string, request, response any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption,
	) error {
		return invoke(ctx, method, redactor.Message(request.(proto.Message)), response, conn, options...)
	}
	streaming := func(
		ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, options ...grpc.CallOption,
	) (grpc.ClientStream, error) {
		stream, err := open(ctx, desc, conn, method, options...)
		if err != nil {
			return nil, err
		}
		return redactedClientStream{ClientStream: stream, redactor: redactor}, nil
	}
	return []grpc.DialOption{grpc.WithChainUnaryInterceptor(unary), grpc.WithChainStreamInterceptor(streaming)}
}

type redactedClientStream struct {
	grpc.ClientStream
	redactor *redact.Redactor
}

func (s redactedClientStream) SendMsg(message any) error {
	return s.ClientStream.SendMsg(s.redactor.Message(message.(proto.Message)))
}
