package restcatalog

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/platform/certs"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/wait"
)

const (
	dialTimeout    = 10 * time.Second
	requestTimeout = 2 * time.Minute
	firstPause     = 25 * time.Millisecond
	// A catalog that throttles is alive, and is worth about ten seconds. An outage is for the caller to wait out.
	throttledAttempts = 10
	outageAttempts    = 3
	delegationHeader  = "X-Iceberg-Access-Delegation"
)

// client sends every request to a catalog, so that its pace and its pauses hold for all of them.
type client struct {
	http   *http.Client
	header http.Header
	pace   *catalog.Pace
	identity
	// quietUntil is the end of the pause that the catalog last asked for.
	quietUntil atomic.Pointer[time.Time]
}

type request struct {
	method, url string
	query       url.Values
	// header lies over the client's. A nil value takes one away.
	header http.Header
	body   []byte
	// asksForToken keeps a request from needing what it is to fetch.
	asksForToken bool
}

type reply struct {
	status int
	header http.Header
	body   []byte
}

func newClient(ctx context.Context, base *url.URL, properties map[string]string) (*client, error) {
	pace, err := catalog.NewPace(properties)
	if err != nil {
		return nil, err
	}
	security, err := tlsOf(properties)
	if err != nil {
		return nil, err
	}
	c := &client{header: headerOf(properties), pace: pace, http: &http.Client{
		// Following a redirect would turn a commit into a GET, whose success would pass for the commit's.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Timeout:       requestTimeout,
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: dialTimeout}).DialContext,
			TLSClientConfig: security, TLSHandshakeTimeout: dialTimeout, MaxIdleConnsPerHost: 64, IdleConnTimeout: 50 * time.Second,
		},
	}}
	c.identity, err = identityOf(ctx, c, base, properties)
	return c, err
}

func tlsOf(properties map[string]string) (*tls.Config, error) {
	files := certs.Files{CA: properties["ssl.cabundle"], Cert: properties["ssl.client.cert"], Key: properties["ssl.client.key"]}
	if isFalse(files.CA) {
		return nil, fault.New(fault.Usage, "the catalog's ssl.cabundle is false, and Serac always verifies a server").
			WithRemedy("Set it to a PEM file with the server's certificate or its authority's.")
	}
	if isTrue(files.CA) {
		files.CA = ""
	}
	return certs.Client(files)
}

// headerOf takes the layers one by one, since they may spell a header in different cases.
func headerOf(layers ...map[string]string) http.Header {
	header := http.Header{
		"Accept": {"application/json"}, "Content-Type": {"application/json"}, "User-Agent": {"serac"}, delegationHeader: {"vended-credentials"},
	}
	for _, properties := range layers {
		for key, value := range properties {
			if name, isHeader := strings.CutPrefix(key, "header."); isHeader && value == "" {
				header.Del(name)
			} else if isHeader {
				header.Set(name, value)
			}
		}
	}
	return header
}

func (c *client) get(ctx context.Context, url string, query url.Values, into any) error {
	reply, err := c.insist(ctx, request{method: http.MethodGet, url: url, query: query})
	if err != nil {
		return err
	}
	return reply.decode(into)
}

// insist repeats a request that changes nothing, for as long as that may help.
func (c *client) insist(ctx context.Context, r request) (*reply, error) {
	hasRenewed := false
	for attempts := 1; ; attempts++ {
		reply, err := c.attempt(ctx, r)
		refused, allowed := refusalOf(err), outageAttempts
		if refused.isThrottling() {
			allowed = throttledAttempts
		}
		_, hasNoToken := errors.AsType[tokenError](err)
		switch {
		case refused.tokenDropped && !hasRenewed:
			hasRenewed = true
			continue
		case refused.tokenDropped:
			return nil, refused.denial()
		case !fault.Is(err, fault.Transient), attempts >= allowed, hasNoToken, errors.Is(err, context.DeadlineExceeded):
			return reply, err
		}
		bound := firstPause << (attempts - 1)
		if sleep(ctx, bound/2+rand.N(bound/2)) != nil {
			return nil, err
		}
	}
}

// attempt sends a request once. A reply that is no success comes back as an error that holds a refusal.
func (c *client) attempt(ctx context.Context, r request) (*reply, error) {
	header := c.header.Clone()
	maps.Copy(header, r.header)
	maps.DeleteFunc(header, func(_ string, values []string) bool { return values == nil })
	var token string
	if c.tokens != nil && !r.asksForToken {
		var err error
		if token, err = c.tokens.get(ctx); err != nil {
			return nil, err
		}
		header.Set("Authorization", "Bearer "+token)
	} else if c.authorization != "" && !r.asksForToken {
		header.Set("Authorization", c.authorization)
	}
	if err := c.waitForTurn(ctx); err != nil {
		return nil, err
	}
	reply, err := c.exchange(ctx, r, header)
	if err != nil || reply.status/100 == 2 || reply.status == http.StatusNotModified && header.Get("If-None-Match") != "" {
		return reply, err
	}
	refused := newRefusal(reply)
	if refused.retryAfter > 0 {
		c.quietUntil.Store(new(time.Now().Add(refused.retryAfter)))
	}
	if token != "" && refused.isUnauthenticated() {
		c.tokens.drop(token)
		refused.tokenDropped = true
	}
	return nil, refused.classed()
}

func (c *client) waitForTurn(ctx context.Context) error {
	if until := c.quietUntil.Load(); until != nil {
		if err := sleep(ctx, time.Until(*until)); err != nil {
			return fault.New(fault.Transient, "wait for the pause that the catalog asked for: %w", err)
		}
	}
	return c.pace.Wait(ctx)
}

func (c *client) exchange(ctx context.Context, r request, header http.Header) (*reply, error) {
	if len(r.query) > 0 {
		r.url += "?" + strings.ReplaceAll(r.query.Encode(), "+", "%20")
	}
	outgoing, err := http.NewRequestWithContext(ctx, r.method, r.url, bytes.NewReader(r.body))
	if err != nil {
		return nil, fault.New(fault.Usage, "the catalog's prefix or oauth2-server-uri makes no valid URL")
	}
	outgoing.Header = header
	if c.signer != nil && (!r.asksForToken || outgoing.URL.Host == c.signer.host) {
		if err := c.signer.sign(outgoing, r.body); err != nil {
			return nil, err
		}
	}
	response, err := c.http.Do(outgoing)
	if err != nil {
		return nil, unreachable(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, unreachable(err)
	}
	return &reply{status: response.StatusCode, header: response.Header, body: body}, nil
}

func (r *reply) decode(into any) error {
	if err := json.Unmarshal(r.body, into); err != nil {
		return fault.New(fault.Failed, "the reply is not a REST catalog's: %w", err).WithRemedy("Check the catalog's uri, and what stands between Serac and it.")
	}
	return nil
}

// sleep fails at once if the pause would outlast the context.
func sleep(ctx context.Context, pause time.Duration) error {
	if pause <= 0 {
		return nil
	}
	if deadline, has := ctx.Deadline(); has && time.Until(deadline) < pause {
		return context.DeadlineExceeded
	}
	return wait.For(ctx, pause)
}
