package autopilot

import (
	"fmt"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/registry"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/trigger"
)

// Ended settles a run's bytes, and puts its outcome on its table's record.
func (p *Pilot) Ended(tx store.Tx, run *seracv1.Run) error {
	catalog, err := tx.CatalogOfRun(run.Id)
	if err != nil {
		return err
	}
	if err := p.note(tx, run); err != nil {
		return err
	}
	return tx.Spend(run.Id, store.Spending{Catalog: catalog, Bytes: rewritten(run)}, p.Tables.Now())
}

// rewritten includes what was written and never committed, which cost as much.
func rewritten(run *seracv1.Run) (bytes int64) {
	for _, step := range run.Steps {
		if step.Step == seracv1.Step_STEP_COMPACT || step.Step == seracv1.Step_STEP_DELETES {
			bytes += max(step.Progress.GetBytesDone(), step.Effect.GetDataBytesRemoved())
		}
	}
	return bytes
}

func (p *Pilot) note(tx store.Tx, run *seracv1.Run) error {
	table, err := tx.LockTable(run.Table)
	if table == nil {
		return err
	}
	rules, err := p.Tables.Policies.Read(tx.Reader)
	if err != nil {
		return err
	}
	before, err := recordOf(table)
	if err != nil {
		return err
	}
	current := registry.PolicyUnder(rules, table.View)
	after := before.After(run, current)
	if after.Fruitless >= trigger.FruitlessLimit && after.Fruitless > before.Fruitless {
		if err := setAside(tx, table.View, run, current.Owner); err != nil {
			return err
		}
	}
	if current.Mode.Triggered() {
		table.ReviewBy(p.Tables.Now())
	}
	if err := setRecord(table, after); err != nil {
		return err
	}
	return tx.SaveTable(table)
}

func setAside(tx store.Tx, table *seracv1.Table, run *seracv1.Run, owner string) error {
	why := &seracv1.Problem{
		Message: fmt.Sprintf("%d automatic runs in a row did not improve it", trigger.FruitlessLimit),
		Remedy:  fmt.Sprintf("See what they did with `serac runs show %s`, and change the policy or the writer.", run.Id),
	}
	if err := tx.SetAside(table.Identity, why); err != nil {
		return err
	}
	err := tx.AddEvent(&seracv1.Event{
		EventTime: run.EndTime, Type: seracv1.EventType_EVENT_TYPE_TABLE_SET_ASIDE, Table: table.Name, Owner: owner, RunId: run.Id,
		Summary: table.Name + " is set aside: " + why.Message, Status: table.Health.GetStatus(), Score: table.Health.GetScore(), Problem: why,
	})
	if err != nil {
		return err
	}
	return tx.AddAudit(&seracv1.AuditEntry{
		ActionTime: run.EndTime, Actor: "serac", Action: "TableSetAside", Subject: table.Name, RunId: run.Id, Detail: why.Message, Outcome: "ok",
	})
}

// Resumed clears what a table's record holds against it.
func (p *Pilot) Resumed(tx store.Tx, resumed *seracv1.Table) error {
	table, err := tx.LockTable(resumed.Name)
	if table == nil || len(table.Record) == 0 {
		return err
	}
	record, err := recordOf(table)
	if err != nil {
		return err
	}
	if err := setRecord(table, record.Forgiven()); err != nil {
		return err
	}
	table.ReviewBy(p.Tables.Now())
	return tx.SaveTable(table)
}
