package step_test

import (
	"context"
	"io/fs"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/executor/internal/step"
	"github.com/serac-lakehouse/serac/services/internal/lake"
	"github.com/serac-lakehouse/serac/services/internal/lake/intercept"
	"github.com/serac-lakehouse/serac/services/internal/laketest"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

const (
	compact   = seracv1.Step_STEP_COMPACT
	deletes   = seracv1.Step_STEP_DELETES
	manifests = seracv1.Step_STEP_MANIFESTS
	stats     = seracv1.Step_STEP_STATS
)

type row = laketest.Row

// harness stands in for the scheduler, so that a test can put a writer or a fault between any two tasks.
type harness struct {
	*laketest.Table
	t       *testing.T
	fixture *laketest.Lake
	lake    *intercept.Lake
	runner  *step.Runner
	policy  policy.Settings
	memory  int64
	// amend changes each task before it is run.
	amend func(*step.Task)
	// refusal is what the scheduler says when it is asked leave to commit.
	refusal error
}

func newHarness(t *testing.T, options laketest.Options, settings ...string) *harness {
	return newHarnessOn(t, laketest.New(t), options, settings...)
}

func newHarnessOn(t *testing.T, fixture *laketest.Lake, options laketest.Options, settings ...string) *harness {
	h := &harness{
		Table: fixture.CreateTable("db.events", options), t: t, fixture: fixture, memory: 64 << 20,
		lake:   &intercept.Lake{Lake: lake.New(map[string]map[string]string{laketest.CatalogName: fixture.Properties()})},
		policy: policy.Settings{"compact.min-input-files": "2", "deletes.min-input-files": "2", "manifests.min-input-files": "3"},
	}
	t.Cleanup(func() { require.NoError(t, h.lake.Close()) })
	h.restart()
	h.set(settings...)
	return h
}

// restart replaces the executor with one that remembers nothing.
func (h *harness) restart() {
	h.runner = step.NewRunner(step.Config{MayCommit: func(context.Context, *workerv1.Lease) error { return h.refusal }, Catalogs: h.lake, Scratch: filepath.Join(h.fixture.Dir, "scratch"), Now: time.Now, Log: slog.New(slog.DiscardHandler)})
}

func (h *harness) set(settings ...string) {
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		h.policy[key] = value
	}
}

func inVersions(t *testing.T, versions []int, test func(t *testing.T, version int)) {
	for _, version := range versions {
		t.Run("v"+string(rune('0'+version)), func(t *testing.T) { test(t, version) })
	}
}

// round is one plan of a step, and what has become of its groups.
type round struct {
	h      *harness
	step   seracv1.Step
	runID  string
	report *workerv1.PlanReport
	groups []*workerv1.Group
	skips  []*seracv1.Skip
}

func (r *round) task(id string, kind workerv1.TaskKind, groups ...*workerv1.Group) (*workerv1.Report, []*workerv1.Group, error) {
	task := step.Task{
		Task: &workerv1.Task{
			Lease: &workerv1.Lease{TaskId: id}, RunId: r.runID, Step: r.step, Kind: kind, Policy: r.h.policy, Header: r.report.GetHeader(), MeasureHealth: true,
			Table: &seracv1.TableIdentity{Catalog: laketest.CatalogName, Namespace: []string{"db"}, Name: "events", Uuid: r.report.GetTableUuid()},
		},
		Groups: groups, Memory: r.h.memory, Progress: &atomic.Int64{},
	}
	if r.h.amend != nil {
		r.h.amend(&task)
	}
	return r.h.runner.Run(r.h.t.Context(), task)
}

// tryPlan makes the first plan or, given the groups that went stale, the next.
func (r *round) tryPlan(stale ...*workerv1.Group) (*round, error) {
	report, groups, err := r.task(uuid.NewString(), workerv1.TaskKind_TASK_KIND_PLAN, stale...)
	return &round{h: r.h, step: r.step, runID: r.runID, report: report.GetPlan(), groups: groups}, err
}

func (h *harness) begin(name seracv1.Step) *round {
	return &round{h: h, step: name, runID: uuid.NewString()}
}

func (h *harness) plan(name seracv1.Step) *round {
	h.t.Helper()
	planned, err := h.begin(name).tryPlan()
	require.NoError(h.t, err)
	return planned
}

func (r *round) tryWork(group *workerv1.Group) error {
	report, _, err := r.task(uuid.NewString(), workerv1.TaskKind_TASK_KIND_WORK, group)
	group.Result, r.skips = report.GetWork().GetResult(), append(r.skips, report.GetWork().GetSkips()...)
	return err
}

func (r *round) work() *round {
	r.h.t.Helper()
	require.NotEmpty(r.h.t, r.groups, r.report.GetPlan().GetSummary())
	for _, group := range r.groups {
		require.NoError(r.h.t, r.tryWork(group))
	}
	return r
}

