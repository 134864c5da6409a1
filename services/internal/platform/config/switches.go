package config

import (
	"maps"
	"slices"
	"strings"

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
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
	return func(value string) (err error) {
		if s.Catalogs == nil {
			s.Catalogs = map[CatalogSwitch]bool{}
		}
		s.Catalogs[CatalogSwitch{Catalog: rest[:dot], Name: rest[dot+1:]}], err = policy.ParseFlag(strings.TrimSpace(value))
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

// checkSwitches catches a mistyped name, which would leave a switch on. A fleet's scheduler may be told of no catalog.
func (c *Config) checkSwitches() error {
	for key := range c.Switches.Catalogs {
		if len(c.Catalogs) > 0 && c.Catalogs[key.Catalog] == nil {
			return fault.New(fault.Usage, "%s%s names no configured catalog; the nearest is %q",
				catalogSwitches, key.Catalog, words.Nearest(key.Catalog, slices.Sorted(maps.Keys(c.Catalogs))))
		}
	}
	return nil
}
