package run

import (
	"cmp"
	"fmt"
	"strings"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
)

// startRestore needs no task for files that were still waiting.
func (t *transition) startRestore() error {
	spared, err := t.Restore.SpareWaiting(t.tx, t.now)
	if err != nil {
		return err
	}
	addEffect(t.step().Effect, spared)
	t.Phase = purging
	t.step().Plan = &seracv1.Plan{Summary: words.Count(t.Restore.Files, "file") + " to restore", Predicted: &seracv1.Effect{FilesRestored: t.Restore.Files}}
	if spared.FilesRestored == t.Restore.Files {
		return t.restoreDone(nil)
	}
	_, err = t.addTask(workerv1.TaskKind_TASK_KIND_PURGE)
	return err
}

// restoreDone fails unless every file is back, since someone is counting on them.
func (t *transition) restoreDone(halt *seracv1.Problem) error {
	table, restored := t.run.View.Table, t.step().Effect.FilesRestored
	if t.step().Plan.Summary = words.Count(restored, "file") + " restored"; t.Restore.Files+t.Restore.InHand == 0 {
		t.step().Plan.Summary = "the trash is empty"
	}
	if restored < t.Restore.Files {
		halt = cmp.Or(t.Purge.Barred, halt)
		shortfall := fmt.Sprintf("%s: %s of %d could not be restored", table, words.Count(t.Restore.Files-restored, "file"), t.Restore.Files)
		t.fail(&seracv1.Problem{
			Message: joinClauses(shortfall, strings.TrimPrefix(halt.GetMessage(), table+": ")),
			Remedy:  cmp.Or(halt.GetRemedy(), fmt.Sprintf("`serac ledger list %s` gives the reason for each.", words.Argument(table))),
		})
		if t.Purge.Barred != nil {
			return t.halt(seracv1.RunState_RUN_STATE_CANCELLED, t.step().Problem)
		}
	}
	if inHand := t.Restore.InHand; inHand > 0 {
		t.fail(&seracv1.Problem{
			Message: fmt.Sprintf("%s: a purge has %s in hand, and has not said what it moved to the trash", table, words.Count(inHand, "file")),
			Remedy:  "Restore again after the table's next purge.",
		})
	}
	return t.finishStep()
}
