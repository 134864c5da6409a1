package e2e_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/laketest"
)

func TestCommandsGoThroughTheServerThatHoldsTheStateDirectory(t *testing.T) {
	serac, _, orders := userOfNeglectedTable(t)
	rows := orders.Rows()
	require.Contains(t, serac.fails(2, "run", "lake", "--detach"), "--detach needs a server")
	up := serac.up()

	id := printedJSON(serac, &seracv1.ListRunsResponse{}, "run", "lake", "--detach").GetRuns()[0].GetId()
	require.Contains(t, up.as("").succeeds("runs", "watch", id), "12 data files → 2")
	require.Equal(t, rows, orders.Rows())

	up.stop()
	require.Contains(t, serac.succeeds("runs", "list"), id)
	require.Contains(t, up.as("").fails(1, "tables"), "the server at "+up.grpc+" is unavailable")
}

func TestACommandForOneLakeIsNeverCarriedOutOnAServersOther(t *testing.T) {
	serac, _, orders := userOfNeglectedTable(t)
	serac.up()
	require.Contains(t, serac.fails(2, "run", "--yes", "--config", laketest.New(t).ConfigFile()), "serves other catalogs")
	require.Len(t, orders.DataFiles(), 12)
}

func TestARunCanBeCancelledFromAnotherTerminal(t *testing.T) {
	serac, lake, orders := userOfNeglectedTable(t)
	rows := orders.Rows()
	serac.up()

	release := holdCommits(t, lake)
	id := printedJSON(serac, &seracv1.ListRunsResponse{}, "run", "lake", "--detach").GetRuns()[0].GetId()
	cancel := serac.start("runs", "cancel", id)
	cancel.awaitLine("Cancelling")
	release()
	require.Contains(t, cancel.ends(0).stdout, "cancelled")
	require.Equal(t, rows, orders.Rows())
}

func TestScansPushedToTheServerShowInTheWorkload(t *testing.T) {
	serac, _, orders := userOfNeglectedTable(t)
	_, err := serac.up().api.PushScans(t.Context(), &seracv1.Scan{
		Table: orders.Name, Engine: "trino", QueryId: "1", Bytes: 2048,
		Filters: []*seracv1.Filter{{Column: "region", Operator: seracv1.Operator_OPERATOR_NOT_EQ, Values: []string{"eu"}}},
	})
	require.NoError(t, err)
	workload := serac.succeeds("telemetry", "workload", orders.Name)
	require.Equal(t, workload, serac.succeeds("telemetry", "workload", orders.Name+" "))
	require.Regexp(t, `trino +1 +2.0 KiB`, workload)
	require.Regexp(t, `region +1 +0 +0 +!= \(1\)`, workload)
}
