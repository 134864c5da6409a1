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
