// Package gluecatalog reads and commits to the Iceberg tables of the AWS Glue Data Catalog.
//
// It speaks Glue's JSON itself. It needs four actions, and the SDK's types would drop any field newer than they are.
package gluecatalog

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go/table"

	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/storage"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// Catalog implements catalog.Catalog.
type Catalog struct {
	client      *client
	store       storage.Store
	limits      catalog.Limits
	skipArchive bool
	recent      catalog.Recent
}

// Open sends no request.
func Open(ctx context.Context, properties map[string]string, store storage.Store) (*Catalog, error) {
	if err := refuseUnsupported(properties); err != nil {
		return nil, err
	}
	opened := &Catalog{store: store, limits: catalog.Limits{Product: "AWS Glue", FlatNamespaces: true}.Under(properties), skipArchive: true}
	var err error
	if text, isSet := properties["glue.skip-archive"]; isSet {
		if opened.skipArchive, err = strconv.ParseBool(text); err != nil {
			return nil, fault.New(fault.Usage, "the catalog's glue.skip-archive is %q, and must be true or false", text)
		}
	}
	if opened.client, err = newClient(ctx, properties); err != nil {
		return nil, err
	}
	return opened, nil
}

func refuseUnsupported(properties map[string]string) error {
	// Java sends no version id while it has a lock manager, so it would write over a commit that took no lock.
	if properties["lock-impl"] != "" {
		return fault.New(fault.Usage, "the catalog has a lock-impl, and Serac takes no such lock").
			WithRemedy("Remove lock-impl from every writer, so that all rely on Glue's version ids, and then from Serac.")
	}
	if strings.EqualFold(properties["glue.lakeformation-enabled"], "true") {
		return fault.New(fault.Usage, "the catalog sets glue.lakeformation-enabled, and Serac takes no credentials from Lake Formation").
			WithRemedy("Remove it, and give Serac's role its own access to the tables' files.")
	}
	return nil
}

// Ping implements catalog.Pinger.
func (c *Catalog) Ping(ctx context.Context) error {
	return c.client.read(ctx, "GetDatabases", request{"MaxResults": 1}, &page{})
}

// Store implements catalog.Catalog.
func (c *Catalog) Store() storage.Store { return c.store }

// Limits implements catalog.Catalog.
func (c *Catalog) Limits() catalog.Limits { return c.limits }

// Close implements catalog.Catalog.
func (c *Catalog) Close() error {
	c.client.http.CloseIdleConnections()
	return nil
}

// Load implements catalog.Catalog.
func (c *Catalog) Load(ctx context.Context, name catalog.Name) (*catalog.Table, error) {
	return c.LoadIfMoved(ctx, name, "")
}

// LoadIfMoved implements catalog.Catalog.
func (c *Catalog) LoadIfMoved(ctx context.Context, name catalog.Name, location string) (*catalog.Table, error) {
	file, err := c.load(ctx, name, location)
	if file == nil {
		return nil, err
	}
	return new(file.Table), nil
}

// load returns nil if the table's metadata is at unless.
func (c *Catalog) load(ctx context.Context, name catalog.Name, unless string) (*catalog.MetadataFile, error) {
	found, err := c.entry(ctx, name)
	if err != nil || found.Parameters.Location() == unless {
		return nil, err
	}
	file, err := c.recent.ReadMetadata(ctx, c.store, name, found.Parameters.Location())
	if err != nil {
		return nil, err
	}
	file.Limits = c.Limits()
	return file, nil
}

func (c *Catalog) entry(ctx context.Context, name catalog.Name) (*entry, error) {
	if len(name.Namespace) != 1 {
		return nil, catalog.ErrNoTable
	}
	var reply struct{ Table *entry }
	switch err := c.client.read(ctx, "GetTable", request{"DatabaseName": name.Namespace[0], "Name": name.Table}, &reply); {
	case hasCode(err, notFound):
		return nil, catalog.ErrNoTable
	case err != nil:
		return nil, err
	case reply.Table == nil:
		return nil, incomplete("GetTable")
	// Glue ignores case and follows links. Under a second name, a table would escape its policy.
	case reply.Table.DatabaseName != name.Namespace[0] || reply.Table.Name != name.Table:
		return nil, catalog.ErrNoTable
	case reply.Table.TableType == view:
		return nil, fault.New(fault.NotFound, "the catalog's entry of that name is a view")
	case !reply.Table.isIceberg():
		return nil, fault.New(fault.NotFound, "%w", &catalog.ForeignError{Location: reply.Table.StorageDescriptor.Location})
	}
	return reply.Table, nil
}

// Commit implements catalog.Catalog.
func (c *Catalog) Commit(ctx context.Context, name catalog.Name, requirements []table.Requirement, updates []table.Update) error {
	current, err := c.load(ctx, name, "")
	if err != nil {
		return err
	}
	next, err := current.WriteNext(ctx, requirements, updates)
	if err != nil {
		return err
	}
	// Version ids start again when a table is dropped and made anew, so the one that we send is read at the last moment:
	// after the update has waited for its turn.
	if err := c.client.pace.Wait(ctx); err != nil {
		return err
	}
	latest, err := c.entry(ctx, name)
	switch {
	case err != nil:
		return err
	case latest.Parameters.Location() != current.MetadataLocation:
		return catalog.ErrOvertaken
	case latest.VersionID == "":
		return fault.New(fault.Unsupported, "the catalog gives the table no version id, so a commit could undo another writer's")
	}
	latest.Parameters.Advance(&current.Table, next)
	err = c.client.exchange(ctx, "UpdateTable", request{
		"DatabaseName": latest.DatabaseName, "TableInput": latest.input(), "VersionId": latest.VersionID, "SkipArchive": c.skipArchive,
	}, &struct{}{})
	switch {
	case hasCode(err, "ConcurrentModificationException"):
		return fmt.Errorf("%w: %s", catalog.ErrOvertaken, err.Error())
	case hasCode(err, notFound):
		return fault.New(fault.NotFound, "the catalog has no such table: %w", err)
	}
	return err
}
