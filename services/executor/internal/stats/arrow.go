package stats

import (
	"fmt"
	"reflect"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"
)

// appendLiteral adds a value, or null for nil, to a builder of page.ArrowSchema's type for it.
func appendLiteral(builder array.Builder, literal iceberg.Literal) error {
	if literal == nil {
		builder.AppendNull()
		return nil
	}
	value := reflect.ValueOf(literal)
	switch builder := builder.(type) {
	case *array.BooleanBuilder:
		builder.Append(value.Bool())
	case *array.Int32Builder:
		builder.Append(int32(value.Int()))
	case *array.Int64Builder:
		builder.Append(value.Int())
	case *array.Float32Builder:
		builder.Append(float32(value.Float()))
	case *array.Float64Builder:
		builder.Append(value.Float())
	case *array.Date32Builder:
		builder.Append(arrow.Date32(value.Int()))
	case *array.Time64Builder:
		builder.Append(arrow.Time64(value.Int()))
	case *array.TimestampBuilder:
		builder.Append(arrow.Timestamp(value.Int()))
	case *array.Decimal128Builder:
		builder.Append(literal.(iceberg.DecimalLiteral).Val)
	case *array.StringBuilder:
		builder.Append(value.String())
	case interface{ Append([]byte) }:
		encoded, err := literal.MarshalBinary()
		builder.Append(encoded)
		return err
	default:
		return fmt.Errorf("a partition value of type %s cannot be written", literal.Type())
	}
	return nil
}
