// Package api serves the scheduler's gRPC services. It reads requests and shapes responses, and decides nothing.
package api

import (
	"encoding/base64"

	"google.golang.org/grpc"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/registry"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/run"
)

// Register adds the public services and the executors' to a server.
func Register(server grpc.ServiceRegistrar, tables *registry.Registry, runs *run.Runner, telemetry grpc.ClientConnInterface) {
	seracv1.RegisterTableServiceServer(server, tableService{tables: tables})
	seracv1.RegisterRunServiceServer(server, runService{tables: tables, runs: runs})
	seracv1.RegisterLedgerServiceServer(server, ledgerService{tables: tables, runs: runs})
	seracv1.RegisterAdminServiceServer(server, adminService{runs: runs, telemetry: telemetry, tables: tables})
	seracv1.RegisterTelemetryServiceServer(server, telemetryService{peer: seracv1.NewTelemetryServiceClient(telemetry)})
	workerv1.RegisterTaskServiceServer(server, taskService{runs: runs})
	workerv1.RegisterGateServiceServer(server, gateService{runs: runs})
	workerv1.RegisterDirectoryServiceServer(server, directoryService{tables: tables})
}

func encodeToken(last string) string { return base64.RawURLEncoding.EncodeToString([]byte(last)) }

func decodeToken(token string) (last string, err error) {
	decoded, err := base64.RawURLEncoding.DecodeString(token)
	if err != nil {
		return "", badToken()
	}
	return string(decoded), nil
}

func badToken() error {
	return fault.New(fault.Usage, "the page token is not valid").WithRemedy("Pass the next_page_token of the page before.")
}
