package render

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
)

// Policies lists policies with a line for each setting, and then what is amiss with them.
func (s Style) Policies(policies []*seracv1.Policy) string {
	return s.policies(policies, placeOf).String()
}

// Applied tells of the policies of one file.
func (s Style) Applied(policies []*seracv1.Policy, dryRun bool) string {
	p := s.policies(policies, func(policy *seracv1.Policy) span { return faint.text(policy.GetPlace()) })
	if p.line(); dryRun {
		p.line(plain.textf("Checked %s, and applied nothing.", words.Count(len(policies), "policy")))
	} else {
		p.line(plain.textf("Applied %s.", words.Count(len(policies), "policy")))
	}
	return p.String()
}

func (s Style) policies(policies []*seracv1.Policy, place func(*seracv1.Policy) span) *page {
	list := grid{align: "lrlll", whole: true}
	list.head("match", "tables", "settings", "source", "place")
	for _, policy := range policies {
		settings := settingsOf(policy)
		list.row(bold.text(policy.GetMatch()), number(int64(policy.GetTables())), settings[0], plain.text(word(policy.GetSource())), place(policy))
		for _, setting := range settings[1:] {
			list.row(span{}, span{}, setting)
		}
	}
	p := s.page()
	p.grid(list)
	for _, policy := range policies {
		p.warnings(policy.GetPlace(), policy.GetWarnings())
	}
	return p
}

func settingsOf(policy *seracv1.Policy) (settings []span) {
	for _, key := range slices.Sorted(maps.Keys(policy.GetSettings())) {
		settings = append(settings, plain.textf("%s: %s", key, policy.GetSettings()[key]))
	}
	if len(settings) == 0 {
		return []span{faint.text("none")}
	}
	return settings
}

func placeOf(policy *seracv1.Policy) span {
	applied := ""
	if policy.GetAuthor() != "" && policy.GetUpdateTime() != nil {
		applied = "by " + policy.GetAuthor() + ", " + ago(policy.GetUpdateTime())
	}
	return faint.text(joined("; ", policy.GetPlace(), applied))
}

// warnings names the place in each one that does not do so itself.
func (p *page) warnings(place string, warnings []*seracv1.Problem) {
	for _, warning := range warnings {
		message := oneLine(warning.GetMessage())
		if !strings.Contains(message, place) {
			message = place + ": " + message
		}
		p.line()
		p.problem(yellow.text("warning: "), message, warning.GetRemedy())
	}
}

// Explanation lists a table's values with where each came from, and under each those that it outranked.
// Keys that nothing sets are left out, unless all are asked for.
func (s Style) Explanation(explained *seracv1.ExplainPolicyResponse, all bool) string {
	list, atDefault := grid{align: "llll"}, 0
	list.head("key", "value", "source", "from")
	for _, value := range explained.GetValues() {
		if !all && !slices.ContainsFunc(value.GetOrigins(), isSet) {
			atDefault++
			continue
		}
		for rank, origin := range value.GetOrigins() {
			switch {
			case rank == 0:
				list.row(originRow(value.GetKey(), origin, true)...)
			case all || isSet(origin):
				list.row(originRow("  in place of", origin, false)...)
			}
		}
	}
	p := s.page()
	if len(list.rows) == 1 {
		p.line(plain.textf("No policy sets anything for %s. --all lists the defaults.", explained.GetTable()))
	} else if p.grid(list); atDefault > 0 {
		p.line()
		p.line(faint.text("Every other key has its default. --all lists them."))
	}
	p.warnings("", explained.GetWarnings())
	return p.String()
}

func isSet(origin *seracv1.PolicyOrigin) bool {
	return origin.GetSource() != seracv1.PolicySource_POLICY_SOURCE_DEFAULT
}

func originRow(label string, origin *seracv1.PolicyOrigin, holds bool) []span {
	ink, valueInk := faint, faint
	if holds {
		if ink, valueInk = plain, plain; isSet(origin) {
			valueInk = bold
		}
	}
	from := joined(" at ", origin.GetMatch(), origin.GetPlace())
	return []span{ink.text(label), valueInk.text(cmp.Or(origin.GetValue(), "unset")), ink.text(word(origin.GetSource())), ink.text(joined("; ", from, origin.GetNote()))}
}
