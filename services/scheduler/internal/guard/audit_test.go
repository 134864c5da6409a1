package guard

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/auth"
	"github.com/serac-lakehouse/serac/services/internal/platform/redact"
)

func TestTheAttemptIsOnRecordBeforeTheChange(t *testing.T) {
	f := newFixture(t)
	const attempt = "token:operator|StartRun|lake.db.a||attempted|steps: expire, compact; overrides: compact.where=day = 1"
	f.serve = func(proto.Message) (proto.Message, error) {
		require.Equal(t, []string{attempt}, f.trail())
		return &seracv1.StartRunResponse{Run: &seracv1.Run{Id: "new"}}, nil
	}
	_, err := f.call(holding(auth.Operator, "lake"), "StartRun",
		`table: "lake.db.a" steps: [STEP_EXPIRE, STEP_COMPACT] overrides {key: "compact.where" value: "day = 1"} idempotency_key: "k"`)
	require.NoError(t, err)
	require.Equal(t, []string{attempt, strings.Replace(attempt, "||attempted", "|new|ok", 1)}, f.trail())
}

func TestNothingChangesWhileTheTrailCannotBeWritten(t *testing.T) {
	f := newFixture(t)
	_, err := f.db.ExecContext(t.Context(), `ALTER TABLE audit RENAME TO elsewhere`)
	require.NoError(t, err)
	_, err = f.call(auth.Local(), "PauseTables", `match: "lake"`)
	require.ErrorContains(t, err, "the audit trail cannot be written")
	require.Zero(t, f.served)
}

func TestFailuresAndRefusalsNameTheTable(t *testing.T) {
	f := newFixture(t)
	f.serve = func(proto.Message) (proto.Message, error) { return nil, errors.New("it has ended") }
	_, _ = f.call(auth.Local(), "RejectRun", `id: "harmless" comment: "not today"`)
	_, _ = f.call(holding(auth.Operator, "lake"), "SetSwitch", `name: SWITCH_NAME_DELETE catalog: "lake" on: true`)
	_, _ = f.call(holding(auth.Viewer, "vault"), "GetRun", `id: "harmless"`)
	require.Equal(t, []string{
		"local|RejectRun|lake.db.a|harmless|attempted|comment: not today",
		"local|RejectRun|lake.db.a|harmless|failed|it has ended; comment: not today",
		"token:operator|SetSwitch|lake||denied|token:operator may not call SetSwitch: it needs the admin role over lake, since that is the delete switch; delete on",
		"token:viewer|GetRun|lake.db.a|harmless|denied|token:viewer may not call GetRun: it needs the viewer role over the table of the run harmless",
	}, f.trail())
}

func TestEntriesAreBoundedAndHoldNoSecret(t *testing.T) {
	f := newFixture(t)
	f.guard.Secrets = redact.New([]string{"the-catalogs-password"})
	long := strings.Repeat("é", 100_000)
	for method, request := range map[string]string{
		"StartRun":     `table: "lake.db.a" overrides {key: "s3.key" value: "hunter2"}`,
		"PauseTables":  `match: "lake" reason: "rotating the-catalogs-password\000"`,
		"RestoreTrash": `table: "` + long + `"` + strings.Repeat(` locations: "`+long[:1000]+`"`, 100),
	} {
		_, err := f.call(auth.Local(), method, request)
		require.NoError(t, err)
	}
	require.Len(t, f.trail(), 6)
	for _, line := range f.trail() {
		require.Less(t, len(line), 6000)
		require.NotRegexp(t, "hunter2|catalogs-password|\x00", line)
	}
}

func TestAResumeNamesAllThatItLetsGo(t *testing.T) {
	f := newFixture(t)
	f.serve = func(proto.Message) (proto.Message, error) {
		return &seracv1.ResumeTablesResponse{Tables: []string{"lake.db.bare"}, Lifted: []*seracv1.Pause{{Match: "lake.db"}, {Match: "vault"}}}, nil
	}
	_, err := f.call(auth.Local(), "ResumeTables", `match: "*"`)
	require.NoError(t, err)
	require.Equal(t, "local|ResumeTables|*||ok|lifted the pause on lake.db, vault; released lake.db.bare", f.trail()[1])
}
