package guard

import (
	"slices"
	"strings"

	"github.com/serac-lakehouse/serac/services/internal/platform/auth"
)

const wholeLake = ""

type caller struct{ auth.Principal }

// scopes returns where the caller holds a role.
func (c caller) scopes(role auth.Role) (scopes []string) {
	for _, grant := range c.Grants {
		if c.May(role, grant.Scope) && !slices.Contains(scopes, grant.Scope) {
			scopes = append(scopes, grant.Scope)
		}
	}
	return scopes
}

// knows reports whether a match spells out nothing that is hidden from the caller: it lies within what they may
// view, or names only something that holds that, as "prod" and "prod.*" do for a viewer of prod.sales.
func (c caller) knows(match string) bool {
	if c.May(auth.Viewer, auth.ScopeOf(match)) {
		return true
	}
	holder := strings.TrimSuffix(strings.TrimSuffix(strings.TrimSpace(match), "*"), ".")
	return slices.ContainsFunc(c.scopes(auth.Viewer), func(scope string) bool {
		return holder == wholeLake || strings.HasPrefix(scope+".", holder+".")
	})
}
