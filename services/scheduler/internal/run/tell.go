package run

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"
	"google.golang.org/protobuf/types/known/timestamppb"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

// tellStarted audits only the runs that Serac starts by itself, since every call of the API is audited as it comes in.
func (t *transition) tellStarted() error {
	view := t.run.View
	if view.DryRun {
		return nil
	}
	why := cmp.Or(view.Reason, "asked for by "+view.Requester)
	if err := t.tell(&seracv1.Event{Type: seracv1.EventType_EVENT_TYPE_RUN_STARTED}, fmt.Sprintf("run %s started: %s", view.Id, why)); err != nil {
		return err
	}
	if t.Requester != nil {
		return nil
	}
	return t.audit("RunStarted", "ok", joinClauses(words.Enum(view.Trigger)+" trigger", view.Reason))
}

func (t *transition) tellAwaiting() error {
	var steps []string
	for index, step := range t.run.View.Steps {
		if _, hasWork := t.Draft.Lots[index]; hasWork {
			steps = append(steps, words.Enum(step.Step))
		}
	}
	return t.tell(&seracv1.Event{Type: seracv1.EventType_EVENT_TYPE_RUN_AWAITING_APPROVAL},
		fmt.Sprintf("run %s awaits approval for %s", t.id(), strings.Join(steps, ", ")))
}

func (t *transition) tellSetAside(why *seracv1.Problem) error {
	err := t.tx.AddAudit(&seracv1.AuditEntry{
		ActionTime: timestamppb.New(t.now), Actor: itself, Action: "TableSetAside", Subject: t.run.View.Table, RunId: t.id(), Detail: why.Message, Outcome: "ok",
	})
	if err != nil {
		return err
	}
	return t.tell(&seracv1.Event{Type: seracv1.EventType_EVENT_TYPE_TABLE_SET_ASIDE, Problem: why}, "set aside by run "+t.id())
}

func (t *transition) tellEnded() error {
	view := t.run.View
	if view.DryRun {
		return nil
	}
	event, outcome := &seracv1.Event{Type: seracv1.EventType_EVENT_TYPE_RUN_SUCCEEDED, Problem: view.Problem, Effect: &seracv1.Effect{}}, "ok"
	switch view.State {
	case seracv1.RunState_RUN_STATE_FAILED:
		event.Type, outcome = seracv1.EventType_EVENT_TYPE_RUN_FAILED, "failed"
	case seracv1.RunState_RUN_STATE_CANCELLED:
		event.Type = seracv1.EventType_EVENT_TYPE_RUN_CANCELLED
	}
	var snapshots []string
	for _, step := range view.Steps {
		addEffect(event.Effect, step.Effect)
		for _, id := range step.SnapshotIds {
			snapshots = append(snapshots, fmt.Sprint(id))
		}
	}
	idle := "nothing changed"
	if t.Changed {
		idle = "a commit may have landed"
	}
	deeds := words.Enum(view.State) + ": " + cmp.Or(summariseEffect(event.Effect), idle)
	if view.SortOrder != "" {
		deeds += "; the order was " + view.SortOrder
	}
	if err := t.tell(event, fmt.Sprintf("run %s %s", view.Id, deeds)); err != nil {
		return err
	}
	if len(snapshots) > 0 {
		deeds += "; committed " + english.PluralWord(len(snapshots), "snapshot", "") + " " + strings.Join(snapshots, ", ")
	}
	if err := t.audit("RunEnded", outcome, joinClauses(deeds, view.Problem.GetMessage())); err != nil || t.runner.Ended == nil {
		return err
	}
	return t.runner.Ended(t.tx, view)
}

func (t *transition) tell(event *seracv1.Event, news string) error {
	view := t.run.View
	health := cmp.Or(view.HealthAfter, view.HealthBefore)
	event.EventTime, event.Table, event.Owner, event.RunId = timestamppb.New(t.now), view.Table, t.Owner, view.Id
	event.Summary, event.Status, event.Score = view.Table+": "+news, health.GetStatus(), health.GetScore()
	return t.tx.AddEvent(event)
}

func (t *transition) audit(action, outcome, detail string) error {
	view := t.run.View
	return t.tx.AddAudit(&seracv1.AuditEntry{
		ActionTime: timestamppb.New(t.now), Actor: view.Requester, Action: action, Subject: view.Table, RunId: view.Id, Detail: detail, Outcome: outcome,
	})
}

func summariseEffect(effect *seracv1.Effect) string {
	counted := func(count int64, noun, fate string) string {
		if count == 0 {
			return ""
		}
		return words.Count(count, noun) + " " + fate
	}
	replaced := func(removed, added int64, noun string) string {
		if removed == 0 {
			return counted(added, noun, "added")
		}
		return counted(removed, noun, fmt.Sprint("replaced by ", added))
	}
	freed := store.Amount{Files: effect.FilesFreed, Bytes: effect.BytesFreed}
	return joinClauses(
		counted(effect.SnapshotsUndone, "snapshot", "undone"),
		counted(effect.LayoutsChanged, "layout", "changed"),
		counted(effect.RefsAdded, "ref", "added"),
		counted(effect.SnapshotsExpired, "snapshot", "expired"),
		counted(effect.RefsRemoved, "ref", "removed"),
		counted(effect.SchemasRemoved, "schema", "removed"),
		counted(effect.SpecsRemoved, "spec", "removed"),
		counted(effect.FloorsRecorded, "floor", "recorded"),
		replaced(effect.DataFilesRemoved, effect.DataFilesAdded, "data file"),
		replaced(effect.DeleteFilesRemoved, effect.DeleteFilesAdded, "delete file"),
		replaced(effect.ManifestsRemoved, effect.ManifestsAdded, "manifest"),
		counted(effect.StatisticsFilesAdded, "statistics file", "added"),
		clause(freed, "put on the ledger"),
		summarisePurge(effect, "deleted", "moved to the trash"))
}
