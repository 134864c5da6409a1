// Package gateway serves the public API as JSON over HTTP, by the routes of proto/gateway.yaml.
// It only translates: the caller is known before a request gets here, and roles are checked after.
package gateway

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	routes "github.com/serac-lakehouse/serac/gen/gateway/serac/v1"
	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

const (
	maxBodyMiB  = 8
	bodyTimeout = time.Minute
)

// New returns the handler of /v1/. Each call on conn has the context of its HTTP request.
func New(conn grpc.ClientConnInterface) (http.Handler, error) {
	mux := runtime.NewServeMux(
		runtime.WithMarshalerOption(runtime.MIMEWildcard, newMarshaler()),
		runtime.WithErrorHandler(onError),
		runtime.WithRoutingErrorHandler(onNoRoute),
		runtime.WithForwardResponseOption(openStream),
		runtime.WithMiddlewares(readWhole),
		runtime.WithUnescapingMode(runtime.UnescapingModeAllExceptReserved),
		runtime.WithOutgoingHeaderMatcher(func(string) (string, bool) { return "", false }),
		runtime.WithDisablePathLengthFallback())
	ctx, strict := context.Background(), strictConn{conn}
	return mux, errors.Join(
		routes.RegisterAdminServiceHandlerClient(ctx, mux, seracv1.NewAdminServiceClient(strict)),
		routes.RegisterEventServiceHandlerClient(ctx, mux, seracv1.NewEventServiceClient(strict)),
		routes.RegisterLakeServiceHandlerClient(ctx, mux, seracv1.NewLakeServiceClient(strict)),
		routes.RegisterLayoutServiceHandlerClient(ctx, mux, seracv1.NewLayoutServiceClient(strict)),
		routes.RegisterLedgerServiceHandlerClient(ctx, mux, seracv1.NewLedgerServiceClient(strict)),
		routes.RegisterPolicyServiceHandlerClient(ctx, mux, seracv1.NewPolicyServiceClient(strict)),
		routes.RegisterRunServiceHandlerClient(ctx, mux, seracv1.NewRunServiceClient(strict)),
		routes.RegisterTableServiceHandlerClient(ctx, mux, seracv1.NewTableServiceClient(strict)),
		routes.RegisterTelemetryServiceHandlerClient(ctx, mux, seracv1.NewTelemetryServiceClient(strict)))
}

// openStream sends a stream's headers as soon as the service has, since its first message may be hours away.
func openStream(_ context.Context, response http.ResponseWriter, message proto.Message) error {
	if message != nil {
		return nil
	}
	response.Header().Set("Content-Type", "application/x-ndjson")
	return http.NewResponseController(response).Flush()
}

// readWhole takes in the body before any call is made, and keeps what was sent for strictConn.
func readWhole(next runtime.HandlerFunc) runtime.HandlerFunc {
	return func(response http.ResponseWriter, request *http.Request, inPath map[string]string) {
		body, err := readBody(response, request)
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			writeProblem(response, http.StatusRequestEntityTooLarge,
				fault.New(fault.Usage, "the body is larger than %d MiB", maxBodyMiB).WithRemedy("Send it in smaller parts."))
			return
		}
		if err != nil {
			WriteError(response, unreadable(err))
			return
		}
		request.Body = io.NopCloser(bytes.NewReader(body))
		sent := input{method: request.Method, query: request.URL.RawQuery, inPath: inPath, body: body}
		next(response, request.WithContext(context.WithValue(request.Context(), inputKey{}, sent)), inPath)
	}
}

func readBody(response http.ResponseWriter, request *http.Request) ([]byte, error) {
	if request.ContentLength > maxBodyMiB<<20 {
		return nil, &http.MaxBytesError{Limit: maxBodyMiB << 20}
	}
	// The server's own read timeout would also end a watch.
	control := http.NewResponseController(response)
	if err := control.SetReadDeadline(time.Now().Add(bodyTimeout)); err != nil {
		return nil, err
	}
	body, err := io.ReadAll(http.MaxBytesReader(response, request.Body, maxBodyMiB<<20))
	if err != nil {
		return nil, err
	}
	return body, control.SetReadDeadline(time.Time{})
}
