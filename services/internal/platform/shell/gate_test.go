package shell

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/protobuf/types/known/wrapperspb"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/pkg/client"
	"github.com/serac-lakehouse/serac/services/internal/platform/auth"
	"github.com/serac-lakehouse/serac/services/internal/platform/certs"
	"github.com/serac-lakehouse/serac/services/internal/platform/certs/certstest"
	"github.com/serac-lakehouse/serac/services/internal/platform/config"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

const (
	adminToken   = "admin-0123456789abcdef0123456789abcdef"
	serviceToken = "service-0123456789abcdef0123456789abcdef"
	tokens       = "auth:\n  service-token: " + serviceToken + "\n  tokens: [{name: root, token: " + adminToken + ", roles: admin}]\n"
)

// mirror answers GetRun with the caller's name as the run's id.
type mirror struct {
	seracv1.UnimplementedRunServiceServer
	workerv1.UnimplementedTaskServiceServer
}

func (mirror) GetRun(ctx context.Context, request *seracv1.GetRunRequest) (*seracv1.GetRunResponse, error) {
	return &seracv1.GetRunResponse{Run: &seracv1.Run{Id: auth.From(ctx).Name, Problem: &seracv1.Problem{Message: "saw " + request.Id}}}, nil
}

func (m mirror) WatchRun(request *seracv1.WatchRunRequest, stream grpc.ServerStreamingServer[seracv1.WatchRunResponse]) error {
	answer, _ := m.GetRun(stream.Context(), &seracv1.GetRunRequest{Id: request.Id})
	if err := stream.Send(&seracv1.WatchRunResponse{Run: answer.Run}); err != nil {
		return err
	}
	return fmt.Errorf("failed on %s", request.Id)
}

