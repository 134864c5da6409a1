package source

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

type object = map[string]any

func encode(t *testing.T, value any) string {
	text, err := json.Marshal(value)
	require.NoError(t, err)
	return string(text)
}

func TestTrinosPlansGiveScans(t *testing.T) {
	records := read(t, sample(t, "trino.json"))
	require.Equal(t, []string{
		"iceberg.sales.orders totalprice#4>3E5 join[custkey]; iceberg.sales.customer mktsegment#7=BUILDING join[custkey]",
		"iceberg.sales.lineitem (returnflag#9=R & partkey#2=155)",
		"iceberg.sales.orders (orderdate#5>=1995-01-01 & orderdate#5<1996-01-01)",
		"iceberg.sales.orders (custkey#2=370 & orderdate#5>1994-06-01)",
		"iceberg.sales.customer (phone#5>=25- & phone#5<25. & phone#5 opaque); partial",
		"iceberg.sales.orders () group[orderstatus orderpriority]",
		"iceberg.sales.customer nationkey#4=7",
		"iceberg.sales.orders custkey#2 opaque; partial",
		didNotSucceed, "the statement maintains a table", noIcebergScan, noIcebergScan,
	}, scansOf(records))

	join, prepared := records[0].Query, records[3].Query
	require.Equal(t, []int64{703018, 616313, 86705}, []int64{join.Bytes, join.Scans[0].Bytes, join.Scans[1].Bytes})
	require.Equal(t, 6965*time.Millisecond, join.Duration.AsDuration())
	require.Equal(t, "SELECT orderkey FROM iceberg.sales.orders WHERE custkey=? AND orderdate>?", prepared.Sql)
	require.Equal(t, []string{"370", "DATE '1994-06-01'"}, prepared.Parameters)
}

func trinoScan(t *testing.T, sql, table, predicate string, details ...string) string {
	return encode(t, object{
		"metadata": object{"queryId": "q", "query": sql, "queryState": "FINISHED", "jsonPlan": encode(t, object{
			"0": object{"name": "ScanFilter", "descriptor": object{"table": table, "filterPredicate": predicate}, "details": details},
		})},
		"context": object{"catalog": "lake", "schema": "s"}, "createTime": "2026-06-08T10:00:00Z",
		"ioMetadata": object{"inputs": []object{{"columns": []object{{"name": "a", "type": "bigint"}}}}},
	})
}

func TestLaterTrinoPlansAndPartitionConstraintsAreRead(t *testing.T) {
	for want, scan := range map[string][]string{
		"(a#1=7 & ts#2<2026-01-01 10:00:00)":  {"((a_0 = bigint '7') AND (ts < timestamp(6) with time zone '2026-01-01 10:00:00.000000 UTC'))", "a_0 := 1:a:bigint", "ts := 2:ts:timestamp(6) with time zone"},
		"(a#1 null | a#1<0 | a#1=3 | a#1>=9)": {"", "a := 1:a:bigint", "    :: [NULL, (<min>, 0), [3], [9, <max>)]"},
		"a#1 not null":                        {"", "1:a:bigint", "    :: [(<min>, <max>)]"},
		"(c#3=x, y | (c#3>=x & c#3<=y))":      {"", "3:c:varchar", "    :: [[x, y]]"},
		"ts#2>=2026-01-01 10:00:00":           {"", "2:ts:timestamp(6) with time zone", "    :: [[2026-01-01 10:00:00.000000 UTC, <max>)]"},
	} {
		require.Equal(t, []string{"lake.s.t " + want}, scansOf(read(t, trinoScan(t, "SELECT 1", "lake:s.t$data@1", scan[0], scan[1:]...))))
	}
}

