package sqlparse

import (
	"strconv"
	"strings"
	"time"

	"github.com/serac-lakehouse/serac/services/internal/query/expr"
)

// isString accepts double quotes too: where a value must stand, they are Spark's strings and not Trino's names.
func (t token) isString() bool { return t.kind == text || t.kind == quotedName }

func (p *parser) value() expr.Value {
	switch next := p.peek(); {
	case next.isString(), next.kind == number:
		return expr.Value{Text: p.take().text}
	case p.accept("TRUE", "FALSE"):
		return expr.Value{Text: strings.ToLower(next.text)}
	case p.accept("-"):
		if p.peek().kind != number {
			p.fail("a number")
		}
		return expr.Value{Text: "-" + p.take().text}
	default:
		return expr.Value{Time: new(p.timeSum())}
	}
}

// timeSum reads a date or timestamp, plus or minus days or intervals.
func (p *parser) timeSum() time.Time {
	moment := p.timeTerm()
	for {
		sign := 1
		if p.accept("-") {
			sign = -1
		} else if !p.accept("+") {
			return moment
		}
		if p.accept("INTERVAL") {
			moment = p.addInterval(moment, sign)
		} else {
			moment = moment.AddDate(0, 0, sign*p.integer())
		}
	}
}

func (p *parser) timeTerm() time.Time {
	switch name := strings.ToLower(p.peek().text); {
	case p.accept("current_date", "current_timestamp", "now"):
		if p.accept("(") {
			p.expect(")")
		}
		if name == "current_date" {
			return p.now.Truncate(24 * time.Hour)
		}
		return p.now
	case p.accept("date_add", "date_sub"):
		p.expect("(")
		moment := p.timeSum().Truncate(24 * time.Hour)
		p.expect(",")
		days := p.integer()
		p.expect(")")
		if name == "date_sub" {
			days = -days
		}
		return moment.AddDate(0, 0, days)
	case p.accept("DATE", "TIMESTAMP", "TIMESTAMP_NTZ"), p.peek().isString():
		moment, isTime := expr.ParseTime(p.peek().text)
		if !isTime {
			p.fail("a date such as '2026-01-31'")
		}
		p.take()
		return moment
	default:
		p.fail("a constant")
		return time.Time{}
	}
}

func (p *parser) integer() int {
	sign := 1
	if p.accept("-") {
		sign = -1
	}
	value, err := strconv.ParseInt(p.peek().text, 10, 32)
	if err != nil {
		p.fail("a whole number")
	}
	p.take()
	return sign * int(value)
}

// addInterval reads 7 DAYS, '7' DAY or '7 days'.
func (p *parser) addInterval(moment time.Time, sign int) time.Time {
	if amount, unit, isWhole := strings.Cut(p.peek().text, " "); isWhole && p.peek().isString() {
		p.tokens = append([]token{{kind: number, text: amount}, {kind: word, text: strings.TrimSpace(unit)}}, p.tokens[1:]...)
	}
	amount := sign * p.integer()
	for unit, seconds := range map[string]int64{"second": 1, "minute": 60, "hour": 3600, "day": 86400, "week": 7 * 86400} {
		if p.accept(unit, unit+"s") {
			return time.Unix(moment.Unix()+int64(amount)*seconds, int64(moment.Nanosecond())).UTC()
		}
	}
	if p.accept("year", "years") {
		amount *= 12
	} else if !p.accept("month", "months") {
		p.fail("a unit of time")
	}
	// SQL stops at a month's last day, where Go would run on into the next month.
	shifted := moment.AddDate(0, amount, 0)
	if shifted.Day() != moment.Day() {
		return shifted.AddDate(0, 0, -shifted.Day())
	}
	return shifted
}
