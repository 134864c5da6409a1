package store

import (
	"database/sql"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
)

// SwitchKey names a switch. The catalog is empty for the global one.
type SwitchKey struct {
	Name    seracv1.SwitchName
	Catalog string
}

// Switch is a switch's value, and what the configuration last said of it.
type Switch struct {
	SwitchKey
	On, Configured sql.NullBool
	// KeptOff says that someone has turned it off, and nobody has turned it on since.
	KeptOff bool
}

// Switches returns every switch, the global ones first.
func (r Reader) Switches() ([]Switch, error) {
	return all(r, func(rows *sql.Rows) (s Switch, err error) {
		err = rows.Scan(&s.Name, &s.Catalog, &s.On, &s.Configured, &s.KeptOff)
		return s, err
	}, `SELECT name, catalog, is_on, configured, kept_off FROM switches ORDER BY catalog, name`)
}

// LockSwitches returns every switch, and holds them until the transaction ends.
func (tx Tx) LockSwitches() ([]Switch, error) {
	// One row stands for all. Inserting it makes the first replicas take turns too.
	err := tx.exec(`INSERT INTO switches (name, catalog) VALUES ($1, '') ON CONFLICT (name, catalog) DO UPDATE SET is_on = switches.is_on`,
		int64(seracv1.SwitchName_SWITCH_NAME_EXECUTE))
	if err != nil {
		return nil, err
	}
	return tx.Switches()
}

// SaveSwitch writes a switch, after LockSwitches.
func (tx Tx) SaveSwitch(s Switch) error {
	return tx.exec(`INSERT INTO switches (name, catalog, is_on, configured, kept_off) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (name, catalog) DO UPDATE SET is_on = excluded.is_on, configured = excluded.configured, kept_off = excluded.kept_off`,
		int64(s.Name), s.Catalog, s.On, s.Configured, s.KeptOff)
}
