// Package restcatalog speaks the few calls of Iceberg's REST protocol that maintenance needs. iceberg-go's client has
// no conditional load, shows no reply's headers, and mixes a table's properties into its storage settings.
package restcatalog

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/apache/iceberg-go/table"

	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/storage"
	"github.com/serac-lakehouse/serac/services/internal/lake/storage/route"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// Catalog implements catalog.Catalog.
type Catalog struct {
	client   *client
	paths    paths
	backends *route.Backends
	// given are the user's properties, and properties have them between the server's defaults and its overrides.
	given, properties map[string]string
	endpoints         []string
	limits            catalog.Limits
	tags              *tags
	recent            catalog.Recent
	// policies is nil unless the catalog is Polaris.
	policies *policyCache
}

// Open fetches the catalog's configuration.
func Open(ctx context.Context, given map[string]string, backends *route.Backends) (*Catalog, error) {
	base, err := parseURI(given["uri"])
	if err != nil {
		return nil, err
	}
	client, err := newClient(ctx, base, given)
	if err != nil {
		return nil, err
	}
	c := &Catalog{client: client, backends: backends, given: given, tags: newTags()}
	if err := c.configure(ctx, base); err != nil {
		client.http.CloseIdleConnections()
		return nil, err
	}
	return c, nil
}

func (c *Catalog) configure(ctx context.Context, base *url.URL) (err error) {
	var settings struct {
		Defaults, Overrides map[string]string
		Endpoints           []string
	}
	query := url.Values{}
	if warehouse := c.given["warehouse"]; warehouse != "" {
		query.Set("warehouse", warehouse)
	}
	err = c.client.get(ctx, base.String()+"/v1/config", query, &settings)
	if status := refusalOf(err).status; status == http.StatusBadRequest || status == http.StatusNotFound {
		return fault.New(fault.Failed, "connect to the catalog: %w", err).WithRemedy("Check the catalog's warehouse, and that its uri is all that comes before /v1.")
	}
	if err != nil {
		return fmt.Errorf("connect to the catalog: %w", err)
	}
	c.properties, c.endpoints = layered(settings.Defaults, c.given, settings.Overrides), settings.Endpoints
	c.limits = limitsOf(base, c.properties, c.endpoints)
	// A server behind a proxy that ends TLS may take itself for plain HTTP.
	if moved, err := parseURI(c.properties["uri"]); err == nil && (moved.Scheme == "https" || base.Scheme == "http") {
		base = moved
	}
	c.paths, c.client.header = newPaths(base, c.properties), headerOf(settings.Defaults, c.given, settings.Overrides)
	c.policies, err = newPolicyCache(c.given, c.endpoints)
	return err
}

func layered(layers ...map[string]string) map[string]string {
	merged := map[string]string{}
	for _, layer := range layers {
		maps.Copy(merged, layer)
	}
	return merged
}

func isTrue(text string) bool  { return strings.EqualFold(text, "true") }
func isFalse(text string) bool { return strings.EqualFold(text, "false") }

// Store implements catalog.Catalog.
func (c *Catalog) Store() storage.Store { return c.backends.Store(c.properties) }

// Limits implements catalog.Catalog.
func (c *Catalog) Limits() catalog.Limits { return c.limits }

// Close implements catalog.Catalog.
func (c *Catalog) Close() error {
	c.client.http.CloseIdleConnections()
	return nil
}

type identifier struct {
	Namespace []string `json:"namespace"`
	Name      string   `json:"name"`
}

// Commit implements catalog.Catalog.
func (c *Catalog) Commit(ctx context.Context, name catalog.Name, requirements []table.Requirement, updates []table.Update) error {
	if err := c.limits.MayCommit(); err != nil {
		return err
	}
	body, err := json.Marshal(map[string]any{
		"identifier": identifier{name.Namespace, name.Table},
		// Java takes no null for an empty list.
		"requirements": append([]table.Requirement{}, requirements...),
		"updates":      append([]table.Update{}, updates...),
	})
	if err != nil {
		return fmt.Errorf("encode the commit: %w", err)
	}
	reply, err := c.client.attempt(ctx, request{method: http.MethodPost, url: c.paths.table(name), body: body})
	switch refused := refusalOf(err); {
	case refused.isMissing():
		return catalog.ErrNoTable
	case refused.isConflict():
		return fmt.Errorf("%w: %s", table.ErrCommitFailed, cmp.Or(refused.message, "another commit came first"))
	case err != nil:
		return fmt.Errorf("commit: %w", err)
	}
	// A proxy's login page is a 200 too.
	var committed struct {
		Location string `json:"metadata-location"`
		Metadata *struct{}
	}
	if reply.status != http.StatusNoContent && (reply.decode(&committed) != nil || committed.Location == "" && committed.Metadata == nil) {
		return fault.New(fault.Transient, "commit: the reply does not confirm it").WithRemedy("Check what stands between Serac and the catalog.")
	}
	return nil
}
