// Package certstest is a certificate authority for tests.
package certstest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/serac-lakehouse/serac/services/internal/platform/certs"
)

// Authority signs certificates.
type Authority struct {
	// File holds its own certificate.
	File string

	t           *testing.T
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

// New returns an authority that nothing trusts yet.
func New(t *testing.T) *Authority {
	authority := &Authority{t: t}
	authority.certificate = &x509.Certificate{
		Subject: pkix.Name{CommonName: "authority"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	var files certs.Files
	files, authority.key = authority.sign(authority.certificate)
	authority.File = files.Cert
	return authority
}

// Issue returns the files of a certificate for a host's name or a URI, and for 127.0.0.1, with the authority as their CA.
// With no usages it is fit for servers and clients alike.
func (a *Authority) Issue(name string, usages ...x509.ExtKeyUsage) certs.Files {
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, ExtKeyUsage: usages}
	if uri, err := url.Parse(name); err == nil && strings.Contains(name, "://") {
		template.URIs = []*url.URL{uri}
	} else {
		template.DNSNames = []string{name}
	}
	files, _ := a.sign(template)
	return files
}

func (a *Authority) sign(template *x509.Certificate) (certs.Files, *ecdsa.PrivateKey) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(a.t, err)
	signer := a.key
	if template.IsCA {
		signer = key
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	certificate, err := x509.CreateCertificate(rand.Reader, template, a.certificate, key.Public(), signer)
	require.NoError(a.t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(a.t, err)
	return certs.Files{Cert: a.write("CERTIFICATE", certificate), Key: a.write("PRIVATE KEY", private), CA: a.File}, key
}

func (a *Authority) write(kind string, content []byte) (path string) {
	path = filepath.Join(a.t.TempDir(), "tls.pem")
	require.NoError(a.t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: content}), 0o600))
	return path
}
