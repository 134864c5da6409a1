package restcatalog

import (
	"net/url"
	"slices"
	"strings"

	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
)

const (
	commitEndpoint = "POST /v1/{prefix}/namespaces/{namespace}/tables/{table}"
	s3Tables       = "Amazon S3 Tables"
)

// limitsOf tells the product by what sets it apart. One that it does not know is taken at its word.
func limitsOf(base *url.URL, properties map[string]string, endpoints []string) (limits catalog.Limits) {
	switch service := properties["rest.signing-name"]; {
	case properties["nessie.is-nessie-catalog"] != "":
		limits = catalog.Limits{Product: "Nessie", Branches: true}
	case service == "s3tables", service == "glue" && strings.Contains(properties["warehouse"], "s3tablescatalog"):
		limits = catalog.Limits{Product: s3Tables, OwnsFiles: true, Maintains: true, FlatNamespaces: true}
	case service == "glue":
		limits = catalog.Limits{Product: "AWS Glue", FlatNamespaces: true}
	case strings.HasSuffix(base.Path, "/unity-catalog/iceberg-rest"):
		limits = catalog.Limits{Product: "Databricks Unity Catalog", OwnsFiles: true, Maintains: true, FlatNamespaces: true}
	case strings.HasSuffix(base.Path, "/unity-catalog/iceberg"):
		limits = catalog.Limits{Product: "Unity Catalog", FlatNamespaces: true}
	case slices.Contains(endpoints, polarisEndpoint):
		limits = catalog.Limits{Product: "Polaris"}
	}
	// A catalog that lists no endpoints is older than the list, and has the usual ones.
	limits.ReadOnly = len(endpoints) > 0 && !slices.Contains(endpoints, commitEndpoint)
	return limits.Under(properties)
}

func (c *Catalog) limitsOfTable(location string, config map[string]string) catalog.Limits {
	limits := c.limits
	// Amazon keeps this ending for table buckets, whichever catalog stands before them.
	if parts := strings.SplitN(location, "/", 4); len(parts) > 2 && strings.HasSuffix(parts[2], "--table-s3") {
		limits.Product, limits.OwnsFiles, limits.Maintains = s3Tables, true, true
	}
	// Lakekeeper sends this where dropped tables can be restored.
	if isFalse(config[catalog.DeleteEnabled]) && !isTrue(c.given[catalog.DeleteEnabled]) {
		limits.ForbidsDeletes = true
	}
	return limits
}
