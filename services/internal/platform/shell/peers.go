package shell

import (
	"context"
	"net"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/serac-lakehouse/serac/pkg/client"
	"github.com/serac-lakehouse/serac/services/internal/platform/auth"
	"github.com/serac-lakehouse/serac/services/internal/platform/certs"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/redact"
)

// peerCredentials make each connection with the files as they are then.
type peerCredentials struct {
	credentials.TransportCredentials
	keyring *certs.Keyring
}

func (c peerCredentials) ClientHandshake(ctx context.Context, authority string, conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	return credentials.NewTLS(c.keyring.Client()).ClientHandshake(ctx, authority, conn)
}

func (c peerCredentials) Clone() credentials.TransportCredentials { return c }

// peerOptions say how a service proves itself to the others: by the service token, or else by its certificate.
func (env *Env) peerOptions() ([]grpc.DialOption, error) {
	access := env.Config.Access
	options, files := peerChain(env.Redactor), access.TLS
	files.ClientCA = ""
	switch {
	case access.ServiceToken != "":
		// A certificate that is fit only for a server would fail the handshake.
		files.Cert, files.Key = "", ""
		options = append(options, client.WithPlaintextToken(access.ServiceToken))
	case access.Required() && !access.Knows(auth.CertificatePrefix):
		return nil, fault.New(fault.Usage, "the services have no way to prove themselves to each other").
			WithRemedy("Set auth.service-token, or give their certificates the service role in auth.certificates.")
	}
	if access.TLS.Cert == "" && access.TLS.CA == "" {
		return options, env.checkPlaintextPeers()
	}
	keyring, err := certs.Open(files, env.Log)
	return append(options, grpc.WithTransportCredentials(peerCredentials{TransportCredentials: credentials.NewTLS(nil), keyring: keyring})), err
}

func (env *Env) checkPlaintextPeers() error {
	settings := env.Config
	if settings.Access.ServiceToken == "" || settings.Access.AllowPlaintextTokens {
		return nil
	}
	for _, list := range []string{settings.Scheduler.Address, settings.Scanner.Address, settings.Telemetry.Address} {
		for address := range strings.SplitSeq(list, ",") {
			if address = strings.TrimSpace(address); !auth.IsLoopback(address) {
				return fault.New(fault.Usage, "refusing to send the service token to %s in plain text", address).
					WithRemedy("Set tls.ca, or auth.allow-plaintext-tokens: true if a mesh encrypts the network.")
			}
		}
	}
	return nil
}

// peerChain keeps this service's secrets out of its calls, and a peer's refusals from passing for its own.
func peerChain(redactor *redact.Redactor) []grpc.DialOption {
	unary := func(
		ctx context.Context, method string, request, response any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption,
	) error {
		return asOutage(invoke(ctx, method, redactor.Message(request.(proto.Message)), response, conn, options...))
	}
	streaming := func(
		ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, options ...grpc.CallOption,
	) (grpc.ClientStream, error) {
		stream, err := open(ctx, desc, conn, method, options...)
		if err != nil {
			return nil, err
		}
		return peerStream{ClientStream: stream, redactor: redactor}, nil
	}
	return []grpc.DialOption{grpc.WithChainUnaryInterceptor(unary), grpc.WithChainStreamInterceptor(streaming)}
}

type peerStream struct {
	grpc.ClientStream
	redactor *redact.Redactor
}

func (s peerStream) SendMsg(message any) error {
	return s.ClientStream.SendMsg(s.redactor.Message(message.(proto.Message)))
}

func (s peerStream) RecvMsg(message any) error { return asOutage(s.ClientStream.RecvMsg(message)) }

// asOutage spares a user the advice to check their own token, and has work wait until the configuration is mended.
func asOutage(err error) error {
	if code := status.Code(err); code != codes.Unauthenticated && code != codes.PermissionDenied {
		return err
	}
	return fault.New(fault.Transient, "one of Serac's services refuses another: %s", status.Convert(err).Message()).
		WithRemedy("Give them the same auth.service-token, or give their certificates the service role.")
}
