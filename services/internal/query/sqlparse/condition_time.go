package sqlparse

import (
	"strings"
	"time"

	"github.com/serac-lakehouse/serac/services/internal/query/expr"
)

func (e *exact) moment(n *node) *time.Time {
	value := e.time(n)
	if !value.isTime() {
		e.fail("a time from the year 1 to 9999", n)
	}
	return new(value.time)
}

func (e *exact) time(n *node) *constant {
	name := n.name
	if n.kind == nameNode && len(n.parts) == 1 {
		name = n.token.key
	}
	isConversion := (n.kind == castNode || n.kind == callNode) && len(n.args) == 1
	switch _, isString := stringIn(n); {
	case isString:
		return e.timeLiteral(n)
	case n.kind == typedNode && len(n.args) == 1 && (name == "date" || name == "timestamp" || name == "timestamp_ntz"):
		if name == "date" && len(n.args[0].token.text) > len(time.DateOnly) {
			e.fail("a date without a time of day", n)
		}
		return e.timeLiteral(n.args[0])
	case len(n.args) == 0 && name == "current_date":
		return timeValue(dateType, day.floor(e.now), false)
	case len(n.args) == 0 && (name == "current_timestamp" || name == "now"):
		return timeValue(timestampType, e.now, false)
	case n.kind == callNode && len(n.args) == 2 && (name == "date_add" || name == "date_sub"):
		return e.binary(name, e.time(n.args[0]), e.integer(n.args[1]))
	case n.kind == callNode && len(n.args) == 3 && name == "date_add":
		return e.arithmetic("+", e.time(n.args[2]), amountOf(e.integer(n.args[1]), e.unit(n.args[0])))
	case n.kind == callNode && len(n.args) == 2 && name == "date_trunc":
		return startOf(e.time(n.args[1]), e.unit(n.args[0]))
	case isConversion && name == "date":
		return startOf(e.time(n.args[0]), day)
	case isConversion && (name == "timestamp" || name == "to_timestamp"):
		return e.time(n.args[0])
	case n.kind == arithmeticNode && len(n.args) == 2 && (name == "+" || name == "-"):
		return e.arithmetic(name, e.time(n.args[0]), e.amount(n.args[1]))
	default:
		e.fail("a constant", n)
		return unseen
	}
}

func (e *exact) timeLiteral(n *node) *constant {
	moment, isTime := e.zones.parse(n.token.text)
	if !isTime {
		e.fail("a date such as '2026-01-31'", n)
	}
	return timeValue(timestampType, moment.UTC(), false)
}

// amount reads days or an interval.
func (e *exact) amount(n *node) *constant {
	switch {
	case n.kind != intervalNode:
		return e.integer(n)
	case len(n.args) > 2:
		e.fail("an interval of one unit", n.args[2])
		return unseen
	case n.args[1] != nil:
		return amountOf(e.integer(n.args[0]), unitNamed(n.args[1].token.key))
	default:
		length := intervalOf(n.args[0].token.text)
		if length == unseen {
			e.fail("a whole number and a unit of time", n)
		}
		return length
	}
}

func (e *exact) integer(n *node) *constant {
	if value := scalar(n); value != nil {
		if _, isWhole := value.integer(); isWhole {
			return &constant{typ: integerType, text: strings.TrimSpace(value.text)}
		}
	}
	e.fail("a whole number", n)
	return unseen
}

func (e *exact) unit(n *node) unit {
	name, _ := stringIn(n)
	if unitNamed(name) == noUnit {
		e.fail("a unit of time, such as 'day'", n)
		return day
	}
	return unitNamed(name)
}

// startOf keeps an unseen time unseen.
func startOf(value *constant, to unit) *constant {
	if !value.isTime() {
		return unseen
	}
	return timeValue(value.typ, to.floor(value.time), false)
}

// dayOf returns the column in CAST(column AS DATE) or date(column), or "".
func dayOf(n *node) string {
	if (n.kind == castNode || n.kind == callNode) && n.name == "date" && len(n.args) == 1 && n.args[0].kind == nameNode {
		return strings.Join(n.args[0].parts, ".")
	}
	return ""
}

// dayTest turns a comparison of a column's day into one of the column.
func (e *exact) dayTest(operator expr.Operator, column string, value *node) expr.Condition {
	start := e.moment(value)
	if !start.Equal(day.floor(*start)) {
		e.fail("a date without a time of day", value)
	}
	from := expr.Condition{Operator: expr.GreaterOrEqual, Column: column, Value: expr.Value{Time: start}}
	until := expr.Condition{Operator: expr.Less, Column: column, Value: expr.Value{Time: new(start.AddDate(0, 0, 1))}}
	within := expr.Condition{Operator: expr.And, Terms: []expr.Condition{from, until}}
	return map[expr.Operator]expr.Condition{
		expr.GreaterOrEqual: from, expr.Less: from.Negate(), expr.LessOrEqual: until, expr.Greater: until.Negate(),
		expr.Equal: within, expr.NotEqual: within.Negate(),
	}[operator]
}
