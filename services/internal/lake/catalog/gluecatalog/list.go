package gluecatalog

import (
	"context"
	"iter"

	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// pageSize is the most that Glue allows.
const pageSize = 100

type page struct {
	DatabaseList []database
	TableList    []entry
	NextToken    string
}

type database struct {
	Name                              string
	TargetDatabase, FederatedDatabase *struct{}
}

// Tables implements catalog.Catalog.
func (c *Catalog) Tables(ctx context.Context, want func(namespace []string) bool) iter.Seq2[catalog.Name, error] {
	return catalog.FlatTables(ctx, want, c.databases, c.tablesIn)
}

// databases leaves out links and federated databases, whose tables belong to another catalog.
func (c *Catalog) databases(ctx context.Context) (names []string, err error) {
	for page, err := range c.pages(ctx, "GetDatabases", request{}) {
		if err == nil && page.DatabaseList == nil {
			err = incomplete("GetDatabases")
		}
		if err != nil {
			return names, err
		}
		for _, database := range page.DatabaseList {
			if database.TargetDatabase == nil && database.FederatedDatabase == nil {
				names = append(names, database.Name)
			}
		}
	}
	return names, nil
}

func (c *Catalog) tablesIn(ctx context.Context, database string) (names []string, err error) {
	for page, err := range c.pages(ctx, "GetTables", request{"DatabaseName": database}) {
		if hasCode(err, notFound) { // It was dropped since it was listed.
			return nil, nil
		}
		if err != nil {
			return names, err
		}
		for _, entry := range page.TableList {
			if entry.isIceberg() {
				names = append(names, entry.Name)
			}
		}
	}
	return names, nil
}

// pages goes by the tokens alone: a page may be empty and yet not the last.
func (c *Catalog) pages(ctx context.Context, action string, arguments request) iter.Seq2[page, error] {
	return func(yield func(page, error) bool) {
		arguments["MaxResults"] = pageSize
		for seen := map[string]bool{}; ; {
			var reply page
			err := c.client.read(ctx, action, arguments, &reply)
			if err == nil && seen[reply.NextToken] {
				err = fault.New(fault.Transient, "the pages of Glue's %s go round in a circle", action)
			}
			if !yield(reply, err) || err != nil || reply.NextToken == "" {
				return
			}
			seen[reply.NextToken], arguments["NextToken"] = true, reply.NextToken
		}
	}
}
