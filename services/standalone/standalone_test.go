package standalone_test

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/pkg/client"
	"github.com/serac-lakehouse/serac/services/internal/laketest"
	"github.com/serac-lakehouse/serac/services/standalone"
)

func oneShot(t *testing.T, lake *laketest.Lake, configLines ...string) standalone.Options {
	return standalone.Options{ConfigFile: lake.ConfigFile(configLines...), StateDir: t.TempDir(), OneShot: true}
}

func start(t *testing.T, options standalone.Options) *standalone.Host {
	t.Helper()
	host, err := standalone.Start(t.Context(), options)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, host.Close()) })
	return host
}

func holderOf(t *testing.T, options standalone.Options) (address string) {
	t.Helper()
	_, err := standalone.Start(t.Context(), options)
	busy, isBusy := errors.AsType[*standalone.BusyError](err)
	require.True(t, isBusy, err)
	require.ErrorContains(t, err, options.StateDir)
	return busy.Address
}

func TestAProgramCompactsATableAndTheNextHostRemembers(t *testing.T) {
	lake := laketest.New(t)
	table := lake.CreateTable("db.events", laketest.Options{})
	table.AppendFiles(6, 10, "eu")
	rows := table.Rows()
	// A fleet's configuration names databases that a host must leave alone.
	shared := filepath.Join(t.TempDir(), "fleet.db")
	options := oneShot(t, lake, "scheduler: {database: "+shared+"}")
	host := start(t, options)
	require.Empty(t, host.GRPCAddress())

	runs := seracv1.NewRunServiceClient(host.Conn())
	started, err := runs.StartRun(t.Context(), &seracv1.StartRunRequest{Table: "lake.db.events"})
	require.NoError(t, err)
	watch, err := runs.WatchRun(t.Context(), &seracv1.WatchRunRequest{Id: started.Run.Id})
	for err == nil {
		_, err = watch.Recv()
	}
	require.NoError(t, host.Close())
	require.Equal(t, rows, table.Rows())
	require.Len(t, table.DataFiles(), 1)
	require.NoFileExists(t, shared)

	runs = seracv1.NewRunServiceClient(start(t, options).Conn())
	remembered, err := runs.GetRun(t.Context(), &seracv1.GetRunRequest{Id: started.Run.Id})
	require.NoError(t, err)
	require.Equal(t, seracv1.RunState_RUN_STATE_SUCCEEDED, remembered.Run.State, remembered.Run.Problem)
	_, err = runs.GetRun(t.Context(), &seracv1.GetRunRequest{Id: "unknown"})
	require.Equal(t, codes.NotFound, status.Code(err))
}

func TestASecondHostLearnsWhoHasTheDirectory(t *testing.T) {
	once := oneShot(t, laketest.New(t))
	server := start(t, serving(once))

	api, err := client.Dial(holderOf(t, once))
	require.NoError(t, err)
	defer api.Close()
	_, err = api.ListTables(t.Context(), "")
	require.NoError(t, err)
	response, err := http.Get("http://" + server.HTTPAddress() + "/healthz")
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	require.Equal(t, http.StatusOK, response.StatusCode)

	require.NoError(t, server.Close())
	require.NoError(t, server.Wait())
	start(t, once)
	require.Empty(t, holderOf(t, serving(once)), "the server's address outlived it")
}

func TestAFailedStartLeavesTheDirectoryFree(t *testing.T) {
	options := oneShot(t, laketest.New(t))
	exposed := options
	exposed.OneShot, exposed.GRPCAddress = false, "0.0.0.0:0"
	_, err := standalone.Start(t.Context(), exposed)
	require.ErrorContains(t, err, "refusing to listen")

	database := filepath.Join(options.StateDir, "standalone.db")
	require.NoError(t, os.WriteFile(database, []byte("this is no database, but it is long enough to be taken for one"), 0o600))
	_, err = standalone.Start(t.Context(), options)
	require.ErrorContains(t, err, database)

	require.NoError(t, os.Remove(database))
	start(t, options)
}
