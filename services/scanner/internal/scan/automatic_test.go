package scan_test

import (
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/laketest"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

func TestWorkBecomesReadyWithTimeAlone(t *testing.T) {
	const compact, manifests = seracv1.Step_STEP_COMPACT, seracv1.Step_STEP_MANIFESTS
	f, auto := newFixture(t, laketest.Options{}), policy.Settings{"mode": "auto", "expire.retain-last": "1", "manifests.min-input-files": "2"}
	f.AppendFiles(10, 1)
	f.AppendFiles(10, 1)
	require.Nil(t, f.health(nil).GetWork())

	hot := f.scan("events", auto, nil)
	require.Equal(t, seracv1.HealthStatus_HEALTH_STATUS_WARNING, hot.GetHealth().GetStatus())
	require.Empty(t, hot.GetHealth().GetWork().GetSteps())
	require.Contains(t, hot.GetHealth().GetWork().GetWaitReason(), "compact.settle-time")
	require.EqualValues(t, 2, hot.GetHealth().GetSignals().GetWritesSinceMaintenance())

	f.now = f.now.Add(11 * time.Minute)
	settled := f.scan("events", auto, hot)
	require.Equal(t, []seracv1.Step{compact, manifests}, settled.GetHealth().GetWork().GetSteps())
	require.Equal(t, 100-settled.GetHealth().GetScore(), settled.GetHealth().GetWork().GetPoints())
	signals := settled.GetHealth().GetSignals()
	require.Equal(t, signals.GetDataBytes()+signals.GetManifestBytes(), settled.GetHealth().GetWork().GetBytes())

	f.now = f.now.Add(8 * policy.Day)
	old := f.scan("events", auto, f.scan("events", auto, f.scan("events", auto, settled))).GetHealth()
	require.Equal(t, []seracv1.Step{seracv1.Step_STEP_EXPIRE, compact, manifests}, old.GetWork().GetSteps())
	require.Equal(t, 100-old.GetScore(), old.GetWork().GetPoints())
}

func TestThresholdsArePolicyAndAPropertyCanSetThem(t *testing.T) {
	f := newFixture(t, laketest.Options{Properties: map[string]string{"serac.health.warning-below": "60", "serac.mode": "auto"}})
	f.AppendFiles(20, 1)
	health := f.health(nil)
	require.Equal(t, seracv1.HealthStatus_HEALTH_STATUS_HEALTHY, health.GetStatus())
	require.Nil(t, health.GetWork(), "a property raised the mode")
	require.Contains(t, codes(health), "ignored-setting")
	require.Equal(t, seracv1.HealthStatus_HEALTH_STATUS_CRITICAL, f.health(policy.Settings{"health.warning-below": "95", "health.critical-below": "90"}).GetStatus())
}

func TestSignsOfAnotherMaintainer(t *testing.T) {
	f, auto := newFixture(t, laketest.Options{}), policy.Settings{"mode": "auto"}
	severity := func() seracv1.Severity {
		for _, finding := range f.health(auto).GetFindings() {
			if finding.GetCode() == "other-maintainer" {
				return finding.GetSeverity()
			}
		}
		return seracv1.Severity_SEVERITY_UNSPECIFIED
	}
	f.AppendFiles(1, 1)
	f.AppendFiles(1, 1)
	require.Zero(t, severity())
	f.Change(func(tx *table.Transaction) error {
		_, err := tx.RewriteManifests(t.Context())
		return err
	})
	require.Equal(t, seracv1.Severity_SEVERITY_WARNING, severity())
	f.now = f.now.Add(3 * policy.Day)
	require.Equal(t, seracv1.Severity_SEVERITY_INFO, severity())
	f.now = f.now.Add(6 * policy.Day)
	require.Zero(t, severity())
	f.Change(func(tx *table.Transaction) error {
		return tx.SetProperties(iceberg.Properties{"self-optimizing.group": "default"})
	})
	require.Equal(t, seracv1.Severity_SEVERITY_INFO, severity())
}

func TestFewSnapshotsThatHoldMostOfTheStorageDegradeATable(t *testing.T) {
	f, settings := newFixture(t, laketest.Options{}), policy.Settings{"expire.retain-last": "1"}
	f.AppendFiles(1, 1)
	f.AppendFiles(1, 1)
	head := *f.Load().CurrentSnapshot()
	head.ParentSnapshotID, head.SnapshotID, head.SequenceNumber = new(head.SnapshotID), 7, head.SequenceNumber+1
	head.Summary = &table.Summary{Operation: table.OpOverwrite, Properties: iceberg.Properties{"removed-files-size": "3000000000", "total-files-size": "1000000000"}}
	f.Update(table.NewAddSnapshotUpdate(&head), table.NewSetSnapshotRefUpdate("main", 7, table.BranchRef, 0, 0, 0))
	require.EqualValues(t, 100, f.health(settings).GetScore())
	f.now = f.now.Add(8 * policy.Day)
	health := f.health(settings)
	require.Equal(t, seracv1.HealthStatus_HEALTH_STATUS_WARNING, health.GetStatus())
	require.Contains(t, health.GetFindings()[0].GetSummary(), "2.8 GiB")
}
