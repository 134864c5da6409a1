package hivecatalog

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/apache/iceberg-go/table"

	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/wait"
)

const (
	outcomeChecks = 5
	outcomePause  = 500 * time.Millisecond
)

// Commit implements catalog.Catalog. The metadata file is written first, so that writers wait for no storage of ours.
func (c *Catalog) Commit(ctx context.Context, name catalog.Name, requirements []table.Requirement, updates []table.Update) error {
	current, err := c.load(ctx, name, "")
	if err != nil {
		return err
	}
	next, err := current.WriteNext(ctx, requirements, updates)
	if err != nil {
		return err
	}
	if !c.needsLock(current.Metadata) {
		return c.swap(ctx, c.client, &current.Table, next, nil)
	}
	held, err := c.lock(ctx, name)
	if err != nil {
		return err
	}
	defer held.release(ctx)
	return c.swap(ctx, c.client.unpaced(), &current.Table, next, held)
}

// needsLock decides as Java does: the table's word goes before the catalog's.
func (c *Catalog) needsLock(metadata table.Metadata) bool {
	if text, isSet := metadata.Properties()["engine.hive.lock-enabled"]; isSet {
		return strings.EqualFold(text, "true")
	}
	return c.settings.locks
}

// swap moves the pointer from current to next. The lock is nil where writers take none.
func (c *Catalog) swap(ctx context.Context, metastore client, current, next *catalog.Table, held *lock) error {
	latest, err := metastore.entry(ctx, current.Name)
	if err != nil {
		return err
	}
	if latest.parameters().Location() != current.MetadataLocation {
		return catalog.ErrOvertaken
	}
	// Java keeps a hash of an encrypted table's metadata in the entry, and reads no file that fails to match it.
	if latest.parameters()["metadata_hash"] != "" {
		return fault.New(fault.Unsupported, "the metastore holds a hash of the table's metadata, which Serac cannot renew")
	}
	latest.advance(current, next, c.settings.maxParameterSize)
	if held != nil {
		if err := held.confirm(ctx); err != nil {
			return err
		}
		// The lock must outlast the call, so from here we wait for the answer even if our caller does not.
		ctx = context.WithoutCancel(ctx)
	}
	// A metastore that knows the expected parameter (HIVE-26882) compares and swaps. Java asks for that only in place of
	// the lock. We always do: it also covers a lock that lapses while this process is paused, and writers that take none.
	_, err = metastore.send(ctx, "alter_table_with_environment_context", record{
		1: latest.database(), 2: latest.name(), 3: record(latest),
		4: record{1: dictionaryOf(map[string]string{
			"DO_NOT_UPDATE_STATS": "true", "expected_parameter_key": catalog.LocationParameter, "expected_parameter_value": current.MetadataLocation,
		})},
	})
	const invalidOperation = 1
	thrown, isAnswer := errors.AsType[*exception](err)
	switch {
	case isAnswer && strings.Contains(thrown.message, "The table has been modified"):
		return catalog.ErrOvertaken
	case isException(err, invalidOperation):
		return fault.New(fault.Failed, "%w", err)
	case err != nil && !isAnswer && held != nil && lands(ctx, metastore, current, next):
		return nil
	}
	return err
}

// lands watches for a call that got no answer. The metastore may still be working on it, and so the lock is kept meanwhile.
func lands(ctx context.Context, metastore client, current, next *catalog.Table) bool {
	ctx, cancel := context.WithTimeout(ctx, cleanupTimeout)
	defer cancel()
	for range outcomeChecks {
		if latest, err := metastore.entry(ctx, current.Name); err == nil && latest.parameters().Location() != current.MetadataLocation {
			return latest.parameters().Location() == next.MetadataLocation
		}
		if wait.For(ctx, outcomePause) != nil {
			break
		}
	}
	return false
}
