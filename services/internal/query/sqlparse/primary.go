package sqlparse

import (
	"strconv"
	"strings"
)

func (p *parser) primary() *node {
	switch next := p.peek(); {
	case next.kind == number, next.kind == encoded, next.key == "true", next.key == "false", next.key == "null" && !p.strict:
		return p.literal(p.take())
	case next.kind == text:
		return p.strings()
	case next.kind == parameter:
		return p.parameter()
	case next.key == "(":
		return p.bracketed()
	case next.key == "interval" && p.startsAmount(1):
		return p.interval()
	case next.kind == word && p.startsTypedLiteral():
		return p.typedLiteral()
	case p.strict && !next.isName():
		return p.unknown("a column or a constant")
	case p.strict:
		return p.name()
	case next.key == "case":
		return p.caseExpression()
	case next.key == "array" && p.ahead(1).key == "[":
		p.take()
		return p.node(otherNode, "", p.arguments(nil)...)
	case next.key == "{" && p.ahead(1).kind == word && (p.ahead(2).kind == text || p.ahead(1).key == "fn" && p.ahead(2).kind == word):
		return p.escape()
	case next.isName() && next.role&noColumn == 0:
		return p.name()
	case next.opens():
		return p.node(otherNode, "", p.arguments(nil)...)
	case (next.key == ":" || next.key == "@") && (p.ahead(1).kind == word || p.ahead(1).kind == number):
		p.take()
		return p.numbered(p.take().text)
	default:
		return p.unknown("a value")
	}
}

// escape reads ODBC's {d '2026-01-31'}, {ts '…'} or {fn f(x)}.
func (p *parser) escape() *node {
	bracket, kind, value := p.take(), p.take().key, p.expression()
	switch {
	case !p.leave(bracket):
		return p.node(unknownNode, "")
	case kind == "d":
		return p.node(typedNode, "date", value)
	case kind == "ts":
		return p.node(typedNode, "timestamp", value)
	case kind == "fn":
		return value
	default:
		return p.node(otherNode, "", value)
	}
}

func (p *parser) literal(value *token) *node {
	literal := p.node(literalNode, "")
	literal.token = value
	return literal
}

// strings joins those that stand side by side.
func (p *parser) strings() *node {
	first := p.take()
	if p.peek().kind != text || p.strict {
		return p.literal(first)
	}
	parts := []string{first.text}
	for p.peek().kind == text {
		parts = append(parts, p.take().text)
	}
	return p.literal(&token{kind: text, text: strings.Join(parts, "")})
}

func (p *parser) parameter() *node {
	if p.ahead(1).key == "(" { // Trino's plans call $like and $not.
		name := p.take().text
		return p.call(name)
	}
	mark := p.take().text
	if mark == "?" {
		p.parameters++
		return p.numbered(strconv.Itoa(p.parameters))
	}
	value := p.numbered(mark[1:])
	if p.dollarColumns && value.position > 0 {
		value.kind = volatileNode
	}
	return value
}

func (p *parser) numbered(label string) *node {
	value := p.node(parameterNode, "")
	if position, err := strconv.Atoi(label); err == nil {
		value.position = position
	}
	return value
}

func (p *parser) bracketed() *node {
	if p.startsSubquery(p.at) {
		return p.subquery()
	}
	switch values, whole := p.list(nil); {
	case !whole:
		return p.node(unknownNode, "")
	case len(values) == 1:
		return values[0]
	default:
		return p.node(rowNode, "", values...)
	}
}

func (p *parser) subquery() *node {
	value := p.node(subqueryNode, "")
	value.query = p.bracketedQuery()
	p.current.subqueries = append(p.current.subqueries, value.query)
	return value
}

// isString takes double quotes too in a strict condition, which may be written for Spark or for Trino.
func (p *parser) isString(t *token) bool { return t.kind == text || p.strict && t.doubleQuoted }

