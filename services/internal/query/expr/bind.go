package expr

import (
	"fmt"
	"time"

	"github.com/apache/iceberg-go"
)

// Filter is a condition bound to a schema's field ids and types.
type Filter struct {
	operator Operator
	terms    []Filter
	field    iceberg.NestedField
	value    iceberg.Literal
}

// Bind resolves a condition's columns, in any letter case, and reads each value as its column's type.
func Bind(condition Condition, schema *iceberg.Schema) (Filter, error) {
	filter := Filter{operator: condition.Operator}
	if condition.Operator == And || condition.Operator == Or {
		for _, term := range condition.Terms {
			bound, err := Bind(term, schema)
			if err != nil {
				return Filter{}, err
			}
			filter.terms = append(filter.terms, bound)
		}
		return filter, nil
	}
	if condition.Operator == Opaque {
		return filter, nil
	}
	var found bool
	if filter.field, found = condition.fieldIn(schema); !found {
		return Filter{}, fmt.Errorf("the table has no column %q", condition.Column)
	}
	if condition.Operator == IsNull || condition.Operator == NotNull {
		return filter, nil
	}
	if _, isString := filter.field.Type.(iceberg.StringType); !isString && condition.Operator >= StartsWith {
		return Filter{}, fmt.Errorf("LIKE needs a string, and column %q is of type %s", condition.Column, filter.field.Type)
	}
	if condition.Value.Unknown {
		return Filter{}, fmt.Errorf("column %q is compared with a value that is not known", condition.Column)
	}
	if filter.value, found = condition.Value.as(filter.field.Type); !found {
		return Filter{}, fmt.Errorf("column %q is of type %s, and %q is no such value", condition.Column, filter.field.Type, condition.Value)
	}
	return filter, nil
}

func (c Condition) fieldIn(schema *iceberg.Schema) (iceberg.NestedField, bool) {
	if c.FieldID != 0 {
		return schema.FindFieldByID(c.FieldID)
	}
	if field, found := schema.FindFieldByName(c.Column); found {
		return field, true
	}
	return schema.FindFieldByNameCaseInsensitive(c.Column)
}

// String writes the value as SQL would, without quotes.
func (v Value) String() string {
	switch {
	case v.Time == nil:
		return v.Text
	case isMidnight(*v.Time):
		return v.Time.Format(time.DateOnly)
	default:
		return v.Time.Format("2006-01-02 15:04:05.999999999")
	}
}

func isMidnight(moment time.Time) bool { return moment.Equal(moment.Truncate(24 * time.Hour)) }

func (v Value) as(typ iceberg.Type) (iceberg.Literal, bool) {
	moment, isTime := ParseTime(v.String())
	switch typ.(type) {
	case iceberg.DateType:
		moment, isTime = parseClock(v.String())
		return iceberg.DateLiteral(moment.Unix() / (24 * 60 * 60)), isTime && isMidnight(moment)
	case iceberg.TimestampType, iceberg.TimestampTzType:
		return iceberg.TimestampLiteral(moment.UnixMicro()), isTime
	case iceberg.TimestampNsType, iceberg.TimestampTzNsType:
		return iceberg.TimestampNsLiteral(moment.UnixNano()), isTime && time.Unix(0, moment.UnixNano()).Equal(moment) // It ends in 2262.
	}
	literal, err := iceberg.StringLiteral(v.String()).To(typ)
	switch literal.(type) {
	case iceberg.AboveMaxLiteral, iceberg.BelowMinLiteral:
		return nil, false
	}
	return literal, err == nil
}
