package plan

import (
	"context"
	"fmt"

	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

// TablePolicy is all that is said of how one table is maintained.
type TablePolicy struct {
	policy.Policy
	Settings policy.Settings
	// FromCatalog and FromProperties are the sources that only someone with the table in hand can read.
	FromCatalog, FromProperties policy.Settings
	Warnings                    []policy.Warning
}

// PolicyOf adds what the catalog and the table itself say to what the scheduler has stated.
func PolicyOf(ctx context.Context, source catalog.Catalog, table *catalog.Table, stated policy.Settings, overridden []string) (whole TablePolicy, err error) {
	if whole.FromCatalog, err = catalog.PoliciesOf(ctx, source, table.Name); err != nil {
		return whole, fmt.Errorf("read the catalog's policies: %w", err)
	}
	whole.FromProperties = policy.FromProperties(table.Properties())
	whole.Settings, whole.Warnings = policy.Complete(stated, overridden, whole.FromCatalog, whole.FromProperties)
	whole.Policy, err = policy.Parse(whole.Settings)
	whole.Overridden(overridden)
	return whole, err
}
