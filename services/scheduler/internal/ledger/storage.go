package ledger

import (
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

// ShowStorage gives each table a copy of its health with what sweeps and the ledger know. That is never stored
// with the table, whose health goes back to the scanner.
func ShowStorage(state store.Reader, now time.Time, tables ...*seracv1.Table) error {
	for batch := range slices.Chunk(tables, 100) {
		var owners []string
		for _, table := range batch {
			owners = append(owners, store.SubjectOf(table.Identity))
		}
		accounts, err := state.Accounts(owners...)
		if err != nil {
			return err
		}
		live, err := state.LiveTotals(owners...)
		if err != nil {
			return err
		}
		for _, table := range batch {
			scope := ScopeOf(table.Identity, false)
			lots := slices.DeleteFunc(slices.Clone(live), func(lot *store.Lot) bool { return !scope.Has(lot) })
			var account store.Account
			if i := slices.IndexFunc(accounts, func(account store.Account) bool { return account.Owner == scope.Owner }); i >= 0 {
				account = accounts[i]
			}
			if table.Health != nil && (len(lots) > 0 || account.Owner != "") {
				table.Health = proto.CloneOf(table.Health)
				addStorage(table, account, balanceOf(lots, func(sum *store.Lot) time.Time { return sum.Due }), now)
			}
		}
	}
	return nil
}

func addStorage(table *seracv1.Table, account store.Account, balance Balance, now time.Time) {
	health := table.Health
	health.Storage = &seracv1.Storage{
		SweepTime: stamp(account.SweepTime), DueTime: stamp(balance.Due),
		OrphanFiles: account.Orphans.Files + balance.Orphans.Files, OrphanBytes: account.Orphans.Bytes + balance.Orphans.Bytes,
		WaitingFiles: balance.Waiting.Files, WaitingBytes: balance.Waiting.Bytes,
		TrashFiles: balance.Trashed.Files, TrashBytes: balance.Trashed.Bytes,
		DeletedFiles: account.Deleted.Files, DeletedBytes: account.Deleted.Bytes,
	}
	if account.Orphans.Files > 0 {
		health.Findings = append(health.Findings, &seracv1.Finding{
			Code: "orphan-files", Severity: seracv1.Severity_SEVERITY_INFO, Step: seracv1.Step_STEP_ORPHANS,
			Summary: fmt.Sprintf("The last sweep found %s that no snapshot names", words.FilesAndSize(account.Orphans.Files, account.Orphans.Bytes)),
			Remedy:  fmt.Sprintf("Sweep them with `serac run %s --only orphans`.", words.Argument(table.Name)),
		})
	}
	if reached(balance.Due, now) {
		held := balance.Waiting
		held.Add(balance.Trashed)
		health.Findings = append(health.Findings, &seracv1.Finding{
			Code: "waiting-files", Severity: seracv1.Severity_SEVERITY_INFO, Step: seracv1.Step_STEP_PURGE,
			Summary: fmt.Sprintf("The ledger holds %s, and a purge has been due since %s", words.FilesAndSize(held.Files, held.Bytes), words.Moment(balance.Due)),
			Remedy: fmt.Sprintf("Purge them with `serac run %s --only purge --allow-delete`, or on a server with `serac switch delete on`.",
				words.Argument(table.Name)),
		})
	}
}

func stamp(when time.Time) *timestamppb.Timestamp {
	if when.IsZero() {
		return nil
	}
	return timestamppb.New(when)
}
