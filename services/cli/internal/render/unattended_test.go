package render_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/cli/internal/render"
)

func TestAnExplanationShowsWhatEachValueOutrankedAndDefaultsOnlyOnRequest(t *testing.T) {
	explained := parse(t, &seracv1.ExplainPolicyResponse{}, `
		values {key: "branch" origins {value: "main" source: POLICY_SOURCE_DEFAULT}}
		values {key: "mode"
			origins {value: "approve" source: POLICY_SOURCE_FILE match: "lake.db" place: "serac.yaml, line 7"}
			origins {value: "auto" source: POLICY_SOURCE_TABLE place: "serac.mode" note: "a table cannot raise its mode"}
			origins {value: "recommend" source: POLICY_SOURCE_DEFAULT}}`)
	requireText(t, `
KEY            VALUE    SOURCE  FROM
mode           approve  file    lake.db at serac.yaml, line 7
  in place of  auto     table   serac.mode; a table cannot raise its mode

Every other key has its default. --all lists them.
`, render.Style{}.Explanation(explained, false))
	require.Regexp(t, `(?s)branch +main +default.*in place of +recommend +default`, render.Style{}.Explanation(explained, true))
}

func TestASummaryCountsWhatItHasNoRoomFor(t *testing.T) {
	requireText(t, `
500 tables, 1.0 GiB

  health    1 critical, 499 healthy
  coverage  490 of 500 tables looked after: 480 auto, 10 approve, 10 recommend
  backlog   1 table, with 2.0 KiB to rewrite
  last day  8 runs: 7 succeeded, 1 failed; 1.5s of CPU
            4.0 KiB rewritten
            40 data files → 2

Needs attention
  critical  lake.db.orders: it was set aside
            Resume it.
            and 2 more; give a MATCH to see those of one part of the lake
`, render.Style{}.Summary(parse(t, &seracv1.GetLakeSummaryResponse{}, `
		tables: 500 healthy: 499 critical: 1 data_bytes: 1073741824 backlog_tables: 1 backlog_bytes: 2048
		modes {key: "auto" value: 480} modes {key: "approve" value: 10} modes {key: "recommend" value: 10}
		runs_succeeded: 7 runs_failed: 1 cpu_seconds: 1.5 effect {data_files_removed: 40 data_files_added: 2 data_bytes_removed: 4096}
		attention_count: 3
		attention {subject: "lake.db.orders" severity: SEVERITY_CRITICAL problem {message: "it was set aside" remedy: "Resume it."}}`)))
}

func TestARunInFullSetsThePredictionBesideWhatHappened(t *testing.T) {
	require.Contains(t, whole(render.Style{}.RunInFull(parse(t, &seracv1.Run{}, `
		state: RUN_STATE_SUCCEEDED
		steps {step: STEP_EXPIRE plan {summary: "no old snapshots"}}
		steps {step: STEP_COMPACT start_time {seconds: 1} end_time {seconds: 3} cpu_seconds: 0.25
			plan {predicted {data_files_removed: 12 data_files_added: 2}}
			effect {data_files_removed: 6 data_files_added: 1 data_bytes_added: 2048}}`))), `
                             PREDICTED   ACTUAL
  compact    data files in          12        6
             data files out          2        1
             bytes out                  2.0 KiB
             time                            2s
             CPU                          250ms
`)
}

func TestWhatPeopleTypedCannotDriveTheTerminal(t *testing.T) {
	const typed, shown = "a\x1b[2J\r\u202e", `a\x1b[2J\r\u202e`
	style, problem := render.Style{}, &seracv1.Problem{Message: typed, Remedy: typed}
	pause := &seracv1.Pause{Match: typed, Reason: typed, Author: typed}
	table := &seracv1.Table{Mode: typed, Owner: typed, Standing: typed, Health: &seracv1.Health{Work: &seracv1.Work{WaitReason: typed}}}
	trail, err := style.Audit().Page([]*seracv1.AuditEntry{{Actor: typed, Subject: typed, Detail: typed, Outcome: typed}})
	require.NoError(t, err)
	for _, text := range []string{
		trail, style.Health(table), style.Tables([]*seracv1.Table{table}), style.Caller(&seracv1.GetCallerResponse{Name: typed}),
		style.Pauses([]*seracv1.Pause{pause}), style.Paused(&seracv1.PauseTablesResponse{Pause: pause}, typed),
		style.Resumed(typed, &seracv1.ResumeTablesResponse{Lifted: []*seracv1.Pause{pause}, Remaining: []*seracv1.Pause{pause}}),
		style.Policies([]*seracv1.Policy{{Match: typed, Place: typed, Settings: map[string]string{typed: typed}, Warnings: []*seracv1.Problem{problem}}}),
		style.Summary(&seracv1.GetLakeSummaryResponse{Attention: []*seracv1.Attention{{Subject: typed, Problem: problem}}}),
		whole(style.RunInFull(&seracv1.Run{Requester: typed, Approval: &seracv1.Approval{Decider: typed, Comment: typed}})),
	} {
		require.Contains(t, text, shown)
		require.False(t, strings.ContainsAny(text, "\x1b\r\u202e"), text)
	}
}
