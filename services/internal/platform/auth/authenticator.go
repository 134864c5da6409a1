package auth

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	"crypto/x509"
	"log/slog"
	"slices"
	"strings"

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// Proof is what a caller presents.
type Proof struct {
	// Authorization holds the values of that header.
	Authorization []string
	// TLS is nil in plain text.
	TLS *tls.ConnectionState
}

// Authenticator checks proofs.
type Authenticator struct {
	callers Callers
	issuer  *issuer
}

// NewAuthenticator contacts nobody: an OIDC issuer is first asked when one of its tokens arrives.
func NewAuthenticator(callers Callers, log *slog.Logger) *Authenticator {
	authenticator := &Authenticator{callers: callers}
	if callers.OIDC.Issuer != "" {
		authenticator.issuer = newIssuer(callers.OIDC, log)
	}
	return authenticator
}

// Authenticate returns the caller, who may have no grants. A token outranks a certificate, even a token that is refused.
func (a *Authenticator) Authenticate(ctx context.Context, proof Proof) (Principal, error) {
	switch {
	case !a.callers.Required():
		return Local(), nil
	case len(proof.Authorization) > 0:
		bearer, err := a.identifyBearer(ctx, proof.Authorization)
		if err != nil {
			return Principal{}, err
		}
		bearer.Grants = a.callers.Principal(bearer.Identity).Grants
		return bearer, nil
	case proof.TLS != nil && len(proof.TLS.VerifiedChains) > 0:
		return a.callers.Principal(a.identifyCertificate(proof.TLS.VerifiedChains[0][0])), nil
	default:
		return Principal{}, unauthenticated("this server needs a token or a client certificate")
	}
}

// identifyBearer leaves the grants out.
func (a *Authenticator) identifyBearer(ctx context.Context, headers []string) (Principal, error) {
	words := strings.Fields(strings.Join(headers, " "))
	if len(words) != 2 || !strings.EqualFold(words[0], "Bearer") {
		return Principal{}, unauthenticated("the Authorization header holds no single bearer token")
	}
	token := words[1]
	presented := sha256.Sum256([]byte(token))
	var identity Identity
	for digest, name := range a.callers.Tokens {
		if subtle.ConstantTimeCompare(digest[:], presented[:]) == 1 {
			identity.Name = name
		}
	}
	switch {
	case len(token) < MinTokenLength:
		return Principal{}, unauthenticated("the token is shorter than %d characters", MinTokenLength)
	case identity.Name != "":
		return Principal{Identity: identity}, nil
	case a.issuer != nil && strings.Count(token, ".") == 2:
		return a.issuer.identify(ctx, token)
	default:
		return Principal{}, unauthenticated("the token is not known")
	}
}

// identifyCertificate takes the first of a certificate's names that has grants, or else its first.
func (a *Authenticator) identifyCertificate(certificate *x509.Certificate) Identity {
	var names []string
	for _, uri := range certificate.URIs {
		names = append(names, uri.String())
	}
	names = slices.Concat(names, certificate.DNSNames, certificate.EmailAddresses, []string{certificate.Subject.CommonName})
	known := slices.IndexFunc(names, func(name string) bool { return len(a.callers.Grants[CertificatePrefix+name]) > 0 })
	return Identity{Name: CertificatePrefix + names[max(known, 0)]}
}

func unauthenticated(format string, args ...any) error {
	return fault.New(fault.Unauthenticated, format, args...).
		WithRemedy("Give serac a valid token in SERAC_TOKEN or --token-file. Other clients send the header Authorization: Bearer TOKEN.")
}
