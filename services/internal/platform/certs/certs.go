// Package certs makes TLS configurations from PEM files, and follows the files as they are renewed.
package certs

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// Files are paths, any of which may be empty.
type Files struct {
	Cert, Key string
	// CA vouches for servers. Without it, the system's authorities do.
	CA string
	// ClientCA vouches for clients. Without it, none is asked for a certificate.
	ClientCA string
}

// Keyring holds what the files last held that made sense.
type Keyring struct {
	files Files
	log   *slog.Logger

	mutex sync.Mutex
	// seen is what the files held at the last look, sense or not.
	seen contents
	keys keys
}

type contents struct{ cert, key, ca, clientCA []byte }

type keys struct {
	own              []tls.Certificate
	servers, clients *x509.CertPool
}

// Open reads the files.
func Open(files Files, log *slog.Logger) (*Keyring, error) {
	keyring := &Keyring{files: files, log: log}
	var err error
	if keyring.seen, err = files.read(); err == nil {
		keyring.keys, err = files.parse(keyring.seen)
	}
	if err != nil {
		return nil, fault.New(fault.Usage, "TLS: %w", err).WithRemedy("Name PEM files, with a key that is not encrypted.")
	}
	return keyring, nil
}

// Client returns the configuration for every connection to one server, with the certificate as it is at each.
// Without a Key, that is in the certificate's file.
func Client(files Files) (*tls.Config, error) {
	files.Key = cmp.Or(files.Key, files.Cert)
	keyring, err := Open(files, slog.Default())
	if err != nil {
		return nil, err
	}
	config := keyring.Client()
	if files.Cert != "" {
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &keyring.current().own[0], nil }
	}
	return config, nil
}

// Server returns the configuration of a listener that speaks the protocols, such as "h2".
func (k *Keyring) Server(protocols ...string) *tls.Config {
	return &tls.Config{NextProtos: protocols, GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		now := k.current()
		config := &tls.Config{Certificates: now.own, ClientCAs: now.clients, NextProtos: protocols}
		if now.clients != nil {
			// Callers with tokens, and health checks, have no certificate.
			config.ClientAuth = tls.VerifyClientCertIfGiven
		}
		return config, nil
	}}
}

// Client returns the configuration for one connection.
func (k *Keyring) Client() *tls.Config {
	now := k.current()
	return &tls.Config{Certificates: now.own, RootCAs: now.servers}
}

// current looks at the files for each handshake, which costs far more than reading them.
// Halfway through a renewal the key does not fit the certificate, and the old pair goes on serving.
func (k *Keyring) current() keys {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	found, err := k.files.read()
	if slices.EqualFunc(found.all(), k.seen.all(), bytes.Equal) {
		return k.keys
	}
	k.seen = found
	var renewed keys
	if err == nil {
		renewed, err = k.files.parse(found)
	}
	if err != nil {
		k.log.Warn("the TLS files have changed and cannot be used, so the old ones stay in force", "error", err)
		return k.keys
	}
	k.keys = renewed
	return renewed
}

func (c contents) all() [][]byte { return [][]byte{c.cert, c.key, c.ca, c.clientCA} }

func (f Files) read() (found contents, err error) {
	read := func(what, path string) []byte {
		if path == "" {
			return nil
		}
		content, failure := os.ReadFile(path)
		if failure != nil && err == nil {
			// The path goes unquoted, as it may be the key itself, pasted in its place.
			err = fmt.Errorf("cannot read the file of the %s: %w", what, errors.Unwrap(failure))
		}
		return content
	}
	found = contents{read("certificate", f.Cert), read("key", f.Key), read("CA", f.CA), read("client CA", f.ClientCA)}
	return found, err
}

func (f Files) parse(found contents) (parsed keys, err error) {
	if f.Cert != "" {
		pair, err := tls.X509KeyPair(found.cert, found.key)
		if err != nil {
			return keys{}, fmt.Errorf("%s and %s are no certificate and key: %w", f.Cert, f.Key, err)
		}
		parsed.own = []tls.Certificate{pair}
	}
	if parsed.servers, err = authorities(f.CA, found.ca); err == nil {
		parsed.clients, err = authorities(f.ClientCA, found.clientCA)
	}
	return parsed, err
}

func authorities(path string, content []byte) (*x509.CertPool, error) {
	if path == "" {
		return nil, nil
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(content) {
		return nil, fmt.Errorf("%s holds no certificate", path)
	}
	return pool, nil
}
