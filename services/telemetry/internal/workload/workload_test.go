package workload_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/telemetry/internal/workload"
)

func TestASummaryStaysBoundedAndKeepsWhatIsUsedMost(t *testing.T) {
	tally := workload.NewTally("lake.db.orders")
	for query := range 2000 {
		name := fmt.Sprint("a", query)
		tally.AddScan(&seracv1.Scan{Engine: name, Bytes: math.MaxInt64, GroupColumns: []string{name, "region"}})
	}
	summary := tally.Summary()
	require.EqualValues(t, 2000, summary.GetScans())
	require.EqualValues(t, math.MaxInt64, summary.GetBytes())
	require.Len(t, summary.GetEngines(), 32)
	require.Len(t, summary.GetColumns(), 500)
	require.Equal(t, "region", summary.GetColumns()[0].GetColumn())
}

func TestCheckNamesTheFieldAtFault(t *testing.T) {
	now := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	for reason, spoil := range map[string]func(*seracv1.Scan){
		"table is not of the form":             func(s *seracv1.Scan) { s.Table = "db.orders" },
		"query_id is empty":                    func(s *seracv1.Scan) { s.QueryId = "" },
		"engine is longer than 512 bytes":      func(s *seracv1.Scan) { s.Engine = strings.Repeat("e", 513) },
		"duration is negative":                 func(s *seracv1.Scan) { s.Duration = durationpb.New(-time.Second) },
		"more than 30 days ago":                func(s *seracv1.Scan) { s.StartTime = timestamppb.New(now.AddDate(0, 0, -31)) },
		"more than a day ahead":                func(s *seracv1.Scan) { s.StartTime = timestamppb.New(now.AddDate(0, 0, 2)) },
		"filters[0].operator is missing":       func(s *seracv1.Scan) { s.Filters = []*seracv1.Filter{{Column: "a"}} },
		"join_columns[1] holds a control":      func(s *seracv1.Scan) { s.JoinColumns = []string{"a", "b\x00"} },
		"group_columns has more than 256 entr": func(s *seracv1.Scan) { s.GroupColumns = make([]string, 257) },
	} {
		scan := &seracv1.Scan{Table: "lake.db.orders", QueryId: "1", Engine: "trino"}
		require.NoError(t, workload.Check(scan, now))
		spoil(scan)
		require.ErrorContains(t, workload.Check(scan, now), reason)
	}
}
