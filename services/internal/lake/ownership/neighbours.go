package ownership

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

// maxListings bounds the listings that one proof makes while tables keep being renamed under it.
const maxListings = 4

type neighbour struct {
	name   string
	uuid   uuid.UUID
	roots  Roots
	loaded time.Time
}

// census is one proof's look at every other table.
type census struct {
	*Prover
	Claim
	mutex sync.Mutex
	found map[string]neighbour
	// missing are the tables that were listed and then not there to load.
	missing map[string]bool
}

func (p *Prover) checkNeighbours(ctx context.Context, claim Claim) error {
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	c := &census{Prover: p, Claim: claim, found: map[string]neighbour{}, missing: map[string]bool{}}
	// A table that went missing may have been renamed after its new place was listed.
	for listings, missing := 0, -1; len(c.missing) > missing; listings++ {
		if listings == maxListings {
			return fault.New(fault.Transient, "tables kept leaving the catalogs while Serac looked for one that shares this table's files")
		}
		missing = len(c.missing)
		for _, name := range p.catalogs.Names() {
			if err := c.visit(ctx, name); err != nil && !claim.Rules.Ignores(name, "") {
				maps.Copy(p.neighbours, c.found) // Or one broken table would have every proof load all the others.
				return err
			}
		}
	}
	// What was found in conflict is forgotten, so that the remedy works at once.
	p.neighbours = c.found
	roots, swept := RootsOf(claim.Table).resolved(), claim.Swept.resolved()
	for _, key := range slices.Sorted(maps.Keys(c.found)) {
		if err := c.conflict(c.found[key], roots, swept); err != nil {
			delete(p.neighbours, key)
			return err
		}
	}
	return ctx.Err()
}

func (c *census) visit(ctx context.Context, catalogName string) error {
	source, err := c.catalogs.Catalog(ctx, catalogName)
	if err != nil {
		return unseen("the catalog "+catalogName, catalogName, err)
	}
	var names []catalog.Name
	for name, err := range source.Tables(ctx, func([]string) bool { return true }) {
		if err != nil {
			return unseen("all of the catalog "+catalogName, catalogName, err)
		}
		names = append(names, name)
	}
	loads, ctx := errgroup.WithContext(ctx)
	loads.SetLimit(concurrentReads)
	for _, name := range names {
		isSelf := catalogName == c.Catalog && name.Table == c.Table.Name.Table && slices.Equal(name.Namespace, c.Table.Name.Namespace)
		if !isSelf || c.Dropped {
			loads.Go(func() error { return c.locate(ctx, source, catalogName, name) })
		}
	}
	return loads.Wait()
}

func (c *census) locate(ctx context.Context, source catalog.Catalog, catalogName string, name catalog.Name) error {
	key := fmt.Sprintf("%q %q %q", catalogName, name.Namespace, name.Table)
	c.mutex.Lock()
	_, isFound := c.found[key]
	c.mutex.Unlock()
	if isFound {
		return nil
	}
	other, err := c.neighbours[key], error(nil)
	// A dropped table is most likely to come back under a name that was known a moment ago.
	if c.now().Sub(other.loaded) > Lifetime || c.Dropped {
		other = neighbour{name: policy.TableName(catalogName, name.Namespace, name.Table), loaded: c.now()}
		err = fault.Guard(func() error { return other.load(ctx, source, name) })
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	switch {
	case err == nil:
		c.found[key] = other
	case fault.Is(err, fault.NotFound):
		c.missing[key] = true
	case !c.Rules.Ignores(other.name, ""):
		return unseen("the table "+other.name, other.name, err)
	}
	return nil
}

func (n *neighbour) load(ctx context.Context, source catalog.Catalog, name catalog.Name) error {
	table, err := source.Load(ctx, name)
	if err != nil {
		return err
	}
	n.uuid, n.roots = table.Metadata.TableUUID(), append(RootsOf(table), MetadataRoots(table)...).distinct().resolved()
	return nil
}

func unseen(what, match string, cause error) error {
	class := fault.Failed
	if fault.Is(cause, fault.Transient) {
		class = fault.Transient
	}
	return fault.New(class, "cannot prove that no other table shares this one's files, because Serac cannot see %s: %w", what, cause).
		WithRemedy("%s", strings.TrimSpace(fmt.Sprintf("%s If you know that it shares none, add %s to the policy key delete.ignore-tables.", fault.RemedyOf(cause), match)))
}

func (c *census) conflict(other neighbour, roots, swept Roots) error {
	isTwin, isIgnored := other.uuid == c.Table.Metadata.TableUUID(), c.Rules.Ignores(other.name, "")
	switch {
	case isTwin && c.Dropped:
		return fault.New(fault.Failed, "the table was not dropped: it is now %s", other.name).WithRemedy("There is nothing to reclaim.")
	case isTwin && isIgnored:
		return nil // It is this very table, seen through a second catalog.
	case isTwin:
		return fault.New(fault.Failed, "%s has the same UUID, so the two were registered from one metadata file and share files", other.name).
			WithRemedy("Drop one of them, without purging. If they are one entry seen through two catalogs, add %s to the policy key delete.ignore-tables.", other.name)
	}
	// Nobody's word makes it safe to sweep where another table writes.
	if shared, overlaps := swept.overlap(other.roots); overlaps {
		return fault.New(fault.Failed, "%s has files under %s, which overlaps this table's location", other.name, shared.Location).
			WithRemedy("Give each table a location of its own, or set orphans.enabled to false for this one.")
	}
	if shared, overlaps := roots.overlap(other.roots); overlaps && !isIgnored && !c.Rules.Ignores("", other.uuid.String()) {
		return fault.New(fault.Failed, "%s has files under %s, which overlaps this table's location", other.name, shared.Location).
			WithRemedy("Give each table a location of its own. If you know that the two share no file, add %s to the policy key delete.ignore-tables.", other.name)
	}
	return nil
}
