package policy

import (
	"cmp"
	"slices"
	"strings"
)

// Source is where a value was written.
type Source int

// The sources. A rule is the file's unless it says otherwise.
const (
	SourceAPI Source = iota - 1
	SourceFile
	SourcePolaris
	SourceTable
	SourceDefault
)

// Rule gives settings to the tables that it matches.
type Rule struct {
	Match    string
	Settings Settings
	Source   Source
	// Place is where it was written, such as "serac.yaml, line 12". KeyPlaces has that of each key, where it is known.
	Place     string
	KeyPlaces map[string]string
}

// PlaceOf says where one of the rule's keys was written.
func (r Rule) PlaceOf(key string) string { return cmp.Or(r.KeyPlaces[key], r.Place) }

// Index finds the rules that match a table without trying each. It is safe for concurrent use.
type Index struct {
	rules   []Rule
	matches []Match
	// names has the rules without a pattern, and patterns the others, by the last dot of their prefix.
	names, patterns map[string][]int
}

// NewIndex compiles the rules' matches.
func NewIndex(rules []Rule) *Index {
	index := &Index{rules: rules, names: map[string][]int{}, patterns: map[string][]int{}}
	for i, rule := range rules {
		match := ParseMatch(rule.Match)
		index.matches = append(index.matches, match)
		switch {
		case match.pattern != nil:
			parent := parentOf(match.literal)
			index.patterns[parent] = append(index.patterns[parent], i)
		case !match.invalid:
			index.names[match.literal] = append(index.names[match.literal], i)
		}
	}
	return index
}

func parentOf(name string) string { return name[:max(strings.LastIndexByte(name, '.'), 0)] }

// Matching returns the positions of the rules that match a table, the strongest first: by source, then the rule that
// spells out more of the name, then the later.
func (x *Index) Matching(table string) (positions []int) {
	for name := table; ; name = parentOf(name) {
		positions = append(positions, x.names[name]...)
		for _, i := range x.patterns[name] {
			if x.matches[i].Selects(table) {
				positions = append(positions, i)
			}
		}
		if name == "" {
			break
		}
	}
	slices.SortFunc(positions, x.compare)
	return positions
}

func (x *Index) compare(a, b int) int {
	return cmp.Or(cmp.Compare(x.rules[a].Source, x.rules[b].Source), cmp.Compare(x.matches[b].specificity(), x.matches[a].specificity()), b-a)
}

// Stated merges, key by key, the rules that match a table.
func (x *Index) Stated(table string) Settings { return x.merge(x.Matching(table)).settings() }

func (x *Index) merge(positions []int) *merger {
	merged := &merger{origins: map[string][]Origin{}}
	for _, i := range positions {
		rule := x.rules[i]
		for key, value := range rule.Settings {
			merged.offer(key, Origin{Value: value, Source: rule.Source, Match: rule.Match, Place: rule.PlaceOf(key)})
		}
	}
	return merged
}
