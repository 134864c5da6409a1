package run

import (
	"context"
	"fmt"

	"google.golang.org/protobuf/types/known/timestamppb"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/switches"
)

const backupRemedy = "Repeat the pauses, holds and policies that were made since the backup, and then turn the switches on."

// DistrustBackup makes a database safe if it has been restored from a backup. Such a one has forgotten every later
// pause, rejection, restored file and kept table, and would give out the epochs of its leases a second time.
// So its runs end, its ledger is withdrawn, and the switches go off until someone has looked.
func (r *Runner) DistrustBackup(ctx context.Context) error {
	state := r.Store.Read(ctx)
	if restored, err := state.FromBackup(); !restored {
		return err
	}
	// No run starts, commits or deletes until the backup is accepted, so this may stop anywhere and be done again.
	ids, err := state.UnendedRuns()
	for i := 0; i < len(ids) && err == nil; i++ {
		err = r.change(ctx, ids[i], (*transition).endAfterBackup)
	}
	if err != nil {
		return err
	}
	var detail string
	err = r.Store.Write(ctx, func(tx store.Tx) (err error) {
		detail, err = r.acceptBackup(tx)
		return err
	})
	if err == nil && detail != "" {
		r.Log.Warn("the database was restored from a backup", "detail", detail, "remedy", backupRemedy)
	}
	return err
}

func (t *transition) endAfterBackup() error {
	if t.run.Ended() {
		return nil
	}
	why := backupProblem(t.run.View.Table)
	if t.run.Awaiting() {
		return t.turnDown(why)
	}
	return t.abandon(seracv1.RunState_RUN_STATE_CANCELLED, why)
}

// acceptBackup says what it did, which is nothing if another replica came first.
func (r *Runner) acceptBackup(tx store.Tx) (detail string, err error) {
	if _, err := tx.LockSwitches(); err != nil {
		return "", err
	}
	if restored, err := tx.FromBackup(); !restored {
		return "", err
	}
	for _, name := range []seracv1.SwitchName{switches.Execute, switches.Delete} {
		if err := switches.Set(tx, store.SwitchKey{Name: name}, false); err != nil {
			return "", err
		}
	}
	if err := tx.RenumberScans(r.Now()); err != nil {
		return "", err
	}
	files, err := tx.WithdrawAllLots()
	if err != nil {
		return "", err
	}
	detail = fmt.Sprintf("ended every run, took %s off the ledger, and turned execute and delete off", words.Count(files, "file"))
	err = tx.AddAudit(&seracv1.AuditEntry{ActionTime: timestamppb.New(r.Now()), Actor: itself, Action: "DatabaseRestored", Outcome: "ok", Detail: detail})
	if err != nil {
		return "", err
	}
	return detail, tx.AcceptBackup()
}

func backupProblem(table string) *seracv1.Problem {
	return &seracv1.Problem{Message: table + ": the scheduler's database was restored from a backup", Remedy: backupRemedy}
}
