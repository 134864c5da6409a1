package advise_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/query/expr"
	"github.com/serac-lakehouse/serac/services/telemetry/internal/advise"
	"github.com/serac-lakehouse/serac/services/telemetry/internal/simulate"
	"github.com/serac-lakehouse/serac/services/telemetry/internal/workload"
)

func fileShare(reading *seracv1.Reading) float64 {
	return reading.GetFiles() / float64(reading.GetTotalFiles())
}

func TestPredictionsAgreeWithSortingEveryRow(t *testing.T) {
	for name, test := range map[string]struct {
		world     world
		tolerance float64
	}{
		"every row sampled":           {world{rows: 4000, fileRows: 200, groupRows: 50}, 0.001},
		"a dense sample":              {world{rows: 20_000, fileRows: 800, groupRows: 400, rowStep: 8}, 0.05},
		"ten sampled rows for a file": {world{rows: 40_000, fileRows: 400, rowStep: 40}, 0.05},
		"most partitions not sampled": {world{rows: 24_000, fileRows: 400, days: 12, rowStep: 4, partitionStep: 4}, 0.05},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			requireAgreement(t, test.world, test.tolerance)
		})
	}
}

func requireAgreement(t *testing.T, given world, tolerance float64) {
	var view workload.View
	for _, name := range []string{"a", "b", "kind", "id", "day", "all", "a range", "a and b", "a and kind", "a lately", "url"} {
		view.Shapes = append(view.Shapes, shape(name, 100))
	}
	// Files of a few hundred rows, unlike real ones, often miss a column's extremes. So ids are asked for evenly.
	for i, samples := 0, view.Shapes[slices.IndexFunc(view.Shapes, func(s workload.Shape) bool { return s.Text == "id" })].Samples; i < len(samples); i++ {
		samples[i].Condition = test(id, expr.Equal, (2*i+1)*given.rows/(2*len(samples)))
	}
	before := given.filled()
	simulator := simulate.New(before.table(t), view, now)
	for _, order := range []string{"a", "kind, a DESC", "bucket(4, b), a", "zorder(a, b)", "zorder(a, b, id)", "hilbert(a, b, kind)"} {
		key := keyOf(t, order)
		predicted, after := simulator.Simulation(key, simulate.All), before.rewritten(t, key)
		files := simulate.New(after.table(t), view, now).Today(simulate.All)
		require.Equal(t, files.Reading().GetTotalFiles(), predicted.GetProposed().GetTotalFiles())
		for i, shape := range files.Shapes() {
			assert.InDelta(t, fileShare(shape.GetToday()), fileShare(predicted.GetShapes()[i].GetProposed()), tolerance, "%s under %s", shape.GetShape(), order)
		}
		if after.fileRows = after.groupRows; after.groupRows > 0 {
			groups := simulate.New(after.table(t), view, now).Today(simulate.All).Reading()
			require.InDelta(t, fileShare(groups), predicted.GetProposed().GetRowGroups()/float64(predicted.GetProposed().GetTotalRowGroups()), tolerance, order)
		}
	}
}

func TestTruncatedBoundsSkipNothingAndAreWarnedOf(t *testing.T) {
	view := viewOf(shape("url", 100))
	whole := simulate.New(world{rows: 4000, fileRows: 200}.filled().table(t), view, now).Simulation(keyOf(t, "url"), simulate.All)
	require.InDelta(t, 1, whole.GetProposed().GetFiles(), 0.1)
	require.Empty(t, whole.GetWarnings())

	cut := simulate.New(world{rows: 4000, fileRows: 200, boundLength: 16}.filled().table(t), view, now).Simulation(keyOf(t, "url"), simulate.All)
	require.InDelta(t, 20, cut.GetProposed().GetFiles(), 0.001)
	require.Contains(t, cut.GetWarnings()[0].GetRemedy(), "write.metadata.metrics.column.url")
	require.Nil(t, cut.GetPayback())
}

func TestAdviceNamesAColumnWhoseBoundsAreTooShort(t *testing.T) {
	record, err := advise.Advise(t.Context(), world{rows: 4000, fileRows: 200, boundLength: 16}.filled().table(t), viewOf(shape("url", 100)), nil, now)
	require.NoError(t, err)
	require.Equal(t, leave, record.GetRecommendation().GetVerdict())
	require.Contains(t, record.GetRecommendation().GetWarnings()[0].GetRemedy(), "write.metadata.metrics.column.url")
}

