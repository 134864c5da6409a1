package restcatalog

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"
)

const (
	dialTimeout    = 10 * time.Second
	requestTimeout = 2 * time.Minute
)

// reply is what iceberg-go does not tell us of the last response to a call.
type reply struct {
	// status is 0 when no whole response came.
	status int
	body   any
	// divert, if set, gives the URL that the request goes to instead, with the headers that it has.
	divert func(*url.URL) *url.URL
}

type replyKey struct{}

// observe returns a context whose responses are recorded, and decoded into body if they succeed.
func observe(ctx context.Context, body any) (context.Context, *reply) {
	observed := &reply{body: body}
	return context.WithValue(ctx, replyKey{}, observed), observed
}

// transport adds the timeout that iceberg-go lacks, and fills in replies.
type transport struct {
	next http.RoundTripper
}

func newTransport(config *tls.Config) (http.RoundTripper, func()) {
	pool := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: dialTimeout}).DialContext,
		TLSClientConfig:     config,
		MaxIdleConnsPerHost: 16,
		IdleConnTimeout:     time.Minute,
	}
	return transport{next: pool}, pool.CloseIdleConnections
}

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	observed, isObserved := request.Context().Value(replyKey{}).(*reply)
	if !isObserved {
		observed = &reply{}
	}
	observed.status = 0
	ctx, cancel := context.WithTimeout(request.Context(), requestTimeout)
	defer cancel()
	request = request.WithContext(ctx)
	if isRedirect := request.Response != nil; observed.divert != nil && !isRedirect {
		request.URL = observed.divert(request.URL)
	}
	response, err := t.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	observed.status = response.StatusCode
	if observed.body != nil && request.Method == http.MethodGet && response.StatusCode == http.StatusOK {
		if err := json.Unmarshal(body, observed.body); err != nil {
			return nil, err
		}
	}
	buffered := *response
	buffered.Body = io.NopCloser(bytes.NewReader(body))
	return &buffered, nil
}
