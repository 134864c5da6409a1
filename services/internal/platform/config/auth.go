package config

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/serac-lakehouse/serac/services/internal/platform/auth"
	"github.com/serac-lakehouse/serac/services/internal/platform/certs"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

// Access is the auth and tls sections.
type Access struct {
	auth.Callers
	TLS certs.Files
	// Client is how the console signs people in at the OIDC issuer, unless its ID is empty.
	Client OIDCClient
	// ServiceToken is what this service presents to the others, if it has no certificate for that.
	ServiceToken string
	// AllowPlaintextTokens says that something else, such as a mesh, encrypts the network.
	AllowPlaintextTokens bool
	// AllowedHosts are the names, besides its own, by which a loopback listener may be called.
	AllowedHosts []string

	// secrets are the tokens that were given whole.
	secrets []string
	// place is where the auth section starts, for errors.
	place string
}

// OIDCClient is the console as its issuer knows it.
type OIDCClient struct {
	ID, Secret string
	Scopes     []string
}

func (a *Access) setters() map[string]setter {
	return map[string]setter{
		"auth.service-token":          a.setServiceToken,
		"auth.allow-plaintext-tokens": into(&a.AllowPlaintextTokens, policy.ParseFlag),
		"auth.allowed-hosts":          into(&a.AllowedHosts, parseHosts),
		"auth.oidc.issuer":            into(&a.OIDC.Issuer, parseIssuer),
		"auth.oidc.audience":          into(&a.OIDC.Audience, parseText),
		"auth.oidc.user-claim":        into(&a.OIDC.UserClaim, parseText),
		"auth.oidc.groups-claim":      into(&a.OIDC.GroupsClaim, parseText),
		"auth.oidc.client-id":         into(&a.Client.ID, parseText),
		"auth.oidc.client-secret":     a.setClientSecret,
		"auth.oidc.scopes":            into(&a.Client.Scopes, parseScopes),
		"tls.cert":                    into(&a.TLS.Cert, parsePath),
		"tls.key":                     into(&a.TLS.Key, parsePath),
		"tls.ca":                      into(&a.TLS.CA, parsePath),
		"tls.client-ca":               into(&a.TLS.ClientCA, parsePath),
	}
}

// Protected reports whether a listener may face the network.
func (a Access) Protected() bool {
	return a.Required() && (a.TLS.Cert != "" || a.AllowPlaintextTokens)
}

// Check finds keys that make no sense without another, which may have come from the environment.
func (a Access) Check() error {
	var lack string
	switch place := a.place; {
	case (a.TLS.Cert == "") != (a.TLS.Key == ""):
		lack = "tls.cert and tls.key need each other"
	case a.TLS.ClientCA != "" && (a.TLS.Cert == "" || !a.Knows(auth.CertificatePrefix)):
		lack = "tls.client-ca needs tls.cert, and auth.certificates to say who may do what"
	case a.Knows(auth.CertificatePrefix) && a.TLS.ClientCA == "":
		lack = place + "auth.certificates needs tls.client-ca, the authority that signs them"
	case a.Client.ID == "" && (a.Client.Secret != "" || a.Client.Scopes != nil):
		lack = place + "auth.oidc.client-secret and auth.oidc.scopes need auth.oidc.client-id"
	case (a.OIDC != auth.OIDC{} || a.Client.ID != "" || len(a.Groups) > 0 || a.Knows(auth.OIDCPrefix)) && (a.OIDC.Issuer == "" || a.OIDC.Audience == ""):
		lack = place + "auth.oidc needs an issuer and an audience"
	case len(a.AllowedHosts) > 0 && !a.Required():
		lack = place + "auth.allowed-hosts needs tokens, certificates or OIDC, or whoever reaches the proxy could change your tables"
	default:
		return nil
	}
	return fault.New(fault.Usage, "%s", lack).WithRemedy("See docs/access.md.")
}

// Knows reports whether any identity with grants has the prefix.
func (a Access) Knows(prefix string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(a.Grants)), func(name string) bool { return strings.HasPrefix(name, prefix) })
}

// setServiceToken takes a list, of which the first is presented and all are accepted, so that a fleet can change over.
func (a *Access) setServiceToken(list string) error {
	maps.DeleteFunc(a.Tokens, func(_ [sha256.Size]byte, name string) bool { return name == auth.ServiceName })
	a.ServiceToken = splitList(list)[0]
	put(&a.Grants, auth.ServiceName, []auth.Grant{{Role: auth.Service}})
	return a.addTokens(auth.ServiceName, list)
}

func (a *Access) setClientSecret(value string) error {
	err := into(&a.Client.Secret, parseText)(value)
	a.secrets = append(a.secrets, a.Client.Secret)
	return err
}

// bearerToken is the grammar of RFC 6750.
var bearerToken = regexp.MustCompile(`^[\w.~+/-]+=*$`)

func (a *Access) addTokens(identity, list string) error {
	for _, token := range splitList(list) {
		if len(token) < auth.MinTokenLength || !bearerToken.MatchString(token) {
			return fmt.Errorf("a token is at least %d letters, digits and -._~+/, such as openssl rand -hex 32 prints", auth.MinTokenLength)
		}
		if err := a.addDigest(identity, sha256.Sum256([]byte(token))); err != nil {
			return err
		}
		a.secrets = append(a.secrets, token)
	}
	return nil
}

func (a *Access) addDigest(identity string, digest [sha256.Size]byte) error {
	if holder, taken := a.Tokens[digest]; taken && holder != identity {
		return fmt.Errorf("%s has the same token", holder)
	}
	put(&a.Tokens, digest, identity)
	return nil
}

func parseIssuer(value string) (string, error) {
	issuer, err := url.Parse(value)
	if err != nil || issuer.Host == "" || issuer.User != nil || issuer.Scheme != "https" && (issuer.Scheme != "http" || !auth.IsLoopback(issuer.Host)) {
		return "", errors.New("the value is not an https URL, such as https://login.example.com")
	}
	return value, nil
}

func parseScopes(list string) ([]string, error) {
	list, err := parseText(list)
	return strings.Fields(strings.ReplaceAll(list, ",", " ")), err
}

var hostName = regexp.MustCompile(`^[\w.-]+$`)

func parseHosts(list string) ([]string, error) {
	hosts := splitList(strings.ToLower(list))
	if slices.ContainsFunc(hosts, func(host string) bool { return !hostName.MatchString(host) }) {
		return nil, errors.New("each value is a host's name with no scheme or port, such as serac.example.com")
	}
	return hosts, nil
}

// splitList returns at least one item.
func splitList(list string) []string {
	parts := strings.Split(list, ",")
	for index, part := range parts {
		parts[index] = strings.TrimSpace(part)
	}
	return parts
}

func put[K comparable, V any](target *map[K]V, key K, value V) {
	if *target == nil {
		*target = map[K]V{}
	}
	(*target)[key] = value
}
