package run

import (
	"context"
	"strings"
	"time"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

const (
	// ownScanPrefix, before a run's id, takes the place of the table's id in a scan whose result is for the run alone.
	ownScanPrefix = "run-"
	// measuringLeases is how many lease durations a run waits for a scanner before it ends without one.
	measuringLeases = 4
)

// startMeasuring asks for the table's health after the last commit. Overrides change what counts as healthy, and
// even which branch is measured, so a run that has any needs a scan of its own beside the table's.
func (t *transition) startMeasuring() error {
	t.Phase, t.run.Due = measuring, t.repeatTime()
	t.Closing = closing{OwnScan: t.Changed && t.OwnPolicy, Deadline: t.measuringDeadline()}
	t.sendOwnScan()
	if err := t.requestTableScan(); err != nil {
		return err
	}
	return t.advanceMeasuring()
}

// sendTableScan tells the scanner what the run had to skip, unless overrides may be why.
func (t *transition) sendTableScan(table *store.Table) error {
	scan, err := t.runner.Scans.ScanOf(t.tx.Reader, table)
	if err != nil {
		return err
	}
	view := t.run.View
	scan.StorageOnly = t.storageOnly()
	if t.scans = append(t.scans, scan); t.OwnPolicy {
		return nil
	}
	details, err := t.tx.Details(t.id())
	scan.Leftovers = &workerv1.Leftovers{SnapshotId: view.HealthBefore.GetSnapshotId()}
	for _, step := range view.Steps {
		if last := len(step.SnapshotIds) - 1; last >= 0 {
			scan.Leftovers.SnapshotId = step.SnapshotIds[last]
		}
		left := &seracv1.RunStep{Step: step.Step}
		for _, detail := range details {
			if detail.Step == step.Step {
				left.Skips = append(left.Skips, detail.Skips...)
			}
		}
		if left.Skips = mergeSkips(left.Skips); len(left.Skips) > 0 && step.State == seracv1.RunState_RUN_STATE_SUCCEEDED {
			scan.Leftovers.Steps = append(scan.Leftovers.Steps, left)
		}
	}
	return err
}

func (t *transition) measuringDeadline() time.Time {
	return t.now.Add(measuringLeases * t.runner.Lease)
}

func (t *transition) requestTableScan() error {
	table, err := t.tx.LockTable(t.run.View.Table)
	if table == nil {
		return err
	}
	table.ScanRequested++
	table.ScanSendTime, t.Closing.TableScan = t.now, table.ScanRequested
	if err := t.sendTableScan(table); err != nil {
		return err
	}
	return t.tx.SaveTable(table)
}

func (t *transition) sendOwnScan() {
	if t.Closing.OwnScan {
		t.scans = append(t.scans, &workerv1.ScanRequest{
			TableId: ownScanPrefix + t.id(), Sequence: 1, Table: t.Table, Policy: t.Policy,
			OverriddenKeys: t.overriddenKeys(), StorageOnly: t.storageOnly(),
		})
	}
}

func (t *transition) repeatScans() error {
	t.run.Due = t.repeatTime()
	t.sendOwnScan()
	table, err := t.tx.Table(t.run.View.Table)
	if table != nil && table.ScanAnswered < t.Closing.TableScan {
		return t.sendTableScan(table)
	}
	return err
}

func (t *transition) advanceMeasuring() error {
	view := t.run.View
	table, err := t.tx.Table(view.Table)
	if err != nil {
		return err
	}
	answered := table == nil || table.ScanAnswered >= t.Closing.TableScan
	if (!answered || t.Closing.OwnScan) && t.now.Before(t.Closing.Deadline) {
		return nil
	}
	if answered && table != nil && !t.OwnPolicy && table.View.Problem == nil && table.View.Identity.Uuid == t.Table.Uuid {
		view.HealthAfter = table.View.Health
	}
	return t.end(t.verdict())
}

// IsOwnScan reports whether a result is for a run alone, and so for RecordOwnScan.
func IsOwnScan(result *workerv1.ScanResult) bool {
	return strings.HasPrefix(result.TableId, ownScanPrefix)
}

// RecordOwnScan takes the health of a table under a run's overrides.
func (r *Runner) RecordOwnScan(ctx context.Context, result *workerv1.ScanResult) error {
	err := r.change(ctx, strings.TrimPrefix(result.TableId, ownScanPrefix), func(t *transition) error {
		if t.Closing.OwnScan && result.Uuid == t.Table.Uuid {
			t.run.View.HealthAfter = result.Health
			if result.Health == nil && result.Problem == nil && t.storageOnly() {
				t.run.View.HealthAfter = t.run.View.HealthBefore
			}
		}
		t.Closing.OwnScan = false
		return nil
	})
	if fault.Is(err, fault.NotFound) {
		return nil
	}
	return err
}

// TableScanned lets a run go on that waits for the table's health.
func (r *Runner) TableScanned(ctx context.Context, table string) error {
	holder, err := r.Store.Read(ctx).RunHolding(table)
	if holder == nil {
		return err
	}
	if at, err := positionOf(holder); err != nil || at.Phase != measuring {
		return err
	}
	return r.change(ctx, holder.View.Id, func(*transition) error { return nil })
}
