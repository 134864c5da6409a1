package config

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
)

// completeCatalogs adds the catalog of --catalog-uri, or turns to PyIceberg's settings if Serac was given none.
// Catalogs that were given are the only ones: PyIceberg's variables may amend them, but never widen a run.
func (c *Config) completeCatalogs(catalogURI string) error {
	name, uri := splitCatalogURI(catalogURI)
	if uri != "" && c.Catalogs[name] == nil {
		c.Catalogs[name] = map[string]string{}
	}
	noneGiven := len(c.Catalogs) == 0
	if noneGiven {
		if err := c.readPyIcebergFile(); err != nil {
			return err
		}
	}
	c.applyPyIcebergVariables(noneGiven)
	if uri != "" {
		c.Catalogs[name]["uri"] = uri
	}
	for _, name := range slices.Sorted(maps.Keys(c.Catalogs)) {
		if err := cmp.Or(settleType(name, c.Catalogs[name]), settleFlags(name, c.Catalogs[name])); err != nil {
			return err
		}
		// Names, matches and the scopes of roles could not tell the one from a namespace of the other.
		for other := range c.Catalogs {
			if strings.HasPrefix(other, name+".") {
				return fault.New(fault.Usage, "the catalog %q reads as a namespace of the catalog %q", other, name).WithRemedy("Rename one of them.")
			}
		}
	}
	return nil
}

var namedURI = regexp.MustCompile(`^([\w-]+)=(.+)$`)

func splitCatalogURI(text string) (name, uri string) {
	if parts := namedURI.FindStringSubmatch(text); parts != nil {
		return parts[1], parts[2]
	}
	return "default", text
}

// readPyIcebergFile takes the catalogs of the first .pyiceberg.yaml that has any, in PyIceberg's order of search.
func (c *Config) readPyIcebergFile() error {
	home, _ := os.UserHomeDir() // No home is one place fewer to look.
	for _, dir := range []string{os.Getenv("PYICEBERG_HOME"), home, "."} {
		path := filepath.Join(dir, pyIcebergFileName)
		if info, err := os.Stat(path); dir == "" || err != nil || info.IsDir() {
			continue
		}
		if err := (file{path: path, catalogsOnly: true}).readInto(c); err != nil || len(c.Catalogs) > 0 {
			return err
		}
	}
	return nil
}

// applyPyIcebergVariables lets PYICEBERG_CATALOG__LAKE__S3__ACCESS_KEY_ID set s3.access-key-id of catalog "lake".
func (c *Config) applyPyIcebergVariables(mayAddCatalogs bool) {
	for _, variable := range os.Environ() {
		variableName, value, _ := strings.Cut(variable, "=")
		path, isCatalogs := strings.CutPrefix(strings.ToLower(variableName), "pyiceberg_catalog__")
		name, key, hasKey := strings.Cut(path, "__")
		if !isCatalogs || !hasKey {
			continue
		}
		name = strings.ReplaceAll(name, "_", "-")
		properties := c.catalogOfVariable(name)
		if properties == nil && mayAddCatalogs {
			properties = map[string]string{}
			c.Catalogs[name] = properties
		}
		if properties != nil {
			properties[strings.NewReplacer("__", ".", "_", "-").Replace(key)] = value
		}
	}
}

// catalogOfVariable allows for a variable's name having no case, and no dash.
func (c *Config) catalogOfVariable(name string) map[string]string {
	if exact := c.Catalogs[name]; exact != nil {
		return exact
	}
	for _, known := range slices.Sorted(maps.Keys(c.Catalogs)) {
		if strings.EqualFold(strings.ReplaceAll(known, "_", "-"), name) {
			return c.Catalogs[known]
		}
	}
	return nil
}

// checkCatalogNames catches a mistyped name, which would leave a catalog without its limit, or its switch on.
// A fleet's scheduler may be told of no catalog.
func (c *Config) checkCatalogNames() error {
	sections := map[string]string{}
	for catalog := range c.Limits.Catalogs {
		sections[catalog] = catalogLimits
	}
	for key := range c.Switches.Catalogs {
		sections[key.Catalog] = catalogSwitches
	}
	for catalog, section := range sections {
		if len(c.Catalogs) > 0 && c.Catalogs[catalog] == nil {
			return fault.New(fault.Usage, "%s%s names no configured catalog; the nearest is %q",
				section, catalog, words.Nearest(catalog, slices.Sorted(maps.Keys(c.Catalogs))))
		}
	}
	return nil
}

// javaTypes gives Serac's type for Java's type or catalog-impl.
var javaTypes = map[string]string{
	"jdbc":                                    "sql",
	"org.apache.iceberg.jdbc.JdbcCatalog":     "sql",
	"org.apache.iceberg.hive.HiveCatalog":     "hive",
	"org.apache.iceberg.rest.RESTCatalog":     "rest",
	"org.apache.iceberg.aws.glue.GlueCatalog": "glue",
}

// settleType infers a missing type from the URI, as PyIceberg does.
func settleType(name string, properties map[string]string) error {
	uri := strings.TrimPrefix(properties["uri"], "jdbc:")
	switch {
	case properties["type"] != "":
		kind := strings.ToLower(properties["type"])
		properties["type"] = cmp.Or(javaTypes[kind], kind)
	case javaTypes[properties["catalog-impl"]] != "":
		properties["type"] = javaTypes[properties["catalog-impl"]]
	case strings.HasPrefix(uri, "http"):
		properties["type"] = "rest"
	case strings.HasPrefix(uri, "thrift"):
		properties["type"] = "hive"
	case strings.HasPrefix(uri, "sqlite"), strings.HasPrefix(uri, "postgres"), strings.HasPrefix(uri, "mysql"), strings.HasPrefix(uri, "mariadb"):
		properties["type"] = "sql"
	default:
		return fault.New(fault.Usage, "catalog %q has no type, and no uri that tells it", name).
			WithRemedy("Give it a uri that starts with https://, http://, thrift://, sqlite:///, postgresql:// or mysql://, or the type glue.")
	}
	return nil
}

// flagProperties are the catalog properties that are true or false.
var flagProperties = []string{
	"adls.anon", "gcs.no-auth", "gcs.requester-pays", "glue.lakeformation-enabled", "glue.skip-archive",
	"hive.kerberos-authentication", "hive.metastore.sasl.enabled", "hive.metastore.use.ssl", "iceberg.engine.hive.lock-enabled",
	"polaris-policies", "rest.sigv4-enabled",
	"s3.anonymous", "s3.delete-enabled", "s3.force-virtual-addressing", "s3.path-style-access", "s3.remote-signing-enabled",
}

// settleFlags spells each flag as Java does. Catalogs and storage read only that, and would pass over s3.delete-enabled: no.
func settleFlags(name string, properties map[string]string) error {
	for _, key := range flagProperties {
		text := strings.TrimSpace(properties[key])
		if text == "" {
			continue
		}
		pyIceberg := map[string]string{"t": "true", "y": "true", "f": "false", "n": "false"}
		flag, err := parseFlagText(cmp.Or(pyIceberg[strings.ToLower(text)], text))
		if err != nil {
			return fault.New(fault.Usage, "%s of the catalog %q must be true or false", key, name)
		}
		properties[key] = flag
	}
	return nil
}
