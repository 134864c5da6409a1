// Package expr holds row conditions, and prunes files by them.
package expr

import "time"

// Operator is what a Condition tests.
type Operator int

// The operators. There is no NOT: Negate pushes it down to the comparisons.
const (
	And Operator = iota
	Or
	IsNull
	NotNull
	Equal
	NotEqual
	Less
	LessOrEqual
	Greater
	GreaterOrEqual
	StartsWith
	NotStartsWith
	// Opaque is a term that was not understood. It may hold for any row, and so may its negation.
	Opaque
)

// Condition is an And or an Or of Terms, or else a test of one column. An And of no terms is true, and an Or false.
type Condition struct {
	Operator Operator
	Terms    []Condition
	// Column is a name, with dots between the parts of a nested one.
	Column string
	// FieldID outranks Column, unless it is 0.
	FieldID int
	Value   Value
}

// Value is a literal as it was written. The column's type decides what it means.
type Value struct {
	// Text is a number, a string or a boolean.
	Text string
	// Time is set instead for a date or timestamp.
	Time *time.Time
	// Relative says that Time was worked out from the query's start.
	Relative bool
	// Unknown is a constant that cannot be seen, such as a parameter or the result of a subquery.
	Unknown bool
}

// Negate returns the condition that is true where this one is false. As in SQL, a null passes neither.
func (c Condition) Negate() Condition {
	negated := Condition{Operator: c.Operator, Column: c.Column, FieldID: c.FieldID, Value: c.Value}
	for _, pair := range [][2]Operator{{And, Or}, {IsNull, NotNull}, {Equal, NotEqual}, {Less, GreaterOrEqual}, {Greater, LessOrEqual}, {StartsWith, NotStartsWith}} {
		switch c.Operator {
		case pair[0]:
			negated.Operator = pair[1]
		case pair[1]:
			negated.Operator = pair[0]
		}
	}
	for _, term := range c.Terms {
		negated.Terms = append(negated.Terms, term.Negate())
	}
	return negated
}