func TestOnlyATimeThatTheSQLWorksOutFromNowIsRelative(t *testing.T) {
	for sql, want := range map[string]string{
		"FROM t WHERE d >= current_date - INTERVAL '7' DAY AND d < DATE '2026-06-05'":               "(d#4>=~2026-06-01 & d#4<2026-06-05)",
		"FROM t WHERE d > current_date - INTERVAL '8' DAY AND d <= DATE '2026-06-04'":               "(d#4>=~2026-06-01 & d#4<2026-06-05)",
		"FROM u JOIN t ON u.k = t.k WHERE D >= DATE '2026-6-1' AND d < date_add('day', -3, now())":  "(d#4>=2026-06-01 & d#4<~2026-06-05)",
		"FROM t WHERE d >= date_parse('20260601', '%Y%m%d') AND other < now() - INTERVAL '7' DAY":   "(d#4>=2026-06-01 & d#4<2026-06-05)",
		", now() FROM t WHERE d >= DATE '2026-05-31' + INTERVAL '1' DAY AND d <= DATE '2026-06-04'": "(d#4>=2026-06-01 & d#4<2026-06-05)",
		", now() FROM a_view": "(d#4>=2026-06-01 & d#4<2026-06-05)",
	} {
		event := trinoScan(t, "SELECT 1 "+sql, "lake:s.t$data@1", "", "4:d:date", "    :: [[2026-06-01, 2026-06-05)]")
		require.Equal(t, []string{"lake.s.t " + want}, scansOf(read(t, event)), sql)
	}
}

func TestAPlanThatSurprisesLeavesTheQueryToItsSQL(t *testing.T) {
	for _, event := range []string{
		trinoScan(t, "SELECT 1", "lake:s.t, in a new way", "", "a := 1:a:bigint"),
		trinoScan(t, "SELECT 1", "lake:s.t$data@1", "(a = 1)", "a is column 1"),
		trinoScan(t, "SELECT 1", "lake:s.t$data@1 constraint on [a]", ""),
		strings.Replace(trinoScan(t, "SELECT 1", "lake:s.t$data@1", ""), `"jsonPlan":"{`, `"jsonPlan":"[`, 1),
	} {
		records := read(t, event)
		require.Equal(t, []string{"trino q 2026-06-08T10:00:00Z 0s 0B [lake|s] SELECT 1"}, whole(records))
		require.Empty(t, records[0].Query.Scans)
	}
	require.Equal(t, noIcebergScan, read(t, trinoScan(t, "SELECT 1", "hive:s:t", "", "a := a:bigint:REGULAR"))[0].Skipped)
}

func TestSparksPlansGiveScans(t *testing.T) {
	records := read(t, sample(t, "spark.json"))
	require.Equal(t, []string{
		"lake.s.ev (d>=2026-06-01 & ts<2026-07-01 & (c=c1 | c=it's, x)) group[c]",
		"lake.s.ev ((id<3 | n.x>7) & c^c & my col!=4) join[id]; lake.s.u () join[uid] group[name]",
		"lake.s.ev (c not null & id!=1 & id!=2)",
		noIcebergScan, didNotSucceed,
		"lake.s.ev id not null; lake.s.u name=a",
		"lake.s.ev id=3; lake.s.ev id=3",
		noIcebergScan,
	}, scansOf(records))
	require.Greater(t, records[0].Query.Duration.AsDuration(), time.Duration(0))
}

func sparkStart(t *testing.T, id int, plan string) string {
	return encode(t, object{"Event": "org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionStart", "executionId": id, "time": 1745528400000, "physicalPlanDescription": plan}) + "\n"
}

func TestSparksOlderAndOneLinePlansAreRead(t *testing.T) {
	for plan, want := range map[string]string{
		"(1) BatchScan c.s.t\nOutput [1]: [a#1]\nc.s.t (branch=null) [filters=a IS NOT NULL, a = 'x]', groupedBy=]\n": "c.s.t a=x]",
		"(1) BatchScan\nOutput [1]: [a#1]\nc.s.t [filters=a > 1, bucket[4](a) = 2]\n":                                 "c.s.t (a>1 & a opaque); partial",
		"c.s.t (branch=null) [filters=a > 1, b = 'one\ntwo', groupedBy=]\n":                                           "c.s.t (a>1 &  opaque); partial",
		"c.s.t (branch=null) [filters=a > 1, b = 12":                                                                  "c.s.t (a>1 &  opaque); partial",
		"c.s.t [filters=" + strings.Repeat("NOT (", 300) + "a = 1" + strings.Repeat(")", 300) + "]":                   "c.s.t  opaque; partial",
		"== Optimized Logical Plan ==\nc.s.t [filters=]\n== Physical Plan ==\nHashAggregate(keys=[b#2], functions=[])\n+- SortMergeJoin [a#1L], [x#9L], Inner\n" +
			"   +- BatchScan c.s.t[a#1L, b#2] c.s.t (branch=null) [filters=b < 5, groupedBy=] RuntimeFilters: []": "c.s.t b<5 join[a] group[b]",
	} {
		require.Equal(t, []string{want}, scansOf(read(t, sparkStart(t, 1, plan))), plan)
	}
}

