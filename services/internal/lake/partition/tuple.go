package partition

import (
	"encoding/binary"
	"fmt"
	"math"
	"reflect"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/iceberg-go"
	"github.com/google/uuid"
)

// A tuple is its values one after another, each a presence byte and then bytes that sort as the value does.
// Integers and floats are always 8 bytes wide, so a tuple stays the same when its source column is promoted.
const (
	absent  = 0
	present = 1
	signBit = 1 << 63
	// A byte string ends with terminator, and a zero byte inside it is written as escapedZero.
	terminator  = "\x00\x01"
	escapedZero = "\x00\xff"
)

// appendValue adds a partition value of the given type, in any of the Go forms that iceberg-go uses, to a tuple.
func appendValue(tuple []byte, typ iceberg.Type, value any) ([]byte, error) {
	if literal, isLiteral := value.(iceberg.Literal); isLiteral {
		value = literal.Any()
	}
	if value == nil {
		return append(tuple, absent), nil
	}
	tuple = append(tuple, present)
	reflected := reflect.ValueOf(value)
	switch typ.(type) {
	case iceberg.BooleanType:
		if truth, ok := value.(bool); ok && truth {
			return appendInteger(tuple, 1), nil
		} else if ok {
			return appendInteger(tuple, 0), nil
		}
	case iceberg.Float32Type, iceberg.Float64Type:
		if reflected.CanFloat() {
			return appendFloat(tuple, reflected.Float()), nil
		}
	case iceberg.DecimalType:
		if decimal, ok := value.(iceberg.Decimal); ok {
			return binary.BigEndian.AppendUint64(appendInteger(tuple, decimal.Val.HighBits()), decimal.Val.LowBits()), nil
		}
	case iceberg.StringType, iceberg.BinaryType, iceberg.FixedType, iceberg.UUIDType:
		if text, ok := textOf(typ, value); ok {
			return append(append(tuple, strings.ReplaceAll(text, "\x00", escapedZero)...), terminator...), nil
		}
	default:
		if reflected.CanInt() {
			return appendInteger(tuple, reflected.Int()), nil
		}
	}
	return nil, fmt.Errorf("a partition value of type %s is stored as %T", typ, value)
}

func appendInteger(tuple []byte, value int64) []byte {
	return binary.BigEndian.AppendUint64(tuple, uint64(value)^signBit)
}

// appendFloat makes all NaNs one value and keeps the two zeros apart, as the spec's partition equality does.
func appendFloat(tuple []byte, value float64) []byte {
	if math.IsNaN(value) {
		value = math.NaN()
	}
	if math.Signbit(value) {
		return binary.BigEndian.AppendUint64(tuple, ^math.Float64bits(value))
	}
	return binary.BigEndian.AppendUint64(tuple, math.Float64bits(value)|signBit)
}

func textOf(typ iceberg.Type, value any) (string, bool) {
	_, isUUID := typ.(iceberg.UUIDType)
	switch value := value.(type) {
	case uuid.UUID:
		return string(value[:]), true
	case [16]byte:
		return string(value[:]), true
	case []byte:
		return string(value), !isUUID || len(value) == len(uuid.UUID{})
	case string:
		if !isUUID {
			return value, true
		}
		parsed, err := uuid.Parse(value)
		return string(parsed[:]), err == nil
	default:
		return "", false
	}
}

// cutValue decodes a tuple's first value, which is nil for null.
func cutValue(tuple string, typ iceberg.Type) (value iceberg.Literal, rest string) {
	if tuple[0] == absent {
		return nil, tuple[1:]
	}
	tuple = tuple[1:]
	switch typ.(type) {
	case iceberg.StringType, iceberg.BinaryType, iceberg.FixedType, iceberg.UUIDType:
		text, rest, _ := strings.Cut(tuple, terminator)
		return textLiteral(strings.ReplaceAll(text, escapedZero, "\x00"), typ), rest
	}
	word, rest := binary.BigEndian.Uint64([]byte(tuple[:8])), tuple[8:]
	if decimal, isDecimal := typ.(iceberg.DecimalType); isDecimal {
		unscaled := decimal128.New(int64(word^signBit), binary.BigEndian.Uint64([]byte(rest[:8])))
		return iceberg.DecimalLiteral{Val: unscaled, Scale: decimal.Scale()}, rest[8:]
	}
	return wordLiteral(word, typ), rest
}

func textLiteral(text string, typ iceberg.Type) iceberg.Literal {
	switch typ.(type) {
	case iceberg.StringType:
		return iceberg.StringLiteral(text)
	case iceberg.UUIDType:
		return iceberg.UUIDLiteral([]byte(text))
	case iceberg.FixedType:
		return iceberg.FixedLiteral(text)
	default:
		return iceberg.BinaryLiteral(text)
	}
}

func wordLiteral(word uint64, typ iceberg.Type) iceberg.Literal {
	integer, float := int64(word^signBit), math.Float64frombits(word^signBit)
	if word&signBit == 0 {
		float = math.Float64frombits(^word)
	}
	switch typ.(type) {
	case iceberg.BooleanType:
		return iceberg.BoolLiteral(integer != 0)
	case iceberg.Float32Type:
		return iceberg.Float32Literal(float)
	case iceberg.Float64Type:
		return iceberg.Float64Literal(float)
	case iceberg.Int32Type:
		return iceberg.Int32Literal(integer)
	case iceberg.DateType:
		return iceberg.DateLiteral(integer)
	case iceberg.TimeType:
		return iceberg.TimeLiteral(integer)
	case iceberg.TimestampType, iceberg.TimestampTzType:
		return iceberg.TimestampLiteral(integer)
	case iceberg.TimestampNsType, iceberg.TimestampTzNsType:
		return iceberg.TimestampNsLiteral(integer)
	default:
		return iceberg.Int64Literal(integer)
	}
}
