package step_test

import (
	"maps"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/lake/intercept"
	"github.com/serac-lakehouse/serac/services/internal/laketest"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

// governed has a policy where other custodians have overrides, which would outrank the table's properties.
func governed(t *testing.T, mode string) *custodian {
	settings := policy.Settings{"mode": mode, "expire.older-than": "0s", "expire.retain-last": "1", "expire.keep-readers": "0s"}
	h := newHarness(t, laketest.Options{Partitioned: true})
	maps.Copy(settings, h.policy)
	c := newCustodian(h, policy.Rule{Match: "*", Settings: settings})
	c.policy = nil
	return c
}

// draft leaves a plan waiting, and returns the function that approves it and sees it through.
func (c *custodian) draft(steps ...seracv1.Step) (approve func() *seracv1.Run) {
	runs := seracv1.NewRunServiceClient(c.conn)
	started, err := runs.StartRun(c.t.Context(), &seracv1.StartRunRequest{Table: c.Name, Steps: steps})
	require.NoError(c.t, err)
	for range steps {
		c.execute(<-c.ready)
	}
	return func() *seracv1.Run {
		approved, err := runs.ApproveRun(c.t.Context(), &seracv1.ApproveRunRequest{Id: started.GetRun().GetId()})
		require.NoError(c.t, err)
		return c.finish(approved.GetRun())
	}
}

func TestAnApprovedRunLeavesAloneWhatCameAfterItsPlan(t *testing.T) {
	t.Parallel()
	c := governed(t, "approve")
	for range 3 {
		c.AppendFiles(1, 2, "eu")
	}
	approve := c.draft(expire, compact)
	require.Equal(t, 3, c.Snapshots())
	c.AppendFiles(2, 2, "eu", "us")
	c.AppendFiles(1, 2, "eu")
	rows, run := c.Rows(), approve()
	steps := run.GetSteps()
	require.EqualValues(t, 8, run.GetHealthBefore().GetSignals().GetDataFiles(), "the table was not measured again")
	require.EqualValues(t, 2, steps[0].GetEffect().GetSnapshotsExpired())
	require.EqualValues(t, 3, steps[1].GetEffect().GetDataFilesRemoved())
	require.Equal(t, rows, c.Rows())
	c.requireIntact()
}

func TestRetentionThatATableGainsAfterThePlanHolds(t *testing.T) {
	t.Parallel()
	for name, value := range map[string]string{"serac.expire.older-than": "90d", "serac.expire.enabled": "false"} {
		c := governed(t, "approve")
		c.AppendFiles(1, 1)
		c.AppendFiles(1, 1)
		approve := c.draft(expire)
		c.setProperty(name, value)
		require.Nil(t, approve().GetProblem())
		require.Equal(t, 2, c.Snapshots(), "%s, set before the approval", name)

		c = governed(t, "auto")
		c.AppendFiles(1, 1)
		c.AppendFiles(1, 1)
		c.lake.Hook = func(call intercept.Call, do func() error) error {
			if call.Location == "ReportTask" {
				c.lake.Hook = nil
				c.setProperty(name, value)
			}
			return do()
		}
		require.Nil(t, c.take(expire).GetProblem())
		require.Equal(t, 2, c.Snapshots(), "%s, set before the commit", name)
	}
}

func TestStorageStepsDoNotMeasureALargeTable(t *testing.T) {
	t.Parallel()
	c := governed(t, "auto")
	c.AppendFiles(1, 1)
	head := *c.Load().CurrentSnapshot()
	head.ParentSnapshotID, head.SnapshotID, head.SequenceNumber = new(head.SnapshotID), 7, head.SequenceNumber+1
	head.Summary = &table.Summary{Operation: table.OpAppend, Properties: iceberg.Properties{"total-data-files": "20001"}}
	c.Update(table.NewAddSnapshotUpdate(&head), table.NewSetSnapshotRefUpdate("main", 7, table.BranchRef, 0, 0, 0))

	run := c.take(expire, orphans)
	require.Nil(t, run.GetProblem())
	require.EqualValues(t, 1, run.GetSteps()[0].GetEffect().GetSnapshotsExpired())
	require.Nil(t, run.GetHealthBefore(), "the executor measured")
	require.Nil(t, run.GetHealthAfter(), "the scanner measured")
	require.NotNil(t, c.take(expire, compact).GetHealthBefore())
}
