package expr

import (
	"math/big"
	"strconv"
	"time"

	"github.com/apache/iceberg-go"
)

const maxDays = 3_000_000

// Guess stands in for a test's unknown value with one of the column's type. It may return nil.
type Guess func(field iceberg.NestedField, operator Operator) iceberg.Literal

// BindLeniently is Bind for the queries that engines have run. It widens a column to its value's type as they do,
// and takes whatever it cannot read to be opaque.
func BindLeniently(condition Condition, schema *iceberg.Schema, guess Guess) Filter {
	filter := Filter{operator: condition.Operator}
	if condition.Operator == And || condition.Operator == Or {
		for _, term := range condition.Terms {
			filter.terms = append(filter.terms, BindLeniently(term, schema, guess))
		}
		return filter
	}
	if bound, err := Bind(condition, schema); err == nil && !isRounded(condition.Value, bound.field.Type) {
		return bound
	}
	var found bool
	filter.field, found = condition.fieldIn(schema)
	switch _, isString := filter.field.Type.(iceberg.StringType); {
	case !found || !isString && condition.Operator >= StartsWith:
	case condition.Value.Unknown:
		if filter.value = guess(filter.field, condition.Operator); filter.value != nil {
			return filter
		}
	default:
		if filter.value = condition.Value.sinceEpoch(filter.field.Type); filter.value != nil {
			return filter
		}
		if filter.value, found = condition.Value.floor(filter.field.Type); found && condition.Value.isWhole() {
			return filter
		} else if found {
			return filter.justAbove()
		}
	}
	return Filter{operator: Opaque}
}

// Moment returns a test's value as a time, if it is one to its column.
func (c Condition) Moment(schema *iceberg.Schema) (time.Time, bool) {
	if c.Value.Time != nil {
		return *c.Value.Time, true
	}
	field, _ := c.fieldIn(schema)
	switch count := c.Value.sinceEpoch(field.Type).(type) {
	case iceberg.DateLiteral:
		return iceberg.Date(count).ToTime(), true
	case iceberg.TimestampLiteral:
		return time.UnixMicro(int64(count)).UTC(), true
	default:
		return ParseTime(c.Value.Text)
	}
}

// sinceEpoch reads the bare days and microseconds that Spark prints. It returns nil for anything else.
func (v Value) sinceEpoch(typ iceberg.Type) iceberg.Literal {
	count, err := strconv.ParseInt(v.Text, 10, 64)
	if err != nil {
		return nil
	}
	switch typ.(type) {
	case iceberg.DateType:
		// A larger number is more likely a date such as 20260131.
		if count > -maxDays && count < maxDays {
			return iceberg.DateLiteral(count)
		}
	case iceberg.TimestampType, iceberg.TimestampTzType:
		return iceberg.TimestampLiteral(count)
	}
	return nil
}

// justAbove turns the test into that of a constant which lies between its value and the next.
func (f Filter) justAbove() Filter {
	switch f.operator {
	case Equal:
		return Filter{operator: Or}
	case NotEqual:
		f.operator, f.value = NotNull, nil
	case Less, LessOrEqual:
		f.operator = LessOrEqual
	default:
		f.operator = Greater
	}
	return f
}

// number refuses an exponent that would take long to expand.
func (v Value) number() (*big.Rat, bool) {
	if approximate, err := strconv.ParseFloat(v.Text, 64); err != nil || approximate == 0 {
		return new(big.Rat), err == nil
	}
	return new(big.Rat).SetString(v.Text)
}

// isWhole is for numbers such as 5.0 and 1e3, which are no integer's text.
func (v Value) isWhole() bool {
	number, isNumber := v.number()
	return isNumber && number.IsInt()
}

// isRounded reports whether a number has more digits than a decimal column keeps.
func isRounded(value Value, typ iceberg.Type) bool {
	decimal, isDecimal := typ.(iceberg.DecimalType)
	if !isDecimal {
		return false
	}
	number, isNumber := value.number()
	return isNumber && !number.Mul(number, powerOfTen(decimal.Scale())).IsInt()
}

func powerOfTen(exponent int) *big.Rat {
	return new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(exponent)), nil))
}

// floor returns the type's greatest value that is not above this one.
func (v Value) floor(typ iceberg.Type) (iceberg.Literal, bool) {
	scale := 0
	switch typ := typ.(type) {
	case iceberg.DateType:
		moment, isTime := parseClock(v.String())
		literal, _ := Value{Time: new(moment.Truncate(24 * time.Hour))}.as(typ)
		return literal, isTime
	case iceberg.DecimalType:
		scale = typ.Scale()
	case iceberg.Int32Type, iceberg.Int64Type:
	default:
		return nil, false
	}
	number, isNumber := v.number()
	if !isNumber {
		return nil, false
	}
	number.Mul(number, powerOfTen(scale))
	number.SetInt(new(big.Int).Div(number.Num(), number.Denom()))
	return Value{Text: number.Quo(number, powerOfTen(scale)).FloatString(scale)}.as(typ)
}
