package console

import (
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/serac-lakehouse/serac/services/internal/platform/config"
)

// browser has cookies and the page's key. Its API answers with what it was sent.
type browser struct {
	*testing.T
	client    *http.Client
	site, key string
}

func newBrowser(t *testing.T, access config.Access) *browser {
	api := http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		_ = json.NewEncoder(response).Encode(map[string]string{
			"path": request.URL.EscapedPath(), "authorization": request.Header.Get("Authorization"),
			"secrets": request.Header.Get("Cookie") + request.Header.Get(keyHeader),
		})
	})
	server := httptest.NewServer(New(api, access, slog.New(slog.DiscardHandler)))
	t.Cleanup(server.Close)
	cookies, err := cookiejar.New(nil)
	require.NoError(t, err)
	return &browser{T: t, client: &http.Client{Jar: cookies}, site: server.URL, key: strings.Repeat("a1", 32)}
}

type answer struct {
	status  int
	header  http.Header
	cookies []*http.Cookie
	fields  map[string]any
}

func (b *browser) send(method, path, body string) answer {
	request, err := http.NewRequestWithContext(b.Context(), method, b.site+path, strings.NewReader(body))
	require.NoError(b, err)
	request.Header.Set(keyHeader, b.key)
	request.Header.Set("Origin", b.site)
	response, err := b.client.Do(request)
	require.NoError(b, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	require.NoError(b, err)
	got := answer{status: response.StatusCode, header: response.Header, cookies: response.Cookies()}
	_ = json.Unmarshal(content, &got.fields) // A page has none.
	return got
}

func (b *browser) authorization() any {
	return b.send("GET", "/console/v1/caller", "").fields["authorization"]
}

func TestEverySectionIsThePageUnderAStrictPolicy(t *testing.T) {
	b := newBrowser(t, config.Access{})
	for _, path := range []string{"/", "/tables", "/tables/lake.db.a%2Fb/layout", "/sign-in?code=1"} {
		page := b.send("GET", path, "")
		require.Equal(t, "text/html; charset=utf-8", page.header.Get("Content-Type"), path)
		require.Contains(t, page.header.Get("Content-Security-Policy"), "default-src 'none'; script-src 'self';")
	}
	require.Equal(t, http.StatusNotFound, b.send("GET", "/assets/", "").status)
	require.Equal(t, http.StatusNotFound, b.send("POST", "/console/oidc/start", "").status, "no client is configured")
}

func TestCallsCarryTheSessionsTokenAndNoOtherSecret(t *testing.T) {
	b := newBrowser(t, config.Access{})
	require.Empty(t, b.authorization())
	for _, token := range []string{strings.Repeat("long", 2000), "short"} {
		for _, cookie := range b.send("POST", "/console/session", `{"token": " `+token+`\n"}`).cookies {
			require.True(t, cookie.HttpOnly)
			require.Equal(t, http.SameSiteStrictMode, cookie.SameSite)
			require.NotContains(t, cookie.Value, token)
		}
		require.Equal(t, map[string]any{"path": "/v1/tables/a%2Fb", "authorization": "Bearer " + token, "secrets": ""},
			b.send("GET", "/console/v1/tables/a%2Fb", "").fields)
	}
	b.send("DELETE", "/console/session", "")
	require.Empty(t, b.authorization())
}

func TestCookiesAreOfNoUseWithoutThePagesKey(t *testing.T) {
	b := newBrowser(t, config.Access{})
	b.send("POST", "/console/session", `{"token": "secret"}`)
	b.key = strings.Repeat("b2", 32)
	require.Empty(t, b.authorization())
	b.key = ""
	for _, route := range [][2]string{{"POST", "/console/v1/runs"}, {"POST", "/console/session"}, {"DELETE", "/console/session"}} {
		require.Equal(t, http.StatusForbidden, b.send(route[0], route[1], `{"token": "planted"}`).status, route)
	}
}

func TestABadTokenIsRefusedWithoutBeingQuoted(t *testing.T) {
	b := newBrowser(t, config.Access{})
	for body, cause := range map[string]string{
		`{"token": "two secrets"}`: "one word", `secret`: "not a JSON object", `{"token": "` + strings.Repeat("secret", 3000) + `"}`: "too long",
	} {
		refusal := b.send("POST", "/console/session", body)
		require.Equal(t, http.StatusBadRequest, refusal.status)
		require.Contains(t, refusal.fields["message"], cause)
		require.NotContains(t, refusal.fields["message"], "secret")
	}
}
