package command

import (
	"cmp"
	"errors"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/pflag"
	"google.golang.org/grpc"

	"github.com/serac-lakehouse/serac/pkg/client"
	"github.com/serac-lakehouse/serac/services/internal/platform/auth"
	"github.com/serac-lakehouse/serac/services/internal/platform/certs"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// accessFlags say how to prove who is calling --server. No flag takes a token, as other users can see a command line.
type accessFlags struct {
	tokenFile      string
	tls            certs.Files
	allowPlaintext bool
}

func (a *app) addConnectFlags(flags *pflag.FlagSet) {
	flags.StringVar(&a.access.tokenFile, "token-file", "", "send the server the token in `FILE` (default $SERAC_TOKEN)")
	flags.StringVar(&a.access.tls.CA, "tls-ca", "", "trust the server if the CA in `FILE` vouches for it")
	flags.StringVar(&a.access.tls.Cert, "tls-cert", "", "show the server the certificate in `FILE`")
	flags.StringVar(&a.access.tls.Key, "tls-key", "", "read that certificate's key from `FILE`")
	flags.BoolVar(&a.access.allowPlaintext, "allow-plaintext-token", false, "send the token without TLS, as within a mesh")
}

func (f accessFlags) dial(server string) (*client.Client, error) {
	address, wantsTLS, err := parseServer(server)
	if err != nil {
		return nil, err
	}
	var options []grpc.DialOption
	if wantsTLS = wantsTLS || f.tls != (certs.Files{}); wantsTLS {
		option, err := f.tlsOption()
		if err != nil {
			return nil, err
		}
		options = append(options, option)
	}
	switch token, err := f.token(); {
	case err != nil:
		return nil, err
	case token == "":
	case f.allowPlaintext:
		options = append(options, client.WithPlaintextToken(token))
	case wantsTLS || auth.IsLoopback(address):
		options = append(options, client.WithToken(token))
	default:
		return nil, fault.New(fault.Usage, "refusing to send a token to %s in plain text", address).
			WithRemedy("Write the server as tls://%s, or add --allow-plaintext-token if a mesh encrypts the network.", address)
	}
	api, err := client.Dial(address, options...)
	if err != nil {
		return nil, fault.New(fault.Usage, "--server: %w", err)
	}
	return api, nil
}

// parseServer does not quote a server that it refuses, which may hold a password.
func parseServer(server string) (address string, wantsTLS bool, err error) {
	scheme, address, hasScheme := strings.Cut(server, "://")
	if !hasScheme {
		address = server
	}
	address, wantsTLS = strings.TrimSuffix(address, "/"), hasScheme && (scheme == "tls" || scheme == "https")
	if address == "" || strings.ContainsAny(address, "/@") || hasScheme && !wantsTLS {
		return "", false, fault.New(fault.Usage, "--server is not a gRPC address").WithRemedy("Write it as HOST:PORT, or as tls://HOST:PORT.")
	}
	return address, wantsTLS, nil
}

func (f accessFlags) tlsOption() (grpc.DialOption, error) {
	files := certs.Files{
		CA:   cmp.Or(f.tls.CA, os.Getenv("SERAC_TLS_CA")),
		Cert: cmp.Or(f.tls.Cert, os.Getenv("SERAC_TLS_CERT")), Key: cmp.Or(f.tls.Key, os.Getenv("SERAC_TLS_KEY")),
	}
	if (files.Cert == "") != (files.Key == "") {
		return nil, fault.New(fault.Usage, "--tls-cert and --tls-key need each other")
	}
	keyring, err := certs.Open(files, slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, err
	}
	return client.WithTLS(keyring.Client()), nil
}

func (f accessFlags) token() (string, error) {
	source, token := "SERAC_TOKEN", os.Getenv("SERAC_TOKEN")
	if f.tokenFile != "" {
		content, err := os.ReadFile(f.tokenFile)
		if err != nil {
			// The path goes unquoted, as it may be the token itself.
			return "", fault.New(fault.Usage, "cannot read --token-file: %w", errors.Unwrap(err))
		}
		source, token = "--token-file", strings.TrimPrefix(string(content), "\uFEFF")
	}
	token = strings.TrimSpace(token)
	if token == "" && f.tokenFile != "" || strings.ContainsFunc(token, func(char rune) bool { return char <= ' ' || char > '~' }) {
		return "", fault.New(fault.Usage, "%s must hold one token, and nothing else", source)
	}
	return token, nil
}
