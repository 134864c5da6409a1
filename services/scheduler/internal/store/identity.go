package store

import (
	"database/sql"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/sqldb"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

// SubjectOf returns what stands for a table through its renames: its UUID, or its name if it has none to speak of.
func SubjectOf(table *seracv1.TableIdentity) string {
	if distinctive(table.GetUuid()) {
		return table.Uuid
	}
	return policy.NameOf(table)
}

// distinctive is false for an unknown UUID, and for the zeros that stand in for one in old v1 tables.
func distinctive(uuid string) bool { return strings.Trim(uuid, "0-") != "" }

// NamesOf returns the names under which a table's UUID is known.
func (r Reader) NamesOf(table *seracv1.TableIdentity) ([]string, error) {
	return all(r, sqldb.Column[string], `SELECT name FROM tables WHERE uuid = $1`, SubjectOf(table))
}

// Identify records the UUID of a locked table. If another table had the name before, that one has left;
// if this one had another name before, its history follows it.
func (tx Tx) Identify(table *Table, uuid string, now time.Time) error {
	previous := table.View
	if uuid == previous.Identity.Uuid {
		return nil
	}
	if err := tx.lockUUIDs(previous.Identity.Uuid, uuid); err != nil {
		return err
	}
	table.View, table.Fingerprint = &seracv1.Table{Name: previous.Name, Identity: proto.CloneOf(previous.Identity)}, ""
	table.View.Identity.Uuid = uuid
	table.Record, table.ToldStatus, table.AlarmTime = nil, seracv1.HealthStatus_HEALTH_STATUS_UNSPECIFIED, time.Time{}
	if err := tx.SaveTable(table); err != nil {
		return err
	}
	if err := tx.leave(previous, now); err != nil {
		return err
	}
	_, err := tx.follow(uuid)
	return err
}

// DeleteTable forgets a name.
func (tx Tx) DeleteTable(name string, now time.Time) error {
	table, err := tx.LockTable(name)
	if table == nil {
		return err
	}
	if err := tx.lockUUIDs(table.View.Identity.Uuid); err != nil {
		return err
	}
	if err := tx.exec(`DELETE FROM tables WHERE name = $1`, name); err != nil {
		return err
	}
	return tx.leave(table.View, now)
}

// lockUUIDs makes the two halves of a rename take turns. Side by side, neither would see the other.
func (tx Tx) lockUUIDs(uuids ...string) error {
	var rows [][]any
	for _, uuid := range slices.Sorted(slices.Values(uuids)) {
		if distinctive(uuid) {
			rows = append(rows, []any{uuid})
		}
	}
	return tx.insert(`INSERT INTO uuids (uuid) VALUES %s ON CONFLICT (uuid) DO UPDATE SET uuid = excluded.uuid`, rows)
}

// leave records a table that has lost its name as dropped, unless it has another.
func (tx Tx) leave(table *seracv1.Table, now time.Time) error {
	found, err := tx.follow(table.Identity.Uuid)
	if err != nil || found || !distinctive(table.Identity.Uuid) || table.Location == "" {
		return err
	}
	return tx.addDropped(table, now)
}

// follow gives what belongs to a UUID to the name that it has now, if it has one. The new name may be seen before or
// after the old one is missed, so both events call it.
func (tx Tx) follow(uuid string) (found bool, err error) {
	if !distinctive(uuid) {
		return false, nil
	}
	type home struct{ catalog, name string }
	homes, err := all(tx.Reader, func(rows *sql.Rows) (h home, err error) {
		err = rows.Scan(&h.catalog, &h.name)
		return h, err
	}, `SELECT catalog, name FROM tables WHERE uuid = $1 ORDER BY name`, uuid)
	if len(homes) == 0 {
		return false, err
	}
	const (
		nameIsGone    = `table_name NOT IN (SELECT name FROM tables WHERE uuid = $1)`
		catalogIsLeft = `catalog NOT IN (SELECT catalog FROM tables WHERE uuid = $1)`
	)
	exec := func(query string, args ...any) {
		if err == nil {
			err = tx.exec(query, append([]any{uuid}, args...)...)
		}
	}
	for _, h := range homes {
		exec(`UPDATE runs SET table_name = $3 WHERE table_uuid = $1 AND catalog = $2 AND end_time IS NOT NULL AND `+nameIsGone, h.catalog, h.name)
		exec(`UPDATE lots SET table_name = $3 WHERE owner = $1 AND catalog = $2 AND `+nameIsGone, h.catalog, h.name)
	}
	exec(`UPDATE lots SET catalog = $2, table_name = $3 WHERE owner = $1 AND `+catalogIsLeft, homes[0].catalog, homes[0].name)
	// Being set aside holds the ledger's purges, so it must move too.
	exec(`INSERT INTO set_aside (catalog, subject, problem)
		SELECT CAST($2 AS TEXT), subject, problem FROM set_aside WHERE subject = $1 AND `+catalogIsLeft+` ON CONFLICT DO NOTHING`, homes[0].catalog)
	exec(`DELETE FROM set_aside WHERE subject = $1 AND ` + catalogIsLeft)
	exec(`DELETE FROM dropped_tables WHERE uuid = $1`)
	exec(withdrawLots+`WHERE owner = $1 AND state = 'open' AND reason = $2`, int64(seracv1.LedgerReason_LEDGER_REASON_DROPPED))
	return true, err
}
