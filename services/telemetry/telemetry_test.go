package telemetry_test

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/types/known/durationpb"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/pkg/client"
	"github.com/serac-lakehouse/serac/services/internal/platform/config"
	"github.com/serac-lakehouse/serac/services/internal/platform/shell"
	"github.com/serac-lakehouse/serac/services/telemetry"
)

const orders = "lake.db.orders"

func start(t *testing.T, stateDir string) *client.Client {
	log := slog.New(slog.DiscardHandler)
	server := shell.NewServer(log)
	loop, err := telemetry.New(t.Context(), shell.Env{Config: config.Config{StateDir: stateDir}, Log: log, Server: server})
	require.NoError(t, err)
	stopped := make(chan error)
	go func() { stopped <- server.Run(t.Context(), loop) }()
	conn, err := server.ConnectPlain()
	require.NoError(t, err)
	t.Cleanup(func() {
		require.NoError(t, conn.Close())
		require.NoError(t, <-stopped)
	})
	return client.New(conn)
}

func TestPushedScansAddUpToAWorkloadWithoutTheirLiterals(t *testing.T) {
	stateDir := t.TempDir()
	serac := start(t, stateDir)
	for _, scan := range []*seracv1.Scan{
		{Table: orders, QueryId: "1", Engine: "Trino", Bytes: 100, Duration: durationpb.New(time.Second), Filters: []*seracv1.Filter{
			{Column: "day", Operator: seracv1.Operator_OPERATOR_GT_EQ},
			{Column: "day", Operator: seracv1.Operator_OPERATOR_LT},
			{Column: "email", Operator: seracv1.Operator_OPERATOR_EQ, Values: []string{"private@example.com"}},
		}},
		{Table: orders, QueryId: "2", Engine: "trino", Bytes: 20, JoinColumns: []string{"id", "id"}, GroupColumns: []string{"day"}},
		{Table: orders, QueryId: "1", Engine: "spark", Bytes: 3, Filters: []*seracv1.Filter{{Column: "day", Operator: seracv1.Operator_OPERATOR_LT}}},
	} {
		_, err := serac.Telemetry.PushScans(t.Context(), &seracv1.PushScansRequest{Scans: []*seracv1.Scan{scan}})
		require.NoError(t, err)
	}

	response, err := serac.Telemetry.GetWorkload(t.Context(), &seracv1.GetWorkloadRequest{Table: orders})
	require.NoError(t, err)
	var want seracv1.Workload
	require.NoError(t, prototext.Unmarshal([]byte(`
		table: "lake.db.orders" scans: 3 bytes: 123 duration {seconds: 1}
		engines {engine: "trino" scans: 2 bytes: 120}
		engines {engine: "spark" scans: 1 bytes: 3}
		columns {column: "day" filter_scans: 2 group_scans: 1 operators {operator: OPERATOR_LT scans: 2} operators {operator: OPERATOR_GT_EQ scans: 1}}
		columns {column: "email" filter_scans: 1 operators {operator: OPERATOR_EQ scans: 1}}
		columns {column: "id" join_scans: 1}`), &want))
	require.EqualExportedValues(t, &want, response.GetWorkload())

	files, err := filepath.Glob(filepath.Join(stateDir, "*"))
	require.NoError(t, err)
	var stored []byte
	for _, file := range files {
		content, err := os.ReadFile(file)
		require.NoError(t, err)
		stored = append(stored, content...)
	}
	require.Contains(t, string(stored), "email")
	require.NotContains(t, string(stored), "private")
}

func TestAStreamTakesWhatABatchCannotAndPassesOverBadScans(t *testing.T) {
	serac := start(t, t.TempDir())
	var scans []*seracv1.Scan
	for query := range 2500 {
		scans = append(scans, &seracv1.Scan{Table: orders, QueryId: fmt.Sprint(query % 2400), Engine: "trino"})
	}
	scans[1500].Engine = ""

	_, err := serac.Telemetry.PushScans(t.Context(), &seracv1.PushScansRequest{Scans: scans})
	require.Equal(t, codes.InvalidArgument, status.Code(err))

	receipt, err := serac.PushScans(t.Context(), scans...)
	require.NoError(t, err)
	require.EqualExportedValues(t, &seracv1.Receipt{
		Accepted: 2399, Duplicates: 100, Rejected: 1, Rejections: []*seracv1.Rejection{{Index: 1500, Reason: "engine is empty"}},
	}, receipt)
}
