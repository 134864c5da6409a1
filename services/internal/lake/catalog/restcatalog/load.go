package restcatalog

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/maphash"
	"net/http"
	"net/url"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/storage/route"
)

// taggedTables cost about 200 bytes each.
const taggedTables = 200_000

// loadResult is a table as the catalog serves it, with its metadata not yet parsed.
type loadResult struct {
	Location    string `json:"metadata-location"`
	Metadata    json.RawMessage
	Config      map[string]string
	Credentials []route.Credential `json:"storage-credentials"`
}

// Load implements catalog.Catalog.
func (c *Catalog) Load(ctx context.Context, name catalog.Name) (*catalog.Table, error) {
	return c.LoadIfMoved(ctx, name, "")
}

// LoadIfMoved implements catalog.Catalog. A catalog that gives ETags does not even send the metadata again.
func (c *Catalog) LoadIfMoved(ctx context.Context, name catalog.Name, location string) (*catalog.Table, error) {
	result, err := c.fetch(ctx, name, location)
	if result == nil || location != "" && result.Location == location {
		return nil, err
	}
	metadata, err := c.recent.Parse(result.Metadata)
	if err != nil {
		return nil, fmt.Errorf("parse the table's metadata %s: %w", result.Location, err)
	}
	limits := c.limitsOfTable(metadata.Location(), result.Config)
	access := c.accessOf(result, metadata.Properties())
	if err := c.checkSigning(access); err != nil {
		return nil, err
	}
	store := c.backends.Vended(access, c.renewal(name, result.Location, access))
	return &catalog.Table{Name: name, Metadata: metadata, MetadataLocation: result.Location, Store: store, Limits: limits}, nil
}

// fetch returns nil if the catalog says that the reply which named location still holds.
func (c *Catalog) fetch(ctx context.Context, name catalog.Name, location string) (*loadResult, error) {
	load := request{method: http.MethodGet, url: c.paths.table(name), query: url.Values{"snapshots": {"all"}}, header: http.Header{}}
	if tag := c.tags.of(load.url, location); tag != "" {
		load.header.Set("If-None-Match", tag)
	}
	reply, err := c.client.insist(ctx, load)
	// Polaris refuses the whole load if it has no credentials to give, as on a store without STS.
	if strings.Contains(refusalOf(err).message, "Credential vending was requested") {
		load.header[delegationHeader] = nil
		reply, err = c.client.insist(ctx, load)
	}
	var result loadResult
	switch {
	case refusalOf(err).isMissing():
		return nil, catalog.ErrNoTable
	case err == nil && reply.status == http.StatusNotModified:
		return nil, nil
	case err == nil:
		err = reply.decode(&result)
	}
	if err != nil {
		return nil, fmt.Errorf("load the table: %w", err)
	}
	c.tags.put(load.url, result.Location, reply.header.Get("ETag"))
	return &result, nil
}

// tags has the last ETag of each table, and the metadata location that came with it.
type tags struct {
	seed    maphash.Seed
	byTable *lru.Cache[uint64, tag]
}

type tag struct {
	location uint64
	text     string
}

func newTags() *tags {
	byTable, _ := lru.New[uint64, tag](taggedTables) // It fails only for a size below one.
	return &tags{seed: maphash.MakeSeed(), byTable: byTable}
}

func (t *tags) put(table, location, text string) {
	if location != "" && text != "" {
		t.byTable.Add(maphash.String(t.seed, table), tag{maphash.String(t.seed, location), text})
	}
}

func (t *tags) of(table, location string) string {
	if last, _ := t.byTable.Get(maphash.String(t.seed, table)); last.location == maphash.String(t.seed, location) {
		return last.text
	}
	return ""
}
