package run

import (
	"cmp"
	"errors"
	"strings"
	"time"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/ledger"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/switches"
)

// errNothingToPurge undoes the start of an unasked run that another replica has forestalled.
var errNothingToPurge = errors.New("nothing to purge")

func (t *transition) due() (ledger.Due, error) {
	overrides, err := ledger.OverridesOf(t.run.View.Overrides)
	return ledger.Due{Overrides: overrides, Now: t.now}, err
}

func (t *transition) selection() (ledger.Selection, error) {
	if t.Restore != nil {
		return t.Restore, nil
	}
	return t.due()
}

// appendPurge ends a run of maintenance with a purge, if the table has files on the ledger. A dry run gets one too,
// so that it shows all that the real run would delete.
func (t *transition) appendPurge() error {
	if t.step().Step == seracv1.Step_STEP_PURGE || t.undoes() {
		return nil
	}
	lots, err := t.scope().Live(t.tx.Reader)
	if len(lots) > 0 {
		t.run.View.Steps, t.PurgeAdded = append(t.run.View.Steps, newStep(seracv1.Step_STEP_PURGE)), true
	}
	return err
}

// startPurge makes a task only if it would have something to do, and leave to do it.
func (t *transition) startPurge() error {
	lots, err := t.scope().Live(t.tx.Reader)
	if err != nil {
		return err
	}
	due, err := t.due()
	if err != nil {
		return err
	}
	predicted, err := due.Predict(t.tx.Reader, lots)
	if err != nil {
		return err
	}
	step := t.step()
	step.Plan = &seracv1.Plan{Summary: summarisePurge(predicted, "to delete", "to move to the trash"), Predicted: predicted, Estimate: t.isEstimate()}
	t.Phase, t.Purge = purging, purge{Start: t.now}
	hasWork := predicted.FilesDeleted+predicted.FilesTrashed > 0 || due.Balance(lots).Unconfirmed.Files > 0
	var refusal *seracv1.Problem
	if hasWork && !t.changesNothing() {
		if refusal, err = t.refuseBatch(); err != nil {
			return err
		}
	}
	switch {
	case hasWork && refusal == nil && !t.changesNothing():
		step.Progress.Bytes = predicted.BytesDeleted + predicted.BytesTrashed
		_, err = t.addTask(workerv1.TaskKind_TASK_KIND_PURGE)
		return errors.Join(err, t.restIfUnasked())
	case t.run.Unasked:
		return errNothingToPurge
	case !t.changesNothing():
		step.Plan.Predicted = &seracv1.Effect{}
	}
	return t.purgeDone(nil)
}

// restIfUnasked holds unless the purge ends well, so that one that is cancelled does not start again at once.
func (t *transition) restIfUnasked() error {
	if !t.run.Unasked {
		return nil
	}
	// Another replica's purge may have come and gone since this one found the table due.
	if until, err := t.tx.RestOf(t.scope().Owner); err != nil || until.After(t.now) {
		return cmp.Or(err, errNothingToPurge)
	}
	return t.tx.Rest(t.scope().Owner, t.now.Add(purgeRest))
}

// recordPurged adds to the last step, which a purge always is. The run may have ended.
func (t *transition) recordPurged(effect *seracv1.Effect) {
	step := t.step()
	addEffect(step.Effect, effect)
	step.Progress.BytesDone += effect.BytesDeleted + effect.BytesTrashed
	step.Progress.Bytes = max(step.Progress.Bytes, step.Progress.BytesDone)
	t.Purge.Progressed, t.amended = true, true
}

// purgeDone ends the step that a purge task is for, however that went.
func (t *transition) purgeDone(halt *seracv1.Problem) error {
	if t.Restore != nil {
		return t.restoreDone(halt)
	}
	if err := t.accountForPurge(halt); err != nil {
		return err
	}
	if t.Purge.Barred != nil {
		return t.halt(seracv1.RunState_RUN_STATE_CANCELLED, t.Purge.Barred)
	}
	return t.finishStep()
}

