package standalone_test

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/pkg/client"
	"github.com/serac-lakehouse/serac/services/internal/laketest"
	"github.com/serac-lakehouse/serac/services/internal/platform/certs/certstest"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/standalone"
)

const viewerToken = "viewer-0123456789abcdef0123456789abcdef"

func serving(options standalone.Options) standalone.Options {
	options.OneShot, options.GRPCAddress, options.HTTPAddress = false, "127.0.0.1:0", "127.0.0.1:0"
	return options
}

func TestWhoeverSharesTheStateDirectoryIsTheLocalUser(t *testing.T) {
	files := certstest.New(t).Issue("serac.example")
	once := oneShot(t, laketest.New(t),
		fmt.Sprintf("tls: {cert: %s, key: %s}", files.Cert, files.Key), "auth: {tokens: [{name: a, token: "+viewerToken+", roles: viewer}]}")
	accessFile := filepath.Join(once.StateDir, "local-access")
	require.NoError(t, os.WriteFile(accessFile, nil, 0o644))
	start(t, serving(once))

	_, err := standalone.Start(t.Context(), once)
	busy, isBusy := errors.AsType[*standalone.BusyError](err)
	require.True(t, isBusy, err)
	api, err := busy.Dial()
	require.NoError(t, err)
	defer api.Close()
	caller, err := api.Admin.GetCaller(t.Context(), &seracv1.GetCallerRequest{})
	require.NoError(t, err)
	require.Equal(t, "local", caller.GetName())

	info, err := os.Stat(accessFile)
	require.NoError(t, err)
	require.Equal(t, os.FileMode(0o600), info.Mode())
	access, err := os.ReadFile(accessFile)
	require.NoError(t, err)
	stranger, err := client.Dial(strings.Fields(string(access))[0], client.WithToken(viewerToken))
	require.NoError(t, err)
	defer stranger.Close()
	_, err = stranger.ListTables(t.Context(), "")
	require.Equal(t, codes.Unauthenticated, status.Code(err))
}

// echoingPostgres asks each client for its password, and refuses it by name.
func echoingPostgres(t *testing.T) net.Addr {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			server := pgproto3.NewBackend(conn, conn)
			_, _ = server.ReceiveStartupMessage()
			server.Send(&pgproto3.AuthenticationCleartextPassword{})
			_ = server.Flush()
			password, _ := server.Receive()
			server.Send(&pgproto3.ErrorResponse{Severity: "FATAL", Code: "28P01", Message: fmt.Sprint("echo ", password)})
			_ = errors.Join(server.Flush(), conn.Close())
		}
	}()
	return listener.Addr()
}

func TestCatalogsThatEchoTheirSecretsLeakNone(t *testing.T) {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	echo := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		sent, _ := httputil.DumpRequest(request, true)
		response.Header().Set("Content-Type", "application/json")
		response.WriteHeader(http.StatusBadRequest)
		if strings.HasSuffix(request.URL.Path, "/tokens") {
			fmt.Fprintf(response, `{"error": "invalid_client", "error_description": %q}`, "echo "+string(sent))
			return
		}
		fmt.Fprintf(response, `{"error": {"message": %q, "type": "Echo", "code": 400}}`, "echo MARKED-s3 "+string(sent))
	}))
	defer echo.Close()
	dir := t.TempDir()
	logFile, err := os.Create(filepath.Join(dir, "log"))
	require.NoError(t, err)
	defer logFile.Close()
	options := serving(standalone.Options{
		ConfigFile: filepath.Join(t.TempDir(), "serac.yaml"), StateDir: dir,
		Log: slog.New(slog.NewJSONHandler(logFile, &slog.HandlerOptions{Level: slog.LevelDebug})),
	})
	require.NoError(t, os.WriteFile(options.ConfigFile, fmt.Appendf(nil, `
catalog:
  bearer: {uri: %q, token: MARKED-token, s3.secret-access-key: MARKED-s3}
  oauth: {uri: %[1]q, credential: "id:MARKED/credential"}
  sql: {uri: "postgresql://serac:MARKED-sql@%s/lake?sslmode=disable"}
`, echo.URL, echoingPostgres(t)), 0o600))
	host := start(t, options)

	var shown strings.Builder
	api := client.New(host.Conn())
	refreshed, err := api.Tables.RefreshTables(t.Context(), &seracv1.RefreshTablesRequest{})
	require.NoError(t, err)
	require.Len(t, refreshed.GetCatalogProblems(), 3)
	for _, failed := range refreshed.GetCatalogProblems() {
		require.Contains(t, failed.GetProblem().GetMessage(), "[redacted]")
		_, err := api.Runs.StartRun(t.Context(), &seracv1.StartRunRequest{Table: failed.GetCatalog() + ".db.t"})
		require.Error(t, err)
		fmt.Fprintln(&shown, failed, err, fault.RemedyOf(fault.FromStatus(err)))
	}
	for _, path := range []string{"/v1/tables", "/v1/summary", "/v1/audit", "/metrics"} {
		response, err := http.Get("http://" + host.HTTPAddress() + path)
		require.NoError(t, err)
		require.Equal(t, http.StatusOK, response.StatusCode, path)
		_, err = io.Copy(&shown, response.Body)
		require.NoError(t, errors.Join(err, response.Body.Close()))
	}
	require.NoError(t, host.Close())
	require.NotContains(t, shown.String(), "MARKED")
	for _, name := range []string{"log", "standalone.db"} {
		kept, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		require.False(t, strings.Contains(string(kept), "MARKED"), name)
	}
}