func (p *parser) startsTypedLiteral() bool {
	next := p.at + 1
	if following := p.token(next); following.kind == symbol && following.key != "(" || typeNamed(p.peek().key) == noType {
		return false
	}
	if p.token(next).key == "(" {
		next = int(p.token(next).closer) + 1
	}
	switch p.token(next).key {
	case "with", "without":
		next += 3
	case "precision":
		next++
	}
	return p.isString(p.token(next))
}

func (p *parser) typedLiteral() *node {
	value := p.cast(nil)
	if !p.isString(p.peek()) {
		return p.unknown("a string")
	}
	value.kind, value.args[0] = typedNode, p.literal(p.take())
	return value
}

// cast reads a type.
func (p *parser) cast(value *node) *node {
	if !p.peek().isName() {
		return p.unknown("a type")
	}
	cast := p.node(castNode, p.take().key, value)
	p.accept("precision", "varying")
	if p.is("(") && p.ahead(1).kind == number {
		cast.args, _ = p.list(cast.args)
	} else if p.is("(") {
		p.step()
	}
	if (p.phrase("with", "time", "zone") || p.phrase("with", "local", "time", "zone")) && cast.name == "timestamp" && !p.strict {
		cast.name = "timestamptz"
	}
	p.phrase("without", "time", "zone")
	for p.phrase("[", "]") {
		cast.name = "array"
	}
	return cast
}

func (p *parser) startsAmount(distance int) bool {
	if key := p.ahead(distance).key; key == "-" || key == "+" {
		distance++
	}
	next := p.ahead(distance)
	return p.isString(next) || next.kind == number || !p.strict && (next.kind == parameter || next.key == "(")
}

// interval reads 7 DAYS, '7' DAY, '7 days' or 1 DAY 2 HOURS.
func (p *parser) interval() *node {
	p.take()
	interval := p.node(intervalNode, "")
	for {
		var amount *node
		if p.isString(p.peek()) {
			amount = p.literal(p.take())
		} else {
			amount = p.signed()
		}
		if unitNamed(p.peek().key) == noUnit || p.strict && len(p.peek().key) < len("day") {
			if amount.kind != literalNode || amount.token.kind == number {
				return p.unknown("a unit of time")
			}
			interval.args = append(interval.args, amount, nil)
			return interval
		}
		interval.args = append(interval.args, amount, p.literal(p.take()))
		if p.is("to") && unitNamed(p.ahead(1).key) != noUnit {
			p.at += 2
			return p.node(otherNode, "", amount)
		}
		if next := p.peek().kind; next != number && next != text || unitNamed(p.ahead(1).key) == noUnit {
			return interval
		}
	}
}

func (p *parser) caseExpression() *node {
	p.nest()
	defer p.unnest()
	p.take()
	whole := p.node(otherNode, "")
	if !p.is("when") {
		whole.args = append(whole.args, p.expression())
	}
	for p.accept("when", "then", "else") {
		whole.args = append(whole.args, p.expression())
	}
	if p.accept("end") {
		return whole
	}
	// An AND before the END must not be taken for one of the clause's.
	for open := 1; open > 0 && !p.atBoundary(); p.step() {
		if p.is("case") {
			open++
		} else if p.is("end") {
			open--
		}
	}
	return p.unknown("END")
}

func (p *parser) dottedName() []string {
	parts := []string{p.take().text}
	for p.is(".") && p.ahead(1).isName() {
		parts = append(parts, p.ahead(1).text)
		p.at += 2
	}
	return parts
}

func (p *parser) name() *node {
	first := p.peek()
	parts := p.dottedName()
	var value *node
	switch last := parts[len(parts)-1]; {
	case !p.is("("):
		value = p.node(nameNode, "")
	case !p.strict && p.phrase("(", "+", ")"): // An outer join, written in WHERE.
		p.current.shielded = true
		value = p.node(nameNode, "")
	case len(parts) == 1 && first.kind == word:
		value = p.call(first.key)
	case len(parts) == 1, len(parts) == 3 && parts[1] == "builtin":
		value = p.call(strings.ToLower(last))
	default: // It may be a column's method.
		value = p.call("")
		value.kind = volatileNode
	}
	value.token, value.parts = first, parts
	return value
}
