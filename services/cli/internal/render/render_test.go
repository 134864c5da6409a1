package render_test

import (
	"strings"
	"testing"

	"github.com/mattn/go-runewidth"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/cli/internal/render"
)

func parse[M proto.Message](t *testing.T, message M, text string) M {
	require.NoError(t, prototext.Unmarshal([]byte(text), message))
	return message
}

func requireText(t *testing.T, want, got string) {
	t.Helper()
	require.Equal(t, strings.TrimPrefix(want, "\n"), got)
}

func amongMany(run *seracv1.Run) string {
	return whole(render.Style{}.RunAround(run, true))
}

func whole(parts render.Parts) string { return parts.Before + parts.After }

func someTables(t *testing.T) []*seracv1.Table {
	return parse(t, &seracv1.ListTablesResponse{}, `
		tables {name: "lake.db.注文" health {
			score: 7 status: HEALTH_STATUS_CRITICAL
			signals {data_files: 1200 small_files: 1199 data_bytes: 3145728 manifests: 40 deletion_vectors: 2}
			findings {severity: SEVERITY_CRITICAL summary: "1,199 of 1,200 data files are far smaller than the target"}}}
		tables {name: "lake.db.broken" problem {message: "no metadata"} health {score: 100 status: HEALTH_STATUS_HEALTHY}}`).GetTables()
}

func TestTablesLineUpAndHideTheStaleHealthOfAnUnreadableTable(t *testing.T) {
	requireText(t, `
TABLE           HEALTH      SCORE  FILES  SMALL  DELETES     SIZE  FINDING
lake.db.注文    critical        7  1,200  1,199        2  3.0 MiB  1,199 of 1,200 data files are far smaller than the target
lake.db.broken  unreadable

2 tables: 1 critical, 1 unreadable
1 table not swept for orphans yet; serac plan finds them.
`, render.Style{}.Tables(someTables(t)))
}

func TestTextKeepsWithinATerminal(t *testing.T) {
	for _, width := range []int{80, 110} {
		style := render.Style{Width: width}
		text := style.Tables(someTables(t)) + style.Health(someTables(t)[0]) + style.Error(strings.Repeat("cause ", 50), "Remedy.")
		for line := range strings.Lines(text) {
			require.LessOrEqual(t, runewidth.StringWidth(line), width, line)
		}
		require.Equal(t, 50, strings.Count(text, "cause"))
	}
}

func TestACommandInARemedyStaysOnOneLine(t *testing.T) {
	const command = "`serac run lake.db.orders --only purge`."
	requireText(t, "error: cause\n       Purge them with\n       "+command+"\n       Then  rest.\n",
		render.Style{Width: 40}.Error("cause", "Purge them with "+command+" Then  rest."))
}

func TestNamesFromTheLakeCannotDriveTheTerminalOrTheShell(t *testing.T) {
	const name, shown = "a\x1b[2J\r\u009b\u202e'; b", `a\x1b[2J\r\u009b\u202e`
	table := &seracv1.Table{Name: name, Location: name, SetAside: &seracv1.Problem{Message: name}}
	run := &seracv1.Run{Table: name, Steps: []*seracv1.RunStep{{Skips: []*seracv1.Skip{{Reason: name, Example: name}}}}}
	style := render.Style{}
	for _, text := range []string{
		style.Tables([]*seracv1.Table{table}), style.Health(table), style.Run(run), whole(style.RunInFull(run)), style.Runs([]*seracv1.Run{run}),
		style.Workload(&seracv1.Workload{Table: name}), style.Error(name, name), style.Note("%s", name),
	} {
		require.Contains(t, text, shown)
		require.False(t, strings.ContainsAny(text, "\x1b\r\u009b\u202e"), text)
	}
	require.Contains(t, style.Health(table), `serac resume '`+shown+`'\''; b'`)
}

func TestARunShowsWhatChangedAndWhatWasSkipped(t *testing.T) {
	requireText(t, `
✓ lake.db.orders  critical 7 → healthy 95  1.5s
  compact    1,200 data files → 2
             skipped 3 files: they are ORC
             such as s3://a/b.orc
  table      files 1,203 → 5, manifests 40 → 2
`, render.Style{}.Run(parse(t, &seracv1.Run{}, `
		table: "lake.db.orders" state: RUN_STATE_SUCCEEDED create_time {seconds: 1} end_time {seconds: 2 nanos: 500000000}
		health_before {score: 7 status: HEALTH_STATUS_CRITICAL signals {data_files: 1203 manifests: 40}}
		health_after {score: 95 status: HEALTH_STATUS_HEALTHY signals {data_files: 5 manifests: 2}}
		steps {step: STEP_COMPACT state: RUN_STATE_SUCCEEDED snapshot_ids: 1 effect {data_files_removed: 1200 data_files_added: 2}
			plan {action_count: 1 skips {reason: "they are ORC" files: 3 example: "s3://a/b.orc"}}}
		steps {step: STEP_MANIFESTS state: RUN_STATE_SUCCEEDED plan {summary: "2 manifests"}}`)))
}

func TestACancelledRunShowsHowFarItGot(t *testing.T) {
	requireText(t, `
✗ lake.db.orders  cancelled
  compact    1 of 4 groups committed: 10 data files → 1
`, render.Style{}.Run(parse(t, &seracv1.Run{}, `
		table: "lake.db.orders" state: RUN_STATE_CANCELLED
		steps {step: STEP_COMPACT state: RUN_STATE_CANCELLED snapshot_ids: 1 effect {data_files_removed: 10 data_files_added: 1}
			plan {action_count: 4} progress {groups: 4 groups_committed: 1}}`)))
}

func TestAmongManyATableWithNothingToDoTakesOneLineUnlessFilesWereSkipped(t *testing.T) {
	run := parse(t, &seracv1.Run{}, `
		table: "lake.db.orders" state: RUN_STATE_SUCCEEDED
		steps {step: STEP_COMPACT plan {summary: "3 small files"}}
		steps {step: STEP_DELETES plan {summary: "no delete files"}}`)
	require.Equal(t, "· lake.db.orders  nothing to do: 3 small files\n", amongMany(run))

	run.Steps[1].Skips = []*seracv1.Skip{{Reason: "they are ORC", Files: 2}}
	require.Contains(t, amongMany(run), "skipped 2 files: they are ORC")
}

func TestJSONKeepsAScoreOfZero(t *testing.T) {
	text, err := render.JSON(&seracv1.Health{})
	require.NoError(t, err)
	require.Contains(t, text, `"score": 0`)
}
