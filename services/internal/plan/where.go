package plan

import (
	"context"
	"slices"
	"time"

	"github.com/apache/iceberg-go"

	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/query/expr"
	"github.com/serac-lakehouse/serac/services/internal/query/sqlparse"
)

// Where returns the scope of the files that may hold a row for which the SQL condition is true.
// It reads the data manifests again, for their column bounds. An empty condition is no limit.
func Where(ctx context.Context, inv *inventory.Inventory, condition string, now time.Time) (Scope, error) {
	if condition == "" {
		return nil, nil
	}
	parsed, err := sqlparse.Condition(condition, now)
	if err != nil {
		return nil, fault.New(fault.Usage, "compact.where: %w", err)
	}
	filter, err := expr.Bind(parsed, inv.Table.Metadata.CurrentSchema())
	if err != nil {
		return nil, fault.New(fault.Usage, "compact.where: %w", err)
	}
	matching := map[string]bool{}
	manifests := slices.DeleteFunc(slices.Clone(inv.Manifests), func(manifest *inventory.Manifest) bool {
		return manifest.ManifestContent() != iceberg.ManifestContentData
	})
	columns := filter.Columns()
	err = inventory.LiveEntries(ctx, inv.Table.Store, manifests, func(entry inventory.Entry) error {
		spec := inv.Specs[entry.Partition.SpecID]
		var values []expr.PartitionValue
		for i, value := range spec.Values(entry.Partition) {
			values = append(values, expr.PartitionValue{Field: spec.Fields[i].PartitionField, Value: value})
		}
		if filter.MayMatch(inventory.Metrics{Entry: entry, Columns: columns}, values) {
			matching[entry.Location] = true
		}
		return nil
	})
	return func(file *inventory.File) bool { return matching[file.Location] }, err
}
