// Package switches says whether Serac may change tables and whether it may delete files, in each catalog.
// The values are in the database, so a change holds at once on every replica.
package switches

import (
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/config"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

// The switches.
const (
	Execute = seracv1.SwitchName_SWITCH_NAME_EXECUTE
	Delete  = seracv1.SwitchName_SWITCH_NAME_DELETE
)

// Values are the switches that have a value, the global ones first.
type Values []*seracv1.Switch

// Read returns the switches as they are now.
func Read(state store.Reader) (values Values, err error) {
	stored, err := state.Switches()
	for _, s := range stored {
		if s.On.Valid {
			values = append(values, &seracv1.Switch{Name: s.Name, Catalog: s.Catalog, On: s.On.Bool})
		}
	}
	return values, err
}

// On reports a switch's value for a catalog, and whether that is the catalog's own.
func (v Values) On(name seracv1.SwitchName, catalog string) (on, own bool) {
	for _, s := range v {
		if s.Name == name && (s.Catalog == "" || s.Catalog == catalog) {
			on, own = s.On, s.Catalog != ""
		}
	}
	return on, own
}

// Set changes a switch. Turning a global one off takes away every catalog's "on", and leaves each "off" standing.
func Set(tx store.Tx, key store.SwitchKey, on bool) error {
	stored, err := tx.LockSwitches()
	if err != nil {
		return err
	}
	for _, s := range stored {
		if key.Catalog == "" && !on && s.Name == key.Name && s.Catalog != "" && s.On.Bool {
			s.On = sql.NullBool{}
			if err := tx.SaveSwitch(s); err != nil {
				return err
			}
		}
	}
	changed := find(stored, key)
	changed.On, changed.KeptOff = valueOf(on), !on
	return tx.SaveSwitch(changed)
}

// Configure takes over each value that the configuration has changed, or dropped, since it was last read.
// It never turns on what someone has turned off, not even for one catalog.
func Configure(tx store.Tx, given config.Switches, now time.Time) error {
	stored, err := tx.LockSwitches()
	if err != nil {
		return err
	}
	configured := map[store.SwitchKey]sql.NullBool{}
	for _, s := range stored {
		configured[s.SwitchKey] = sql.NullBool{}
	}
	configured[store.SwitchKey{Name: Execute}], configured[store.SwitchKey{Name: Delete}] = valueOf(given.Execute), valueOf(given.Delete)
	for key, on := range given.Catalogs {
		name := seracv1.SwitchName(seracv1.SwitchName_value["SWITCH_NAME_"+strings.ToUpper(key.Name)])
		configured[store.SwitchKey{Name: name, Catalog: key.Catalog}] = valueOf(on)
	}
	for key, value := range configured {
		s, global := find(stored, key), store.SwitchKey{Name: key.Name}
		turnedOff := find(stored, global).Configured.Bool && !configured[global].Bool
		if s.Configured == value && (!turnedOff || !s.On.Bool) {
			continue
		}
		was := s.On
		switch s.Configured = value; {
		case s.KeptOff:
		case !value.Bool || !find(stored, global).KeptOff:
			s.On = value
		case !s.On.Bool:
			s.On = sql.NullBool{}
		}
		if err := errors.Join(tx.SaveSwitch(s), auditConfigured(tx, s, was, now)); err != nil {
			return err
		}
	}
	return nil
}

// auditConfigured leaves out a new database's taking the defaults.
func auditConfigured(tx store.Tx, s store.Switch, was sql.NullBool, now time.Time) error {
	if !was.Valid && s.Catalog == "" {
		was = valueOf(s.Name == Execute)
	}
	if s.On == was {
		return nil
	}
	value := map[sql.NullBool]string{valueOf(true): "on", valueOf(false): "off", {}: "unset"}[s.On]
	return tx.AddAudit(&seracv1.AuditEntry{
		ActionTime: timestamppb.New(now), Actor: "serac", Action: "SetSwitch", Subject: s.Catalog, Outcome: "ok",
		Detail: fmt.Sprintf("%s %s, by the configuration", words.Enum(s.Name), value),
	})
}

func find(stored []store.Switch, key store.SwitchKey) store.Switch {
	if i := slices.IndexFunc(stored, func(s store.Switch) bool { return s.SwitchKey == key }); i >= 0 {
		return stored[i]
	}
	return store.Switch{SwitchKey: key}
}

func valueOf(on bool) sql.NullBool { return sql.NullBool{Bool: on, Valid: true} }
