package gateway

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// input is what an HTTP request held.
type input struct {
	method, query string
	inPath        map[string]string
	body          []byte
}

type inputKey struct{}

// strictConn refuses input that the generated handlers pass over in silence. With them, POST /v1/runs?dryRun=true
// would be a real run, and a mistyped filter would match everything.
type strictConn struct{ grpc.ClientConnInterface }

func (c strictConn) Invoke(ctx context.Context, method string, request, response any, options ...grpc.CallOption) error {
	sent := ctx.Value(inputKey{}).(input)
	if err := sent.check(request.(proto.Message)); err != nil {
		return err
	}
	if len(bytes.TrimSpace(sent.body)) > 0 && !json.Valid(sent.body) {
		return fault.New(fault.Usage, "the body goes on after its JSON value").WithRemedy("Send one object.")
	}
	return c.ClientConnInterface.Invoke(ctx, method, request, response, options...)
}

func (c strictConn) NewStream(ctx context.Context, desc *grpc.StreamDesc, method string, options ...grpc.CallOption) (grpc.ClientStream, error) {
	stream, err := c.ClientConnInterface.NewStream(ctx, desc, method, options...)
	if err != nil {
		return nil, err
	}
	return strictStream{ClientStream: stream, sent: ctx.Value(inputKey{}).(input)}, nil
}

type strictStream struct {
	grpc.ClientStream
	sent input
}

func (s strictStream) SendMsg(request any) error {
	if err := s.sent.check(request.(proto.Message)); err != nil {
		return err
	}
	return s.ClientStream.SendMsg(request)
}

// Header reports a stream that fails before its first message, so that it is answered like any other failed call.
func (s strictStream) Header() (metadata.MD, error) {
	header, err := s.ClientStream.Header()
	if header == nil && err == nil {
		if ended := s.RecvMsg(&emptypb.Empty{}); !errors.Is(ended, io.EOF) {
			err = ended
		}
	}
	return header, err
}

func (in input) check(request proto.Message) error {
	if in.method != http.MethodPost && len(in.body) > 0 {
		return fault.New(fault.Usage, "a %s takes no body", in.method).WithRemedy("Give its fields as query parameters.")
	}
	query, err := url.ParseQuery(in.query)
	if err != nil {
		return fault.New(fault.Usage, "the query: %w", err)
	}
	var known, shown []string
	fields := request.ProtoReflect().Descriptor().Fields()
	for index := range fields.Len() {
		field := fields.Get(index)
		if _, inPath := in.inPath[field.TextName()]; !inPath && in.method != http.MethodPost {
			known, shown = append(known, field.TextName(), field.JSONName()), append(shown, field.JSONName())
		}
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		switch unknown := fault.New(fault.Usage, "unknown query parameter %.100q", name); {
		case slices.Contains(known, name):
		case in.method == http.MethodPost:
			return unknown.WithRemedy("A POST takes its fields in the JSON body.")
		case len(shown) == 0:
			return unknown.WithRemedy("This route takes none.")
		default:
			return unknown.WithRemedy("This route takes %s.", strings.Join(shown, ", "))
		}
	}
	return nil
}
