package autopilot

import (
	"errors"
	"time"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/pauses"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/policies"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/rank"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/registry"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/switches"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/trigger"
)

// lake is what bears on every table, read once for many.
type lake struct {
	now      time.Time
	rules    *policies.Rules
	pauses   pauses.Standing
	switches switches.Values
	busy     map[string]seracv1.RunState
}

func (p *Pilot) readLake(state store.Reader) (*lake, error) {
	rules, rulesErr := p.Tables.Policies.Read(state)
	paused, pausesErr := pauses.Read(state)
	values, valuesErr := switches.Read(state)
	busy, busyErr := state.BusyTables()
	return &lake{now: p.Tables.Now(), rules: rules, pauses: paused, switches: values, busy: busy},
		errors.Join(rulesErr, pausesErr, valuesErr, busyErr)
}

func (l *lake) factsOf(table *store.Table) (trigger.Facts, error) {
	record, err := recordOf(table)
	return trigger.Facts{Table: table.View, Policy: registry.PolicyUnder(l.rules, table.View), Record: record}, err
}

// stopped says what a person has done to keep runs off a table, if anything.
func (l *lake) stopped(table *seracv1.Table) string {
	if l.pauses.Covering(table.Name) != nil {
		return "paused"
	}
	if on, _ := l.switches.On(switches.Execute, table.Identity.GetCatalog()); !on {
		return "the execute switch is off"
	}
	return ""
}

// room counts every run but the one that is being admitted.
func (p *Pilot) room(state store.Reader, except string) (*rank.Room, error) {
	occupants, err := state.Occupants()
	room := rank.NewRoom(p.Limits)
	for _, occupant := range occupants {
		if occupant.StalledPool != "" {
			room.Stall(occupant.StalledPool)
		} else if occupant.RunID != except {
			room.Use(occupant.Catalog, 1, 0)
		}
	}
	if err != nil || room.Full() {
		return room, err
	}
	spending, err := state.SpentSince(p.Tables.Now().Add(-policy.Day))
	for _, spent := range spending {
		room.Use(spent.Catalog, 0, spent.Bytes)
	}
	return room, err
}

// Explain adds telemetry's findings, and gives each table whose mode allows automatic runs its standing.
// The views must have their mode and storage.
func (p *Pilot) Explain(state store.Reader, tables []*store.Table) (err error) {
	if err := p.showAdvice(state, tables); err != nil {
		return err
	}
	var all *lake
	var room *rank.Room
	for _, table := range tables {
		if !policy.Mode(table.View.Mode).Triggered() {
			continue
		}
		if all == nil {
			if all, err = p.readLake(state); err != nil {
				return err
			}
			if room, err = p.room(state, ""); err != nil {
				return err
			}
		}
		facts, err := all.factsOf(table)
		if err != nil {
			return err
		}
		table.View.Standing = p.standing(all, room, table, trigger.Decide(facts, all.now))
	}
	return nil
}

func (p *Pilot) standing(all *lake, room *rank.Room, table *store.Table, decision trigger.Decision) string {
	switch state, isBusy := all.busy[table.View.Name]; {
	case state == seracv1.RunState_RUN_STATE_AWAITING_APPROVAL:
		return "its plan awaits approval"
	case isBusy:
		return "a run is under way"
	case table.View.SetAside == nil && all.stopped(table.View) != "":
		return all.stopped(table.View)
	case decision.Run == nil:
		return decision.Standing
	case p.Runs.OneShot:
		return "due, once a server runs"
	case table.ReviewDue.After(all.now):
		// Only the survey counts a table's commits.
		return "spacing its commits until " + words.Moment(table.ReviewDue)
	}
	if refusal := room.Ask(candidateOf(table, decision.Run, all.now), all.now).Refusal; refusal != "" {
		return refusal
	}
	return "waiting its turn"
}