// accountForPurge says what was done and what is left.
func (t *transition) accountForPurge(halt *seracv1.Problem) error {
	lots, err := t.scope().Live(t.tx.Reader)
	if err != nil {
		return err
	}
	due, err := t.due()
	if err != nil {
		return err
	}
	refusal, err := t.runner.refuseDeletion(t.tx.Reader, t.deleter())
	if err != nil {
		return err
	}
	step, balance := t.step(), due.Balance(lots)
	if !t.changesNothing() {
		step.Plan.Summary = summarisePurge(step.Effect, "deleted", "moved to the trash")
	}
	left := describeBalance(balance, t.now)
	step.Plan.Summary = cmp.Or(joinClauses(step.Plan.Summary, left), "the ledger has nothing to purge")
	if left != "" {
		if step.Remainder, err = t.remainder(balance, cmp.Or(refusal, halt)); err != nil {
			return err
		}
	}
	if t.Departure != nil && !t.changesNothing() {
		if err := t.tx.ForgetMeasure(t.Table.Uuid); err != nil {
			return err
		}
	}
	if t.Purge.Through == nil {
		// No attempt ran to its end, so nothing is known of how the next would go.
		return nil
	}
	var rest time.Time
	leftDue := !balance.Due.IsZero() && !balance.Due.After(t.Purge.Start) || balance.Unconfirmed.Files > 0
	if step.Problem != nil || leftDue && refusal == nil {
		rest = t.now.Add(purgeRest)
	}
	return t.tx.Rest(t.scope().Owner, rest)
}

// remainder takes the obstacle's remedy, if it has one.
func (t *transition) remainder(balance ledger.Balance, obstacle *seracv1.Problem) (*seracv1.Problem, error) {
	table := t.run.View.Table
	values, err := switches.Read(t.tx.Reader)
	command := "serac run " + words.Argument(table) + " --only purge"
	if t.Departure != nil {
		command = "serac dropped reclaim " + words.Argument(table)
	}
	if on, _ := values.On(switches.Delete, t.run.Catalog); !on {
		command += " --allow-delete"
	}
	remedy := "Purge them with `" + command + "`."
	if !t.runner.OneShot {
		remedy = "The server purges them as they fall due."
	} else if balance.Due.After(t.now) {
		remedy = "Once they are due, purge them with `" + command + "`."
	}
	return &seracv1.Problem{
		Message: table + ": " + joinClauses(describeBalance(balance, t.now), strings.TrimPrefix(obstacle.GetMessage(), table+": ")),
		Remedy:  cmp.Or(obstacle.GetRemedy(), remedy),
	}, err
}

func summarisePurge(effect *seracv1.Effect, deleted, trashed string) string {
	var kept, restored string
	if effect.FilesKept > 0 {
		kept = words.Count(effect.FilesKept, "file") + " kept"
	}
	if effect.FilesRestored > 0 {
		restored = words.Count(effect.FilesRestored, "file") + " restored"
	}
	return joinClauses(
		clause(store.Amount{Files: effect.FilesDeleted, Bytes: effect.BytesDeleted}, deleted),
		clause(store.Amount{Files: effect.FilesTrashed, Bytes: effect.BytesTrashed}, trashed), kept, restored)
}

func describeBalance(balance ledger.Balance, now time.Time) string {
	held := joinClauses(clause(balance.Waiting, "waiting"), clause(balance.Trashed, "in the trash"))
	switch {
	case held == "":
	case balance.Due.After(now):
		held += ", first due at " + words.Moment(balance.Due)
	default:
		held += ", first due now"
	}
	return joinClauses(held, clause(balance.Unconfirmed, "awaiting word of a commit"))
}

// clause is empty for no files.
func clause(amount store.Amount, state string) string {
	if amount.Files == 0 {
		return ""
	}
	return words.FilesAndSize(amount.Files, amount.Bytes) + " " + state
}

func joinClauses(clauses ...string) (joined string) {
	for _, next := range clauses {
		if joined != "" && next != "" {
			joined += "; "
		}
		joined += next
	}
	return joined
}
