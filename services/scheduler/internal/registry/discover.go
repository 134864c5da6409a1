package registry

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

const (
	scannerTimeout = 10 * time.Second
	listingTimeout = 15 * time.Minute
)

// listing is what a catalog said of the tables within a match. With a problem, there may be more.
type listing struct {
	catalog string
	names   []string
	problem *seracv1.Problem
}

// discover lists every catalog within a match. It fails unless there is at least one.
func (r *Registry) discover(ctx context.Context, match string) ([]listing, error) {
	configured, err := r.catalogs(ctx)
	if err != nil {
		return nil, err
	}
	if len(configured) == 0 {
		return nil, fault.New(fault.Usage, "no catalog is configured").
			WithRemedy("Name one with --catalog-uri, or in the catalog section of the configuration file.")
	}
	parsed := policy.ParseMatch(match)
	within := slices.DeleteFunc(slices.Clone(configured), func(catalog string) bool { return !parsed.MaySelectUnder(catalog) })
	if len(within) == 0 {
		return nil, fault.New(fault.NotFound, "%q names no configured catalog", match).
			WithRemedy("A table's name starts with its catalog's: %s.", strings.Join(configured, ", "))
	}
	listings := make([]listing, len(within))
	group, ctx := errgroup.WithContext(ctx)
	for i, catalog := range within {
		group.Go(func() (err error) {
			listings[i], err = r.list(ctx, catalog, match)
			return err
		})
	}
	return listings, group.Wait()
}

// catalogs returns the names of the configured catalogs, and forgets any others.
func (r *Registry) catalogs(ctx context.Context) ([]string, error) {
	call, cancel := context.WithTimeout(ctx, scannerTimeout)
	defer cancel()
	response, err := r.Scanner.ListCatalogs(call, &workerv1.ListCatalogsRequest{})
	if fault.Is(err, fault.Transient) {
		return nil, fault.New(fault.Transient, "no scanner answers: %w", err).
			WithRemedy("Check that a scanner is running at scanner.address.")
	}
	if err != nil {
		return nil, err
	}
	known, err := r.Store.Read(ctx).Catalogs()
	for _, catalog := range known {
		if err == nil && !slices.Contains(response.Catalogs, catalog.Catalog) {
			err = r.Store.Write(ctx, func(tx store.Tx) error { return tx.DeleteCatalog(catalog.Catalog) })
		}
	}
	return slices.Sorted(slices.Values(response.Catalogs)), err
}

// list brings the registry in line with one catalog. Only a complete listing drops tables, and only those that were
// known before it began: another replica may since have found newer ones.
func (r *Registry) list(ctx context.Context, catalog, match string) (listing, error) {
	parsed := policy.ParseMatch(match)
	known, err := r.Store.Read(ctx).TableNames(catalog, parsed.Prefix())
	if err != nil {
		return listing{}, err
	}
	tables, failure := r.fetch(ctx, catalog, match)
	if ctx.Err() != nil {
		return listing{}, ctx.Err()
	}
	result := listing{catalog: catalog, names: sortedNames(tables)}
	if failure != nil {
		result.problem = &seracv1.Problem{Message: failure.Error(), Remedy: fault.RemedyOf(failure)}
	}
	var added []*seracv1.TableIdentity
	for _, name := range result.names {
		if _, isKnown := slices.BinarySearch(known, name); !isKnown {
			added = append(added, tables[name])
		}
	}
	dropped := slices.DeleteFunc(known, func(name string) bool { return failure != nil || tables[name] != nil || !parsed.Selects(name) })
	return result, r.Store.Write(ctx, func(tx store.Tx) error {
		// This comes first because it also makes replicas take turns at a catalog.
		if err := tx.SaveCatalog(catalog, result.problem); err != nil {
			return err
		}
		for _, name := range dropped {
			if err := r.drop(tx, name); err != nil {
				return err
			}
		}
		if err := r.add(tx, catalog, added); err != nil || failure != nil || !parsed.Selects(catalog) {
			return err
		}
		return tx.MarkListed(catalog)
	})
}

// fetch returns tables by name, with those that arrived before an error.
func (r *Registry) fetch(ctx context.Context, catalog, match string) (map[string]*seracv1.TableIdentity, error) {
	ctx, cancel := context.WithTimeout(ctx, listingTimeout)
	defer cancel()
	stream, err := r.Scanner.Discover(ctx, &workerv1.DiscoverRequest{Catalog: catalog, Match: match})
	if err != nil {
		return nil, err
	}
	tables := map[string]*seracv1.TableIdentity{}
	for {
		batch, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return tables, nil
		}
		if err != nil {
			return tables, err
		}
		for _, table := range batch.Tables {
			tables[policy.NameOf(table)] = table
		}
	}
}

func sortedNames(tables map[string]*seracv1.TableIdentity) []string {
	return slices.Sorted(maps.Keys(tables))
}
