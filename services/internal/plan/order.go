package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/pkg/sortorder"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/internal/query/sortkey"
)

// LayoutProperty is the table property that holds a Layout, as JSON.
const LayoutProperty = "serac.record.layout"

// Layout is the order that a table has adopted. The table is its only record.
type Layout struct {
	SortOrder string `json:"sort-order"`
	// FieldIDs are the order's columns, which may be renamed.
	FieldIDs  []int     `json:"field-ids"`
	AdoptTime time.Time `json:"adopt-time"`
	// Partitions are the labels of those that were read most, which are clustered first.
	Partitions []string `json:"partitions,omitempty"`
}

// Order is what a table's rewrites sort by.
type Order struct {
	sortkey.Key
	Source seracv1.OrderSource
	// DeclaredID is the id of the table's sort order that equals the key, or 0.
	DeclaredID int
	// Layout is set when it is the source.
	Layout Layout
	// Unusable says why the table's own order, or its layout, is not followed.
	Unusable string
	// mark is how the names of the files that were sorted by it begin.
	mark string
}

// OrderOf resolves a table's order: the policy's, else the adopted layout, else the declared one. Only the policy's
// is refused when it does not fit, since a change of schema must not stop the maintenance of a table that set nothing.
func OrderOf(metadata table.Metadata, options policy.Compact) (order Order, err error) {
	schema := metadata.CurrentSchema()
	if options.SortOrder != "" {
		order.Source = seracv1.OrderSource_ORDER_SOURCE_POLICY
		if order.Key, err = sortkey.Parse(options.SortOrder, schema); err != nil {
			return Order{}, fault.New(fault.Usage, "compact.sort-order: %w", err).WithRemedy("Correct the order, or set it to none.")
		}
	} else if order, err = adopted(metadata); err != nil {
		order = Order{Unusable: "the adopted layout is not followed: " + err.Error()}
	}
	if declared := metadata.SortOrder(); order.Source == seracv1.OrderSource_ORDER_SOURCE_UNSPECIFIED && !declared.IsUnsorted() {
		if order.Key, err = bindDeclared(declared, schema); err != nil {
			order.Unusable = "the table's sort order is not followed: " + err.Error()
		} else {
			order.Source = seracv1.OrderSource_ORDER_SOURCE_TABLE
		}
	}
	if !order.Sorts() {
		return order, nil
	}
	order.mark = sortedPrefix + order.Fingerprint() + "-"
	for _, declared := range slices.Concat(metadata.SortOrders(), []table.SortOrder{metadata.SortOrder()}) {
		if key, err := bindDeclared(declared, schema); err == nil && key.Fingerprint() == order.Fingerprint() {
			order.DeclaredID = declared.OrderID()
		}
	}
	return order, nil
}

func adopted(metadata table.Metadata) (Order, error) {
	record, isSet := metadata.Properties()[LayoutProperty]
	if !isSet {
		return Order{}, nil
	}
	order := Order{Source: seracv1.OrderSource_ORDER_SOURCE_LAYOUT}
	if err := json.Unmarshal([]byte(record), &order.Layout); err != nil {
		return order, fmt.Errorf("the property %s is damaged: %w", LayoutProperty, err)
	}
	parsed, err := sortorder.Parse(order.Layout.SortOrder)
	if err == nil {
		order.Key, err = sortkey.BindIDs(parsed, order.Layout.FieldIDs, metadata.CurrentSchema())
	}
	return order, err
}

func bindDeclared(declared table.SortOrder, schema *iceberg.Schema) (sortkey.Key, error) {
	order, ids := sortorder.Order{Kind: sortorder.Linear}, []int{}
	for _, field := range declared.Fields() {
		stated := sortorder.Field{Column: fmt.Sprint("#", field.SourceID()), Descending: field.Direction == table.SortDESC, NullsLast: field.NullOrder == table.NullsLast}
		switch field.Transform.(type) {
		case iceberg.VoidTransform:
			continue
		case iceberg.IdentityTransform:
		default:
			stated.Transform = field.Transform.String()
		}
		order.Fields, ids = append(order.Fields, stated), append(ids, field.SourceID())
	}
	if len(ids) == 0 {
		return sortkey.Key{}, errors.New("it has no field")
	}
	return sortkey.BindIDs(order, ids, schema)
}
