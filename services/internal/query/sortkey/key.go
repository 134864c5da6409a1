// Package sortkey binds a sort order to a schema, and turns values into bytes that compare as the rows sort.
// The engine that sorts, the planner that judges files and the simulator all order rows through it.
package sortkey

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/serac-lakehouse/serac/pkg/sortorder"
)

// Key is an order bound to a schema. The zero Key sorts nothing.
type Key struct {
	Kind   sortorder.Kind
	Fields []Field
}

// Field is one part of a key. Its Column is the schema's own spelling.
type Field struct {
	sortorder.Field
	ID int
	// Type is the column's, before any transform.
	Type iceberg.Type
	// transform is nil for the column itself.
	transform iceberg.Transform
}

// Bind finds an order's columns, in any letter case. Its errors name the column.
func Bind(order sortorder.Order, schema *iceberg.Schema) (Key, error) {
	ids := make([]int, len(order.Fields))
	for i, field := range order.Fields {
		column, found := schema.FindFieldByName(field.Column)
		if !found {
			if column, found = schema.FindFieldByNameCaseInsensitive(field.Column); !found {
				return Key{}, fmt.Errorf("the table has no column %q", field.Column)
			}
		}
		ids[i] = column.ID
	}
	return BindIDs(order, ids, schema)
}

// Parse is Bind for an order as people write one.
func Parse(text string, schema *iceberg.Schema) (Key, error) {
	order, err := sortorder.Parse(text)
	if err != nil {
		return Key{}, err
	}
	return Bind(order, schema)
}

// BindIDs is Bind for an order whose columns are known by field id, and may since have been renamed.
func BindIDs(order sortorder.Order, ids []int, schema *iceberg.Schema) (Key, error) {
	if len(ids) != len(order.Fields) {
		return Key{}, fmt.Errorf("the order has %d fields and %d field ids", len(order.Fields), len(ids))
	}
	key := Key{Kind: order.Kind}
	for i, id := range ids {
		field, err := bindField(order.Fields[i], id, schema)
		if err != nil {
			return Key{}, err
		}
		// Parse cannot tell that two spellings name one column.
		if slices.ContainsFunc(key.Fields, func(other Field) bool { return other.ID == id && other.Transform == field.Transform }) {
			return Key{}, fmt.Errorf("column %q is in the order twice", field.Column)
		}
		key.Fields = append(key.Fields, field)
	}
	return key, nil
}

func bindField(stated sortorder.Field, id int, schema *iceberg.Schema) (field Field, err error) {
	name, found := schema.FindColumnName(id)
	if !found {
		return field, fmt.Errorf("column %q has been dropped", stated.Column)
	}
	field = Field{Field: stated, ID: id}
	field.Column = name
	if field.Type, _ = schema.FindTypeByID(id); !IsSortable(field.Type) {
		kind, _, _ := strings.Cut(field.Type.String(), "<")
		return field, fmt.Errorf("column %q is of type %s, which has no order", name, kind)
	}
	if !isUnderStructs(schema.Fields(), id) {
		return field, fmt.Errorf("column %q is inside a list or a map, so a row has no one value of it", name)
	}
	if stated.Transform == "" {
		return field, nil
	}
	field.transform, err = iceberg.ParseTransform(stated.Transform)
	if _, isUnknown := field.transform.(iceberg.UnknownTransform); err != nil || isUnknown || !field.transform.CanTransform(field.Type) {
		return field, fmt.Errorf("column %q is of type %s, to which %s does not apply", name, field.Type, stated.Transform)
	}
	return field, nil
}

// IsSortable reports whether a type's values have an order.
func IsSortable(typ iceberg.Type) bool {
	switch typ.(type) {
	case iceberg.BooleanType, iceberg.Int32Type, iceberg.Int64Type, iceberg.Float32Type, iceberg.Float64Type, iceberg.DecimalType,
		iceberg.DateType, iceberg.TimeType, iceberg.TimestampType, iceberg.TimestampTzType, iceberg.TimestampNsType, iceberg.TimestampTzNsType,
		iceberg.StringType, iceberg.BinaryType, iceberg.FixedType, iceberg.UUIDType:
		return true
	default:
		return false
	}
}

func isUnderStructs(fields []iceberg.NestedField, id int) bool {
	return slices.ContainsFunc(fields, func(field iceberg.NestedField) bool {
		nested, isStruct := field.Type.(*iceberg.StructType)
		return field.ID == id || isStruct && isUnderStructs(nested.FieldList, id)
	})
}

// Sorts reports whether the key orders rows at all.
func (k Key) Sorts() bool { return k.Kind != sortorder.None }

// Order returns the key under its columns' present names.
func (k Key) Order() sortorder.Order {
	order := sortorder.Order{Kind: k.Kind}
	for _, field := range k.Fields {
		order.Fields = append(order.Fields, field.Field)
	}
	return order
}

// IDs returns each field's id.
func (k Key) IDs() []int {
	ids := make([]int, len(k.Fields))
	for i, field := range k.Fields {
		ids[i] = field.ID
	}
	return ids
}

// Fingerprint is eight hex digits that outlast a rename. Sorted files carry it in their names, so it must never change.
func (k Key) Fingerprint() string {
	order := k.Order()
	for i, field := range k.Fields {
		order.Fields[i].Column = fmt.Sprintf("f%d", field.ID)
	}
	return fmt.Sprintf("%.4x", sha256.Sum256([]byte(order.String())))
}