func TestAnExecutionHasOneIdInAnyPartOfAGrowingLog(t *testing.T) {
	text := sample(t, "spark.json")
	lines := strings.SplitAfter(text, "\n")
	all := read(t, text)
	require.Equal(t, all[1].Query.QueryId, read(t, lines[2]+lines[3])[0].Query.QueryId)

	cutEnd := zstdFrames(lines[4])
	growing := read(t, zstdFrames(strings.Join(lines[:4], ""))+cutEnd[:len(cutEnd)/2])
	require.Len(t, growing, 3)
	require.Equal(t, all[1].Query.QueryId, growing[1].Query.QueryId)
	require.Equal(t, errCut.Error(), growing[2].Rejected)
}

func TestSparksNumbersMayHaveBeenRewrittenByAnotherTool(t *testing.T) {
	text, numbers := sample(t, "spark.json"), regexp.MustCompile(`("(?:executionId|time)": ?)(\d+)`)
	require.Regexp(t, numbers, text)
	for _, spelling := range []string{`$1"$2"`, `$1$2.0`} {
		require.Equal(t, whole(read(t, text)), whole(read(t, numbers.ReplaceAllString(text, spelling))), spelling)
	}
}

func TestExecutionsThatNeverEndDoNotPileUp(t *testing.T) {
	var executions sparkExecutions
	released := 0
	for id := range maxRunning + 5 {
		released += len(executions.start(int64(id), time.Unix(1, 0), "c.s.t [filters=a = 1]"))
	}
	require.Equal(t, 5, released)
	require.Len(t, executions.flush(), maxRunning)
}

func TestIcebergsReportsGiveScansAndHints(t *testing.T) {
	text := sample(t, "iceberg.json")
	format, records := readFrom(t, strings.NewReader(text))
	require.Equal(t, "iceberg", format)
	require.Equal(t, []string{
		"lake.sales.orders (id=? & c!=? & c!=x)", "lake.sales.orders (#4>9007199254740993 | c null)", "lake.sales.orders id opaque; partial",
		"lake.sales.orders ()", "lake.sales.orders ()", "committed lake.sales.orders",
	}, scansOf(records))
	require.Equal(t, records[0].Query.QueryId, read(t, text)[0].Query.QueryId)
	require.NotEqual(t, records[3].Query.QueryId, records[4].Query.QueryId)

	recent := read(t, strings.Replace(text, "(3-digit-int)", "(date-7-days-ago)", 1))
	weekAgo := recent[0].Query.StartTime.AsTime().AddDate(0, 0, -7)
	require.Contains(t, scansOf(recent)[0], fmt.Sprint("id=~", weekAgo.Format(time.DateOnly), " &"))
}

func TestLineageEventsGiveScanReportsOrElseSQL(t *testing.T) {
	records := read(t, sample(t, "openlineage.json"))
	require.Equal(t, []string{
		"the event has no scan report, and is not the end of a run with SQL",
		"sales.orders (d>=~2025-04-17 & (c^? | ts=~2025-04-25 | ts=?))", "committed sales.orders", "", didNotSucceed,
	}, scansOf(records))
	require.Equal(t, "spark r-2 2025-04-24T21:00:00Z 0s 0B [|] SELECT * FROM sales.orders", whole(records)[3])
}
