package auth

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

const (
	issuerTimeout = 5 * time.Second
	// discoveryLife bounds how long a key that the issuer has withdrawn is still trusted.
	discoveryLife = time.Hour
)

// issuer verifies the tokens of an OpenID Connect provider.
type issuer struct {
	OIDC
	client      *http.Client
	log         *slog.Logger
	discovering singleflight.Group
	discovered  atomic.Pointer[discovery]
}

type discovery struct {
	verifier *oidc.IDTokenVerifier
	time     time.Time
}

func newIssuer(settings OIDC, log *slog.Logger) *issuer {
	client := &http.Client{Timeout: issuerTimeout, Transport: pacedTransport{rate.NewLimiter(1, 10)}}
	return &issuer{OIDC: settings, client: client, log: log}
}

// pacedTransport keeps strangers from flooding the issuer through us: every bad signature has its keys fetched again.
type pacedTransport struct{ pace *rate.Limiter }

func (t pacedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := t.pace.Wait(request.Context()); err != nil {
		return nil, err
	}
	return http.DefaultTransport.RoundTrip(request)
}

func (i *issuer) identify(ctx context.Context, token string) (Principal, error) {
	verifier, err := i.verifier()
	if err != nil {
		return Principal{}, i.unreachable(err)
	}
	verified, err := verifier.Verify(ctx, token)
	if expired, isExpired := errors.AsType[*oidc.TokenExpiredError](err); isExpired {
		return Principal{}, unauthenticated("the token expired at %s", expired.Expiry.UTC().Format(time.RFC3339))
	}
	// The library tells this cause in words alone.
	if err != nil && strings.HasPrefix(err.Error(), "failed to verify signature: fetching keys") {
		return Principal{}, i.unreachable(err)
	}
	var claims map[string]any
	if err == nil {
		err = verified.Claims(&claims)
	}
	if err != nil {
		return Principal{}, unauthenticated("the token is not valid: %.300s", strings.TrimPrefix(err.Error(), "oidc: "))
	}
	identity, err := i.identityOf(claims)
	return Principal{Identity: identity, Expiry: verified.Expiry}, err
}

func (i *issuer) verifier() (*oidc.IDTokenVerifier, error) {
	if last := i.discovered.Load(); last != nil && time.Since(last.time) < discoveryLife {
		return last.verifier, nil
	}
	_, err, _ := i.discovering.Do("", func() (any, error) {
		provider, err := oidc.NewProvider(oidc.ClientContext(context.Background(), i.client), i.Issuer)
		if err == nil {
			i.discovered.Store(&discovery{verifier: provider.Verifier(&oidc.Config{ClientID: i.Audience}), time: time.Now()})
		}
		return nil, err
	})
	if err != nil {
		return nil, err
	}
	return i.discovered.Load().verifier, nil
}

// unreachable keeps the cause for the log, since the caller is still a stranger.
func (i *issuer) unreachable(cause error) error {
	i.log.Warn("the OIDC issuer cannot be used", "issuer", i.Issuer, "error", cause)
	return fault.New(fault.Transient, "the token cannot be checked, as the OIDC issuer does not answer as it should").
		WithRemedy("Try again, or use a static token. The server's log has the cause.")
}

func (i *issuer) identityOf(claims map[string]any) (Identity, error) {
	userClaim := cmp.Or(i.UserClaim, "sub")
	user, _ := claim(claims, userClaim).(string)
	if user == "" {
		return Identity{}, unauthenticated("the token has no claim %q to name its user", userClaim)
	}
	if verified := claims["email_verified"]; userClaim == "email" && verified != true && verified != "true" {
		return Identity{}, unauthenticated("the token does not say that its email address is verified")
	}
	identity := Identity{Name: OIDCPrefix + user}
	switch groups := claim(claims, cmp.Or(i.GroupsClaim, "groups")).(type) {
	case string:
		identity.Groups = []string{groups}
	case []any:
		for _, group := range groups {
			if name, isText := group.(string); isText {
				identity.Groups = append(identity.Groups, name)
			}
		}
	}
	return identity, nil
}

// claim reads a name such as "https://example.com/groups", or else a path such as "realm_access.roles".
func claim(claims map[string]any, name string) any {
	outer, rest, isPath := strings.Cut(name, ".")
	if value, exists := claims[name]; exists || !isPath {
		return value
	}
	inner, _ := claims[outer].(map[string]any)
	return claim(inner, rest)
}
