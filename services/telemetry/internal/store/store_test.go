package store_test

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/types/known/timestamppb"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/sqldb/sqltest"
	"github.com/serac-lakehouse/serac/services/telemetry/internal/store"
)

const (
	orders = "lake.db.orders"
	day    = 24 * time.Hour
)

func TestSQLite(t *testing.T) { suite(t, sqltest.SQLiteURL) }

func suite(t *testing.T, emptyDatabase func(testing.TB) string) {
	for name, test := range map[string]func(*testing.T, string){
		"a scan counts once":             aScanCountsOnce,
		"replicas count each scan once":  replicasCountEachScanOnce,
		"old days leave the workload":    oldDaysLeaveTheWorkload,
		"pruning keeps the latest scans": pruningKeepsTheLatestScans,
	} {
		t.Run(name, func(t *testing.T) { test(t, emptyDatabase(t)) })
	}
}

func open(t *testing.T, url string) *store.Store {
	opened, err := store.Open(t.Context(), url)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, opened.Close()) })
	return opened
}

func noon() time.Time { return time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC) }

func scan(table, engine, query string) *seracv1.Scan {
	return &seracv1.Scan{Table: table, Engine: engine, QueryId: query, Bytes: 10}
}

func record(t *testing.T, into *store.Store, now time.Time, scans ...*seracv1.Scan) int {
	counted, err := into.Record(t.Context(), scans, now)
	require.NoError(t, err)
	return counted
}

func scansOf(t *testing.T, from *store.Store, table string, now time.Time) int {
	summary, err := from.Workload(t.Context(), table, now)
	require.NoError(t, err)
	require.Equal(t, 10*summary.GetScans(), summary.GetBytes())
	return int(summary.GetScans())
}

func aScanCountsOnce(t *testing.T, url string) {
	workloads := open(t, url)
	require.Equal(t, 1, record(t, workloads, noon(), scan(orders, "trino", "1"), scan(orders, "Trino", "1")))
	require.Equal(t, 2, record(t, workloads, noon().Add(day), scan(orders, "trino", "1"), scan(orders, "spark", "1"), scan("lake.db.items", "trino", "1")))
	require.Equal(t, 2, scansOf(t, open(t, url), orders, noon().Add(day)))
	require.Equal(t, 0, scansOf(t, workloads, "lake.db.unread", noon()))
}

func replicasCountEachScanOnce(t *testing.T, url string) {
	var replicas errgroup.Group
	var counted atomic.Int64
	for replica := range 4 {
		workloads := open(t, url)
		var scans []*seracv1.Scan
		for query := range 100 { // Each replica shares half of its scans with the next.
			scans = append(scans, scan(fmt.Sprint(orders, query%2), "trino", fmt.Sprint(replica*50+query)))
		}
		replicas.Go(func() error {
			count, err := workloads.Record(t.Context(), scans, noon())
			counted.Add(int64(count))
			return err
		})
	}
	require.NoError(t, replicas.Wait())
	require.EqualValues(t, 250, counted.Load())
	require.Equal(t, 125, scansOf(t, open(t, url), orders+"0", noon()))
}

func oldDaysLeaveTheWorkload(t *testing.T, url string) {
	workloads := open(t, url)
	late := scan(orders, "trino", "late")
	late.StartTime = timestamppb.New(noon().Add(-20 * day))
	record(t, workloads, noon(), late, scan(orders, "trino", "prompt"))
	require.Equal(t, 2, scansOf(t, workloads, orders, noon().Add(10*day)))
	require.Equal(t, 1, scansOf(t, workloads, orders, noon().Add(11*day)))

	require.NoError(t, workloads.Prune(t.Context(), noon().Add(11*day), 100))
	require.Equal(t, 1, scansOf(t, workloads, orders, noon()))
}

func pruningKeepsTheLatestScans(t *testing.T, url string) {
	workloads := open(t, url)
	for query := range 3 {
		record(t, workloads, noon().Add(time.Duration(query)*time.Second), scan(orders, "trino", fmt.Sprint(query)))
	}
	require.NoError(t, workloads.Prune(t.Context(), noon(), 2))
	require.Equal(t, 0, record(t, workloads, noon(), scan(orders, "trino", "1"), scan(orders, "trino", "2")))
	require.Equal(t, 1, record(t, workloads, noon(), scan(orders, "trino", "0")))
}
