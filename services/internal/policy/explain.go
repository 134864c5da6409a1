package policy

import (
	"slices"
	"strings"
)

// Value is all that was given for one key. The first origin holds, and the default is among them.
type Value struct {
	Key     string
	Origins []Origin
}

// Explain says where each of a table's values came from, by key.
func (x *Index) Explain(table string, catalog, properties Settings) (values []Value, warnings []Warning) {
	merged := x.merge(x.Matching(table))
	merged.complete(catalog, properties)
	merged.warnOfConflicts()
	for _, key := range Keys() {
		if given := merged.origins[key]; len(given) > 0 && ownRetention[key] != "" {
			given[0].Note = strings.TrimPrefix(given[0].Note+"; the table's "+ownRetention[key]+" holds if it is longer", "; ")
		}
		fallback := defaults[key]
		fallback.Source = SourceDefault
		values = append(values, Value{Key: key, Origins: slices.Concat(merged.origins[key], []Origin{fallback}, merged.refused[key])})
	}
	return values, merged.warnings
}
