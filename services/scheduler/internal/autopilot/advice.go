package autopilot

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/registry"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/run"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/trigger"
)

// prepareWait is the longest that the other tables wait while telemetry simulates one's new layout.
const prepareWait = time.Minute

// Hear puts telemetry's advice on its table's record, where the triggers and the findings read it.
func (p *Pilot) Hear(ctx context.Context, advice *workerv1.Advice) error {
	now := p.Tables.Now()
	return p.amendRecord(ctx, advice.Table, advice.TableUuid, func(record trigger.Record) trigger.Record {
		record.Advice = trigger.Advice{SortOrder: advice.SortOrder, Reason: advice.Reason, LongestQuery: advice.LongestQuery.AsDuration(), Heard: now}
		return record
	})
}

// amendRecord leaves alone a table that has since been dropped, or created again.
func (p *Pilot) amendRecord(ctx context.Context, name, uuid string, amend func(trigger.Record) trigger.Record) error {
	return p.Runs.Store.Write(ctx, func(tx store.Tx) error {
		table, err := tx.LockTable(name)
		if table == nil || table.View.Identity.Uuid != uuid {
			return err
		}
		record, err := recordOf(table)
		if err != nil {
			return err
		}
		if err := setRecord(table, amend(record)); err != nil {
			return err
		}
		table.ReviewBy(p.Tables.Now())
		return tx.SaveTable(table)
	})
}

// prepareLayout is nil for a call for maintenance. A failure rests the table's advice, and is errOvertaken.
func (p *Pilot) prepareLayout(ctx context.Context, called call) (*run.Layout, error) {
	if called.run.SortOrder == "" {
		return nil, nil
	}
	table := called.table.View
	bounded, cancel := context.WithTimeout(ctx, prepareWait)
	defer cancel()
	layout, err := p.Layouts.Prepare(bounded, table, called.run.SortOrder)
	if err == nil || ctx.Err() != nil {
		return layout, err
	}
	p.Runs.Log.Warn("cannot apply a recommended layout, and will try again later", "table", table.Name, "error", err)
	err = p.amendRecord(ctx, table.Name, table.Identity.Uuid, func(record trigger.Record) trigger.Record { return record.Unprepared(p.Tables.Now()) })
	return nil, cmp.Or(err, errOvertaken)
}

// showAdvice gives each table a copy of its health with what telemetry has said.
func (p *Pilot) showAdvice(state store.Reader, tables []*store.Table) error {
	rules, err := p.Tables.Policies.Read(state)
	if err != nil {
		return err
	}
	for _, table := range tables {
		record, err := recordOf(table)
		if err != nil {
			return err
		}
		view, advice := table.View, record.Advice.At(p.Tables.Now())
		if view.Health == nil || advice.Heard.IsZero() {
			continue
		}
		current := registry.PolicyUnder(rules, view)
		view.Health = proto.CloneOf(view.Health)
		if risk := retentionRisk(advice, view.Health, current); risk != nil {
			view.Health.Findings = append(view.Health.Findings, &seracv1.Finding{
				Code: "short-retention", Severity: seracv1.Severity_SEVERITY_WARNING, Summary: "Its " + risk.Message, Remedy: risk.Remedy,
			})
		}
		if order := advice.Change(view.Health, current); order != "" {
			view.Health.Findings = append(view.Health.Findings, &seracv1.Finding{
				Code: "better-layout", Severity: seracv1.Severity_SEVERITY_INFO, Step: seracv1.Step_STEP_LAYOUT,
				Summary: fmt.Sprintf("Its queries would read less in the order %s: %s", order, advice.Reason),
				Remedy:  fmt.Sprintf("`serac layout recommend %s` shows the evidence, and `serac layout apply %[1]s` adopts it.", words.Argument(view.Name)),
			})
		}
	}
	return nil
}

// WarnOfExpiry returns nil unless an expiry under a policy could take the files of a query that is still running.
func (p *Pilot) WarnOfExpiry(state store.Reader, name string, rules policy.Policy) (*seracv1.Problem, error) {
	table, err := state.Table(name)
	if table == nil {
		return nil, err
	}
	record, err := recordOf(table)
	return retentionRisk(record.Advice.At(p.Tables.Now()), table.View.Health, rules), err
}

// retentionRisk takes the age from the last scan, which has seen the table's own, unless a run overrides it.
func retentionRisk(advice trigger.Advice, health *seracv1.Health, rules policy.Policy) *seracv1.Problem {
	age := rules.Expire.OlderThan
	if measured := health.GetSignals().GetRetentionAge(); measured != nil && !rules.Expire.AgeOverridden {
		age = measured.AsDuration()
	}
	needed := 2 * advice.LongestQuery
	if age == policy.Unset || !rules.Expire.Enabled || rules.Hold || max(age, rules.Expire.Minimum) >= needed-rules.Delete.Delay {
		return nil
	}
	return &seracv1.Problem{
		Message: fmt.Sprintf("retention of %s, with a delete.delay of %s, is under twice the longest query, which took %s",
			policy.FormatDuration(max(age, rules.Expire.Minimum)), policy.FormatDuration(rules.Delete.Delay), policy.FormatDuration(advice.LongestQuery.Round(time.Second))),
		Remedy: "A query can lose its files as it runs. Raise delete.delay or expire.older-than.",
	}
}
