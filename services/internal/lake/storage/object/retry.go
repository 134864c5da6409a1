package object

import (
	"context"
	"math/rand/v2"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/wait"
)

// requestTimeout ends a request whose connection has gone silent. The largest are tens of megabytes.
const requestTimeout = 5 * time.Minute

// NewHTTPClient returns a client for all stores to share. It keeps to HTTP/1.1, since HTTP/2 would squeeze all requests
// through one connection. It decompresses nothing, and follows no redirect, which could take credentials elsewhere.
func NewHTTPClient() *http.Client {
	return &http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			Proxy:                 http.ProxyFromEnvironment,
			DialContext:           (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
			TLSHandshakeTimeout:   10 * time.Second,
			ResponseHeaderTimeout: time.Minute,
			IdleConnTimeout:       time.Minute,
			MaxIdleConnsPerHost:   512,
			DisableCompression:    true,
		},
	}
}

// Retries say how often, and how soon, a failure that may pass is tried again. The pause doubles from Min to Max.
type Retries struct {
	Count    int
	Min, Max time.Duration
}

// RetriesFrom reads the properties under a store's prefix, by the names that Iceberg's Java library has for S3.
func RetriesFrom(properties map[string]string, prefix string) (Retries, error) {
	count, least, most := 6, 100, 20_000
	for name, number := range map[string]*int{"retry.num-retries": &count, "retry.min-wait-ms": &least, "retry.max-wait-ms": &most} {
		if text := properties[prefix+name]; text != "" {
			parsed, err := strconv.ParseUint(text, 10, 31)
			if err != nil {
				return Retries{}, fault.New(fault.Usage, "%s%s is %q, which is not a whole number", prefix, name, text)
			}
			*number = int(parsed)
		}
	}
	return Retries{Count: count, Min: time.Duration(least) * time.Millisecond, Max: time.Duration(most) * time.Millisecond}, nil
}

// persistence is what one request has used of its chances.
type persistence struct {
	retries    int
	pause      time.Duration
	hasRenewed bool
}

// again prepares another attempt, if one is worth making. Otherwise it returns the error to report.
func (p *persistence) again(ctx context.Context, retries Retries, renew Renew, failure error) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case is(failure, Denied) && renew != nil && !p.hasRenewed:
		p.hasRenewed = true
		return renew(ctx)
	case !is(failure, Passing) || p.retries >= retries.Count:
		return failure
	}
	p.retries, p.pause = p.retries+1, min(max(2*p.pause, retries.Min), retries.Max)
	return wait.For(ctx, p.pause/2+rand.N(p.pause/2+1))
}

// send makes a request until it works or cannot. Each attempt has the credentials of the moment.
func (s Store) send(ctx context.Context, action string, name Name, request func(context.Context, Client) error) error {
	for tries := new(persistence); ; {
		client, renew, err := s.source(ctx, name)
		if err != nil {
			return explain(action, name, Traits{}, err)
		}
		if err = attempt(ctx, action, client, request); err == nil {
			return nil
		}
		traits := client.Traits()
		if err := tries.again(ctx, traits.Retries, renew, err); err != nil {
			return explain(action, name, traits, err)
		}
	}
}

func attempt(ctx context.Context, action string, client Client, request func(context.Context, Client) error) error {
	if action == copying { // It takes as long as the object is large.
		return request(ctx, client)
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	err := request(ctx, client)
	if err != nil && ctx.Err() != nil {
		return Broken(ctx.Err())
	}
	return err
}
