// Package auth says who is calling, and which roles they hold where.
package auth

import (
	"context"
	"slices"
	"strings"
	"time"
)

// Role is a set of things that a caller may do.
type Role string

// The roles. An admin may do all that an operator may, and an operator all that a viewer may.
const (
	Viewer   Role = "viewer"
	Operator Role = "operator"
	Admin    Role = "admin"
	// Ingest pushes telemetry and commit notices.
	Ingest Role = "ingest"
	// Service is one of Serac's own services.
	Service Role = "service"
)

func (r Role) includes(other Role) bool {
	return r == other || r == Admin && (other == Operator || other == Viewer || other == Ingest) || r == Operator && (other == Viewer || other == Ingest)
}

// Grant is a role within a catalog or a namespace. An empty scope is the whole lake.
type Grant struct {
	Role  Role
	Scope string
}

// Identity is who a caller proved to be. It holds no secret, and is stored with what they start.
type Identity struct {
	// Name is such as "token:airflow".
	Name   string
	Groups []string
}

// Principal is an identity with the grants that it has now. The zero value may do nothing.
type Principal struct {
	Identity
	Grants []Grant
	// Expiry is that of the caller's token, if it has one.
	Expiry time.Time
}

// Local is the caller of a host that has no authentication configured, and one from within the process.
func Local() Principal {
	return Principal{Identity: Identity{Name: "local"}, Grants: []Grant{{Role: Admin}, {Role: Service}}}
}

// May reports whether the principal holds a role over all of a table, a namespace or a catalog, or with "" the lake.
func (p Principal) May(role Role, name string) bool {
	return slices.ContainsFunc(p.Grants, func(grant Grant) bool {
		return grant.Role.includes(role) && (grant.Scope == "" || strings.HasPrefix(name+".", grant.Scope+"."))
	})
}

// ScopeOf returns the name that a role must cover to act on a match: the whole segments before a glob's first wildcard,
// and the lake for a regular expression.
func ScopeOf(match string) string {
	match = strings.TrimSpace(match)
	if strings.HasPrefix(match, "/") {
		return ""
	}
	wildcard := strings.IndexAny(match, "*?")
	if wildcard < 0 {
		return match
	}
	return match[:max(strings.LastIndexByte(match[:wildcard], '.'), 0)]
}

type principalKey struct{}

// With returns a context that carries a call's principal.
func With(ctx context.Context, principal Principal) context.Context {
	return context.WithValue(ctx, principalKey{}, principal)
}

// From returns a call's principal.
func From(ctx context.Context) Principal {
	principal, _ := ctx.Value(principalKey{}).(Principal)
	return principal
}