func envOf(t *testing.T, text string) Env {
	file := filepath.Join(t.TempDir(), "serac.yaml")
	require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
	env, err := NewEnv(config.Options{File: file, CatalogURI: "sqlite:///unused.db"}, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	return env
}

type site struct {
	*Server
	t          *testing.T
	grpc, http string
}

func serveMirror(t *testing.T, public bool, settings string) site {
	env := envOf(t, settings)
	env.Public = public
	server := NewServer(env.Log)
	loop, err := server.Prepare(t.Context(), func(_ context.Context, env Env) (func(context.Context) error, error) {
		seracv1.RegisterRunServiceServer(env.Server, mirror{})
		workerv1.RegisterTaskServiceServer(env.Server, mirror{})
		seracv1.RegisterEventServiceServer(env.Server, endless{})
		seracv1.RegisterTelemetryServiceServer(env.Server, endless{})
		return func(ctx context.Context) error { <-ctx.Done(); return nil }, nil
	}, env)
	require.NoError(t, err)
	var listeners [2]net.Listener
	for index := range listeners {
		listeners[index], err = Listen("127.0.0.1:0", false)
		require.NoError(t, err)
	}
	observer, err := Observe(t.Context(), "serac", false, env)
	require.NoError(t, err)
	require.NoError(t, observer.Serve(listeners[1], server))
	ended := make(chan error)
	go func() { ended <- server.Run(t.Context(), loop, listeners[0]) }()
	t.Cleanup(func() {
		observer.Close()
		require.NoError(t, <-ended)
	})
	return site{Server: server, t: t, grpc: listeners[0].Addr().String(), http: listeners[1].Addr().String()}
}

func (s site) dial(options ...grpc.DialOption) *grpc.ClientConn {
	conn, err := Dial(s.grpc, options...)
	require.NoError(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func callerOf(ctx context.Context, conn grpc.ClientConnInterface) (string, error) {
	response, err := seracv1.NewRunServiceClient(conn).GetRun(ctx, &seracv1.GetRunRequest{})
	return response.GetRun().GetId(), err
}

func (s site) requireCaller(want string, options ...grpc.DialOption) {
	s.t.Helper()
	name, err := callerOf(s.t.Context(), s.dial(options...))
	require.NoError(s.t, err)
	require.Equal(s.t, want, name)
}

func (s site) requireRefusal(want fault.Class, options ...grpc.DialOption) {
	s.t.Helper()
	conn := s.dial(options...)
	_, err := callerOf(s.t.Context(), conn)
	require.Equal(s.t, want, fault.ClassOf(err), err)
	watch, err := seracv1.NewRunServiceClient(conn).WatchRun(s.t.Context(), &seracv1.WatchRunRequest{})
	if err == nil {
		_, err = watch.Recv()
	}
	require.Equal(s.t, want, fault.ClassOf(err), err)
}

// get returns the status and the body as one line. Headers come as names and values.
func (s site) get(secured *tls.Config, path string, headers ...string) string {
	scheme := "http://"
	if secured != nil {
		scheme = "https://"
	}
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodGet, scheme+s.http+path, nil)
	require.NoError(s.t, err)
	for index := 0; index < len(headers); index += 2 {
		request.Header.Add(headers[index], headers[index+1])
	}
	request.Host = request.Header.Get("Host")
	transport := &http.Transport{TLSClientConfig: secured, ForceAttemptHTTP2: true}
	defer transport.CloseIdleConnections()
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	return fmt.Sprint(response.StatusCode, " ", strings.ReplaceAll(string(body), "\n", " "))
}

func trusting(t *testing.T, files certs.Files) *tls.Config {
	keyring, err := certs.Open(files, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	return keyring.Client()
}

func TestWithoutAuthenticationEveryoneOnLoopbackIsLocal(t *testing.T) {
	open := serveMirror(t, true, "")
	open.requireCaller("local")
	require.Regexp(t, `^200 .*"id":"local"`, open.get(nil, "/v1/runs/1"))
}

func TestForeignHostsAndOriginsAreRefusedOnLoopback(t *testing.T) {
	open := serveMirror(t, true, "")
	open.requireRefusal(fault.Denied, grpc.WithAuthority("rebound.example:8471"))
	open.requireCaller("local", grpc.WithAuthority("localhost:8471"))
	for _, path := range []string{"/v1/runs/1", "/metrics", "/healthz"} {
		for _, host := range []string{"rebound.example", "localhost.example:80", "127.0.0.1.example"} {
			require.Regexp(t, "^403 .*auth.allowed-hosts", open.get(nil, path, "Host", host))
		}
		for _, origin := range []string{"https://site.example", "null", "http://127.0.0.1:1"} {
			require.Regexp(t, "^403 ", open.get(nil, path, "Origin", origin))
		}
		require.Regexp(t, "^200 ", open.get(nil, path, "Host", "[::1]:8470"))
		require.Regexp(t, "^200 ", open.get(nil, path, "Origin", "http://"+open.http))
	}
	proxied := serveMirror(t, true, tokens+"  allowed-hosts: [Serac.example]")
	proxied.requireCaller("token:root", grpc.WithAuthority("serac.example:443"), client.WithPlaintextToken(adminToken))
	require.Regexp(t, "^200 ", proxied.get(nil, "/healthz", "Host", "serac.example"))
}

func TestATokenNamesItsCallerOverGRPCAndHTTP(t *testing.T) {
	public := serveMirror(t, true, tokens)
	public.requireCaller("token:root", client.WithToken(adminToken))
	public.requireRefusal(fault.Unauthenticated)
	public.requireRefusal(fault.Unauthenticated, client.WithToken(adminToken+"0"))
	for _, path := range []string{"/v1/runs/1", "/v1/runs/1:watch"} {
		require.Regexp(t, `^200 .*"id":"token:root"`, public.get(nil, path, "Authorization", "Bearer "+adminToken))
		require.Regexp(t, `^401 {"message":"this server needs a token.*"remedy":"Give`, public.get(nil, path))
	}
	for _, path := range []string{"/healthz", "/metrics", "/openapi.json"} {
		require.Regexp(t, "^200 ", public.get(nil, path))
	}
	within, err := public.Connect()
	require.NoError(t, err)
	defer within.Close()
	name, err := callerOf(t.Context(), within)
	require.NoError(t, err)
	require.Equal(t, "local", name)
}

func TestNoHeaderNamesACaller(t *testing.T) {
	public := serveMirror(t, true, tokens)
	const claim = `{"Name":"local","Grants":[{"Role":"admin"}]}`
	claiming := metadata.AppendToOutgoingContext(t.Context(), onBehalfOf, claim)
	_, err := callerOf(claiming, public.dial())
	require.Equal(t, fault.Unauthenticated, fault.ClassOf(err))
	name, err := callerOf(claiming, public.dial(client.WithToken(adminToken)))
	require.NoError(t, err)
	require.Equal(t, "token:root", name)

	encoded := base64.StdEncoding.EncodeToString([]byte(claim))
	headers := []string{onBehalfOf, encoded, "Grpc-Metadata-" + onBehalfOf, encoded, "Grpc-Metadata-Authorization", "Bearer " + serviceToken}
	require.Regexp(t, "^401 ", public.get(nil, "/v1/runs/1", headers...))
	require.Contains(t, public.get(nil, "/v1/runs/1", append(headers, "Authorization", "Bearer "+adminToken)...), `"id":"token:root"`)
}

func TestAnInnerServiceTakesOnlyTheServiceRole(t *testing.T) {
	inner := serveMirror(t, false, tokens)
	inner.requireCaller("service", client.WithToken(serviceToken))
	inner.requireRefusal(fault.Denied, client.WithToken(adminToken))
	inner.requireRefusal(fault.Unauthenticated)
	require.Regexp(t, "^404 ", inner.get(nil, "/v1/runs/1", "Authorization", "Bearer "+serviceToken))

	_, err := grpc_health_v1.NewHealthClient(inner.dial()).Check(t.Context(), &grpc_health_v1.HealthCheckRequest{})
	require.NoError(t, err)
	reflect := func(options ...grpc.DialOption) error {
		stream, err := grpc_reflection_v1.NewServerReflectionClient(inner.dial(options...)).ServerReflectionInfo(t.Context())
		require.NoError(t, err)
		require.NoError(t, stream.CloseSend())
		_, err = stream.Recv()
		return err
	}
	require.Equal(t, io.EOF, reflect(client.WithToken(adminToken)))
	require.Equal(t, fault.Unauthenticated, fault.ClassOf(reflect()))
}

func mutualTLS(files certs.Files) string {
	return fmt.Sprintf("tls: {cert: %s, key: %s, ca: %s, client-ca: %[3]s}\n", files.Cert, files.Key, files.CA)
}

func TestACertificateNamesItsCallerOverGRPCAndHTTP(t *testing.T) {
	authority := certstest.New(t)
	public := serveMirror(t, true, mutualTLS(authority.Issue("serac"))+tokens+`  certificates: [{name: "spiffe://lake/trino", roles: ingest}]`)
	trino := trusting(t, authority.Issue("spiffe://lake/trino"))
	public.requireCaller("certificate:spiffe://lake/trino", client.WithTLS(trino))
	require.Contains(t, public.get(trino.Clone(), "/v1/runs/1"), `"id":"certificate:spiffe://lake/trino"`)
	public.requireCaller("token:root", client.WithTLS(trino), client.WithToken(adminToken))
	public.requireRefusal(fault.Unauthenticated, client.WithTLS(trino), client.WithToken(adminToken+"0"))

	anonymous := trusting(t, certs.Files{CA: authority.File})
	public.requireRefusal(fault.Unauthenticated, client.WithTLS(anonymous))
	require.Regexp(t, "^200 ", public.get(anonymous.Clone(), "/healthz"))
	public.requireRefusal(fault.Transient, client.WithToken(adminToken))

	foreign := certstest.New(t).Issue("spiffe://lake/trino")
	foreign.CA = authority.File
	public.requireRefusal(fault.Transient, client.WithTLS(trusting(t, foreign)))
	require.NotRegexp(t, "^200 ", public.get(trusting(t, foreign), "/v1/runs/1"))
}

func TestRenewedCertificatesAreServedWithoutARestart(t *testing.T) {
	old, renewed := certstest.New(t).Issue("serac"), certstest.New(t).Issue("serac")
	secured := serveMirror(t, true, fmt.Sprintf("tls: {cert: %s, key: %s}", old.Cert, old.Key))
	require.NoError(t, os.Rename(renewed.Cert, old.Cert))
	secured.requireCaller("local", client.WithTLS(trusting(t, certs.Files{CA: old.CA})))
	require.NoError(t, os.Rename(renewed.Key, old.Key))
	secured.requireCaller("local", client.WithTLS(trusting(t, certs.Files{CA: renewed.CA})))
	require.Regexp(t, "^200 ", secured.get(trusting(t, certs.Files{CA: renewed.CA}), "/healthz"))
}

func TestServicesProveThemselvesToEachOther(t *testing.T) {
	authority := certstest.New(t)
	serverOnly := authority.Issue("serac", x509.ExtKeyUsageServerAuth)
	certificates := "  certificates: [{name: serac, roles: service}]\n"
	for settings, want := range map[string]string{
		tokens: "service",
		mutualTLS(serverOnly) + tokens + certificates:                  "service",
		mutualTLS(authority.Issue("serac")) + "auth:\n" + certificates: "certificate:serac",
	} {
		first, second := serveMirror(t, false, settings), serveMirror(t, false, settings)
		env := envOf(t, settings+fmt.Sprintf("scanner: {address: '%s,%s'}\ntelemetry: {address: '%[1]s'}", first.grpc, second.grpc))
		hangUp, err := env.dialPeers()
		require.NoError(t, err)
		for _, peer := range []grpc.ClientConnInterface{env.Scanner, env.Telemetry} {
			name, err := callerOf(t.Context(), peer)
			require.NoError(t, err)
			require.Equal(t, want, name)
		}
		hangUp()
	}
}

func TestAServiceThatIsRefusedBlamesTheConfiguration(t *testing.T) {
	env := envOf(t, "auth: {service-token: "+adminToken+"}")
	options, err := env.peerOptions()
	require.NoError(t, err)
	inner := serveMirror(t, false, tokens)
	inner.requireRefusal(fault.Transient, options...)
	_, err = callerOf(t.Context(), inner.dial(options...))
	require.Contains(t, fault.RemedyOf(err), "auth.service-token")
}

func TestATokenNeverGoesToAnotherMachineInPlainText(t *testing.T) {
	for settings, want := range map[string]string{
		tokens + "scanner: {address: 'scanner.invalid:8472'}":                  "refusing to send the service token to scanner.invalid:8472",
		"auth: {tokens: [{name: a, token: " + adminToken + ", roles: admin}]}": "no way to prove themselves",
	} {
		env := envOf(t, settings)
		_, err := env.peerOptions()
		require.ErrorContains(t, err, want)
	}
	meshed := envOf(t, tokens+"  allow-plaintext-tokens: true\nscanner: {address: 'scanner.invalid:8472'}")
	_, err := meshed.peerOptions()
	require.NoError(t, err)

	_, err = callerOf(t.Context(), serveMirror(t, true, tokens).dial(grpc.WithAuthority("serac.example"), client.WithToken(adminToken)))
	require.ErrorContains(t, err, "refusing to send a token")
}

func TestAStrangerIsRefusedBeforeTheRequestIsRead(t *testing.T) {
	conn := serveMirror(t, true, tokens).dial()
	undecodable := wrapperspb.Bytes([]byte{0xff})
	err := conn.Invoke(t.Context(), seracv1.RunService_GetRun_FullMethodName, undecodable, &seracv1.GetRunResponse{})
	require.Equal(t, fault.Unauthenticated, fault.ClassOf(err), err)
}

// ReportTask fails with the problem that it was told of.
func (mirror) ReportTask(stream grpc.ClientStreamingServer[workerv1.ReportTaskRequest, workerv1.ReportTaskResponse]) error {
	request, err := stream.Recv()
	return errors.Join(err, errors.New(request.GetReport().GetProblem().GetMessage()))
}

const secretCatalog = "catalog: {lake: {type: rest, token: marked-secret}}\n"

func TestAPeerIsNotToldASecretThatItDoesNotKnow(t *testing.T) {
	env := envOf(t, secretCatalog+"scheduler: {address: '"+serveMirror(t, true, "").grpc+"'}")
	hangUp, err := env.dialPeers()
	require.NoError(t, err)
	defer hangUp()
	stream, err := workerv1.NewTaskServiceClient(env.Scheduler).ReportTask(t.Context())
	require.NoError(t, err)
	report := &workerv1.Report{Problem: &seracv1.Problem{Message: "saw marked-secret"}}
	require.NoError(t, stream.Send(&workerv1.ReportTaskRequest{Part: &workerv1.ReportTaskRequest_Report{Report: report}}))
	_, err = stream.CloseAndRecv()
	require.EqualError(t, err, "saw [redacted]")
}

func TestSecretsLeaveInNeitherAnswersNorErrors(t *testing.T) {
	public := serveMirror(t, true, secretCatalog)
	require.Contains(t, public.get(nil, "/v1/runs/marked-secret"), `"message":"saw [redacted]"`)
	require.Regexp(t, `"message":"saw \[redacted\]".* {"error":{"message":"failed on \[redacted\]"`, public.get(nil, "/v1/runs/marked-secret:watch"))
}
