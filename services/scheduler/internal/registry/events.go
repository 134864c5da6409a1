package registry

import (
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

// alarmGap is the least time between two events that say that one table is critical.
const alarmGap = 6 * time.Hour

// add records the tables whose names are new. Those of a catalog's first listing are no news.
func (r *Registry) add(tx store.Tx, catalog string, tables []*seracv1.TableIdentity) error {
	if len(tables) == 0 {
		return nil
	}
	wasListed, err := tx.WasListed(catalog)
	if err != nil {
		return err
	}
	if !wasListed {
		return tx.AddTables(tables)
	}
	// Another replica may have added some since this listing began.
	known, err := tx.TableNames(catalog, "")
	if err != nil {
		return err
	}
	for _, table := range tables {
		view := &seracv1.Table{Name: policy.NameOf(table), Identity: table}
		if _, isKnown := slices.BinarySearch(known, view.Name); !isKnown {
			if err := r.tellOfDiscovery(tx, view); err != nil {
				return err
			}
		}
	}
	return tx.AddTables(tables)
}

// drop forgets a name that its catalog no longer has.
func (r *Registry) drop(tx store.Tx, name string) error {
	table, err := tx.LockTable(name)
	if table == nil {
		return err
	}
	if err := r.tellOfDrop(tx, table.View); err != nil {
		return err
	}
	return tx.DeleteTable(name, r.Now())
}

func (r *Registry) tellOfDiscovery(tx store.Tx, table *seracv1.Table) error {
	return r.tell(tx, table, seracv1.EventType_EVENT_TYPE_TABLE_DISCOVERED, table.Name+" is new in its catalog")
}

func (r *Registry) tellOfDrop(tx store.Tx, table *seracv1.Table) error {
	return r.tell(tx, table, seracv1.EventType_EVENT_TYPE_TABLE_DROPPED, table.Name+" was dropped or renamed")
}

// tellOfScan puts off the alarm of a table that flaps, and so raises it later only if the table is critical then.
func (r *Registry) tellOfScan(tx store.Tx, previous *seracv1.Table, table *store.Table) error {
	view := table.View
	if was := previous.Identity.Uuid; was != "" && was != view.Identity.Uuid {
		if err := r.tellOfDrop(tx, previous); err != nil {
			return err
		}
		if err := r.tellOfDiscovery(tx, view); err != nil {
			return err
		}
	}
	status, told := view.Health.GetStatus(), table.ToldStatus
	critical := status == seracv1.HealthStatus_HEALTH_STATUS_CRITICAL
	if status == told || critical && r.Now().Before(table.AlarmTime.Add(alarmGap)) {
		return nil
	}
	table.ToldStatus = status
	kind := seracv1.EventType_EVENT_TYPE_TABLE_STATUS_CHANGED
	if critical {
		kind, table.AlarmTime = seracv1.EventType_EVENT_TYPE_TABLE_CRITICAL, r.Now()
	} else if told == seracv1.HealthStatus_HEALTH_STATUS_UNSPECIFIED {
		return nil
	}
	return r.tell(tx, view, kind, fmt.Sprintf("%s has the status %s, with a score of %d", view.Name, words.Enum(status), view.Health.GetScore()))
}

func (r *Registry) tell(tx store.Tx, table *seracv1.Table, kind seracv1.EventType, summary string) error {
	current, err := r.policyOf(tx.Reader, table)
	if err != nil {
		return err
	}
	return tx.AddEvent(&seracv1.Event{
		EventTime: timestamppb.New(r.Now()), Type: kind, Table: table.Name, Owner: current.Owner, Summary: summary,
		Status: table.Health.GetStatus(), Score: table.Health.GetScore(),
	})
}
