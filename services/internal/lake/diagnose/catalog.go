// Package diagnose tests what Serac may do in each catalog and its storage. It never changes a table.
package diagnose

import (
	"context"
	"slices"
	"strings"
	"sync"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/lake"
	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/platform/diagnosis"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

// Grants mostly differ by namespace, so one table stands for each of the first few.
const (
	namespacesTested = 3
	mostListed       = 1000
)

// Tests says which tests to run.
type Tests struct {
	Match policy.Match
	// Write adds what an executor needs: it writes and removes one small file for each table tested.
	Write bool
}

// Run tests every catalog that the match reaches, side by side.
func (t Tests) Run(ctx context.Context, catalogs *lake.Lake) []*seracv1.Diagnosis {
	names := slices.DeleteFunc(catalogs.Names(), func(name string) bool { return !t.Match.MaySelectUnder(name) })
	if len(names) == 0 {
		return noCatalog(catalogs.Names())
	}
	results := make([][]*seracv1.Diagnosis, len(names))
	var tests sync.WaitGroup
	for i, name := range names {
		tests.Go(func() { results[i] = t.catalog(ctx, catalogs, name) })
	}
	tests.Wait()
	return slices.Concat(results...)
}

func noCatalog(configured []string) []*seracv1.Diagnosis {
	report := diagnosis.Report{Subject: "catalogs"}
	if len(configured) == 0 {
		report.Add("find", seracv1.Severity_SEVERITY_CRITICAL, "none is configured", "Pass --catalog-uri or --config, or write a .pyiceberg.yaml.")
	} else {
		report.Add("find", seracv1.Severity_SEVERITY_CRITICAL, "the match is in no catalog", "Start it with one of these: "+strings.Join(configured, ", ")+".")
	}
	return report.Results
}

func (t Tests) catalog(ctx context.Context, catalogs *lake.Lake, name string) []*seracv1.Diagnosis {
	report := diagnosis.Report{Subject: "catalog " + name}
	var source catalog.Catalog
	connected := report.Try(ctx, "connect", "Check the catalog's uri and credentials.", func(ctx context.Context) (_ string, err error) {
		source, err = catalogs.Catalog(ctx, name)
		if pinger, opensSilently := source.(catalog.Pinger); opensSilently && err == nil {
			err = pinger.Ping(ctx)
		}
		return "connected", err
	})
	if !connected {
		return report.Results
	}
	for _, limit := range source.Limits().Sentences() {
		report.Add("limit", seracv1.Severity_SEVERITY_INFO, limit, "")
	}
	var samples []catalog.Name
	listed := report.Try(ctx, "list", "Grant the right to list namespaces and tables.", func(ctx context.Context) (found string, err error) {
		samples, found, err = t.list(ctx, source, name)
		return found, err
	})
	if listed && len(samples) == 0 {
		report.Add("tables", seracv1.Severity_SEVERITY_WARNING, "there is no table to test storage with",
			"Check the match, the warehouse and the grants. A SQL catalog must have the name that its writers gave it.")
	}
	results := report.Results
	for _, sample := range samples {
		results = append(results, t.table(ctx, source, name, sample)...)
	}
	return results
}

// list returns its samples even if a namespace could not be listed.
func (t Tests) list(ctx context.Context, source catalog.Catalog, name string) (samples []catalog.Name, found string, failure error) {
	want := func(namespace []string) bool {
		return t.Match.MaySelectUnder(name + "." + strings.Join(namespace, "."))
	}
	count := 0
	for table, err := range source.Tables(ctx, want) {
		if err != nil && failure == nil {
			// A table that a listing leaves out is never looked after, whatever the cause.
			failure = fault.New(fault.Failed, "%w", err)
		}
		if err != nil || !t.Match.Selects(policy.TableName(name, table.Namespace, table.Table)) {
			continue
		}
		isSampled := slices.ContainsFunc(samples, func(sample catalog.Name) bool { return slices.Equal(sample.Namespace, table.Namespace) })
		if !isSampled && len(samples) < namespacesTested {
			samples = append(samples, table)
		}
		if count++; count == mostListed {
			return samples, "at least " + words.Count(count, "table"), failure
		}
	}
	return samples, words.Count(count, "table"), failure
}
