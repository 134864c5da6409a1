package catalog

import (
	"context"
	"fmt"
	"iter"
)

// FlatTables is Catalog.Tables for one level of databases. Either listing may return some names along with its error.
func FlatTables(
	ctx context.Context, want func(namespace []string) bool,
	databases func(context.Context) ([]string, error), tablesIn func(ctx context.Context, database string) ([]string, error),
) iter.Seq2[Name, error] {
	return func(yield func(Name, error) bool) {
		listed, err := databases(ctx)
		if err != nil && !yield(Name{}, err) {
			return
		}
		for _, database := range listed {
			if !want([]string{database}) {
				continue
			}
			tables, err := tablesIn(ctx, database)
			for _, table := range tables {
				if !yield(Name{Namespace: []string{database}, Table: table}, nil) {
					return
				}
			}
			if err != nil && (!yield(Name{}, fmt.Errorf("list the database %s: %w", database, err)) || ctx.Err() != nil) {
				return
			}
		}
	}
}
