// Package autopilot starts the runs that triggers call for, in order of rank and within the limits. Packages trigger
// and rank decide; this one brings them the facts from the database, and writes back what follows.
package autopilot

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/serac-lakehouse/serac/services/internal/platform/config"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/layouts"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/registry"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/run"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/trigger"
)

const (
	tick = 100 * time.Millisecond
	// surveyRest keeps the surveys of a long backlog to a tenth of the time. Between them, the last one's queue serves.
	surveyRest    = 9
	longestSurvey = 30 * time.Second
)

// Pilot is safe for concurrent use, also by several replicas.
type Pilot struct {
	Tables  *registry.Registry
	Runs    *run.Runner
	Layouts *layouts.Desk
	Limits  config.Limits
	Traffic *Traffic
}

// Fly starts runs until ctx ends.
func (p *Pilot) Fly(ctx context.Context) {
	var waiting queue
	var nextSurvey time.Time
	note := fault.FirstLogger(p.Runs.Log, "cannot start automatic runs, and will keep trying")
	for ticks := time.Tick(tick); ; {
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
		var err error
		if began := time.Now(); began.After(nextSurvey) {
			waiting, err = p.survey(ctx)
			nextSurvey = time.Now().Add(min(surveyRest*time.Since(began), longestSurvey))
			p.weigh(ctx, waiting)
		}
		if err == nil {
			err = p.launch(ctx, waiting)
		}
		note(ctx, err)
	}
}

func recordOf(table *store.Table) (record trigger.Record, err error) {
	if len(table.Record) == 0 {
		return record, nil
	}
	if err := json.Unmarshal(table.Record, &record); err != nil {
		return record, fmt.Errorf("read the record of %s: %w", table.View.Name, err)
	}
	return record, nil
}

func setRecord(table *store.Table, record trigger.Record) (err error) {
	table.Record, err = json.Marshal(record)
	return err
}