func TestMetricsModesDecideWhichBoundsThereAre(t *testing.T) {
	table := world{rows: 4000, fileRows: 200}.filled().table(t)
	table.Outline.Columns[a-1].BoundLength = 0
	simulator := simulate.New(table, viewOf(shape("a", 100)), now)
	require.InDelta(t, 1, simulator.Under(keyOf(t, "a"), simulate.All).Reading().GetFiles(), 0.1)
	require.InDelta(t, 20, simulator.Under(keyOf(t, "url"), simulate.All).Reading().GetFiles(), 0.001, "url puts a in order, but a then has no bounds")
}

func TestASimulationGivesTheCostThePaybackAndTheLosers(t *testing.T) {
	simulation := simulate.New(world{rows: 4000, fileRows: 200}.filled().table(t), viewOf(shape("a", 100), shape("id", 20)), now).Simulation(keyOf(t, "a"), simulate.All)
	require.EqualValues(t, 20, simulation.GetRewriteFiles())
	require.EqualValues(t, 4000*rowSize, simulation.GetRewriteBytes())
	require.InEpsilon(t, (100-20)*19*200*rowSize, simulation.GetSavedBytesPerDay(), 0.1)
	require.InEpsilon(t, 2*20.0/((100-20)*19)*24, simulation.GetPayback().AsDuration().Hours(), 0.1)
	require.False(t, simulation.GetShapes()[0].GetWorse())
	require.True(t, simulation.GetShapes()[1].GetWorse())
}

func TestTimesMoveWithTheClockOnlyIfTheyFollowedIt(t *testing.T) {
	table := world{rows: 3000, fileRows: 50, days: 30}.filled().table(t)
	partitionsRead := func(valueAt func(start time.Time) expr.Value) float64 {
		made := workload.Shape{Scans: 4, Weight: 1}
		for i := range 4 {
			start := now.AddDate(0, 0, -10-i)
			made.Samples = append(made.Samples, workload.Sample{Start: start, Condition: expr.Condition{Operator: expr.GreaterOrEqual, FieldID: day, Value: valueAt(start)}})
		}
		reading := simulate.New(table, viewOf(made), now).Today(simulate.All).Reading()
		require.InDelta(t, reading.GetFiles()/2, reading.GetManifests(), 0.001)
		return reading.GetManifests()
	}
	require.InDelta(t, 2, partitionsRead(func(start time.Time) expr.Value {
		return expr.Value{Time: new(start.Truncate(24*time.Hour).AddDate(0, 0, -1)), Relative: true}
	}), 0.001)
	require.InDelta(t, 2, partitionsRead(func(start time.Time) expr.Value {
		return expr.Value{Text: start.AddDate(0, 0, -1).Format(time.DateOnly)}
	}), 0.001)
	require.InDelta(t, 2, partitionsRead(func(start time.Time) expr.Value {
		return expr.Value{Text: fmt.Sprint(start.Unix()/86400 - 1)}
	}), 0.001, "Spark prints bare days")
	require.InDelta(t, 21, partitionsRead(func(time.Time) expr.Value { return expr.Value{Text: daysAgo(20)} }), 0.001)
}

func TestDashboardsOfOneShapeEachKeepTheirDistanceFromTheClock(t *testing.T) {
	made := workload.Shape{Scans: 60, Weight: 1}
	for i := range 60 {
		start, back := now.AddDate(0, 0, -i/6), []int{1, 19}[i%2]
		made.Samples = append(made.Samples, workload.Sample{
			Start: start, Hash: uint64(i), Condition: test(day, expr.GreaterOrEqual, start.AddDate(0, 0, -back).Format(time.DateOnly)),
		})
	}
	reading := simulate.New(world{rows: 3000, fileRows: 50, days: 30}.filled().table(t), viewOf(made), now).Today(simulate.All).Reading()
	require.InDelta(t, (2+20)/2, reading.GetManifests(), 0.001)
}

func TestTheMostReadPartitionsComeFirst(t *testing.T) {
	recent := shape("day", 100)
	recent.Samples = []workload.Sample{{Condition: test(day, expr.Equal, daysAgo(3)), Start: now}}
	labels, trial := simulate.New(world{rows: 3000, fileRows: 50, days: 30}.filled().table(t), viewOf(recent, shape("a", 20)), now).MostRead(5)
	require.Len(t, labels, 5)
	require.Equal(t, "day=26", labels[0])
	require.Equal(t, "day=26", trial)
}
