package step

import (
	"context"
	"strings"

	"github.com/serac-lakehouse/serac/services/executor/internal/commit"
	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
)

func (r *run) layout() commit.Layout {
	return commit.Layout{Adoption: r.GetAdoption(), Rules: r.completePolicy, Now: r.now}
}

func (r *run) planLayout(_ context.Context, table *catalog.Table, made *proposal) error {
	edit, err := r.layout().Edit(table.Metadata, r.rules)
	if err != nil {
		return err
	}
	if edit.Key.Kind.IsCurve() && r.rules.Layout.Declare {
		made.warn("the order is not declared on the table, since Iceberg's sort orders cannot express a curve", "Serac's rewrites follow it, and other writers do not.")
	}
	if edit.Key.Sorts() && !r.rules.Compact.Enabled {
		made.warn("compact.enabled is false, so nothing will cluster the table", "Set compact.enabled to true.")
	}
	switch {
	case len(edit.Deeds) > 0:
		made.Plan.Predicted.LayoutsChanged = 1
		made.commitOnce(strings.Join(edit.Deeds, ", and "))
	case edit.Key.Sorts():
		made.Plan.Summary = "the order " + edit.Key.Order().String() + " is adopted already"
	default:
		made.Plan.Summary = "the table has no adopted layout"
	}
	return nil
}
