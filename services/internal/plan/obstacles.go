package plan

import (
	"fmt"
	"slices"

	"github.com/apache/iceberg-go"

	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
)

// obstacles are what metadata shows to stand in the way of reading a data file's rows faithfully.
type obstacles struct {
	column     string
	duplicates map[string]bool
	// unreadable indexes the delete files that Serac cannot read.
	unreadable *inventory.Deletes
	deletes    *inventory.Deletes
}

func findObstacles(inv *inventory.Inventory) obstacles {
	found := obstacles{column: unknownColumn(inv.Table.Metadata.CurrentSchema()), duplicates: map[string]bool{}, deletes: inv.Deletes}
	seen := make(map[string]struct{}, len(inv.Data))
	for _, file := range inv.Data {
		if _, again := seen[file.Location]; again {
			found.duplicates[file.Location] = true
		}
		seen[file.Location] = struct{}{}
	}
	found.unreadable = inventory.IndexDeletes(inv.Specs, slices.DeleteFunc(slices.Clone(inv.Deletes.All), (*inventory.File).Readable))
	return found
}

func unknownColumn(schema *iceberg.Schema) string {
	for _, id := range slices.Sorted(slices.Values(schema.FieldIDs())) {
		switch typ, _ := schema.FindTypeByID(id); typ.(type) {
		case iceberg.VariantType, iceberg.GeometryType, iceberg.GeographyType:
			name, _ := schema.FindColumnName(id)
			return fmt.Sprintf("column %s is of type %s, which Serac cannot rewrite", name, typ)
		}
	}
	return ""
}

// toRewriting returns why a data file must be left alone, or "".
func (o obstacles) toRewriting(file *inventory.File) string {
	if o.column != "" {
		return o.column
	}
	return o.toReading(file)
}

// toReading is toRewriting for work that reads only key columns.
func (o obstacles) toReading(file *inventory.File) string {
	switch {
	case !file.Readable():
		return "the file is " + whyUnreadable(file)
	case o.duplicates[file.Location]:
		return "the snapshot lists the file twice"
	case len(o.unreadable.All) == 0:
		return ""
	}
	local, global := o.unreadable.Equality(file.Partition, file.Sequence)
	for _, deletes := range [][]*inventory.File{local, global, o.deletes.Positions(file)} {
		if i := slices.IndexFunc(deletes, func(file *inventory.File) bool { return !file.Readable() }); i >= 0 {
			return "a delete file that applies to it is " + whyUnreadable(deletes[i])
		}
	}
	return ""
}

func whyUnreadable(file *inventory.File) string {
	if file.Encrypted {
		return "encrypted"
	}
	return fmt.Sprintf("%s, and Serac reads only Parquet", file.Format)
}
