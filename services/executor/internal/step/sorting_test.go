package step_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/executor/internal/payload"
	"github.com/serac-lakehouse/serac/services/executor/internal/step"
	"github.com/serac-lakehouse/serac/services/internal/laketest"
	"github.com/serac-lakehouse/serac/services/internal/plan"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// A scattered file of this many rows is well-sized for the target.
const (
	scatteredRows   = 500
	scatteredTarget = "compact.target-file-size=10KiB"
)

// scatter appends files whose amounts are anywhere from 0 to a million.
func (h *harness) scatter(files int, regions ...string) {
	var batches [][]row
	for range files {
		rows := h.NewRows(scatteredRows*max(1, len(regions)), regions...)
		random := rand.New(rand.NewPCG(uint64(rows[0]["id"].(int)), 1))
		for _, row := range rows {
			row["amount"] = float64(random.IntN(1e6))
		}
		batches = append(batches, rows)
	}
	h.AppendEach(batches...)
}

// filesFor counts the files that iceberg-go's planner would read.
func (h *harness) filesFor(amount float64) int {
	tasks, err := h.Load().Scan(table.WithRowFilter(iceberg.EqualTo(iceberg.Reference("amount"), amount))).PlanFiles(h.t.Context())
	require.NoError(h.t, err)
	return len(tasks)
}

// requireAscending holds across the files, and not only inside each.
func (h *harness) requireAscending(column string) {
	h.t.Helper()
	var files [][]float64
	for _, file := range h.DataFiles() {
		var values []float64
		for _, row := range h.ReadFile(file) {
			values = append(values, row[column].(float64))
		}
		files = append(files, values)
	}
	slices.SortFunc(files, func(a, b []float64) int { return cmp.Compare(a[0], b[0]) })
	require.Greater(h.t, len(files), 1)
	require.True(h.t, slices.IsSorted(slices.Concat(files...)))
}

func (h *harness) declareOrder(fieldID int) {
	order, err := table.NewSortOrder(1, []table.SortField{{SourceIDs: []int{fieldID}, Transform: iceberg.IdentityTransform{}, Direction: table.SortASC, NullOrder: table.NullsFirst}})
	require.NoError(h.t, err)
	h.update(table.NewAddSortOrderUpdate(&order), table.NewSetDefaultSortOrderUpdate(-1))
}

func finding(health *seracv1.Health, code string) *seracv1.Finding {
	if i := slices.IndexFunc(health.GetFindings(), func(found *seracv1.Finding) bool { return found.GetCode() == code }); i >= 0 {
		return health.GetFindings()[i]
	}
	return nil
}

func TestTheDeclaredOrderIsFollowedAndStamped(t *testing.T) {
	inVersions(t, []int{1, 2, 3}, func(t *testing.T, version int) {
		t.Parallel()
		h := newHarness(t, laketest.Options{Version: version}, scatteredTarget, "compact.verify=full")
		h.scatter(6)
		if version > 1 {
			h.Delete(3, 700)
			h.DeleteEqual(byID, row{"id": 1500})
		}
		require.Empty(t, h.plan(compact).groups, "the files are well-sized")

		h.declareOrder(laketest.FieldAmount)
		planned := h.plan(compact)
		require.InDelta(t, 6, planned.report.GetHealth().GetSignals().GetClusteringDepth(), 0.01)
		require.Equal(t, seracv1.HealthStatus_HEALTH_STATUS_WARNING, planned.report.GetHealth().GetStatus())
		require.Equal(t, "6 overlapping files", planned.groups[0].GetAction().GetReason())
		planned.work().land()
		h.requireAscending("amount")
		require.Equal(t, 1, h.filesFor(123_456))
		require.Empty(t, h.DeleteFiles())
		for _, file := range h.DataFiles() {
			require.Equal(t, 1, *file.SortOrderID())
		}
		settled := h.plan(compact)
		require.Empty(t, settled.groups)
		require.Contains(t, settled.report.GetPlan().GetSummary(), "no files overlap enough")
		require.Nil(t, finding(settled.report.GetHealth(), "blunt-bounds"))
		require.InDelta(t, 1, settled.report.GetHealth().GetSignals().GetClusteringDepth(), 0.01)
	})
}

func TestHealthTellsOfBoundsThatCannotSetSortedFilesApart(t *testing.T) {
	h := newHarness(t, laketest.Options{}, scatteredTarget, "compact.sort-order=note")
	for range 3 {
		rows := h.NewRows(2 * scatteredRows)
		for _, row := range rows {
			row["note"] = fmt.Sprint("https://example.com/pages/", rand.Uint64())
		}
		h.AppendEach(rows)
	}
	h.run(compact)
	require.Contains(t, finding(h.plan(compact).report.GetHealth(), "blunt-bounds").GetRemedy(), "write.metadata.metrics.column.note")

	h.update(table.NewSetPropertiesUpdate(iceberg.Properties{"write.metadata.metrics.column.note": "full"}))
	h.set("compact.rewrite-all=true")
	h.run(compact)
	require.Nil(t, finding(h.plan(compact).report.GetHealth(), "blunt-bounds"))
}

