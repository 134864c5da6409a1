package auth_test

import (
	"crypto"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/stretchr/testify/require"

	"github.com/serac-lakehouse/serac/services/internal/platform/auth"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

const staticToken = "0123456789abcdef0123456789abcdef"

type claims = map[string]any

type mockIssuer struct {
	t   *testing.T
	url string
	key atomic.Pointer[ed25519.PrivateKey]
	// failing is the start of the paths that it cannot serve.
	failing  atomic.Value
	requests atomic.Int32
}

func newIssuer(t *testing.T) *mockIssuer {
	issuer := &mockIssuer{t: t}
	issuer.changeKey()
	issuer.failing.Store("none")
	server := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		issuer.requests.Add(1)
		if strings.HasPrefix(request.URL.Path, issuer.failing.Load().(string)) {
			http.Error(response, "an inner detail", http.StatusBadGateway)
			return
		}
		base := "http://" + request.Host
		_ = json.NewEncoder(response).Encode(claims{
			"issuer": base, "jwks_uri": base + "/keys", "id_token_signing_alg_values_supported": []string{"EdDSA"},
			"keys": []jose.JSONWebKey{{Key: issuer.key.Load().Public()}},
		})
	}))
	t.Cleanup(server.Close)
	issuer.url = server.URL
	return issuer
}

func (i *mockIssuer) changeKey() {
	_, key, err := ed25519.GenerateKey(nil)
	require.NoError(i.t, err)
	i.key.Store(&key)
}

func (i *mockIssuer) token(changes claims) string { return i.signedBy(*i.key.Load(), changes) }

func (i *mockIssuer) signedBy(key crypto.Signer, changes claims) string {
	all := claims{"iss": i.url, "aud": "serac", "sub": "ada", "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(all, changes)
	payload, err := json.Marshal(all)
	require.NoError(i.t, err)
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.EdDSA, Key: key}, nil)
	require.NoError(i.t, err)
	signed, err := signer.Sign(payload)
	require.NoError(i.t, err)
	token, err := signed.CompactSerialize()
	require.NoError(i.t, err)
	return token
}

func (i *mockIssuer) checker(userClaim, groupsClaim string) func(token string) (auth.Principal, error) {
	authenticator := auth.NewAuthenticator(auth.Callers{
		Tokens: map[[sha256.Size]byte]string{sha256.Sum256([]byte(staticToken)): "token:ci", sha256.Sum256([]byte("short")): "token:ci"},
		Grants: map[string][]auth.Grant{"token:ci": {{Role: auth.Admin}}, "oidc:ada": {{Role: auth.Viewer}}},
		Groups: map[string][]auth.Grant{"sales": {{Role: auth.Operator, Scope: "prod.sales"}}},
		OIDC:   auth.OIDC{Issuer: i.url, Audience: "serac", UserClaim: userClaim, GroupsClaim: groupsClaim},
	}, slog.New(slog.DiscardHandler))
	return func(token string) (auth.Principal, error) {
		return authenticator.Authenticate(i.t.Context(), auth.Proof{Authorization: []string{"bearer " + token}})
	}
}

func TestATokenHasTheGrantsOfItsUserAndGroups(t *testing.T) {
	issuer := newIssuer(t)
	for groupsClaim, groups := range map[string]claims{
		"":                           {"groups": []any{"other", 7, "sales"}},
		"team":                       {"team": "sales"},
		"realm_access.roles":         {"realm_access": claims{"roles": []string{"sales"}}},
		"https://example.com/groups": {"https://example.com/groups": []string{"sales"}},
	} {
		ada, err := issuer.checker("", groupsClaim)(issuer.token(groups))
		require.NoError(t, err)
		require.Equal(t, "oidc:ada", ada.Name)
		require.Equal(t, []auth.Grant{{Role: auth.Viewer}, {Role: auth.Operator, Scope: "prod.sales"}}, ada.Grants, groupsClaim)
	}
	for _, name := range []string{"stranger", "local", "token:ci"} {
		stranger, err := issuer.checker("", "")(issuer.token(claims{"sub": name, "groups": []string{name}}))
		require.NoError(t, err)
		require.Empty(t, stranger.Grants)
	}
}

func TestOnlyAnIssuersTokenExpires(t *testing.T) {
	issuer, expiry := newIssuer(t), time.Now().Add(time.Minute).Unix()
	ada, err := issuer.checker("", "")(issuer.token(claims{"exp": expiry}))
	require.NoError(t, err)
	require.Equal(t, expiry, ada.Expiry.Unix())
	ci, err := issuer.checker("", "")(staticToken)
	require.NoError(t, err)
	require.Zero(t, ci.Expiry)
}

func TestBadTokensAreRefusedWithTheReason(t *testing.T) {
	issuer := newIssuer(t)
	_, otherKey, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	unsigned := base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)) + "." + strings.Split(issuer.token(nil), ".")[1] + "."
	check := issuer.checker("email", "")
	for token, want := range map[string]string{
		issuer.token(claims{"exp": 1700000000}):                  "expired at 2023-11-14T22:13:20Z",
		issuer.token(claims{"exp": nil}):                         "token",
		issuer.token(claims{"aud": "another"}):                   "audience",
		issuer.token(claims{"iss": "https://elsewhere.invalid"}): "different provider",
		issuer.token(nil):                                        `no claim "email"`,
		issuer.token(claims{"email": "ada"}):                     "verified",
		issuer.signedBy(otherKey, nil):                           "signature",
		unsigned:                                                 "malformed",
		staticToken + "0":                                        "not known",
		"short":                                                  "shorter than 32",
		staticToken + " " + staticToken:                          "no single bearer token",
	} {
		principal, err := check(token)
		require.ErrorContains(t, err, want)
		require.Equal(t, fault.Unauthenticated, fault.ClassOf(err), want)
		require.Zero(t, principal)
	}
	ada, err := check(issuer.token(claims{"email": "ada", "email_verified": true}))
	require.NoError(t, err)
	require.True(t, ada.May(auth.Viewer, ""))
}

func TestAnIssuerThatIsDownStopsOnlyItsOwnTokens(t *testing.T) {
	issuer := newIssuer(t)
	issuer.failing.Store("/")
	check := issuer.checker("", "")
	ci, err := check(staticToken)
	require.NoError(t, err)
	require.Equal(t, "token:ci", ci.Name)
	require.Zero(t, issuer.requests.Load())

	for _, failing := range []string{"/", "/keys"} {
		issuer.failing.Store(failing)
		_, err = check(issuer.token(nil))
		require.Equal(t, fault.Transient, fault.ClassOf(err), failing)
		require.NotContains(t, err.Error(), "inner detail")
	}
	issuer.failing.Store("none")
	// The library may hand its last fetch's failure to one more caller.
	works := func() bool { _, err := check(issuer.token(nil)); return err == nil }
	require.Eventually(t, works, time.Minute, time.Millisecond)
	issuer.changeKey()
	require.Eventually(t, works, time.Minute, time.Millisecond)
}
