package config

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/serac-lakehouse/serac/services/internal/platform/auth"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/redact"
)

const markedToken = "MARKED-0123456789abcdef0123456789abcdef"

func loadAccess(t *testing.T, text string) (Config, error) {
	path := filepath.Join(t.TempDir(), "serac.yaml")
	require.NoError(t, os.WriteFile(path, []byte(strings.ReplaceAll(text, "$T", markedToken)), 0o600))
	settings, err := Load(Options{File: path, CatalogURI: "sqlite:///unused.db"})
	if err == nil {
		err = settings.Access.Check()
	}
	return settings, err
}

func TestEachKindOfCallerGetsItsGrants(t *testing.T) {
	t.Setenv("CI_TOKEN", markedToken+"-ci\n")
	t.Setenv("SERAC_AUTH_SERVICE_TOKEN", markedToken+"-new,"+markedToken+"-next")
	digest := sha256.Sum256([]byte(markedToken))
	settings, err := loadAccess(t, fmt.Sprintf(`
tls: {cert: a.pem, key: a.key, client-ca: ca.pem}
auth:
  service-token: $T-old
  tokens:
    - name: ci
      token: ${CI_TOKEN}
      roles: [viewer, operator: [prod.sales, test]]
    - {name: root, sha256: "%X  -", roles: Admin}
  certificates:
    - {name: "spiffe://lake/trino", roles: {ingest: prod}}
  oidc:
    issuer: https://login.example.com
    audience: serac
    users: [{name: ada, roles: viewer}]
    groups: [{name: sales, roles: [admin: prod.sales]}]
`, digest))
	require.NoError(t, err)
	access := settings.Access
	grants := func(name string, groups ...string) string {
		return fmt.Sprint(access.Principal(auth.Identity{Name: name, Groups: groups}).Grants)
	}
	require.Equal(t, "[{viewer } {operator prod.sales} {operator test}]", grants(access.Tokens[sha256.Sum256([]byte(markedToken+"-ci"))]))
	require.Equal(t, "[{admin }]", grants(access.Tokens[digest]))
	require.Equal(t, "[{ingest prod}]", grants("certificate:spiffe://lake/trino"))
	require.Equal(t, "[{viewer } {admin prod.sales}]", grants("oidc:ada", "sales"))
	require.Equal(t, "[{service }]", grants(access.Tokens[sha256.Sum256([]byte(markedToken+"-next"))]))
	require.Equal(t, "[]", grants("token:withdrawn"))
	require.Equal(t, "[]", grants(""))
	require.Equal(t, markedToken+"-new", access.ServiceToken)
	require.NotContains(t, access.Tokens, sha256.Sum256([]byte(markedToken+"-old")))
}

func TestOnlyAuthenticationWithTLSOrConsentFacesTheNetwork(t *testing.T) {
	for text, want := range map[string]bool{
		"auth:":                                false,
		"auth: {allow-plaintext-tokens: true}": false,
		"tls: {cert: a, key: b}":               false,
		"auth: {service-token: $T}":            false,
		"auth: {service-token: $T, allow-plaintext-tokens: true}": true,
		"auth: {service-token: $T}\ntls: {cert: a, key: b}":       true,
	} {
		settings, err := loadAccess(t, text)
		require.NoError(t, err)
		require.Equal(t, want, settings.Access.Protected(), text)
	}
}

