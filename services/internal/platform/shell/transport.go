package shell

import (
	"context"
	"crypto/rand"
	"net"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/serac-lakehouse/serac/pkg/client"
	"github.com/serac-lakehouse/serac/services/internal/platform/auth"
	"github.com/serac-lakehouse/serac/services/internal/platform/certs"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// LocalDoor is a loopback listener in plain text, at which whoever holds its token is the local user.
// It spares commands on the server's own machine a token of their own, and a certificate that names localhost.
type LocalDoor struct {
	net.Listener
	Token string
}

// OpenLocalDoor listens on any free port.
func OpenLocalDoor() (*LocalDoor, error) {
	listener, err := Listen("127.0.0.1:0", false)
	if err != nil {
		return nil, err
	}
	return &LocalDoor{Listener: listener, Token: rand.Text()}, nil
}

func (d *LocalDoor) isAt(address net.Addr) bool {
	return d != nil && d.Addr().String() == address.String()
}

// listenerCredentials speak TLS where the gate has a certificate, and plain text elsewhere.
type listenerCredentials struct {
	credentials.TransportCredentials
	gate *gate
}

func (c listenerCredentials) ServerHandshake(conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	if c.gate.keyring == nil || isPipe(conn.LocalAddr()) || c.gate.localDoor.isAt(conn.LocalAddr()) {
		return c.TransportCredentials.ServerHandshake(conn)
	}
	return credentials.NewTLS(c.gate.keyring.Server("h2")).ServerHandshake(conn)
}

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
	options, files := redacting(env.Redactor), access.TLS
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
