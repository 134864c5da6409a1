package console

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"

	"github.com/serac-lakehouse/serac/services/internal/platform/config"
)

// withIssuer sets up an issuer whose code is the PKCE challenge itself, so that only the right verifier redeems it.
func withIssuer(t *testing.T, audience string) (*browser, *httptest.Server) {
	issuer := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		response.Header().Set("Content-Type", "application/json")
		self := "http://" + request.Host
		body := map[string]string{"error": "invalid_grant"}
		switch id, secret, _ := request.BasicAuth(); {
		case request.URL.Path != "/token":
			body = map[string]string{"issuer": self, "authorization_endpoint": self + "/login", "token_endpoint": self + "/token"}
		case id != "console" || secret != "hush":
			response.WriteHeader(http.StatusUnauthorized)
		case request.FormValue("refresh_token") == "again":
			body = map[string]string{"access_token": "access-2", "id_token": "id-2"}
		case request.FormValue("code") == oauth2.S256ChallengeFromVerifier(request.FormValue("code_verifier")):
			body = map[string]string{"access_token": "access-1", "id_token": "id-1", "refresh_token": "again"}
		default:
			response.WriteHeader(http.StatusBadRequest)
		}
		_ = json.NewEncoder(response).Encode(body)
	}))
	t.Cleanup(issuer.Close)
	access := config.Access{Client: config.OIDCClient{ID: "console", Secret: "hush"}}
	access.OIDC.Issuer, access.OIDC.Audience = issuer.URL, audience
	return newBrowser(t, access), issuer
}

func (b *browser) leave() url.Values {
	login, err := url.Parse(b.send("POST", "/console/oidc/start", "").fields["url"].(string))
	require.NoError(b, err)
	return login.Query()
}

func (b *browser) comeBack(code, state string) answer {
	return b.send("POST", "/console/oidc/finish", fmt.Sprintf(`{"code": %q, "state": %q}`, code, state))
}

func TestSigningInKeepsAndRenewsTheTokenThatIsMeantForTheAPI(t *testing.T) {
	for audience, kind := range map[string]string{"console": "id", "api": "access"} {
		b, _ := withIssuer(t, audience)
		asked := b.leave()
		require.Equal(t, b.site+"/sign-in", asked.Get("redirect_uri"))
		require.Equal(t, "openid profile email", asked.Get("scope"))
		require.Equal(t, http.StatusOK, b.comeBack(asked.Get("code_challenge"), asked.Get("state")).status)
		require.Equal(t, "Bearer "+kind+"-1", b.authorization())
		require.Equal(t, http.StatusUnauthorized, b.comeBack(asked.Get("code_challenge"), asked.Get("state")).status, "an attempt is good once")
		for range 2 {
			require.Equal(t, http.StatusOK, b.send("POST", "/console/oidc/renew", "").status)
			require.Equal(t, "Bearer "+kind+"-2", b.authorization())
		}
	}
}

func TestOnlyTheSignInThatThisBrowserBeganIsFinished(t *testing.T) {
	b, _ := withIssuer(t, "api")
	require.Contains(t, b.comeBack("code", "").fields["message"], "not begun in this browser")
	earlier, asked := b.leave(), b.leave()
	require.Contains(t, b.comeBack(asked.Get("code_challenge"), earlier.Get("state")).fields["message"], "not begun in this browser")
	require.Contains(t, b.comeBack(earlier.Get("code_challenge"), asked.Get("state")).fields["message"], "invalid_grant")
	require.Empty(t, b.authorization())
	require.Equal(t, http.StatusUnauthorized, b.send("POST", "/console/oidc/renew", "").status)
}

func TestAnIssuerThatIsDownLeavesTheOtherWayIn(t *testing.T) {
	b, issuer := withIssuer(t, "api")
	issuer.Close()
	refusal := b.send("POST", "/console/oidc/start", "")
	require.Equal(t, http.StatusServiceUnavailable, refusal.status)
	require.Contains(t, refusal.fields["remedy"], "sign in with a token")
}
