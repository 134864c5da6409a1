// Package sqlparse reads SQL conditions as Spark and Trino users write them.
package sqlparse

import (
	"fmt"
	"strings"
	"time"

	"github.com/serac-lakehouse/serac/services/internal/query/expr"
)

const maxLength = 64 << 10

// Condition parses comparisons of columns with constants, joined by AND, OR and NOT.
// current_date and current_timestamp are now, in UTC.
func Condition(source string, now time.Time) (expr.Condition, error) {
	if len(source) > maxLength {
		return expr.Condition{}, fmt.Errorf("the condition is longer than %d bytes", maxLength)
	}
	tokens, err := lex(source)
	if err != nil {
		return expr.Condition{}, err
	}
	p := &parser{tokens: tokens, now: now.UTC()}
	condition := p.or()
	if p.peek().kind != end {
		p.fail("AND, OR or the end")
	}
	return condition, p.err
}

// parser keeps its first error and from then on sees only the end, so that the grammar need not check each call.
type parser struct {
	tokens []token
	now    time.Time
	err    error
}

func (p *parser) peek() token { return p.tokens[0] }

func (p *parser) take() token {
	next := p.peek()
	if next.kind != end {
		p.tokens = p.tokens[1:]
	}
	return next
}

func (p *parser) fail(expected string) {
	switch {
	case p.err != nil:
	case p.peek().kind == end:
		p.err = fmt.Errorf("expected %s at the end", expected)
	default:
		p.err = fmt.Errorf("expected %s at %q", expected, p.peek().text)
	}
	p.tokens = p.tokens[len(p.tokens)-1:]
}

// accept takes the next token if it is one of these keywords or symbols.
func (p *parser) accept(choices ...string) bool {
	for _, choice := range choices {
		if next := p.peek(); (next.kind == word || next.kind == symbol) && strings.EqualFold(next.text, choice) {
			p.take()
			return true
		}
	}
	return false
}

func (p *parser) expect(choice string) {
	if !p.accept(choice) {
		p.fail(choice)
	}
}

func (p *parser) or() expr.Condition { return p.joined(expr.Or, "OR", p.and) }

func (p *parser) and() expr.Condition { return p.joined(expr.And, "AND", p.not) }

func (p *parser) joined(operator expr.Operator, separator string, term func() expr.Condition) expr.Condition {
	terms := []expr.Condition{term()}
	for p.accept(separator) {
		terms = append(terms, term())
	}
	if len(terms) == 1 {
		return terms[0]
	}
	return expr.Condition{Operator: operator, Terms: terms}
}

func (p *parser) not() expr.Condition {
	negated := false
	for p.accept("NOT") {
		negated = !negated
	}
	switch {
	case p.accept("("):
		inner := p.or()
		p.expect(")")
		return negateIf(negated, inner)
	case p.accept("TRUE"):
		return negateIf(negated, expr.Condition{Operator: expr.And})
	case p.accept("FALSE"):
		return negateIf(negated, expr.Condition{Operator: expr.Or})
	default:
		return negateIf(negated, p.predicate())
	}
}

func negateIf(negated bool, condition expr.Condition) expr.Condition {
	if negated {
		return condition.Negate()
	}
	return condition
}

func (p *parser) predicate() expr.Condition {
	column := p.column()
	test := func(operator expr.Operator) expr.Condition {
		return expr.Condition{Operator: operator, Column: column, Value: p.value()}
	}
	if operator, found := p.comparison(); found {
		return test(operator)
	}
	if p.accept("IS") {
		negated := p.accept("NOT")
		p.expect("NULL")
		return negateIf(negated, expr.Condition{Operator: expr.IsNull, Column: column})
	}
	switch negated := p.accept("NOT"); {
	case p.accept("IN"):
		p.expect("(")
		choices := p.joined(expr.Or, ",", func() expr.Condition { return test(expr.Equal) })
		p.expect(")")
		return negateIf(negated, choices)
	case p.accept("BETWEEN"):
		from := test(expr.GreaterOrEqual)
		p.expect("AND")
		return negateIf(negated, expr.Condition{Operator: expr.And, Terms: []expr.Condition{from, test(expr.LessOrEqual)}})
	case p.accept("LIKE"):
		return negateIf(negated, p.like(column))
	default:
		p.fail("a comparison, IS, IN, BETWEEN or LIKE")
		return expr.Condition{}
	}
}

func (p *parser) comparison() (expr.Operator, bool) {
	for symbol, operator := range map[string]expr.Operator{
		"=": expr.Equal, "==": expr.Equal, "!=": expr.NotEqual, "<>": expr.NotEqual,
		"<": expr.Less, "<=": expr.LessOrEqual, ">": expr.Greater, ">=": expr.GreaterOrEqual,
	} {
		if p.accept(symbol) {
			return operator, true
		}
	}
	return 0, false
}

func (p *parser) column() string {
	var parts []string
	for more := true; more; more = p.accept(".") {
		if kind := p.peek().kind; kind != word && kind != quotedName {
			p.fail("a column")
		}
		parts = append(parts, p.take().text)
	}
	return strings.Join(parts, ".")
}

func (p *parser) like(column string) expr.Condition {
	prefix, isPrefix := strings.CutSuffix(p.peek().text, "%")
	if !p.peek().isString() || !isPrefix || strings.ContainsAny(prefix, `%_\`) {
		p.fail("a pattern of the form 'prefix%'")
	}
	p.take()
	return expr.Condition{Operator: expr.StartsWith, Column: column, Value: expr.Value{Text: prefix}}
}
