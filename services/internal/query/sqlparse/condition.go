package sqlparse

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/serac-lakehouse/serac/services/internal/query/expr"
)

const maxCondition = 64 << 10

// Condition parses comparisons of columns with constants, joined by AND, OR and NOT. The result means exactly what
// the text does, and anything else is an error. current_date and current_timestamp are now, in UTC.
func Condition(source string, now time.Time) (expr.Condition, error) {
	if len(source) > maxCondition {
		return expr.Condition{}, fmt.Errorf("the condition is longer than %d bytes", maxCondition)
	}
	p, err := newParser(source, dialect{strict: true}, false)
	if err != nil {
		return expr.Condition{}, err
	}
	defer p.release()
	tree := p.condition()
	if p.peek().kind != end {
		p.unknown("AND, OR or the end")
	}
	if p.err != nil {
		return expr.Condition{}, p.err
	}
	e := exact{folder: folder{now: now.UTC()}}
	if condition := e.condition(tree); e.err == nil {
		return condition, nil
	}
	return expr.Condition{}, e.err
}

// exact admits only the syntax that it can translate whole. It keeps its first error.
type exact struct {
	folder
	err error
}

func (e *exact) fail(wanted string, at *node) {
	for at.token == nil && len(at.args) > 0 {
		at = at.args[0]
	}
	if e.err == nil {
		e.err = expected(wanted, cmp.Or(at.token, &token{}))
	}
}

func (e *exact) condition(n *node) expr.Condition {
	switch {
	case n.kind == andNode:
		return joined(expr.And, n.args, e.condition)
	case n.kind == orNode:
		return joined(expr.Or, n.args, e.condition)
	case n.kind == notNode:
		return e.condition(n.args[0]).Negate()
	case n.kind == literalNode && n.token.key == "true":
		return expr.Condition{Operator: expr.And}
	case n.kind == literalNode && n.token.key == "false":
		return expr.Condition{Operator: expr.Or}
	case n.kind < andNode, n.kind == sameNode:
		e.fail(aTest, n)
		return expr.Condition{}
	case dayOf(n.args[0]) != "" && n.kind != likeNode:
		return e.test(n, dayOf(n.args[0]))
	case n.args[0].kind != nameNode:
		e.fail("a comparison that starts with a column", n.args[0])
		return expr.Condition{}
	default:
		return e.test(n, strings.Join(n.args[0].parts, "."))
	}
}

func joined(operator expr.Operator, nodes []*node, translate func(*node) expr.Condition) expr.Condition {
	terms := make([]expr.Condition, len(nodes))
	for i, n := range nodes {
		terms[i] = translate(n)
	}
	if len(terms) == 1 {
		return terms[0]
	}
	return expr.Condition{Operator: operator, Terms: terms}
}

func (e *exact) test(n *node, column string) expr.Condition {
	test := func(operator expr.Operator, value *node) expr.Condition {
		if n.args[0].kind != nameNode {
			return e.dayTest(operator, column, value)
		}
		return expr.Condition{Operator: operator, Column: column, Value: e.value(value)}
	}
	switch n.kind {
	case compareNode:
		return test(comparisonOperator(n.name), n.args[1])
	case isNode:
		return expr.Condition{Operator: expr.IsNull, Column: column}
	case inNode:
		return joined(expr.Or, n.args[1:], func(choice *node) expr.Condition { return test(expr.Equal, choice) })
	case betweenNode:
		return expr.Condition{Operator: expr.And, Terms: []expr.Condition{test(expr.GreaterOrEqual, n.args[1]), test(expr.LessOrEqual, n.args[2])}}
	default:
		pattern, _ := stringIn(n.args[1])
		prefix, isPrefix := strings.CutSuffix(pattern, "%")
		if !isPrefix || strings.ContainsAny(prefix, `%_\`) || len(n.args) > 2 {
			e.fail("a pattern of the form 'prefix%'", n.args[1])
		}
		return expr.Condition{Operator: expr.StartsWith, Column: column, Value: expr.Value{Text: prefix}}
	}
}

// stringIn accepts double quotes too: where a value must stand, they are Spark's strings and not Trino's names.
func stringIn(n *node) (string, bool) {
	if (n.kind == literalNode || n.kind == nameNode && len(n.parts) == 1) && (n.token.kind == text || n.token.doubleQuoted) {
		return n.token.text, true
	}
	return "", false
}

// scalar returns a string, number or boolean, or nil.
func scalar(n *node) *constant {
	switch literal, isString := stringIn(n); {
	case isString:
		return &constant{typ: stringType, text: literal}
	case n.kind == literalNode:
		return literalValue(n.token)
	case n.kind == arithmeticNode && len(n.args) == 1 && n.args[0].kind == literalNode:
		return numberValue("-" + n.args[0].token.text)
	default:
		return nil
	}
}

func (e *exact) value(n *node) expr.Value {
	if value := scalar(n); value != nil {
		return expr.Value{Text: value.text}
	}
	return expr.Value{Time: e.moment(n)}
}
