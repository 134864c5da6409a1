package source

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestExportsGiveTheirQueries(t *testing.T) {
	snowflake := []string{
		"snowflake 01bb-1 2025-04-24T21:00:00Z 1.5s 1234567B [LAKE|SALES] SELECT * FROM orders\nWHERE note = 'a, \"b\"; é'", didNotSucceed,
		"snowflake 01bb-3 2025-04-25T16:30:00Z 20ms 4096B [|] SELECT 1 FROM lake.sales.orders WHERE id = 7",
	}
	for name, want := range map[string][]string{
		"snowflake.csv": snowflake, "snowflake.json": snowflake,
		"dremio.json": {"dremio 1a-1 2025-04-24T21:00:00Z 1.5s 4096B [lake|sales.eu] SELECT * FROM orders WHERE id = 7", didNotSucceed, "the request runs no query"},
		"athena.json": {"athena a-1 2025-04-24T21:00:00.25Z 1.5s 4096B [awsdatacatalog|sales] SELECT * FROM orders WHERE id = ?", didNotSucceed, "the query reused an earlier result"},
		"serac.json": {
			"flink f-1 2025-04-24T21:00:00Z 0s 0B [|] SELECT * FROM orders", "flink f-2 1970-01-01T00:00:00Z 0s 0B [|] ",
			"the record is not a serac.v1.Query: check its fields' names and types, and write times as 2025-04-24T21:00:00Z",
		},
	} {
		require.Equal(t, want, whole(read(t, sample(t, name))), name)
	}
}

func TestAthenasExecutionsAreReadOneByOneToo(t *testing.T) {
	const execution = `{"QueryExecutionId":"a","Query":"SELECT ?","ExecutionParameters":["7"],"Status":{"State":"SUCCEEDED"},"Statistics":{"DataScannedInBytes":"40.0"}}`
	records := read(t, execution+`{"QueryExecution":`+execution+`}{"QueryExecutions":[]}{"QueryExecutions":[{"Query":1},`+execution+`]}`)
	require.Len(t, records, 4)
	require.NotEmpty(t, records[2].Rejected)
	for _, place := range []int{0, 1, 3} {
		require.Equal(t, []string{"7"}, records[place].Query.GetParameters())
		require.EqualValues(t, 40, records[place].Query.Bytes)
	}
}

func TestColumnsMayBeInAnyCaseAndOrderBetweenAnySeparators(t *testing.T) {
	const table = "My export\n\nBytes Scanned|query_text|Start_Time|query_id|\n\"1,234\"|SELECT \"a\" FROM t|24.04.2025 21:00|q|\n||||\n"
	for _, separator := range []string{",", ";", "\t", "|"} {
		require.Equal(t, []string{`snowflake q 2025-04-24T21:00:00Z 0s 1234B [|] SELECT "a" FROM t`}, whole(read(t, strings.ReplaceAll(table, "|", separator))))
	}
}

func TestARowInAnotherEncodingIsRejected(t *testing.T) {
	require.Equal(t, []string{notUTF8, notUTF8}, whole(read(t, "QUERY_ID,QUERY_TEXT,SCHEMA_NAME\np,SELECT 'caf\xe9',s\nq,SELECT 1,caf\xe9")))
}

func TestTextThatTheEngineCutIsMarked(t *testing.T) {
	records := read(t, "QUERY_ID,QUERY_TEXT\np,SELECT 1\nq,"+strings.Repeat("x", snowflakeKeeps))
	require.False(t, records[0].Query.SqlCut)
	require.True(t, records[1].Query.SqlCut)
	require.True(t, read(t, strings.Replace(sample(t, "dremio.json"), "SELECT", strings.Repeat("x", dremioKeeps), 1))[0].Query.SqlCut)
}

func TestDuckDBsIdsOutliveAnExportButNotAProcess(t *testing.T) {
	text := sample(t, "duckdb.json")
	first := read(t, text)
	require.Equal(t, "select c,count(*)\nfrom s.ev where d>=date '2026-06-01' and c in ('c1','it''s, \"x\"') group by 1", first[0].Query.Sql)
	require.Equal(t, whole(first[:10]), whole(read(t, sample(t, "duckdb.csv"))[:10]))
	require.NotEqual(t, first[0].Query.QueryId, read(t, strings.ReplaceAll(text, "10:14:", "10:15:"))[0].Query.QueryId)
}

func TestARepeatedStatementCountsAgainButARepeatedFileDoesNot(t *testing.T) {
	text := sample(t, "script.sql")
	records := read(t, text)
	require.Len(t, records, 4)
	require.Contains(t, records[0].Query.Sql, "note = 'a;b'")
	require.Empty(t, records[0].Query.Catalog)
	require.Equal(t, "lake.sales", records[2].Query.Catalog+"."+records[2].Query.Namespace)
	require.Equal(t, records[2].Query.Sql, records[3].Query.Sql)
	require.NotEqual(t, records[2].Query.QueryId, records[3].Query.QueryId)
	require.Equal(t, whole(records), whole(read(t, text+"SELECT 2;")[:4]))
	require.Equal(t, records[3].Query.QueryId, read(t, strings.ReplaceAll(text, "\n", " \n"))[3].Query.QueryId)
}

func TestSQLThatNamesAnExportsColumnsIsStillSQL(t *testing.T) {
	format, _ := readFrom(t, strings.NewReader("SELECT\nquery_id,query_text\nFROM history"))
	require.Equal(t, "sql", format)
}

func TestTimesAreReadInAnySureSpelling(t *testing.T) {
	for _, text := range []string{
		"2025-04-24 14:00:00.000 -0700", "2025-04-24 21:00:00+00", "2025-04-25T02:30:00+05:30", "2025-04-24 17:30:00 -03:30", "2025/4/24 21:00", "2025-04-24 21:00:00,000 UTC",
		"4/24/2025 9:00 PM", "24/04/2025 21:00:00", "24.04.2025 21:00", "24-Apr-2025 21:00", "Apr 24, 2025, 9:00:00 pm", "Thu, 24 Apr 2025 21:00:00 GMT",
		"1745528400", "1745528400.000", "1745528400000", "1745528400000000",
	} {
		moment, err := parseTime(text)
		require.NoError(t, err, text)
		require.Equal(t, time.Date(2025, 4, 24, 21, 0, 0, 0, time.UTC), moment, text)
	}
	for text, want := range map[string]error{
		"03/04/2025 10:00": errDayOrder, "4/24/25": errNoTime, "45771.875": errNoTime, "1.74553E+12": errNoTime, "2025-04-24 14:00 CST": errNoTime, "2025-02-30": errNoTime, "00:00.0": errNoTime,
	} {
		_, err := parseTime(text)
		require.Equal(t, want, err, text)
	}
	require.Equal(t, "START_TIME "+errDayOrder.Error(), read(t, "QUERY_ID,QUERY_TEXT,START_TIME\nq,SELECT 1,03/04/2025")[0].Rejected)
}

func TestCountsAreReadWithAnySeparator(t *testing.T) {
	for _, text := range []string{"1234000", "1,234,000", "1.234.000", "1 234 000", "1'234'000", "12,34,000", "1234000.0", "1.234.000,00", "1.234E+06", "1,234E+06"} {
		count, err := parseCount(text)
		require.NoError(t, err, text)
		require.EqualValues(t, 1234000, count, text)
	}
	for _, text := range []string{"12.000", "1.5", "-1", "12 MB", "NaN", "1e30"} {
		_, err := parseCount(text)
		require.Error(t, err, text)
	}
}
