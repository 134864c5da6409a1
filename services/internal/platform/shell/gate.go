package shell

import (
	"context"
	"crypto/subtle"
	"encoding/json"
	"log/slog"
	"net"
	"net/url"
	"slices"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"

	"github.com/serac-lakehouse/serac/services/internal/platform/auth"
	"github.com/serac-lakehouse/serac/services/internal/platform/certs"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// onBehalfOf is the metadata in which the gateway names its HTTP caller. It is read only within the process.
const onBehalfOf = "serac-principal-bin"

// gate finds out who is calling a server. It is set up before the server runs, and only read after.
type gate struct {
	log           *slog.Logger
	authenticator *auth.Authenticator
	// keyring is nil if the listeners speak plain text.
	keyring      *certs.Keyring
	allowedHosts []string
	public       bool
	// onLoopback says that no gRPC listener faces the network.
	onLoopback bool
	localDoor  *LocalDoor
}

func (g *gate) configure(env Env) (err error) {
	access := env.Config.Access
	g.authenticator, g.allowedHosts, g.public = auth.NewAuthenticator(access.Callers, g.log), access.AllowedHosts, env.Public
	if access.TLS.Cert != "" && !env.OneShot {
		g.keyring, err = certs.Open(access.TLS, g.log)
	}
	return err
}

// admit gives a gRPC call its principal.
func (g *gate) admit(ctx context.Context) (context.Context, error) {
	from, _ := peer.FromContext(ctx)
	if isPipe(from.LocalAddr) {
		return admitInProcess(ctx)
	}
	if g.onLoopback {
		if err := g.checkHost(strings.Join(metadata.ValueFromIncomingContext(ctx, ":authority"), "")); err != nil {
			return nil, err
		}
	}
	proof := auth.Proof{Authorization: metadata.ValueFromIncomingContext(ctx, "authorization")}
	if g.localDoor.isAt(from.LocalAddr) {
		return g.admitLocal(ctx, proof)
	}
	method, _ := grpc.Method(ctx)
	if strings.HasPrefix(method, "/grpc.health.v1.Health/") {
		return ctx, nil
	}
	if secured, ok := from.AuthInfo.(credentials.TLSInfo); ok {
		proof.TLS = &secured.State
	}
	principal, err := g.authenticate(ctx, proof, from.Addr.String())
	if err != nil {
		return nil, err
	}
	if !g.public && !strings.HasPrefix(method, "/grpc.reflection.") && !principal.May(auth.Service, "") {
		return nil, fault.New(fault.Denied, "%s lacks the service role, which every call to this address needs", principal.Name).
			WithRemedy("Call the scheduler's address instead.")
	}
	return auth.With(ctx, principal), nil
}

func (g *gate) authenticate(ctx context.Context, proof auth.Proof, from string) (auth.Principal, error) {
	principal, err := g.authenticator.Authenticate(ctx, proof)
	if fault.Is(err, fault.Unauthenticated) {
		g.log.Info("turned a caller away", "from", from, "error", err)
	}
	return principal, err
}

func (g *gate) admitLocal(ctx context.Context, proof auth.Proof) (context.Context, error) {
	if subtle.ConstantTimeCompare([]byte(strings.Join(proof.Authorization, "")), []byte("Bearer "+g.localDoor.Token)) != 1 {
		return nil, fault.New(fault.Unauthenticated, "this address is only for commands that share the server's state directory")
	}
	return auth.With(ctx, auth.Local()), nil
}

func admitInProcess(ctx context.Context) (context.Context, error) {
	named := metadata.ValueFromIncomingContext(ctx, onBehalfOf)
	if len(named) == 0 {
		return auth.With(ctx, auth.Local()), nil
	}
	var principal auth.Principal
	err := json.Unmarshal([]byte(named[0]), &principal)
	return auth.With(ctx, principal), err
}

// delegate calls within the process as the principal of each call's context, and with no other metadata.
type delegate struct{ conn grpc.ClientConnInterface }

func (d delegate) Invoke(ctx context.Context, method string, request, response any, options ...grpc.CallOption) error {
	return d.conn.Invoke(delegated(ctx), method, request, response, options...)
}

func (d delegate) NewStream(ctx context.Context, desc *grpc.StreamDesc, method string, options ...grpc.CallOption) (grpc.ClientStream, error) {
	return d.conn.NewStream(delegated(ctx), desc, method, options...)
}

func delegated(ctx context.Context) context.Context {
	principal, _ := json.Marshal(auth.From(ctx)) // It holds only strings and a time.
	return metadata.NewOutgoingContext(ctx, metadata.Pairs(onBehalfOf, string(principal)))
}

// checkHost guards a loopback listener from a web page whose name has been pointed at 127.0.0.1.
func (g *gate) checkHost(host string) error {
	if auth.IsLoopback(host) || g.allowsHost(host) {
		return nil
	}
	return fault.New(fault.Denied, "this server listens on loopback, and was called as %.100q", host).
		WithRemedy("Call it as localhost or 127.0.0.1. Behind a proxy, list the name in auth.allowed-hosts.")
}

func (g *gate) allowsHost(host string) bool {
	return slices.Contains(g.allowedHosts, strings.ToLower((&url.URL{Host: host}).Hostname()))
}

func isPipe(address net.Addr) bool { return address.Network() == "bufconn" }

func isLoopback(listener net.Listener) bool { return auth.IsLoopback(listener.Addr().String()) }
