package policy

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// TableName joins a table's catalog, namespace and name as users write them.
func TableName(catalog string, namespace []string, name string) string {
	return strings.Join(slices.Concat([]string{catalog}, namespace, []string{name}), ".")
}

// Match selects tables by name: a catalog, a namespace, a table, or a glob for any of them,
// in which * is any text and ? any one character. The zero Match selects every table.
type Match struct {
	// literal is the text before the first wildcard.
	literal string
	glob    *regexp.Regexp
}

// ParseMatch reads a match. Any text is a valid one.
func ParseMatch(text string) Match {
	text = strings.ToValidUTF8(strings.TrimSpace(text), "\uFFFD")
	wildcard := strings.IndexAny(text, "*?")
	if wildcard < 0 {
		return Match{literal: text}
	}
	pattern := strings.NewReplacer(`\*`, `.*`, `\?`, `.`).Replace(regexp.QuoteMeta(text))
	return Match{literal: text[:wildcard], glob: regexp.MustCompile(`(?s)^` + pattern + `(\.|$)`)}
}

// Prefix returns text that every selected name starts with.
func (m Match) Prefix() string { return m.literal }

// Selects reports whether the table of this name matches.
func (m Match) Selects(name string) bool {
	if m.glob != nil {
		return m.glob.MatchString(name)
	}
	return m.literal == "" || strings.HasPrefix(name+".", m.literal+".")
}

// MaySelectUnder reports whether a catalog, or a "catalog.namespace", can hold a table that matches.
func (m Match) MaySelectUnder(parent string) bool {
	if m.glob != nil && strings.HasPrefix(parent, m.literal) {
		return true
	}
	return strings.HasPrefix(m.literal, parent+".") || m.Selects(parent)
}

// Rule gives settings to the tables that it matches.
type Rule struct {
	Match    string
	Settings Settings
}

// Resolve merges, key by key, the rules that match a table. The rule that spells out more of the name wins,
// and of two that spell out as much, the later.
func Resolve(rules []Rule, table string) Settings {
	matching := slices.DeleteFunc(slices.Clone(rules), func(rule Rule) bool { return !ParseMatch(rule.Match).Selects(table) })
	slices.SortStableFunc(matching, func(a, b Rule) int { return cmp.Compare(specificity(a.Match), specificity(b.Match)) })
	settings := Settings{}
	for _, rule := range matching {
		maps.Copy(settings, rule.Settings)
	}
	return settings
}

// specificity counts spelled-out characters, and ranks a name above a glob that has as many.
func specificity(match string) int {
	wildcards := strings.Count(match, "*") + strings.Count(match, "?")
	return 2*(len(match)-wildcards) - min(wildcards, 1)
}
