package sqlcatalog

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"database/sql"
	"fmt"
	"maps"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/serac-lakehouse/serac/services/internal/platform/certs"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// The column's collation may take two locations for one, and its character set may not be the connection's.
const sameLocationInMySQL = `CAST(CONVERT(metadata_location USING utf8mb4) AS BINARY) = CAST(? AS BINARY)`

func openMySQL(uri string) (*sql.DB, error) {
	config, err := mysqlConfig(uri)
	if err != nil {
		return nil, err
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}

func mysqlConfig(uri string) (*mysql.Config, error) {
	address, err := url.Parse(uri)
	if err != nil || len(address.Path) < 2 || strings.Contains(address.Host, ",") || spillsPassword(strings.TrimPrefix(uri, "mysql:"), "/") {
		return nil, malformed("mysql")
	}
	query, err := url.ParseQuery(address.RawQuery)
	if err != nil {
		return nil, malformed("mysql")
	}
	// Each driver spells them in its own way: ssl_ca, ssl-mode, sslMode.
	options := mysqlOptions{}
	for key := range query {
		options[strings.ToLower(strings.NewReplacer("_", "", "-", "").Replace(key))] = query.Get(key)
	}
	config := mysql.NewConfig()
	password, _ := address.User.Password()
	config.User, config.Passwd = cmp.Or(address.User.Username(), options["user"]), cmp.Or(password, options["password"])
	config.DBName = address.Path[1:]
	host := cmp.Or(address.Hostname(), "localhost")
	config.Net, config.Addr = "tcp", net.JoinHostPort(host, cmp.Or(address.Port(), "3306"))
	if socket := options["unixsocket"]; socket != "" {
		config.Net, config.Addr = "unix", socket
	}
	config.Timeout, config.ReadTimeout, config.WriteTimeout = connectTimeout, answerTimeout, answerTimeout
	config.Logger = &mysql.NopLogger{}
	config.ClientFoundRows = true
	// A server's defaults could leave the swap uncommitted, or cut a long location short with only a warning.
	config.Params = map[string]string{"autocommit": "1", "sql_mode": "'STRICT_ALL_TABLES'"}
	if err := config.Apply(mysql.Charset("utf8mb4", "")); err != nil {
		return nil, err
	}
	return config, options.secure(config, host)
}

// mysqlOptions are a URI's parameters, by names in lower case and without separators.
type mysqlOptions map[string]string

var (
	aboutTLS = regexp.MustCompile(`ssl|tls|cert|store`)
	knownTLS = []string{
		"sslmode", "sslca", "sslcert", "sslkey", "ssldisabled", "sslverifycert", "sslverifyidentity", "sslcheckhostname",
		"usessl", "requiressl", "verifyservercertificate",
	}
)

func (o mysqlOptions) isOn(key string) bool {
	return slices.Contains([]string{"true", "1", "yes", "on"}, strings.ToLower(o[key]))
}

func (o mysqlOptions) isOff(key string) bool {
	return slices.Contains([]string{"false", "0", "no", "off"}, strings.ToLower(o[key]))
}

// tlsMode gives what PyMySQL's and Connector/J's switches come to, in the words of MySQL's --ssl-mode.
func (o mysqlOptions) tlsMode() string {
	switch {
	case o["sslmode"] != "":
		return strings.ToUpper(strings.ReplaceAll(o["sslmode"], "-", "_"))
	case o.isOn("ssldisabled"), o.isOff("usessl"):
		return "DISABLED"
	case o.isOn("sslverifyidentity"), o.isOn("sslcheckhostname"),
		o["sslca"] != "" && !o.isOff("sslverifyidentity") && !o.isOff("sslcheckhostname"):
		return "VERIFY_IDENTITY"
	case o["sslca"] != "", o.isOn("sslverifycert"), o.isOn("verifyservercertificate"):
		return "VERIFY_CA"
	case o["sslcert"] != "", o.isOn("usessl"), o.isOn("requiressl"):
		return "REQUIRED"
	default:
		return "PREFERRED"
	}
}

func (o mysqlOptions) secure(config *mysql.Config, host string) error {
	// To pass over one of these would be to connect with less protection than was asked for.
	for _, key := range slices.Sorted(maps.Keys(o)) {
		if aboutTLS.MatchString(key) && !slices.Contains(knownTLS, key) {
			return fault.New(fault.Usage, "Serac does not know the option %q in the catalog's uri", key).
				WithRemedy("Set up TLS with ssl_mode, and with PEM files in ssl_ca, ssl_cert and ssl_key.")
		}
	}
	mode := o.tlsMode()
	if mode == "DISABLED" || mode == "DISABLE" {
		return nil
	}
	secure, err := certs.Client(certs.Files{CA: o["sslca"], Cert: o["sslcert"], Key: o["sslkey"]})
	if err != nil {
		return fmt.Errorf("the catalog's ssl_ca, ssl_cert or ssl_key: %w", err)
	}
	secure.ServerName = host
	switch mode {
	case "PREFERRED", "REQUIRED", "TRUST":
		secure.InsecureSkipVerify, config.AllowFallbackToPlaintext = true, mode == "PREFERRED"
	case "VERIFY_CA":
		secure.InsecureSkipVerify, secure.VerifyConnection = true, signedBy(secure.RootCAs)
	case "VERIFY_IDENTITY", "VERIFY_FULL":
	default:
		return fault.New(fault.Usage, "the ssl_mode in the catalog's uri is %q", mode).
			WithRemedy("Make it DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY.")
	}
	config.TLS = secure
	return nil
}

// signedBy checks the server's chain and not its name, which the certificates that MySQL makes for itself lack.
func signedBy(authorities *x509.CertPool) func(tls.ConnectionState) error {
	return func(state tls.ConnectionState) error {
		intermediates := x509.NewCertPool()
		for _, certificate := range state.PeerCertificates[1:] {
			intermediates.AddCert(certificate)
		}
		_, err := state.PeerCertificates[0].Verify(x509.VerifyOptions{Roots: authorities, Intermediates: intermediates})
		return err
	}
}
