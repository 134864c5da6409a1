// Package keys reads a few columns of a file row by row: the keys of equality deletes, and the sources of partitions.
package keys

import (
	"context"
	"encoding/binary"
	"iter"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"

	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
	"github.com/serac-lakehouse/serac/services/internal/lake/partition"
	"github.com/serac-lakehouse/serac/services/internal/page"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// InputOf describes a data file to the engine, with no row dropped.
func InputOf(file *inventory.File, specs partition.Specs) page.Input {
	return page.Input{
		Location: file.Location, Size: file.Size, Rows: file.Rows,
		Constants:  specs[file.Partition.SpecID].Constants(file.Partition),
		FirstRowID: file.FirstRowID, SequenceNumber: file.Sequence,
	}
}

// Reader reads the same columns from any file of a table.
type Reader struct {
	source page.Source
	// paths lead through structs to each column, and types are the columns'.
	paths [][]int
	types []iceberg.Type
}

// NewReader finds each field in the first of the schemas that has it, so a dropped column can still be read.
func NewReader(table *catalog.Table, schemas []*iceberg.Schema, fieldIDs []int, memory int64) (*Reader, error) {
	reader, root := &Reader{}, &iceberg.StructType{}
	for _, id := range fieldIDs {
		var chain []iceberg.NestedField
		for i := 0; chain == nil && i < len(schemas); i++ {
			chain = findChain(schemas[i].Fields(), id)
		}
		if chain == nil {
			return nil, fault.New(fault.Unsupported, "field %d is not a plain column in any schema of the table", id)
		}
		reader.paths, reader.types = append(reader.paths, graft(root, chain)), append(reader.types, chain[len(chain)-1].Type)
	}
	if len(fieldIDs) == 0 {
		return nil, fault.New(fault.Unsupported, "an equality delete names no column")
	}
	reader.source = page.Source{Store: table.Store, Schema: iceberg.NewSchema(0, root.FieldList...), Properties: table.Metadata.Properties(), Memory: memory}
	return reader, nil
}

// findChain returns a primitive field, after the structs that hold it.
func findChain(fields []iceberg.NestedField, id int) []iceberg.NestedField {
	for _, field := range fields {
		if _, isPrimitive := field.Type.(iceberg.PrimitiveType); field.ID == id && isPrimitive {
			return []iceberg.NestedField{field}
		}
		if nested, isStruct := field.Type.(*iceberg.StructType); isStruct {
			if chain := findChain(nested.FieldList, id); chain != nil {
				return append([]iceberg.NestedField{field}, chain...)
			}
		}
	}
	return nil
}

// graft adds a chain to a struct, and returns the position of each link.
func graft(parent *iceberg.StructType, chain []iceberg.NestedField) []int {
	field := chain[0]
	index := slices.IndexFunc(parent.FieldList, func(existing iceberg.NestedField) bool { return existing.ID == field.ID })
	if index < 0 {
		// A dropped column and its namesake may meet here, and a file from before a column was required may lack it.
		for slices.ContainsFunc(parent.FieldList, func(existing iceberg.NestedField) bool { return existing.Name == field.Name }) {
			field.Name += "_"
		}
		if field.Required = false; len(chain) > 1 {
			field.Type = &iceberg.StructType{}
		}
		index, parent.FieldList = len(parent.FieldList), append(parent.FieldList, field)
	}
	if len(chain) == 1 {
		return []int{index}
	}
	return append([]int{index}, graft(parent.FieldList[index].Type.(*iceberg.StructType), chain[1:])...)
}

// Batch is the columns of some consecutive rows.
type Batch struct {
	// First is the number of rows that the file gave before these.
	First   int64
	Rows    int
	columns []column
}

type column struct {
	typ iceberg.Type
	// chain is the structs around the values and then the values: a null in any of them is a null.
	chain []arrow.Array
	// plain has the values if they are all there, of one width, and equal only when their bytes are.
	plain []byte
	width int
}

func newColumn(typ iceberg.Type, chain []arrow.Array) column {
	c, values := column{typ: typ, chain: chain}, chain[len(chain)-1]
	switch values.(type) {
	case *array.Int32, *array.Int64, *array.Date32, *array.Timestamp, *array.FixedSizeBinary:
		if !slices.ContainsFunc(chain, func(link arrow.Array) bool { return link.NullN() > 0 }) {
			c.plain, c.width = fixedValues(values)
		}
	}
	return c
}

func fixedValues(values arrow.Array) (plain []byte, width int) {
	data := values.Data()
	width = data.DataType().(arrow.FixedWidthDataType).Bytes()
	return data.Buffers()[1].Bytes()[data.Offset()*width:], width
}

// Read streams a data file's columns.
func (r *Reader) Read(ctx context.Context, input page.Input) iter.Seq2[Batch, error] {
	return r.read(ctx, r.source, input)
}

// ReadDeletes streams an equality delete's keys. It refuses a file that lacks one of their columns: read as nulls,
// they would delete the wrong rows.
func (r *Reader) ReadDeletes(ctx context.Context, file *inventory.File) iter.Seq2[Batch, error] {
	source := r.source
	source.NeedsAll = true
	return r.read(ctx, source, page.Input{Location: file.Location, Size: file.Size, Rows: file.Rows})
}

func (r *Reader) read(ctx context.Context, source page.Source, input page.Input) iter.Seq2[Batch, error] {
	return func(yield func(Batch, error) bool) {
		var first int64
		for record, err := range page.Scan(ctx, source, input) {
			if err != nil {
				yield(Batch{}, err)
				return
			}
			batch := Batch{First: first, Rows: int(record.NumRows())}
			for i, path := range r.paths {
				chain := []arrow.Array{record.Column(path[0])}
				for _, index := range path[1:] {
					chain = append(chain, chain[len(chain)-1].(*array.Struct).Field(index))
				}
				batch.columns = append(batch.columns, newColumn(r.types[i], chain))
			}
			if first += record.NumRows(); !yield(batch, nil) {
				return
			}
		}
	}
}

// AppendKey appends bytes that are equal for two rows exactly when all their columns are. Null equals null, and
// NaN equals NaN, as in Java.
func (b Batch) AppendKey(key []byte, row int) []byte {
	for i := range b.columns {
		if value, valid := b.columns[i].bytes(row); valid {
			key = append(binary.AppendUvarint(key, uint64(len(value))+1), value...)
		} else {
			key = append(key, 0)
		}
	}
	return key
}

// Literal returns one value, or nil for null.
func (b Batch) Literal(index, row int) (iceberg.Literal, error) {
	column := b.columns[index]
	value, valid := column.bytes(row)
	if !valid {
		return nil, nil
	}
	if decimal, isDecimal := column.typ.(iceberg.DecimalType); isDecimal {
		return iceberg.DecimalLiteral{Val: column.chain[len(column.chain)-1].(*array.Decimal128).Value(row), Scale: decimal.Scale()}, nil
	}
	return iceberg.LiteralFromBytes(column.typ, value)
}

// bytes returns a value in Arrow's layout, which for all but decimals is also Iceberg's single-value form.
func (c *column) bytes(row int) (value []byte, valid bool) {
	if c.plain != nil {
		return c.plain[row*c.width:][:c.width], true
	}
	for _, link := range c.chain {
		if link.IsNull(row) {
			return nil, false
		}
	}
	switch values := c.chain[len(c.chain)-1].(type) {
	case *array.String:
		offsets := values.ValueOffsets()
		return values.ValueBytes()[offsets[row]-offsets[0] : offsets[row+1]-offsets[0]], true
	case *array.Binary:
		return values.Value(row), true
	case *array.Boolean:
		if values.Value(row) {
			return []byte{1}, true
		}
		return []byte{0}, true
	case *array.Float32:
		if math.IsNaN(float64(values.Value(row))) {
			return binary.LittleEndian.AppendUint32(nil, math.Float32bits(float32(math.NaN()))), true
		}
	case *array.Float64:
		if math.IsNaN(values.Value(row)) {
			return binary.LittleEndian.AppendUint64(nil, math.Float64bits(math.NaN())), true
		}
	case *array.Null:
		return nil, false
	}
	plain, width := fixedValues(c.chain[len(c.chain)-1])
	return plain[row*width:][:width], true
}
