package hivecatalog

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/serac-lakehouse/serac/services/internal/platform/certs"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// settings have Java's defaults.
type settings struct {
	addresses []string
	tls       *tls.Config
	// user and groups are who Serac says it is. The metastore takes its word.
	user   string
	groups []string

	locks                          bool
	lockTimeout, heartbeatInterval time.Duration
	maxParameterSize               int
}

func readSettings(given map[string]string) (settings, error) {
	p := newProperties(given)
	s := settings{
		locks:             p.flag("iceberg.engine.hive.lock-enabled", true),
		lockTimeout:       time.Duration(p.number("iceberg.hive.lock-timeout-ms", 180_000, 1)) * time.Millisecond,
		heartbeatInterval: time.Duration(p.number("iceberg.hive.lock-heartbeat-interval-ms", 60_000, 1)) * time.Millisecond,
		maxParameterSize:  p.number("iceberg.hive.table-property-max-size", 32_672, 0),
	}
	if user, groups, hasGroups := strings.Cut(p.texts["ugi"], ":"); hasGroups {
		s.user, s.groups = user, strings.Split(groups, ",")
	} else {
		s.user = user
	}
	p.refuseUnsupported()
	s.addresses = p.addresses()
	if p.flag("hive.metastore.use.ssl", false) {
		s.tls = p.tls()
	}
	return s, p.err
}

// properties keeps the first error. Its keys are in lower case, and lack the "hadoop." that Spark puts before Hive's.
type properties struct {
	texts map[string]string
	err   error
}

func newProperties(given map[string]string) *properties {
	p := &properties{texts: map[string]string{}}
	for key, value := range given {
		p.texts[strings.TrimPrefix(strings.ToLower(key), "hadoop.")] = value
	}
	return p
}

func (p *properties) fail(err error) { p.err = cmp.Or(p.err, err) }

func (p *properties) flag(key string, standard bool) bool {
	value, err := strconv.ParseBool(cmp.Or(p.texts[key], strconv.FormatBool(standard)))
	if err != nil {
		p.fail(fault.New(fault.Usage, "the catalog's %s is %q, and must be true or false", key, p.texts[key]))
	}
	return value
}

func (p *properties) number(key string, standard, least int) int {
	value, err := strconv.ParseInt(cmp.Or(p.texts[key], strconv.Itoa(standard)), 10, 32)
	if err != nil || int(value) < least {
		p.fail(fault.New(fault.Usage, "the catalog's %s is %q, and must be a whole number, %d or more", key, p.texts[key], least))
	}
	return int(value)
}

func (p *properties) refuseUnsupported() {
	const remedy = "Serve the metastore's tables through an Iceberg REST catalog, and give Serac that."
	for _, unsupported := range []struct{ key, feature string }{
		{"hive.kerberos-authentication", "Kerberos"},
		{"hive.metastore.sasl.enabled", "Kerberos"},
		{"hive.metastore.thrift.framed.transport.enabled", "Thrift's framed transport"},
		{"hive.metastore.thrift.compact.protocol.enabled", "Thrift's compact protocol"},
	} {
		if p.flag(unsupported.key, false) {
			p.fail(fault.New(fault.Usage, "the catalog sets %s, and Serac does not support %s", unsupported.key, unsupported.feature).WithRemedy(remedy))
		}
	}
	if name := p.texts["metastore.catalog.default"]; name != "" && name != "hive" {
		p.fail(fault.New(fault.Usage, "the catalog's metastore.catalog.default is %q, and Serac reads only a metastore's default catalog", name).WithRemedy(remedy))
	}
}

func (p *properties) addresses() (addresses []string) {
	for uri := range strings.SplitSeq(cmp.Or(p.texts["uri"], p.texts["hive.metastore.uris"]), ",") {
		address, err := url.Parse(strings.TrimSpace(uri))
		if err != nil || address.Scheme != "thrift" || address.Hostname() == "" {
			p.fail(fault.New(fault.Usage, "a Hive catalog's uri must be thrift://host:port, or several with commas between them"))
			return nil
		}
		addresses = append(addresses, net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), "9083")))
	}
	return addresses
}

func (p *properties) tls() *tls.Config {
	config, err := certs.Client(certs.Files{CA: p.texts["ssl.cabundle"], Cert: p.texts["ssl.client.cert"], Key: p.texts["ssl.client.key"]})
	if err != nil {
		p.fail(fmt.Errorf("the catalog's ssl.cabundle, ssl.client.cert or ssl.client.key: %w", err))
	}
	return config
}
