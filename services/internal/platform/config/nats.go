package config

import (
	"errors"
	"strings"

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

// maxReplicas is JetStream's limit.
const maxReplicas = 5

// NATS locates the message bus of a fleet, and says how to prove who we are to it.
type NATS struct {
	// URL lists the servers, between commas.
	URL string
	// At most one kind of credential is set.
	CredentialsFile, NKeyFile string
	User, Password            string
	Token                     string
	// CA, Cert and Key are the paths of PEM files.
	CA, Cert, Key string
	// Replicas is how many servers hold each stream, at least.
	Replicas int
}

func (n *NATS) setters() map[string]setter {
	return map[string]setter{
		"nats.url":              into(&n.URL, parseText),
		"nats.credentials-file": into(&n.CredentialsFile, parsePath),
		"nats.nkey-file":        into(&n.NKeyFile, parsePath),
		"nats.user":             into(&n.User, parseText),
		"nats.password":         into(&n.Password, parseText),
		"nats.token":            into(&n.Token, parseText),
		"nats.tls.ca":           into(&n.CA, parsePath),
		"nats.tls.cert":         into(&n.Cert, parsePath),
		"nats.tls.key":          into(&n.Key, parsePath),
		"nats.replicas":         into(&n.Replicas, parseReplicas),
	}
}

func parseReplicas(value string) (int, error) {
	replicas, err := policy.ParseCount(value)
	if err == nil && replicas > maxReplicas {
		err = errors.New("JetStream allows 5 replicas at most")
	}
	return replicas, err
}

func (n *NATS) check() error {
	var kinds []string
	for _, kind := range [][2]string{
		{"nats.credentials-file", n.CredentialsFile}, {"nats.nkey-file", n.NKeyFile}, {"nats.user", n.User}, {"nats.token", n.Token},
	} {
		if kind[1] != "" {
			kinds = append(kinds, kind[0])
		}
	}
	switch {
	case len(kinds) > 1:
		return fault.New(fault.Usage, "%s are set, and NATS takes one kind of credential", strings.Join(kinds, " and ")).WithRemedy("Keep one.")
	case n.Password != "" && n.User == "":
		return fault.New(fault.Usage, "nats.password is set without nats.user")
	case (n.Cert == "") != (n.Key == ""):
		return fault.New(fault.Usage, "nats.tls.cert and nats.tls.key must be set together")
	}
	return nil
}

func (n *NATS) secrets() []string {
	secrets := []string{n.Password, n.Token}
	for _, server := range splitList(n.URL) {
		// NATS takes a URL with no scheme, and a token in place of a user.
		if !strings.Contains(server, "://") {
			server = "nats://" + server
		}
		if user := urlUser.FindStringSubmatch(server); user != nil && !strings.Contains(user[1], ":") {
			secrets = append(secrets, user[1])
		}
		secrets = append(secrets, secretsInURL(server)...)
	}
	return secrets
}
