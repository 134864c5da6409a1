package console

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
	"golang.org/x/time/rate"

	"github.com/serac-lakehouse/serac/services/internal/platform/config"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

const (
	attemptCookie = "attempt"
	attemptLife   = 10 * time.Minute
	issuerTimeout = 10 * time.Second
	// returnPath is the page that the issuer sends people back to.
	returnPath = "/sign-in"
)

// attempt is a sign-in that has gone to the issuer, and not yet come back.
type attempt struct {
	State, Verifier, Redirect string
}

// provider gets tokens from the OIDC issuer, by the authorization code flow with PKCE. The API verifies them.
type provider struct {
	access config.Access
	log    *slog.Logger
	// pace keeps strangers from flooding the issuer through us.
	pace *rate.Limiter

	mutex    sync.Mutex
	endpoint oauth2.Endpoint
}

func newProvider(access config.Access, log *slog.Logger) *provider {
	if access.Client.ID == "" {
		return nil
	}
	return &provider{access: access, log: log, pace: rate.NewLimiter(10, 50)}
}

func (p *provider) start(cookies jar) error {
	// The listener has checked that the origin is ours.
	origin := cookies.request.Header.Get("Origin")
	if origin == "" {
		return fault.New(fault.Usage, "the request has no Origin, so the issuer would not know where to send you back")
	}
	next := attempt{State: rand.Text(), Verifier: oauth2.GenerateVerifier(), Redirect: origin + returnPath}
	return p.withIssuer(cookies, func(_ context.Context, client oauth2.Config) error {
		if err := cookies.put(attemptCookie, next, attemptLife); err != nil {
			return err
		}
		client.RedirectURL = next.Redirect
		return cookies.answer(map[string]string{"url": client.AuthCodeURL(next.State, oauth2.S256ChallengeOption(next.Verifier))})
	})
}

func (p *provider) finish(cookies jar) error {
	var returned struct{ Code, State string }
	if err := cookies.read(&returned); err != nil {
		return err
	}
	var begun attempt
	if !cookies.get(attemptCookie, &begun) || subtle.ConstantTimeCompare([]byte(begun.State), []byte(returned.State)) != 1 {
		return fault.New(fault.Unauthenticated, "this sign-in was not begun in this browser, or has lapsed").WithRemedy("Sign in again.")
	}
	cookies.forget(attemptCookie)
	return p.withIssuer(cookies, func(ctx context.Context, client oauth2.Config) error {
		client.RedirectURL = begun.Redirect
		tokens, err := client.Exchange(ctx, returned.Code, oauth2.VerifierOption(begun.Verifier))
		if err != nil {
			return p.explain(err)
		}
		return p.keep(cookies, tokens)
	})
}

func (p *provider) renew(cookies jar) error {
	var current session
	if !cookies.get(sessionCookie, &current) || current.Refresh == "" {
		return fault.New(fault.Unauthenticated, "the session has ended").WithRemedy("Sign in again.")
	}
	return p.withIssuer(cookies, func(ctx context.Context, client oauth2.Config) error {
		tokens, err := client.TokenSource(ctx, &oauth2.Token{RefreshToken: current.Refresh}).Token()
		if err != nil {
			return p.explain(err)
		}
		return p.keep(cookies, tokens)
	})
}

// keep takes the token that is meant for the API: an ID token's audience is always the client.
func (p *provider) keep(cookies jar, tokens *oauth2.Token) error {
	next := session{Token: tokens.AccessToken, Refresh: tokens.RefreshToken}
	if p.access.Client.ID == p.access.OIDC.Audience {
		if next.Token, _ = tokens.Extra("id_token").(string); next.Token == "" {
			return fault.New(fault.Unauthenticated, "the OIDC issuer gave no ID token").WithRemedy("Sign in again.")
		}
	}
	return cookies.begin(next)
}

func (p *provider) withIssuer(cookies jar, work func(context.Context, oauth2.Config) error) error {
	ctx, cancel := context.WithTimeout(cookies.request.Context(), issuerTimeout)
	defer cancel()
	if !p.pace.Allow() {
		return fault.New(fault.Transient, "too many people are signing in at once").WithRemedy("Try again in a moment.")
	}
	endpoint, err := p.discover(ctx)
	if err != nil {
		return p.explain(err)
	}
	client := p.access.Client
	scopes := client.Scopes
	if scopes == nil {
		scopes = []string{"profile", "email"}
	}
	if !slices.Contains(scopes, oidc.ScopeOpenID) {
		scopes = append([]string{oidc.ScopeOpenID}, scopes...)
	}
	return work(ctx, oauth2.Config{ClientID: client.ID, ClientSecret: client.Secret, Endpoint: endpoint, Scopes: scopes})
}

func (p *provider) discover(ctx context.Context) (oauth2.Endpoint, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.endpoint.AuthURL == "" {
		issuer, err := oidc.NewProvider(ctx, p.access.OIDC.Issuer)
		if err != nil {
			return oauth2.Endpoint{}, err
		}
		// Left to guess, the library would send a refused code a second time.
		p.endpoint = issuer.Endpoint()
		p.endpoint.AuthStyle = oauth2.AuthStyleInParams
		var offered struct {
			Methods []string `json:"token_endpoint_auth_methods_supported"`
		}
		if p.access.Client.Secret != "" && (issuer.Claims(&offered) != nil || offered.Methods == nil || slices.Contains(offered.Methods, "client_secret_basic")) {
			p.endpoint.AuthStyle = oauth2.AuthStyleInHeader
		}
	}
	return p.endpoint, nil
}

// explain keeps the issuer's own words for the log, since the caller is still a stranger.
func (p *provider) explain(err error) error {
	if refusal, refused := errors.AsType[*oauth2.RetrieveError](err); refused && refusal.Response.StatusCode < http.StatusInternalServerError {
		p.log.Info("the OIDC issuer refused a sign-in", "code", refusal.ErrorCode, "description", refusal.ErrorDescription)
		return fault.New(fault.Unauthenticated, "the OIDC issuer refused the sign-in: %.100s", cmp.Or(refusal.ErrorCode, refusal.Response.Status)).
			WithRemedy("Sign in again. If that fails too, check auth.oidc.client-id and auth.oidc.client-secret.")
	}
	p.log.Warn("the OIDC issuer cannot be used", "issuer", p.access.OIDC.Issuer, "error", err)
	return fault.New(fault.Transient, "the OIDC issuer does not answer as it should").
		WithRemedy("Try again, or sign in with a token. The server's log has the cause.")
}
