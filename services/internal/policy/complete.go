package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/serac-lakehouse/serac/services/internal/platform/words"
)

const (
	propertyPrefix = "serac."
	// recordPrefix is kept for what Serac notes on a table that is not policy.
	recordPrefix = "record."
)

// FromProperties returns a table's serac.* properties, without that prefix.
func FromProperties(properties map[string]string) Settings {
	settings := Settings{}
	for name, value := range properties {
		if key, isOurs := strings.CutPrefix(name, propertyPrefix); isOurs && !strings.HasPrefix(key, recordPrefix) {
			settings[key] = value
		}
	}
	return settings
}

// Complete adds to what the API and the file state what a table's catalog and its own properties say. The keys in
// overridden are final. Nothing that it adds can make Parse fail: what is not valid, or not allowed, is a warning.
func Complete(stated Settings, overridden []string, catalog, properties Settings) (Settings, []Warning) {
	merged := &merger{origins: make(map[string][]Origin, len(stated)), final: overridden}
	for key, value := range stated {
		merged.offer(key, Origin{Value: value, Source: SourceAPI})
	}
	merged.complete(catalog, properties)
	return merged.settings(), merged.warnings
}

func (m *merger) complete(catalog, properties Settings) {
	if len(catalog)+len(properties) == 0 {
		return
	}
	m.refused = map[string][]Origin{}
	setters := new(Policy).setters()
	for _, key := range slices.Sorted(maps.Keys(catalog)) {
		origin := Origin{Value: catalog[key], Source: SourcePolaris}
		switch {
		case key == "mode":
			m.refuse(key, origin, "a catalog cannot set the mode", "Set it in a policy of Serac's.")
		case m.isValid(key, origin, setters):
			m.offer(key, origin)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		origin := Origin{Value: properties[key], Source: SourceTable, Place: propertyPrefix + key}
		if key == "hold" {
			// Any other text holds, such as the name of a case.
			origin.Value = fmt.Sprint(!strings.EqualFold(strings.TrimSpace(origin.Value), "false"))
		}
		if m.isValid(key, origin, setters) {
			m.offerProperty(key, origin)
		}
	}
	m.withdrawConflicts()
}

// offerProperty distrusts the value, since whoever can write to a table can set its properties.
func (m *merger) offerProperty(key string, origin Origin) {
	const remedy = "Unset the property, and set the key in a policy."
	_, isStated := m.origins[key]
	switch {
	case isBeyondProperties(key):
		m.refuse(key, origin, "a table property cannot set this key", remedy)
	case key == "mode" && modeRank(origin.Value) > modeRank(m.value(key)):
		m.refuse(key, origin, "a table property cannot raise the mode", remedy)
	case key == "mode" && modeRank(origin.Value) < modeRank(m.value(key)):
		origin.Note = "a table may lower its own mode"
		m.impose(key, origin)
	case !isStated && ownRetention[key] == "" && keepsLonger(key, m.value(key), origin.Value):
		m.refuse(key, origin, "a table property cannot shorten the default of "+m.value(key), remedy)
	default:
		m.offer(key, origin)
	}
}

// ownRetention has the keys that a table can set in any case, with Iceberg's property for each.
var ownRetention = map[string]string{
	"expire.older-than": "history.expire.max-snapshot-age-ms", "expire.retain-last": "history.expire.min-snapshots-to-keep",
}

func isBeyondProperties(key string) bool {
	return strings.HasPrefix(key, "run.") || slices.Contains([]string{
		"branch", "delete.ignore-tables", "delete.rate", "health.other-maintainer-window", "orphans.max-share", "orphans.write-paths",
	}, key)
}

func modeRank(value string) int {
	return slices.Index([]Mode{ModeOff, ModeRecommend, ModeApprove, ModeAuto}, Mode(strings.ToLower(strings.TrimSpace(value))))
}

// isValid refuses an unknown key or a bad value. If that may have been meant to keep something, nothing is let go.
func (m *merger) isValid(key string, origin Origin, setters map[string]setter) bool {
	meant, cause := key, ""
	if set, isKnown := setters[key]; !isKnown {
		nearest := words.Nearest(key, Keys())
		cause = fmt.Sprintf("the key is unknown, and the nearest is %q", nearest)
		if len(key) < 2*len(nearest) && levenshtein.ComputeDistance(strings.ToLower(key), nearest) <= len(nearest)/4 {
			meant = nearest
		}
	} else if err := set(origin.Value); err != nil {
		cause = err.Error()
	} else {
		return true
	}
	remedy := "Correct or unset the property."
	if origin.Source == SourcePolaris {
		remedy = "Correct the policy in Polaris."
	}
	if meant != "mode" && (AffectsDeletion(strings.ToLower(key)) || AffectsDeletion(meant)) {
		remedy += " Until then, the table's snapshots are not expired and its orphans are not swept."
		off := Origin{Value: "false", Source: origin.Source, Place: origin.Place, Note: "off until " + origin.subject(key) + " is corrected"}
		m.impose("expire.enabled", off)
		m.impose("orphans.enabled", off)
	}
	m.refuse(key, origin, cause, remedy)
	return false
}

// withdrawConflicts leaves out the weaker of two values that cannot both hold, if it is the catalog's or the table's.
func (m *merger) withdrawConflicts() {
	for _, limit := range limits {
		for conflict := limit.check(m.value); conflict != ""; conflict = limit.check(m.value) {
			key := m.weakerOf(limit.lower, limit.upper)
			origin := m.origins[key][0]
			if origin.Source < SourcePolaris {
				break
			}
			if m.origins[key] = m.origins[key][1:]; len(m.origins[key]) == 0 {
				delete(m.origins, key)
			}
			m.refuse(key, origin, conflict, "Correct one of the two.")
		}
	}
}

// weakerOf returns the key that was given by the weaker source. At least one of them must have been given.
func (m *merger) weakerOf(a, b string) string {
	if len(m.origins[a]) == 0 || len(m.origins[b]) > 0 && m.origins[b][0].Source > m.origins[a][0].Source {
		return b
	}
	return a
}

func (m *merger) refuse(key string, origin Origin, cause, remedy string) {
	origin.Note = "refused: " + cause
	m.refused[key] = append(m.refused[key], origin)
	m.warnings = append(m.warnings, Warning{Key: key, Message: origin.subject(key) + " is left out: " + cause, Remedy: remedy})
}

func (o Origin) subject(key string) string {
	if o.Source == SourcePolaris {
		return "Polaris's value for " + key
	}
	return "the table's property " + propertyPrefix + key
}