func TestOnlyTheDeclaredOrderIsStamped(t *testing.T) {
	for order, sorts := range map[string]bool{"amount DESC": true, "zorder(amount, note)": true, "none": false} {
		h := newHarness(t, laketest.Options{}, "compact.sort-order="+order)
		h.scatter(2)
		h.declareOrder(laketest.FieldAmount)
		h.run(compact)
		require.Equal(t, 0, *h.DataFiles()[0].SortOrderID())
		require.Equal(t, sorts, !slices.IsSortedFunc(h.ReadFile(h.DataFiles()[0])[:scatteredRows], func(a, b row) int { return cmp.Compare(a["id"].(float64), b["id"].(float64)) }))
	}
}

func TestAnOrderThatDoesNotFitIsRefusedByName(t *testing.T) {
	h := newHarness(t, laketest.Options{}, "compact.sort-order=id, amuont")
	h.AppendFiles(2, 2)
	_, err := h.begin(compact).tryPlan()
	require.ErrorContains(t, err, `the table has no column "amuont"`)
	require.True(t, fault.Is(err, fault.Usage))
	require.Contains(t, finding(h.plan(manifests).report.GetHealth(), "unusable-sort-order").GetSummary(), "amuont")
}

func newSplit(t *testing.T, version int, order string) *harness {
	h := newHarness(t, laketest.Options{Version: version}, scatteredTarget, "compact.max-file-group-size=30KiB", "compact.verify=full", "compact.sort-order="+order)
	h.scatter(10)
	return h
}

func TestALargePartitionIsSortedByTasksThatCommitTogether(t *testing.T) {
	for version, order := range map[int]string{2: "amount", 3: "hilbert(amount, note)"} {
		h := newSplit(t, version, order)
		h.Delete(1, 2, 2600)
		h.DeleteEqual(byID, row{"id": 4000})
		planned := h.plan(compact)
		require.GreaterOrEqual(t, len(planned.groups), 3)
		for _, group := range planned.groups {
			require.Zero(t, group.GetUnit())
		}
		var lineage []table.ScanOption
		if version == 3 {
			lineage = append(lineage, table.WithRowLineage())
		}
		before := h.Rows(lineage...)
		planned.work().land()
		require.Equal(t, before, h.Rows(lineage...))
		require.Empty(t, h.DeleteFiles())
		require.Less(t, h.filesFor(400_000), len(h.DataFiles())*2/3)
		if order == "amount" {
			h.requireAscending("amount")
		}
		h.run(compact) // The ranges' last files may be small.
		h.requireSettled()
	}
}

func TestTheTasksOfAZOrderFollowTheGridThatItWasCutBy(t *testing.T) {
	h := newSplit(t, 2, "zorder(id, amount)")
	planned := h.plan(compact)
	require.GreaterOrEqual(t, len(planned.groups), 3)
	planned.work().land()
	require.LessOrEqual(t, h.filesFor(400_000), len(h.DataFiles())/2)
	for _, group := range planned.groups {
		inputs, err := payload.UnpackGroup(group.GetPayload())
		require.NoError(t, err)
		require.Greater(t, inputs.GetRange().GetScales()[1].GetSlabs(), uint32(1))
		result := &workerv1.GroupResult{}
		require.NoError(t, proto.Unmarshal(group.GetResult(), result))
		require.NotEmpty(t, result.GetAdded())
	}
}

func TestAMergeOfRunsGivesEachTaskOnlyTheFilesInItsRange(t *testing.T) {
	h := newSplit(t, 2, "note")
	h.run(compact)
	h.set("compact.rewrite-all=true")
	planned := h.plan(compact)
	require.Greater(t, len(planned.groups), 2)
	for _, group := range planned.groups {
		require.Less(t, int(group.GetAction().GetInputFiles()), len(h.DataFiles())*2/3)
	}
	planned.work().land()
}

func TestASplitThatDoesNotTakeEachRowOnceIsNotCommitted(t *testing.T) {
	rework := func(h *harness, change func(*workerv1.FileGroup)) {
		planned := h.plan(compact)
		inputs, err := payload.UnpackGroup(planned.groups[1].GetPayload())
		require.NoError(t, err)
		change(inputs)
		planned.groups[1].Payload, err = payload.PackGroup(inputs)
		require.NoError(t, err)
		before := h.Load().MetadataLocation()
		require.Contains(t, planned.work().commit().GetStaleCause(), "the tasks of a sort took")
		require.Equal(t, before, h.Load().MetadataLocation())
	}
	h := newSplit(t, 2, "amount")
	rework(h, func(inputs *workerv1.FileGroup) { inputs.Data = inputs.GetData()[1:] })
	rework(h, func(inputs *workerv1.FileGroup) { inputs.Range.From = nil })

	planned := h.plan(compact).work()
	report, err := planned.tryCommit("partial", planned.groups[1:]...)
	require.NoError(t, err)
	require.NotEmpty(t, report.GetStaleUnits())
}

