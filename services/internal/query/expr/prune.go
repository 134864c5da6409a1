package expr

import (
	"bytes"
	"cmp"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"
)

// PartitionValue is one field of a file's partition. A null Value is nil.
type PartitionValue struct {
	Field iceberg.PartitionField
	Value iceberg.Literal
}

// Metrics are a data file's, by field id.
type Metrics interface {
	ValueCounts() map[int]int64
	NullValueCounts() map[int]int64
	NaNValueCounts() map[int]int64
	LowerBoundValues() map[int][]byte
	UpperBoundValues() map[int][]byte
}

// Columns returns the ids of the fields whose metrics MayMatch reads.
func (f Filter) Columns() (ids []int) {
	if f.operator != And && f.operator != Or && f.operator != Opaque {
		return []int{f.field.ID}
	}
	for _, term := range f.terms {
		ids = append(ids, term.Columns()...)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// MayMatch is false only when a file's partition or metrics prove that none of its rows passes the filter.
func (f Filter) MayMatch(file Metrics, partition []PartitionValue) bool {
	switch f.operator {
	case And:
		return !slices.ContainsFunc(f.terms, func(term Filter) bool { return !term.MayMatch(file, partition) })
	case Or:
		return slices.ContainsFunc(f.terms, func(term Filter) bool { return term.MayMatch(file, partition) })
	case Opaque:
		return true
	default:
		return !slices.ContainsFunc(partition, func(value PartitionValue) bool { return !f.partitionAllows(value) }) && f.metricsAllow(file)
	}
}

func (f Filter) metricsAllow(file Metrics) bool {
	nulls, nullsKnown := file.NullValueCounts()[f.field.ID]
	values, valuesKnown := file.ValueCounts()[f.field.ID]
	switch {
	case f.operator == IsNull:
		return !nullsKnown || nulls > 0
	case nullsKnown && valuesKnown && nulls == values:
		return false
	case f.operator == NotNull:
		return true
	}
	lower, upper := f.bound(file.LowerBoundValues()), f.bound(file.UpperBoundValues())
	// Bounds leave NaN out, and engines sort it above every number.
	if nans, known := file.NaNValueCounts()[f.field.ID]; isFloat(f.value) && (!known || nans > 0) {
		upper = nil
	}
	return rangeAllows(f.operator, f.value, lower, upper)
}

func (f Filter) bound(bounds map[int][]byte) iceberg.Literal {
	encoded, found := bounds[f.field.ID]
	written := f.field.Type
	// A bound keeps the width that its column had before it was promoted.
	if narrow := len(encoded) == 4; narrow && written.Equals(iceberg.PrimitiveTypes.Int64) {
		written = iceberg.PrimitiveTypes.Int32
	} else if narrow && written.Equals(iceberg.PrimitiveTypes.Float64) {
		written = iceberg.PrimitiveTypes.Float32
	}
	if literal, err := iceberg.LiteralFromBytes(written, encoded); found && err == nil && !isNaN(literal) {
		return literal
	}
	return nil
}

func (f Filter) partitionAllows(partition PartitionValue) bool {
	transform := partition.Field.Transform
	if _, isVoid := transform.(iceberg.VoidTransform); isVoid || partition.Field.SourceID() != f.field.ID {
		return true
	}
	if partition.Value == nil || f.value == nil {
		return (partition.Value == nil) == (f.operator == IsNull)
	}
	if _, isIdentity := transform.(iceberg.IdentityTransform); isIdentity {
		return isNaN(partition.Value) || rangeAllows(f.operator, f.value, partition.Value, partition.Value)
	}
	operator, value := f.project(transform)
	return operator == Opaque || rangeAllows(operator, value, partition.Value, partition.Value)
}

// project returns the comparison that a transformed value must pass for any of its rows to pass this one.
func (f Filter) project(transform iceberg.Transform) (Operator, iceberg.Literal) {
	if _, isIdentity := transform.(iceberg.IdentityTransform); isIdentity {
		return f.operator, f.value
	}
	// Any other transform maps many values to one, so a strict comparison loosens, and a negative one says nothing.
	operator, value := f.operator, f.value
	if number, isNumeric := value.(iceberg.NumericLiteral); isNumeric && operator == Less {
		value = number.Decrement()
	} else if isNumeric && operator == Greater {
		value = number.Increment()
	}
	transformed := transform.Apply(iceberg.Optional[iceberg.Literal]{Val: value, Valid: true})
	_, truncates := transform.(iceberg.TruncateTransform)
	switch {
	case !transformed.Valid:
		return Opaque, nil
	case operator == Equal:
		return Equal, transformed.Val
	case truncates && compare(transformed.Val, value) > 0: // It wrapped past the smallest integer.
		return Opaque, nil
	case transform.PreservesOrder() && (operator == Less || operator == LessOrEqual):
		return LessOrEqual, transformed.Val
	case transform.PreservesOrder() && (operator == Greater || operator == GreaterOrEqual):
		return GreaterOrEqual, transformed.Val
	default:
		return Opaque, nil
	}
}

// rangeAllows reports whether anything from lower to upper can pass the comparison. A nil bound is unknown.
func rangeAllows(operator Operator, value, lower, upper iceberg.Literal) bool {
	if isNaN(value) {
		return true
	}
	low, high := -1, 1
	if lower != nil {
		low = compare(lower, value)
	}
	if upper != nil {
		high = compare(upper, value)
	}
	hasPrefix := func(bound iceberg.Literal) bool {
		return bound != nil && strings.HasPrefix(bound.String(), value.String())
	}
	switch operator {
	case Equal:
		return low <= 0 && high >= 0
	case NotEqual:
		return low != 0 || high != 0
	case Less:
		return low < 0
	case LessOrEqual:
		return low <= 0
	case Greater:
		return high > 0
	case GreaterOrEqual:
		return high >= 0
	case StartsWith:
		return (low <= 0 || hasPrefix(lower)) && high >= 0
	default:
		return !hasPrefix(lower) || !hasPrefix(upper)
	}
}

func isFloat(value iceberg.Literal) bool { return reflect.ValueOf(value).CanFloat() }

func isNaN(value iceberg.Literal) bool {
	return isFloat(value) && math.IsNaN(reflect.ValueOf(value).Float())
}

// compare orders two values of one column, whatever widths they were stored in.
func compare(a, b iceberg.Literal) int {
	left, right := reflect.ValueOf(a), reflect.ValueOf(b)
	switch decimal, isDecimal := a.(iceberg.DecimalLiteral); {
	case isDecimal:
		return decimal.Val.Cmp(b.Any().(iceberg.Decimal).Val)
	case left.CanInt():
		return cmp.Compare(left.Int(), right.Int())
	case left.CanFloat():
		return cmp.Compare(left.Float(), right.Float())
	default:
		// Strings, bytes, uuids and booleans serialize in order, and cannot fail to.
		leftBytes, _ := a.MarshalBinary()
		rightBytes, _ := b.MarshalBinary()
		return bytes.Compare(leftBytes, rightBytes)
	}
}
