package plan

import (
	"context"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/serac-lakehouse/serac/services/internal/lake/reach"
)

// Unused returns the schemas and partition specs that can go with an expiry.
//
// A writer that began before a change may still commit under the old one. So each must have been replaced already
// when the last of the expired snapshots was made.
func Unused(ctx context.Context, metadata table.Metadata, retention *Retention, reader *reach.Reader, uses reach.Uses) (schemas, specs []int, err error) {
	if len(retention.Expired) == 0 || len(metadata.Schemas()) == 1 && len(metadata.PartitionSpecs()) == 1 {
		return nil, nil, nil
	}
	last, retained := &retention.Expired[0], retention.Retained()
	use, err := uses.Of(ctx, reader, last)
	if err != nil && !reach.IsDamage(err) {
		return nil, nil, err
	}
	for _, spec := range metadata.PartitionSpecs() {
		isReplaced := slices.ContainsFunc(use.SpecIDs, func(id int) bool { return id > spec.ID() })
		if isReplaced && spec.ID() != metadata.DefaultPartitionSpec() {
			specs = append(specs, spec.ID())
		}
	}
	for _, schema := range metadata.Schemas() {
		mayUse := func(snapshot table.Snapshot) bool { return snapshot.SchemaID == nil || *snapshot.SchemaID == schema.ID }
		if last.SchemaID != nil && *last.SchemaID > schema.ID && schema.ID != metadata.CurrentSchema().ID && !slices.ContainsFunc(retained, mayUse) {
			schemas = append(schemas, schema.ID)
		}
	}
	hasDeletes := false
	for i := 0; i < len(retained) && (len(specs) > 0 || len(schemas) > 0 && !hasDeletes); i++ {
		if use, err = uses.Of(ctx, reader, &retained[i]); err != nil || retained[i].ManifestList == "" {
			return nil, nil, err
		}
		hasDeletes = hasDeletes || use.Deletes
		specs = slices.DeleteFunc(specs, func(id int) bool { return slices.Contains(use.SpecIDs, id) })
	}
	if retention.allowed != nil {
		schemas = slices.DeleteFunc(schemas, func(id int) bool { return !slices.Contains(retention.allowed.Schemas, int32(id)) })
		specs = slices.DeleteFunc(specs, func(id int) bool { return !slices.Contains(retention.allowed.Specs, int32(id)) })
	}
	schemas, err = spareSchemas(metadata, schemas, specs, hasDeletes)
	return schemas, specs, err
}

// spareSchemas leaves out those that alone give the type of a dropped column that is still needed: by a partition
// spec or a sort order that stays, or perhaps by an equality delete.
func spareSchemas(metadata table.Metadata, unused, unusedSpecs []int, hasDeletes bool) ([]int, error) {
	needed := map[int]bool{}
	for _, spec := range metadata.PartitionSpecs() {
		for _, field := range spec.Fields() {
			for _, id := range field.SourceIDs {
				needed[id] = needed[id] || !slices.Contains(unusedSpecs, spec.ID())
			}
		}
	}
	for _, order := range metadata.SortOrders() {
		for _, field := range order.Fields() {
			for _, id := range field.SourceIDs {
				needed[id] = true
			}
		}
	}
	// The schemas that stay come first, and then the newest, whose types are the widest.
	rank := func(schema *iceberg.Schema) int {
		if slices.Contains(unused, schema.ID) {
			return schema.ID
		}
		return 1 << 31
	}
	var spare []int
	typed := map[int]bool{}
	for _, schema := range slices.SortedFunc(slices.Values(metadata.Schemas()), func(a, b *iceberg.Schema) int { return rank(b) - rank(a) }) {
		fields, err := iceberg.IndexByID(schema)
		if err != nil {
			return nil, err
		}
		stays := !slices.Contains(unused, schema.ID)
		for id := range fields {
			stays = stays || !typed[id] && (needed[id] || hasDeletes)
		}
		if !stays {
			spare = append(spare, schema.ID)
			continue
		}
		for id := range fields {
			typed[id] = true
		}
	}
	slices.Sort(spare)
	return spare, nil
}
