package auth

import (
	"crypto/sha256"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// An identity's name starts with how it was proved, so that no issuer or authority can mint another's.
const (
	TokenPrefix       = "token:"
	CertificatePrefix = "certificate:"
	OIDCPrefix        = "oidc:"
	// ServiceName is the identity of the token that the services share.
	ServiceName = "service"
)

// MinTokenLength puts a random token beyond guessing, and beyond a search for its digest.
const MinTokenLength = 32

// Callers is everyone whom a configuration knows. The zero value asks nobody who they are.
type Callers struct {
	// Tokens holds identities' names, by the SHA-256 of their tokens.
	Tokens map[[sha256.Size]byte]string
	// Grants holds the grants of identities, and Groups those of the OIDC issuer's groups, by name.
	Grants, Groups map[string][]Grant
	OIDC           OIDC
}

// OIDC says whose signed tokens to accept, unless Issuer is empty.
type OIDC struct {
	Issuer, Audience       string
	UserClaim, GroupsClaim string
}

// Required reports whether callers must prove who they are.
func (c Callers) Required() bool { return len(c.Grants) > 0 || c.OIDC.Issuer != "" }

// Principal returns an identity with the grants that it has here.
func (c Callers) Principal(identity Identity) Principal {
	if local := Local(); !c.Required() || identity.Name == local.Name {
		return Principal{Identity: identity, Grants: local.Grants}
	}
	grants := slices.Clone(c.Grants[identity.Name])
	for _, group := range identity.Groups {
		grants = append(grants, c.Groups[group]...)
	}
	return Principal{Identity: identity, Grants: grants}
}

// IsLoopback reports whether a host, with or without a port, can only be this machine.
func IsLoopback(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	address, err := netip.ParseAddr(name)
	return strings.EqualFold(name, "localhost") || err == nil && address.IsLoopback()
}
