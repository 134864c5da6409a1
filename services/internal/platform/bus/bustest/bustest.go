// Package bustest runs a NATS server on loopback for a test.
package bustest

import (
	"net"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/require"
)

// Server keeps its address when it is stopped and started again, and nothing else.
type Server struct {
	t       testing.TB
	port    int
	running *server.Server
}

// New starts a server that lasts as long as the test.
func New(t testing.TB) *Server {
	s := &Server{t: t, port: server.RANDOM_PORT}
	s.Start()
	s.port = s.running.Addr().(*net.TCPAddr).Port
	return s
}

// URL is where clients connect.
func (s *Server) URL() string { return s.running.ClientURL() }

// Start brings a stopped server back, without streams or messages.
func (s *Server) Start() {
	s.t.Helper()
	running, err := server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: s.port, JetStream: true, StoreDir: s.t.TempDir(), NoSigs: true, NoLog: true,
	})
	require.NoError(s.t, err)
	s.running = running
	s.t.Cleanup(s.Stop)
	running.Start()
	require.True(s.t, running.ReadyForConnections(30*time.Second), "NATS did not start")
}

// Stop drops every connection.
func (s *Server) Stop() {
	s.running.Shutdown()
	s.running.WaitForShutdown()
}
