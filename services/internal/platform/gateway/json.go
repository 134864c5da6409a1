package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	statuspb "google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// marshaler writes JSON as the command line does, and refuses unknown fields.
type marshaler struct{ *runtime.JSONPb }

func newMarshaler() marshaler {
	return marshaler{&runtime.JSONPb{MarshalOptions: protojson.MarshalOptions{EmitDefaultValues: true}}}
}

func (m marshaler) Marshal(value any) ([]byte, error) {
	if lastLine, ok := value.(map[string]proto.Message); ok {
		if failure, ok := lastLine["error"].(*statuspb.Status); ok {
			return json.Marshal(map[string]problem{"error": problemOf(fault.FromStatus(status.ErrorProto(failure)))})
		}
	}
	spaced, err := m.JSONPb.Marshal(value)
	if err != nil {
		return nil, err
	}
	// protojson varies its spacing from build to build.
	return json.Marshal(json.RawMessage(spaced))
}

// libraryPrefix is followed by a space of either kind.
var libraryPrefix = regexp.MustCompile(`^proto:.(syntax error )?\(line \d+:\d+\): `)

func (m marshaler) NewDecoder(body io.Reader) runtime.Decoder {
	decoder := m.JSONPb.NewDecoder(body)
	return runtime.DecoderFunc(func(into any) error {
		err := decoder.Decode(into)
		if err == nil || errors.Is(err, io.EOF) {
			return err
		}
		return fmt.Errorf("the body is not valid: %.500s", libraryPrefix.ReplaceAllString(err.Error(), ""))
	})
}

// problem is serac.v1.Problem.
type problem struct {
	Message string       `json:"message"`
	Remedy  string       `json:"remedy"`
	Reason  fault.Reason `json:"reason,omitempty"`
}

func problemOf(err error) problem {
	return problem{Message: err.Error(), Remedy: fault.RemedyOf(err), Reason: fault.ReasonOf(err)}
}

// WriteError answers with a classed error or a gRPC status.
func WriteError(response http.ResponseWriter, err error) {
	err = fault.ToStatus(err)
	code := runtime.HTTPStatusFromCode(status.Code(err))
	switch status.Code(err) {
	case codes.Unauthenticated:
		response.Header().Set("WWW-Authenticate", "Bearer")
	case codes.FailedPrecondition:
		code = http.StatusConflict
	case codes.Unimplemented:
		// It is the table that Serac cannot handle, and not the route.
		code = http.StatusUnprocessableEntity
	}
	writeProblem(response, code, fault.FromStatus(err))
}

func writeProblem(response http.ResponseWriter, code int, err error) {
	response.Header().Set("Content-Type", "application/json")
	response.WriteHeader(code)
	_ = json.NewEncoder(response).Encode(problemOf(err)) // A caller who has gone needs no answer.
}

func onError(_ context.Context, _ *runtime.ServeMux, _ runtime.Marshaler, response http.ResponseWriter, _ *http.Request, err error) {
	WriteError(response, err)
}

func onNoRoute(_ context.Context, _ *runtime.ServeMux, _ runtime.Marshaler, response http.ResponseWriter, request *http.Request, code int) {
	writeProblem(response, code,
		fault.New(fault.NotFound, "there is no route %.20s %.200s", request.Method, request.URL.EscapedPath()).WithRemedy("GET /openapi.json lists them."))
}
