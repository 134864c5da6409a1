package e2e_test

import (
	"io"
	"regexp"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/pkg/client"
	"github.com/serac-lakehouse/serac/services/internal/laketest"
)

// briskScans lets a test see in a second what takes a real lake minutes.
const briskScans = "scan: {interval: 200ms}"

// server is a serac up that is running, with a client that has no token.
type server struct {
	*typed
	grpc, http string
	api        *client.Client
	exited     chan struct{}
}

func (u *user) up() *server { return u.serving("up") }

func (u *user) serving(command ...string) *server {
	u.t.Helper()
	s := &server{typed: u.start(append(command, "--grpc", "127.0.0.1:0", "--http", "127.0.0.1:0")...), exited: make(chan struct{})}
	addresses := regexp.MustCompile(`gRPC on ([\d.]+:\d+).* on ([\d.]+:\d+)`).FindStringSubmatch(s.awaitLine("Serac is up"))
	s.grpc, s.http = addresses[1], addresses[2]
	go func() {
		defer close(s.exited)
		_, _ = io.Copy(io.Discard, s.stderr) // A log that nobody reads would fill its pipe.
		_ = s.Wait()                         // Those who care ask for the exit code.
	}()
	var err error
	s.api, err = client.Dial(s.grpc)
	require.NoError(u.t, err)
	u.t.Cleanup(func() {
		require.NoError(u.t, s.api.Close())
		if s.kill(); u.t.Failed() {
			u.t.Logf("the log of serac up:\n%s", &s.heard)
		}
	})
	return s
}

func (s *server) stop() {
	s.t.Helper()
	require.NoError(s.t, s.Process.Signal(syscall.SIGTERM))
	<-s.exited
	require.Zero(s.t, s.ProcessState.ExitCode())
}

// kill is kill -9.
func (s *server) kill() {
	_ = s.Process.Kill() // It may have exited already.
	<-s.exited
}

// await looks again and again, until it sees what it waits for.
func await[T any](t *testing.T, look func() T, done func(T) bool) T {
	t.Helper()
	for giveUp := time.Now().Add(patience); ; time.Sleep(25 * time.Millisecond) {
		seen := look()
		if done(seen) {
			return seen
		}
		require.True(t, time.Now().Before(giveUp), "gave up at: %v", seen)
	}
}

// view is what the server last saw of a table, or nil. Asking does not make it look.
func (s *server) view(name string) *seracv1.Table {
	s.t.Helper()
	listing, err := s.api.ListTables(s.t.Context(), "")
	require.NoError(s.t, err)
	if index := slices.IndexFunc(listing.GetTables(), func(table *seracv1.Table) bool { return table.GetName() == name }); index >= 0 {
		return listing.GetTables()[index]
	}
	return nil
}

// runs lists a table's runs, the newest first.
func (s *server) runs(name string) []*seracv1.Run {
	s.t.Helper()
	response, err := s.api.Runs.ListRuns(s.t.Context(), &seracv1.ListRunsRequest{Match: name})
	require.NoError(s.t, err)
	return response.GetRuns()
}

func (s *server) awaitRun(name string, done func(*seracv1.Run) bool) *seracv1.Run {
	s.t.Helper()
	runs := await(s.t, func() []*seracv1.Run { return s.runs(name) }, func(runs []*seracv1.Run) bool { return slices.ContainsFunc(runs, done) })
	return runs[slices.IndexFunc(runs, done)]
}

// awaitCure waits until the table is healthy as it is now, and its runs have ended.
func (s *server) awaitCure(cured *laketest.Table) {
	s.t.Helper()
	await(s.t, func() *seracv1.Table { return s.view(cured.Name) }, func(view *seracv1.Table) bool {
		return isHealthy(view) && view.GetHealth().GetSnapshotId() == cured.Load().CurrentSnapshot().SnapshotID &&
			!slices.ContainsFunc(s.runs(cured.Name), func(run *seracv1.Run) bool { return run.GetEndTime() == nil })
	})
}

func isHealthy(view *seracv1.Table) bool {
	return view.GetHealth().GetStatus() == seracv1.HealthStatus_HEALTH_STATUS_HEALTHY
}

func isIn(state seracv1.RunState) func(*seracv1.Run) bool {
	return func(run *seracv1.Run) bool { return run.GetState() == state }
}

// hasWrittenEveryGroup is true of a run from when only the commit of its compaction is left.
func hasWrittenEveryGroup(run *seracv1.Run) bool {
	return slices.ContainsFunc(run.GetSteps(), func(step *seracv1.RunStep) bool {
		progress := step.GetProgress()
		return step.GetStep() == seracv1.Step_STEP_COMPACT && progress.GetGroups() > 0 && progress.GetGroupsWritten() == progress.GetGroups()
	})
}

// degradedTable has enough small files, in each of two partitions, to be worth an automatic run.
func degradedTable(lake *laketest.Lake, name string) *laketest.Table {
	degraded := lake.CreateTable(name, laketest.Options{Partitioned: true})
	degraded.AppendFiles(degradedFiles/2, 2, "eu", "us")
	return degraded
}

const degradedFiles = 24

// rewrites are the snapshots that Serac made.
func rewrites(of *laketest.Table) []table.Snapshot {
	return slices.DeleteFunc(slices.Clone(of.Load().Metadata().Snapshots()), func(snapshot table.Snapshot) bool {
		return snapshot.Summary.Operation != table.OpReplace
	})
}
