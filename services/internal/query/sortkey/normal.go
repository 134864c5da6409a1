package sortkey

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"

	"github.com/apache/iceberg-go"
)

// The first byte of a field.
const (
	nullFirst = 0
	present   = 1
	nullLast  = 2
)

const decimalWidth = 16

// Append adds a row's key: the normal forms of its fields, or on a curve its place by the scales, as eight
// big-endian bytes. It takes a value for each field, as Field.Append does.
func (k Key) Append(key []byte, values [][]byte, scales []Scale) (_ []byte, err error) {
	start, ranks := len(key), make([]uint32, 0, 8)
	for i, field := range k.Fields {
		if key, err = field.Append(key, values[i]); err != nil {
			return nil, err
		}
		if k.Kind.IsCurve() {
			ranks, key = append(ranks, scales[i].Rank(key[start:])), key[:start]
		}
	}
	if k.Kind.IsCurve() {
		key = binary.BigEndian.AppendUint64(key, k.Place(ranks, scales))
	}
	return key, nil
}

// Append adds a field's normal form to a key. The value is in Iceberg's single-value serialization, as manifests hold
// bounds, and nil is null. No normal form is a prefix of another, so a row's fields can follow one another.
//
// A number may have either width, since a bound keeps the one that its column had before a promotion.
func (f Field) Append(key, value []byte) (_ []byte, err error) {
	typ := f.Type
	switch {
	case value != nil && f.IsInteger():
		number, err := f.integer(value)
		return f.AppendInteger(key, number), err
	case value != nil && f.transform != nil:
		if value, err = f.transformed(value); err != nil {
			return nil, err
		}
		typ = f.transform.ResultType(typ)
	}
	switch {
	case value == nil && f.NullsLast:
		return append(key, nullLast), nil
	case value == nil:
		return append(key, nullFirst), nil
	}
	start := len(key) + 1
	if key = appendValue(append(key, present), typ, value); key == nil {
		return nil, f.errSize(value)
	}
	for i := start; f.Descending && i < len(key); i++ {
		key[i] = ^key[i]
	}
	return key, nil
}

// AppendInteger is Append for a value of a field that IsInteger.
func (f *Field) AppendInteger(key []byte, value int64) []byte {
	if f.transform != nil {
		value = f.transformedInteger(value)
	}
	if f.Descending {
		value = ^value
	}
	return binary.BigEndian.AppendUint64(append(key, present), uint64(value)^1<<63)
}

func (f Field) errSize(value []byte) error {
	return fmt.Errorf("column %q: %d bytes are no value of type %s", f.Column, len(value), f.Type)
}

// appendValue returns nil for a value of the wrong size.
func appendValue(key []byte, typ iceberg.Type, value []byte) []byte {
	switch typ.(type) {
	case iceberg.StringType, iceberg.BinaryType, iceberg.FixedType, iceberg.UUIDType, iceberg.BooleanType:
		for zero := bytes.IndexByte(value, 0); zero >= 0; zero = bytes.IndexByte(value, 0) {
			key, value = append(append(key, value[:zero]...), 0, 0xff), value[zero+1:]
		}
		return append(append(key, value...), 0, 0)
	case iceberg.DecimalType:
		if len(value) > 0 && len(value) <= decimalWidth {
			start, sign := len(key), uint64(int8(value[0])>>7)
			key = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(key, sign), sign)
			copy(key[len(key)-len(value):], value)
			key[start] ^= 0x80
			return key
		}
	case iceberg.Float32Type, iceberg.Float64Type:
		if len(value) == 4 {
			return binary.BigEndian.AppendUint64(key, floatWord(float64(math.Float32frombits(binary.LittleEndian.Uint32(value)))))
		} else if len(value) == 8 {
			return binary.BigEndian.AppendUint64(key, floatWord(math.Float64frombits(binary.LittleEndian.Uint64(value))))
		}
	case iceberg.Int32Type: // A bucket.
		return binary.BigEndian.AppendUint64(key, uint64(binary.LittleEndian.Uint32(value))^1<<63)
	}
	return nil
}

// floatWord puts -0 before 0, and every NaN last, as Iceberg's Java comparators and the engines do.
func floatWord(value float64) uint64 {
	switch bits := math.Float64bits(value); {
	case math.IsNaN(value):
		return math.MaxUint64
	case math.Signbit(value):
		return ^bits
	default:
		return bits | 1<<63
	}
}
