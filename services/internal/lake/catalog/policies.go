package catalog

import "context"

// PolicySource is a catalog that may keep maintenance policies of its own.
type PolicySource interface {
	// Policies returns those that apply to a table, under Serac's keys.
	Policies(ctx context.Context, name Name) (map[string]string, error)
}

// PoliciesOf returns what a catalog's own policies say of a table, or nil if it keeps none. An error must not be taken
// for that: the policy that could not be read may be the one that keeps the table's history.
func PoliciesOf(ctx context.Context, source Catalog, name Name) (map[string]string, error) {
	if keeper, keepsPolicies := source.(PolicySource); keepsPolicies {
		return keeper.Policies(ctx, name)
	}
	return nil, nil
}
