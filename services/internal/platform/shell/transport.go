package shell

import (
	"crypto/rand"
	"net"

	"google.golang.org/grpc/credentials"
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
