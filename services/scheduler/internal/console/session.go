package console

import (
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/gateway"
)

const (
	sessionCookie = "session"
	sessionLife   = 12 * time.Hour
	maxBodyBytes  = 64 << 10
	bodyTimeout   = 10 * time.Second
)

// session is what a signed-in browser holds. The API judges the token at every call, so nothing here is trusted.
type session struct {
	Token string `json:"token"`
	// Refresh gets another token from the OIDC issuer, if that gave one.
	Refresh string `json:"refresh,omitempty"`
}

type sessions struct {
	api      http.Handler
	required bool
	// provider is nil unless people may sign in by OIDC.
	provider *provider
}

func (s *sessions) addTo(routes *http.ServeMux) {
	routes.Handle("/console/v1/", withJar(s.callAPI))
	routes.Handle("GET /console/session", withJar(s.describe))
	routes.Handle("POST /console/session", withJar(s.signIn))
	routes.Handle("DELETE /console/session", withJar(s.signOut))
	if s.provider != nil {
		routes.Handle("POST /console/oidc/start", withJar(s.provider.start))
		routes.Handle("POST /console/oidc/finish", withJar(s.provider.finish))
		routes.Handle("POST /console/oidc/renew", withJar(s.provider.renew))
	}
}

// withJar needs the page's key, in a header that a browser lets no other site's page send.
func withJar(handle func(jar) error) http.Handler {
	return http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		response.Header().Set("Cache-Control", "no-store")
		cookies, err := openJar(response, request)
		if err == nil {
			err = handle(cookies)
		}
		if err != nil {
			gateway.WriteError(response, err)
		}
	})
}

// callAPI passes a call on with the session's token. Without one, the API may still know the browser's certificate.
func (s *sessions) callAPI(cookies jar) error {
	request := cookies.request.Clone(cookies.request.Context())
	request.Header.Del("Cookie")
	request.Header.Del(keyHeader)
	if current := (session{}); cookies.get(sessionCookie, &current) {
		request.Header.Set("Authorization", "Bearer "+current.Token)
	}
	http.StripPrefix("/console", s.api).ServeHTTP(cookies.response, request)
	return nil
}

func (s *sessions) describe(cookies jar) error {
	var current session
	signedIn := cookies.get(sessionCookie, &current)
	return cookies.answer(map[string]bool{
		"required": s.required, "oidc": s.provider != nil, "signedIn": signedIn, "renewable": s.provider != nil && current.Refresh != "",
	})
}

func (s *sessions) signIn(cookies jar) error {
	var given struct{ Token string }
	if err := cookies.read(&given); err != nil {
		return err
	}
	if len(strings.Fields(given.Token)) != 1 {
		return fault.New(fault.Usage, "a token is one word").WithRemedy("Paste the token alone, without Bearer.")
	}
	return cookies.begin(session{Token: strings.TrimSpace(given.Token)})
}

func (s *sessions) signOut(cookies jar) error {
	cookies.forget(sessionCookie)
	return cookies.answer(struct{}{})
}

func (j jar) begin(next session) error {
	if err := j.put(sessionCookie, next, sessionLife); err != nil {
		return err
	}
	return j.answer(struct{}{})
}

func (j jar) read(body any) error {
	// The server has no read timeout of its own, and the caller is still a stranger.
	if err := http.NewResponseController(j.response).SetReadDeadline(time.Now().Add(bodyTimeout)); err != nil {
		return err
	}
	if json.NewDecoder(http.MaxBytesReader(j.response, j.request.Body, maxBodyBytes)).Decode(body) != nil {
		// The decoder's words could quote a token.
		return fault.New(fault.Usage, "the body is not a JSON object of up to %d KiB", maxBodyBytes>>10)
	}
	return nil
}

func (j jar) answer(body any) error {
	j.response.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(j.response).Encode(body)
}