func TestASortThatKeepsLosingToDeletesFallsBackToBinpack(t *testing.T) {
	inVersions(t, []int{2, 3}, func(t *testing.T, version int) {
		h := newHarness(t, laketest.Options{Version: version}, "compact.sort-order=id DESC")
		h.AppendFiles(3, 4)
		current := h.plan(compact)
		for id := range int64(2) {
			current.work()
			h.Delete(id + 1)
			current.lose()
			var err error
			current, err = current.tryPlan(current.groups...)
			require.NoError(t, err)
		}
		require.Contains(t, current.report.GetPlan().GetSkips()[0].GetReason(), "not sorted")
		current.work()
		h.Delete(3)
		current.land()
		require.Len(t, h.DataFiles(), 1)
		require.NotContains(t, h.DataFiles()[0].FilePath(), "sorted-")
		require.Len(t, h.Rows(), 9)
	})
}

func TestARunIsNotMergedAgainAndAgainWithFilesThatCannotBeRead(t *testing.T) {
	h := newHarness(t, laketest.Options{}, "compact.target-file-size=10KiB", "compact.min-file-size=1KiB", "compact.max-file-size=100KiB", "compact.sort-order=amount")
	h.scatter(2)
	bare := []iceberg.DataFile{h.WriteWithoutFieldIDs(h.NewRows(scatteredRows)...), h.WriteWithoutFieldIDs(h.NewRows(scatteredRows)...)}
	h.Change(func(tx *table.Transaction) error {
		return tx.AddDataFiles(t.Context(), bare, nil, table.WithoutAutoNameMapping())
	})
	h.Change(func(tx *table.Transaction) error { return tx.RemoveProperties([]string{"schema.name-mapping.default"}) })
	require.EqualValues(t, 2, h.plan(compact).work().commit().GetEffect().GetDataFilesRemoved())

	again := h.plan(compact).work()
	require.Zero(t, again.commit().GetSnapshotId())
	require.EqualValues(t, 2, again.skips[0].GetFiles())
}

func TestAnEqualityDeleteDuringASortCostsNoWork(t *testing.T) {
	h := newSplit(t, 2, "amount")
	planned := h.plan(compact).work()
	h.DeleteEqual(byID, row{"id": 77})
	planned.land()
}

func TestTwentyRoundsOfAppendsStayClusteredAtAFractionOfTheCost(t *testing.T) {
	t.Parallel()
	h := newHarness(t, laketest.Options{}, scatteredTarget, "compact.min-input-files=5", "compact.sort-order=amount")
	h.scatter(20)
	h.run(compact)
	var rewritten, resorting int64
	worst := 0
	for round := range 20 {
		h.scatter(1)
		if planned := h.plan(compact); len(planned.groups) > 0 {
			rewritten += planned.work().commit().GetEffect().GetDataBytesRemoved()
		}
		for _, file := range h.DataFiles() {
			resorting += file.FileSizeBytes()
		}
		worst = max(worst, h.filesFor(float64(40_000*round+100_000)))
	}
	t.Logf("a point filter read at most %d of %d files; %d bytes rewritten against %d", worst, len(h.DataFiles()), rewritten, resorting)
	require.LessOrEqual(t, worst, 4)
	require.Less(t, rewritten, resorting/3)
	require.Len(t, h.Rows(), 40*scatteredRows)
	require.Empty(t, h.plan(compact).groups)
}

func TestAnAdoptedLayoutIsClusteredMostReadPartitionFirstWithinBudget(t *testing.T) {
	h := newHarness(t, laketest.Options{Partitioned: true}, scatteredTarget)
	h.scatter(2, "ap", "eu", "us")
	record := fmt.Sprintf(`{"sort-order": "amount", "field-ids": [%d], "adopt-time": "2999-01-01T00:00:00Z", "partitions": ["region=us", "region=ap"]}`, laketest.FieldAmount)
	h.update(table.NewSetPropertiesUpdate(iceberg.Properties{plan.LayoutProperty: record}))
	h.amend = func(task *step.Task) { task.MaxBytes = 1 }
	for _, region := range []string{"us", "ap", "eu"} {
		planned := h.plan(compact)
		require.Equal(t, seracv1.HealthStatus_HEALTH_STATUS_WARNING, planned.report.GetHealth().GetStatus(), "or no trigger would finish the layout")
		require.Len(t, planned.groups, 1)
		require.Equal(t, "region="+region, planned.groups[0].GetAction().GetPartition())
		planned.work().land()
	}
	require.Nil(t, finding(h.plan(compact).report.GetHealth(), "overlapping-files"))
}

func TestRowsThatMoveToANewSpecAreSortedThere(t *testing.T) {
	h := newHarness(t, laketest.Options{}, "compact.sort-order=amount")
	h.scatter(2, "eu", "us")
	h.partitionBy("region", iceberg.IdentityTransform{}, "region")
	h.run(compact)
	require.Len(t, h.DataFiles(), 2)
	for _, file := range h.DataFiles() {
		require.True(t, slices.IsSortedFunc(h.ReadFile(file), func(a, b row) int { return cmp.Compare(a["amount"].(float64), b["amount"].(float64)) }))
	}
}
