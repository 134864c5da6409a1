package restcatalog

import (
	"cmp"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/wait"
)

const (
	// statusTokenExpired is the protocol's own.
	statusTokenExpired = 419
	maxRetryAfter      = time.Minute
)

// awsThrottling fits the error types by which Glue and S3 Tables throttle, whatever the status.
var awsThrottling = regexp.MustCompile(`Throttl|TooManyRequests|RequestLimitExceeded`)

// refusal is a reply that is no success. The zero value stands for any other error, and for none.
type refusal struct {
	status        int
	kind, message string
	// fromCatalog says that the body was the protocol's, so that the reply is no proxy's.
	fromCatalog bool
	retryAfter  time.Duration
	// tokenDropped says that the next request will have a new token.
	tokenDropped bool
}

func newRefusal(reply *reply) refusal {
	var body struct {
		Error       json.RawMessage
		Message     string
		Description string `json:"error_description"`
	}
	var model struct{ Type, Message string }
	var oauthCode string
	_ = json.Unmarshal(reply.body, &body) // A proxy's page is not worth quoting.
	_ = json.Unmarshal(body.Error, &model)
	_ = json.Unmarshal(body.Error, &oauthCode)
	awsType, _, _ := strings.Cut(reply.header.Get("X-Amzn-Errortype"), ":")
	refused := refusal{
		status: reply.status, kind: cmp.Or(model.Type, oauthCode, awsType), fromCatalog: model.Type != "" || model.Message != "",
		message: fmt.Sprintf("%.600s", cmp.Or(model.Message, body.Description, body.Message)),
	}
	if awsThrottling.MatchString(awsType) {
		refused.kind = awsType
	}
	if target, _, _ := strings.Cut(reply.header.Get("Location"), "?"); target != "" && reply.status/100 == 3 {
		refused.message = "a redirect to " + target
	}
	if refused.isThrottling() || reply.status == http.StatusServiceUnavailable {
		refused.retryAfter = min(wait.RetryAfter(reply.header.Get("Retry-After"), time.Now()), maxRetryAfter)
	}
	return refused
}

func refusalOf(err error) refusal {
	refused, _ := errors.AsType[refusal](err)
	return refused
}

func (r refusal) Error() string {
	text := "HTTP " + strconv.Itoa(r.status)
	for _, detail := range []string{r.kind, r.message} {
		if detail != "" {
			text += ": " + detail
		}
	}
	return text
}

func (r refusal) isThrottling() bool {
	return r.status == http.StatusTooManyRequests || r.retryAfter > 0 || awsThrottling.MatchString(r.kind)
}

func (r refusal) isUnauthenticated() bool {
	return r.status == http.StatusUnauthorized || r.status == statusTokenExpired
}

// isMissing says that the table or namespace is not there. A 404 may also be a proxy's, or be about the warehouse,
// or, as Java's NotFoundException, about the metadata file of a table that exists.
func (r refusal) isMissing() bool {
	return r.status == http.StatusNotFound && r.fromCatalog && r.kind != "NotFoundException" && !strings.Contains(r.kind, "Warehouse")
}

// isConflict knows that Databricks answers a lost race with 400.
func (r refusal) isConflict() bool {
	return r.status == http.StatusConflict ||
		r.status == http.StatusBadRequest && (r.kind == "CommitFailedException" || strings.Contains(r.message, "Commit validation failed"))
}

func (r refusal) classed() error {
	switch {
	case r.isThrottling():
		return fault.New(fault.Transient, "%w", r).WithRemedy("Set or lower the catalog's max-requests-per-second.")
	case r.tokenDropped:
		return fault.New(fault.Transient, "%w", r)
	case r.isUnauthenticated(), r.status == http.StatusForbidden:
		return r.denial()
	case r.status == http.StatusMethodNotAllowed, r.status == http.StatusNotAcceptable, r.status == http.StatusNotImplemented:
		return fault.New(fault.Unsupported, "%w", r)
	case r.status == http.StatusRequestTimeout, r.status >= http.StatusInternalServerError:
		return fault.New(fault.Transient, "%w", r).WithRemedy("Check the catalog's uri, and that the catalog is up.")
	case r.status/100 == 3:
		return fault.New(fault.Failed, "%w", r).WithRemedy("Serac follows no redirect. Set the catalog's uri to its final address.")
	default:
		return fault.New(fault.Failed, "%w", r)
	}
}

func (r refusal) denial() error {
	return fault.New(fault.Failed, "%w", r).WithRemedy("Check the catalog's token or credential, and what it is granted.")
}

// unreachable classes the error of a request that got no whole reply.
func unreachable(err error) error {
	if _, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err); isUntrusted {
		return fault.New(fault.Failed, "%w", err).WithRemedy("Check the catalog's uri, or set its ssl.cabundle to a PEM file with the server's authority.")
	}
	return fault.New(fault.Transient, "%w", err).WithRemedy("Check the catalog's uri, and that the catalog is up.")
}
