package step_test

import (
	"errors"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/executor/internal/step"
	"github.com/serac-lakehouse/serac/services/internal/laketest"
)

// approve makes later plans keep within this one.
func (r *round) approve() {
	for _, group := range r.groups {
		group.Approved = true
	}
	r.h.amend = func(task *step.Task) {
		if task.GetKind() == workerv1.TaskKind_TASK_KIND_PLAN {
			task.Approved, task.Groups = true, append(task.Groups, r.groups...)
		}
	}
}

func TestAnApprovedPlanOnlyShrinks(t *testing.T) {
	h := newHarness(t, laketest.Options{Partitioned: true})
	h.AppendFiles(3, 2, "eu")
	h.plan(compact).approve()
	h.Overwrite(1)
	h.AppendFiles(3, 2, "eu", "us")
	require.EqualValues(t, 2, h.plan(compact).work().land().GetEffect().GetDataFilesRemoved())
	require.Empty(t, h.plan(compact).groups)

	h.amend = nil
	h.Delete(3)
	h.Delete(4)
	h.plan(deletes).approve()
	h.Delete(5)
	require.Empty(t, h.plan(deletes).groups)

	h.amend = nil
	approved := h.plan(manifests)
	approved.approve()
	h.AppendFiles(1, 1)
	require.Equal(t, approved.report.GetPlan().GetPredicted().GetManifestsRemoved(), h.plan(manifests).work().land().GetEffect().GetManifestsRemoved())
}

func TestAnAutomaticRunWaitsForWritersAndKeepsToItsBytes(t *testing.T) {
	h := newHarness(t, laketest.Options{Partitioned: true})
	h.AppendFiles(3, 2, "eu", "us", "ap")
	var budget int64
	h.amend = func(task *step.Task) { task.Automatic, task.MaxBytes = true, budget }
	require.Contains(t, h.plan(compact).report.GetPlan().GetSummary(), "3 partitions written in the last 10m")
	h.Delete(1)
	h.Delete(4)
	require.Contains(t, h.plan(compact).report.GetPlan().GetSummary(), "row-level writers are active in 1 partition")
	require.Contains(t, h.plan(deletes).report.GetPlan().GetSummary(), "row-level writers")

	h.set("compact.settle-time=0s")
	all := h.plan(compact)
	require.Len(t, all.groups, 3)
	budget = all.report.GetPlan().GetPredicted().GetDataBytesRemoved() - 1
	require.Len(t, h.plan(compact).groups, 2)
	budget = 1
	require.Len(t, h.plan(compact).groups, 1)
}

func TestAPauseHoldsACommitThatIsRetrying(t *testing.T) {
	h := newHarness(t, laketest.Options{})
	h.AppendFiles(3, 2)
	written, paused := h.plan(compact).work(), errors.New("paused")
	h.beforeCommit(func() {
		h.AppendFiles(1, 1)
		h.refusal = paused
	})
	_, err := written.tryCommit(uuid.NewString(), written.groups...)
	require.ErrorIs(t, err, paused)
	require.Len(t, h.DataFiles(), 4)
}

func TestTheFirstPlanAddsTheTablesOwnSettingsBeneathTheStatedOnes(t *testing.T) {
	h := newHarness(t, laketest.Options{Properties: map[string]string{"serac.compact.enabled": "false", "serac.manifests.min-input-files": "99"}})
	h.AppendFiles(3, 2)
	planned := h.plan(compact)
	require.Empty(t, planned.groups)
	require.Subset(t, planned.report.GetPolicy(), map[string]string{"compact.enabled": "false", "manifests.min-input-files": "3"})
}