func TestMistakesInAccessNameTheirLineAndNoSecret(t *testing.T) {
	entry := func(text string) string { return "auth:\n  tokens:\n    - " + text }
	for text, want := range map[string]string{
		entry("{name: a, token: MARKED, roles: admin}"):                            "line 3: token: a token is at least 32",
		entry("{name: a, token: '$T $T', roles: admin}"):                           "line 3: token: a token is",
		entry("{name: a, sha256: $T, roles: admin}"):                               "line 3: sha256: the value is not 64",
		entry("{name: a, roles: admin}"):                                           "line 3: each entry of auth.tokens needs either",
		entry("{name: a, token: $T}"):                                              "line 3: each entry of auth.tokens needs a name and roles",
		entry("{name: a, token: $T, role: admin}"):                                 `line 3: unknown key "role"; the nearest is "roles"`,
		entry("{name: a, token:$T, roles: admin}"):                                 "line 3: token needs a space",
		entry("{$T: admin}"):                                                       "line 3: unknown key;",
		entry("$T"):                                                                "line 3: each entry of auth.tokens must hold keys",
		entry("{name: a, token: $T, roles: operater}"):                             `line 3: unknown role; the nearest is "operator"`,
		entry("{name: a, token: $T, roles: []}"):                                   "line 3: roles is empty",
		entry("{name: a, token: $T, roles: {admin: }}"):                            "line 3: a scope of admin",
		entry("{name: a, token: $T, roles: {admin: 'prod.*'}}"):                    "line 3: a scope of admin",
		entry("{name: a, token: $T, roles: {service: prod}}"):                      "line 3: the service role takes no scope",
		entry("&a {name: a, token: $T, roles: admin}\n    - {<<: *a, name: b}"):    "token:a has the same token",
		entry("{name: a, token: $T, roles: admin}\n    - {name: a, roles: admin}"): "line 4: auth.tokens has an entry of this name",
		"auth:\n  tokens: $T":                                                      "line 2: auth.tokens must be a list",
		"auth:\n  token: $T":                                                       `line 2: unknown key "auth.token"; the nearest is "auth.tokens"`,
		"auth:\n  service-token: MARKED":                                           "line 2: auth.service-token: a token is",
		"auth:\n  oidc: {issuer: 'http://login.example.com/$T'}":                   "line 2: auth.oidc.issuer: the value is not an https URL",
		"auth:\n  oidc: {issuer: 'https://login.example.com'}":                     "line 1: auth.oidc needs an issuer and an audience",
		"auth:\n  oidc: {client-secret: MARKED}":                                   "line 1: auth.oidc.client-secret and auth.oidc.scopes need auth.oidc.client-id",
		"auth:\n  oidc: {client-id: serac}":                                        "line 1: auth.oidc needs an issuer and an audience",
		"auth:\n  certificates: [{name: a, roles: admin}]":                         "line 1: auth.certificates needs tls.client-ca",
		"auth:\n  allowed-hosts: [serac.example.com]":                              "line 1: auth.allowed-hosts needs tokens",
		"tls: {cert: a.pem}":                                                       "tls.cert and tls.key need each other",
		"tls: {cert: a.pem, key: a.key, client-ca: ca.pem}":                        "tls.client-ca needs",
	} {
		_, err := loadAccess(t, text)
		require.ErrorContains(t, err, want, text)
		require.Equal(t, fault.Usage, fault.ClassOf(err))
		require.NotContains(t, err.Error()+fault.RemedyOf(err), "MARKED")
	}
}

func TestEverySecretOfTheConfigurationIsKnown(t *testing.T) {
	t.Setenv("AWS_SECRET_ACCESS_KEY", "MARKED-aws")
	settings, err := loadAccess(t, `
catalog:
  rest:
    uri: https://catalog.example.com/api?api_key=MARKED-query
    credential: client-one:MARKED-credential
    token: MARKED-token
    header.Authorization: Bearer MARKED-header
    s3.secret-access-key: MARKED-s3
    s3.session-token: MARKED-session
    adls.sas-token.acct.dfs.core.windows.net: sv=1&sig=MARKED-sas&sp=r
    adls.connection-string: AccountName=acct;AccountKey=MARKED-azure;EndpointSuffix=core.windows.net
    warehouse: analytics
  sql: {uri: "postgresql+psycopg2://serac:MARKED%2Fsql@db.example.com/lake"}
nats: {url: "nats://user:MARKED-nats@a:4222, MARKED-natstoken@b:4222"}
scheduler: {database: "postgres://serac:MARKED/un%parsable@db/serac"}
telemetry: {database: "host=db password='MARKED dsn'"}
auth: {service-token: $T}
webhooks:
  - {url: "https://hooks.example.com/services/MARKED-hook", secret: MARKED-signing-0123456789abcdef0123}
`)
	require.NoError(t, err)
	redactor := redact.New(settings.Secrets())
	for _, secret := range []string{
		"MARKED-aws", "MARKED-query", "MARKED-credential", "MARKED-token", "MARKED-header", "MARKED-s3", "MARKED-session", "MARKED/sql",
		"MARKED%2Fsql", "MARKED-nats", "MARKED-natstoken", "MARKED/un%parsable", "MARKED dsn", markedToken, "/services/MARKED-hook",
		"MARKED-signing-0123456789abcdef0123", "MARKED-sas", "MARKED-azure",
	} {
		require.Equal(t, "saw [redacted].", redactor.String("saw "+secret+"."))
	}
	const harmless = "serac: https://catalog.example.com/api refused client-one in analytics"
	require.Equal(t, harmless, redactor.String(harmless))
}
