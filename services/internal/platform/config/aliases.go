package config

import (
	"errors"
	"strings"
)

const aliasesKey = "telemetry.catalog-aliases"

// addAliases reads "iceberg=lake, glue=prod", which is how a variable gives them.
func (t *Telemetry) addAliases(value string) error {
	for pair := range strings.SplitSeq(value, ",") {
		alias, catalog, _ := strings.Cut(pair, "=")
		if err := t.addAlias(alias, catalog); err != nil {
			return err
		}
	}
	return nil
}

// aliasSetter returns nil unless the key is an entry of the file's map.
func (t *Telemetry) aliasSetter(key string) setter {
	alias, isEntry := strings.CutPrefix(key, aliasesKey+".")
	if !isEntry {
		return nil
	}
	return func(catalog string) error { return t.addAlias(alias, catalog) }
}

func (t *Telemetry) addAlias(alias, catalog string) error {
	if alias, catalog = strings.TrimSpace(alias), strings.TrimSpace(catalog); alias == "" || catalog == "" {
		return errors.New("each entry needs the engine's name for a catalog and Serac's, such as {iceberg: lake} or iceberg=lake")
	}
	put(&t.CatalogAliases, strings.ToLower(alias), catalog)
	return nil
}