func (r *round) tryCommit(taskID string, groups ...*workerv1.Group) (*workerv1.CommitReport, error) {
	report, _, err := r.task(taskID, workerv1.TaskKind_TASK_KIND_COMMIT, groups...)
	return report.GetCommit(), err
}

func (r *round) commit() *workerv1.CommitReport {
	r.h.t.Helper()
	report, err := r.tryCommit(uuid.NewString(), r.groups...)
	require.NoError(r.h.t, err)
	return report
}

// land commits, and requires that no unit was stale and that the rows are what they were.
func (r *round) land() *workerv1.CommitReport {
	r.h.t.Helper()
	before := r.h.Rows()
	report := r.commit()
	require.Empty(r.h.t, report.GetStaleUnits())
	require.Equal(r.h.t, before, r.h.Rows())
	return report
}

// lose commits, and requires that every unit was stale and that the table is untouched.
func (r *round) lose() {
	r.h.t.Helper()
	before := r.h.Load().MetadataLocation()
	require.Len(r.h.t, r.commit().GetStaleUnits(), len(r.groups))
	require.Equal(r.h.t, before, r.h.Load().MetadataLocation())
}

func (r *round) staleGroups(report *workerv1.CommitReport) []*workerv1.Group {
	return slices.DeleteFunc(slices.Clone(r.groups), func(group *workerv1.Group) bool { return !slices.Contains(report.GetStaleUnits(), group.GetUnit()) })
}

// run takes steps, or all of them, to their end, and requires that the rows are what they were.
func (h *harness) run(steps ...seracv1.Step) {
	h.t.Helper()
	if len(steps) == 0 {
		steps = []seracv1.Step{compact, deletes, manifests, stats}
	}
	before := h.Rows()
	for _, name := range steps {
		for current := h.plan(name); len(current.groups) > 0; {
			stale := current.staleGroups(current.work().commit())
			if len(stale) == 0 {
				break
			}
			var err error
			current, err = current.tryPlan(stale...)
			require.NoError(h.t, err)
		}
	}
	require.Equal(h.t, before, h.Rows())
}

func (h *harness) requireSettled() {
	h.t.Helper()
	before := h.Load().MetadataLocation()
	h.run()
	require.Equal(h.t, before, h.Load().MetadataLocation(), "a further run committed")
}

// beforeCommit runs an action just before the next commit request is sent, after it has been validated.
func (h *harness) beforeCommit(action func()) {
	h.onCommit(func(send func() error) error {
		action()
		return send()
	})
}

// onCommit hands the next commit requests to the handlers, one each.
func (h *harness) onCommit(handlers ...func(send func() error) error) {
	h.lake.Hook = func(call intercept.Call, do func() error) error {
		if call.Operation != intercept.Commit || len(handlers) == 0 {
			return do()
		}
		handler := handlers[0]
		handlers = handlers[1:]
		return handler(do)
	}
}

func (h *harness) ids(options ...table.ScanOption) string {
	rows := h.Rows(append(options, table.WithSelectedFields("id"))...)
	return strings.NewReplacer(`{"id":`, "", "}", "").Replace(strings.Join(rows, " "))
}

func (h *harness) summary() *table.Summary { return h.Load().CurrentSnapshot().Summary }

// stored lists the warehouse's files.
func (h *harness) stored() (paths []string) {
	require.NoError(h.t, filepath.WalkDir(filepath.Join(h.fixture.Dir, "warehouse"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

// holding returns the data file whose smallest id is the given one.
func (h *harness) holding(id int64) iceberg.DataFile {
	lower, _ := iceberg.Int64Literal(id).MarshalBinary()
	files := h.DataFiles()
	return files[slices.IndexFunc(files, func(file iceberg.DataFile) bool {
		return slices.Equal(file.LowerBoundValues()[laketest.FieldID], lower)
	})]
}

func (h *harness) partitionBy(column string, transform iceberg.Transform, name string) {
	h.Change(func(tx *table.Transaction) error {
		return tx.UpdateSpec(true).AddField(column, transform, name).Commit()
	})
}

func (h *harness) unpartition(name string) {
	h.Change(func(tx *table.Transaction) error { return tx.UpdateSpec(true).RemoveField(name).Commit() })
}

func (h *harness) upgradeToV3() {
	h.Change(func(tx *table.Transaction) error { return tx.UpgradeFormatVersion(3) })
}

func (h *harness) dropColumn(name string) {
	h.Change(func(tx *table.Transaction) error {
		return tx.UpdateSchema(true, true).DeleteColumn([]string{name}).Commit()
	})
}

func (h *harness) addColumn(name string, typ iceberg.Type) {
	h.Change(func(tx *table.Transaction) error {
		return tx.UpdateSchema(true, false).AddColumn([]string{name}, typ, "", false, nil).Commit()
	})
}

// update commits raw updates, for what iceberg-go's transactions cannot express.
func (h *harness) update(updates ...table.Update) {
	_, _, err := h.fixture.Catalog.CommitTable(h.t.Context(), h.Identifier, nil, updates)
	require.NoError(h.t, err)
}

var byID = []int{laketest.FieldID}
