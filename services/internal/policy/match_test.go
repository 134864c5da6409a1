package policy_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

const orders = "lake.db.orders"

func TestMatchesStopAtNameBoundaries(t *testing.T) {
	for match, selects := range map[string]bool{
		"": true, "lake": true, "lake.db": true, "lake.db.orders": true, "lake.*": true, "*.orders": true, "lake.d?": true,
		"lak": false, "lake.db.order": false, "lake.db.orders.x": false, "*.order": false, "lake.(db)": false,
		`/lake\.db\.(orders|items)/`: true, `/^lake\..*s$/`: true, `/(?i)LAKE\.DB\.Orders/`: true, `/other|lake\.db\.orders/`: true,
		`/lakes?\.db.*/`: true, `/\Qlake.db.orders/`: true,
		`/lake\.db/`: false, `/orders/`: false, `/lake|x/`: false,
	} {
		parsed := policy.ParseMatch(match)
		require.NoError(t, policy.CheckMatch(match))
		require.Equal(t, selects, parsed.Selects(orders), match)
		require.Equal(t, selects, len(policy.NewIndex([]policy.Rule{{Match: match}}).Matching(orders)) == 1, match)
		if selects {
			require.True(t, parsed.MaySelectUnder("lake") && parsed.MaySelectUnder("lake.db"), match)
			require.True(t, strings.HasPrefix(orders, parsed.Prefix()) && policy.ParseMatch(parsed.Scope()).Selects(orders), match)
		}
	}
	require.False(t, policy.ParseMatch("lake.db.o*").MaySelectUnder("lake.other"))
	require.False(t, policy.ParseMatch(`/lake\.db\..*/`).MaySelectUnder("lake.other"))
}

func TestABadMatchIsRefusedAndSelectsNothing(t *testing.T) {
	for match, cause := range map[string]string{
		"/lake.(/":                "missing closing )",
		"/x)|(.*/":                "unexpected )",
		"/*.orders/":              "For a glob, leave out the slashes",
		"/lake.*":                 "starts with a slash",
		"/":                       "starts with a slash",
		"//":                      "starts with a slash",
		strings.Repeat("*", 2000): "the most is 1024",
	} {
		err := policy.CheckMatch(match)
		require.Equal(t, fault.Usage, fault.ClassOf(err), match)
		require.Contains(t, err.Error()+fault.RemedyOf(err), cause)
		require.False(t, policy.ParseMatch(match).Selects(orders) || policy.ParseMatch(match).MaySelectUnder("lake"), match)
	}
}

func TestTheMatchThatSpellsOutMoreRanksHigher(t *testing.T) {
	strongestFirst := []string{orders, `/lake\.db\.orders/`, `/lake\.db\.(orders|items)/`, "lake.db.o*", "lake.db", "*.orders", "lake", "*"}
	var rules []policy.Rule
	var positions []int
	for i, match := range strongestFirst {
		rules, positions = append(rules, policy.Rule{Match: match}), append(positions, i)
	}
	require.Equal(t, positions, policy.NewIndex(rules).Matching(orders))

	equals := []policy.Rule{{Match: "lake.db.o*"}, {Match: `/lake\.db\.o.*/`}, {Match: "lake.db.o*"}}
	require.Equal(t, []int{2, 1, 0}, policy.NewIndex(equals).Matching(orders), "the later wins")
}
