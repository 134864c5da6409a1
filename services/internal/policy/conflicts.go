package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// limit is a pair of keys of which the first cannot be over the second.
type limit struct {
	lower, upper string
	parse        func(string) (int64, error)
	mayBeEqual   bool
}

var limits = []limit{
	{"compact.min-file-size", "compact.target-file-size", ParseSize, false},
	{"compact.target-file-size", "compact.max-file-size", ParseSize, false},
	{"compact.min-file-size", "compact.max-file-size", ParseSize, false},
	{"health.critical-below", "health.warning-below", parseWhole, true},
}

// check describes the conflict, if there is one. A default that depends on the table is in none.
func (l limit) check(valueOf func(key string) string) string {
	lower, lowerErr := l.parse(valueOf(l.lower))
	upper, upperErr := l.parse(valueOf(l.upper))
	if lowerErr != nil || upperErr != nil || lower < upper || lower == upper && l.mayBeEqual {
		return ""
	}
	relation := "is over"
	if lower == upper {
		relation = "must be under"
	}
	return fmt.Sprintf("%s (%s) %s %s (%s)", l.lower, valueOf(l.lower), relation, l.upper, valueOf(l.upper))
}

// CheckConflicts returns a fault.Usage if a rule's values cannot hold with each other, or with those that it inherits
// from the defaults and from the rules that cover all of its match. The error names the place.
func (x *Index) CheckConflicts(position int) error {
	rule := x.rules[position]
	var merged *merger
	for _, limit := range limits {
		key := limit.lower
		if _, isSet := rule.Settings[key]; !isSet {
			key = limit.upper
		}
		if _, isSet := rule.Settings[key]; !isSet {
			continue
		}
		if merged == nil {
			merged = x.merge(slices.Insert(x.covering(position), 0, position))
		}
		if conflict := limit.check(merged.value); conflict != "" {
			return fault.New(fault.Usage, "%s: %s", rule.PlaceOf(key), conflict).WithRemedy("Set both in this policy, the first below the second.")
		}
	}
	return nil
}

// covering returns the other rules that match whatever one does, as far as its text shows.
func (x *Index) covering(position int) []int {
	name := strings.TrimSpace(x.rules[position].Match)
	if strings.HasPrefix(name, "/") {
		name = x.matches[position].literal + "*"
	}
	return slices.DeleteFunc(x.Matching(name), func(other int) bool { return other == position })
}

// warnOfConflicts reports what only a table shows: two rules that overlap in part, and disagree.
func (m *merger) warnOfConflicts() {
	for _, limit := range limits {
		if conflict := limit.check(m.value); conflict != "" {
			key := m.weakerOf(limit.lower, limit.upper)
			m.warnings = append(m.warnings, Warning{
				Key: key, Message: m.origins[key][0].Place + ": " + conflict, Remedy: "Set both in one policy that matches the table more closely.",
			})
		}
	}
}
