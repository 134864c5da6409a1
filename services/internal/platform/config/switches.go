package config

import (
	"strings"

	"github.com/serac-lakehouse/serac/services/internal/policy"
)

const catalogSwitches = "switches.catalogs."

// catalogSetter returns nil for a key that is no catalog's switch.
func (s *Switches) catalogSetter(key string) setter {
	rest, isCatalogs := strings.CutPrefix(key, catalogSwitches)
	dot := strings.LastIndex(rest, ".")
	if name := rest[dot+1:]; !isCatalogs || dot < 1 || name != "execute" && name != "delete" {
		return nil
	}
	return func(value string) error {
		on, err := policy.ParseFlag(value)
		put(&s.Catalogs, CatalogSwitch{Catalog: rest[:dot], Name: rest[dot+1:]}, on)
		return err
	}
}

// catalogSwitchKeys returns the keys of the catalog that a key speaks of.
func catalogSwitchKeys(key string) []string {
	catalog := "NAME"
	if rest, isCatalogs := strings.CutPrefix(key, catalogSwitches); isCatalogs {
		catalog, _, _ = strings.Cut(rest, ".")
	}
	return []string{catalogSwitches + catalog + ".delete", catalogSwitches + catalog + ".execute"}
}
