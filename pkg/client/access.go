package client

import (
	"context"
	"crypto/tls"
	"net/netip"
	"net/url"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"
)

// WithTLS encrypts the connection. A nil configuration trusts the system's authorities;
// one with Certificates also proves who the caller is.
func WithTLS(config *tls.Config) grpc.DialOption {
	return grpc.WithTransportCredentials(credentials.NewTLS(config))
}

// WithToken presents a static or OIDC token. A call fails rather than send it to another machine without TLS.
func WithToken(token string) grpc.DialOption {
	return grpc.WithPerRPCCredentials(bearer{token: token})
}

// WithPlaintextToken is WithToken for a network that something else encrypts, such as a service mesh.
func WithPlaintextToken(token string) grpc.DialOption {
	return grpc.WithPerRPCCredentials(bearer{token: token, anywhere: true})
}

type bearer struct {
	token    string
	anywhere bool
}

// RequireTransportSecurity leaves the decision to each call, which knows its host.
func (bearer) RequireTransportSecurity() bool { return false }

func (b bearer) GetRequestMetadata(ctx context.Context, uris ...string) (map[string]string, error) {
	call, _ := credentials.RequestInfoFromContext(ctx)
	if !b.anywhere && credentials.CheckSecurityLevel(call.AuthInfo, credentials.PrivacyAndIntegrity) != nil && !isLoopback(uris[0]) {
		return nil, status.Error(codes.Unauthenticated, "refusing to send a token to another machine without TLS")
	}
	return map[string]string{"authorization": "Bearer " + b.token}, nil
}

func isLoopback(uri string) bool {
	parsed, err := url.Parse(uri)
	if err != nil {
		return false
	}
	address, err := netip.ParseAddr(parsed.Hostname())
	return strings.EqualFold(parsed.Hostname(), "localhost") || err == nil && address.IsLoopback()
}
