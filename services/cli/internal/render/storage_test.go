package render_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/timestamppb"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/cli/internal/render"
)

const day = 24 * time.Hour

// fromNow writes a timestamp in protobuf's text form.
func fromNow(offset time.Duration) string {
	return fmt.Sprintf("{seconds: %d}", time.Now().Add(offset).Unix())
}

func TestAPlanShowsWhichSnapshotsGoAndLeavesAGapForItsOrphans(t *testing.T) {
	text := render.Style{}.RunAround(parse(t, &seracv1.Run{}, `
		table: "lake.db.orders" state: RUN_STATE_SUCCEEDED dry_run: true
		steps {step: STEP_EXPIRE plan {
			summary: "expire 3 snapshots" action_count: 1 actions {} predicted {snapshots_expired: 3} refs: "audit"
			snapshots {id: 42 operation: "append" rows_added: 10 commit_time `+fromNow(-13*day)+`}
			pins {reason: "tag v1 names it" snapshots: 1 bytes: 2048}}}
		steps {step: STEP_ORPHANS plan {summary: "2 orphans" predicted {files_freed: 2} warnings {message: "careful" remedy: "Look."}}}
		steps {step: STEP_COMPACT plan {summary: "no small files"}}`), false)
	require.True(t, text.HasOrphans)
	requireText(t, `
→ lake.db.orders
  expire     expire 3 snapshots
             42  13 days ago  append  10 rows added
             and 2 older snapshots
             refs past their maximum age: audit
             pinned: 2.0 KiB in 1 snapshot, with no end date: tag v1 names it
  orphans    2 orphans
<gap>             warning: careful
             Look.
`, text.Before+"<gap>"+text.After)
}

func TestARollbackListsEveryCommitThatItUndoes(t *testing.T) {
	plan := &seracv1.Plan{Predicted: &seracv1.Effect{SnapshotsUndone: 30}}
	for range 30 {
		plan.Snapshots = append(plan.Snapshots, &seracv1.Snapshot{Operation: "append", CommitTime: timestamppb.Now()})
	}
	run := &seracv1.Run{DryRun: true, Steps: []*seracv1.RunStep{{Step: seracv1.Step_STEP_ROLLBACK, Plan: plan}}}
	require.Equal(t, 30, strings.Count(render.Style{}.Run(run), "append"))
}

func TestATableWithNothingToDoStillSaysWhyItsStorageStays(t *testing.T) {
	requireText(t, `
· lake.db.orders  nothing to do: 3 small files
  expire     warning: retain-last is 1
  purge      4 files wait
             Run it later.
`, amongMany(parse(t, &seracv1.Run{}, `
		table: "lake.db.orders" state: RUN_STATE_SUCCEEDED
		steps {step: STEP_EXPIRE plan {summary: "all are young" warnings {message: "retain-last is 1"}}}
		steps {step: STEP_COMPACT plan {summary: "3 small files"}}
		steps {step: STEP_PURGE remainder {message: "4 files wait" remedy: "Run it later."}}`)))
}

func TestAWarningThatManyTablesShareIsSpelledOutOnce(t *testing.T) {
	warned, text := render.Warned{}, ""
	for _, table := range []string{"a", "b"} {
		run := parse(t, &seracv1.Run{}, `steps {plan {warnings {message: "retain-last is 1"}}} table: "`+table+`"`)
		text += amongMany(warned.Abridge(run))
		require.Equal(t, "retain-last is 1", run.GetSteps()[0].GetPlan().GetWarnings()[0].GetMessage())
	}
	require.Equal(t, 1, strings.Count(text, "retain-last is 1"))
	require.Contains(t, text, "warning: as for a")
}

func TestALedgerInPagesIsTheJSONOfOneResponse(t *testing.T) {
	entries := []*seracv1.LedgerEntry{{Location: "a"}, {Location: "b", DueTime: timestamppb.Now()}, {Location: "c"}}
	for _, pages := range [][][]*seracv1.LedgerEntry{{nil}, {entries}, {entries[:1], nil, entries[1:]}} {
		listing, whole, got := &render.EntriesJSON[*seracv1.LedgerEntry]{}, &seracv1.ListLedgerResponse{}, ""
		for _, page := range pages {
			text, err := listing.Page(page)
			require.NoError(t, err)
			got, whole.Entries = got+text, append(whole.Entries, page...)
		}
		want, err := render.JSON(whole)
		require.NoError(t, err)
		require.Equal(t, want, got+listing.End())
	}
}

func TestALedgersColumnsHoldFromPageToPageAndNeverBreakAPath(t *testing.T) {
	listing, text := render.Style{Width: 80}.Ledger(), ""
	for _, entry := range []string{
		`table: "lake.db.orders" state: LEDGER_STATE_WAITING size: 2048 location: "/w/a b c d e f g h i j k l m" due_time ` + fromNow(3*day),
		`table: "lake.db.t" state: LEDGER_STATE_KEPT size: 1 location: "/w/b" note: "in use again" state_time ` + fromNow(-3*day),
	} {
		page, err := listing.Page([]*seracv1.LedgerEntry{parse(t, &seracv1.LedgerEntry{}, entry+" reason: LEDGER_REASON_ORPHAN")})
		require.NoError(t, err)
		text += page
	}
	requireText(t, `
TABLE           REASON  STATE    WHEN              SIZE  LOCATION
lake.db.orders  orphan  waiting  due in 3 days  2.0 KiB  /w/a b c d e f g h i j k l m
lake.db.t       orphan  kept     3 days ago         1 B  /w/b
                                                         in use again

2 files (2.0 KiB): 1 waiting, 1 kept
`, text+listing.End())
}

func TestFileNamesCannotDriveTheTerminal(t *testing.T) {
	const name, shown = "a\x1b[2J\r\nb", `a\x1b[2J\r\nb`
	style, entries := render.Style{}, []*seracv1.LedgerEntry{{Table: name, Location: name, Note: name}}
	ledger, err := style.Ledger().Page(entries)
	require.NoError(t, err)
	trash, err := style.Trash().Page(entries)
	require.NoError(t, err)
	for _, text := range []string{
		ledger, trash, style.Orphans(entries), style.DroppedTables([]*seracv1.DroppedTable{{Name: name, Location: name}}),
		style.Check(&seracv1.CheckTableResponse{Table: name, DamagedFiles: 1, Damage: []*seracv1.Damage{{Location: name, Fault: name}}}, false),
	} {
		require.Contains(t, text, shown)
		require.False(t, strings.ContainsAny(text, "\x1b\r"), text)
	}
}

func TestCheckOffersARollbackOnlyWhenThatWouldHelp(t *testing.T) {
	for snapshots, advice := range map[string]string{
		`current {id: 2} newest_intact {id: 1}`: "serac rollback t --to 1",
		`current {id: 2} newest_intact {id: 2}`: "The current snapshot is intact",
		`current {id: 2}`:                       "so is each before it",
	} {
		text := render.Style{}.Check(parse(t, &seracv1.CheckTableResponse{}, `table: "t" damaged_files: 1 `+snapshots), false)
		require.Contains(t, text, advice)
		require.Equal(t, strings.Contains(advice, "rollback"), strings.Contains(text, "rollback"))
	}
}
