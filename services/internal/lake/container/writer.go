package container

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/avro"
)

// Writer adds records to a file. Each takes a value for every field of Schema, in order, and then EndRecord.
// A value that does not fit its type is an error of EndRecord's.
type Writer struct {
	Schema *Schema
	// section is the one that takes the next record.
	*section
	blocks blockWriter
	err    error
}

// NewWriter continues a file that has only its header so far.
func NewWriter(header []byte) (*Writer, error) {
	file, err := Open(header)
	if err != nil {
		return nil, err
	}
	if codec := file.Meta("avro.codec"); codec != "deflate" || len(file.blocks) > 0 {
		return nil, fmt.Errorf("cannot continue a file that has the codec %q and %d bytes of records", codec, len(file.blocks))
	}
	writer := &Writer{Schema: file.Schema, blocks: blockWriter{header: header, sync: file.header.Sync}}
	writer.Section(0)
	return writer, nil
}

// AddField returns a header whose schema has one more field, at the end of the record that the field outer holds.
func AddField(header []byte, outer string, field avro.SchemaField) ([]byte, error) {
	file, err := Open(header)
	if err != nil {
		return nil, err
	}
	schema, err := avro.Parse(file.Schema.text)
	if err != nil {
		return nil, err
	}
	root := schema.Root()
	index := slices.IndexFunc(root.Fields, func(candidate avro.SchemaField) bool { return candidate.Name == outer })
	if index < 0 {
		return nil, fmt.Errorf("the schema has no field %q", outer)
	}
	root.Fields[index].Type.Fields = append(root.Fields[index].Type.Fields, field)
	if schema, err = root.Schema(); err != nil {
		return nil, err
	}
	file.header.Meta["avro.schema"] = []byte(schema.String())
	return headerSchema().AppendEncode(nil, &file.header)
}

// Section sends the next records to one of the file's sections, which follow one another by index. That groups
// records without holding them for a sort: a section holds at most a block uncompressed.
func (w *Writer) Section(index int) { w.section = w.blocks.section(index) }

// Len is the file's size without the blocks that are not yet compressed: two, if it has one section.
func (w *Writer) Len() int64 { return int64(len(w.blocks.header) + w.blocks.size) }

// EndRecord completes a record. After an error the writer is of no use.
func (w *Writer) EndRecord() error {
	if w.records++; len(w.block) >= BlockBytes {
		w.blocks.end(w.section)
	}
	return w.err
}

// Content returns the whole file. The writer takes no more records.
func (w *Writer) Content() []byte { return w.blocks.content() }

// begin chooses the branch of a union, and returns the type that has the encoding.
func (w *Writer) begin(typ *Type, wanted ...encoding) *Type {
	if typ.encoding == union {
		if index := slices.IndexFunc(typ.parts, func(branch *Type) bool { return slices.Contains(wanted, branch.encoding) }); index >= 0 {
			w.block, typ = binary.AppendVarint(w.block, int64(index)), typ.parts[index]
		}
	}
	if !slices.Contains(wanted, typ.encoding) {
		w.err = errMistyped
	}
	return typ
}

// Null writes a null.
func (w *Writer) Null(typ *Type) { w.begin(typ, null) }

// Long writes an int or a long.
func (w *Writer) Long(typ *Type, value int64) {
	w.begin(typ, varint)
	w.block = binary.AppendVarint(w.block, value)
}

// Bytes writes a string, bytes, or a value of a fixed size.
func (w *Writer) Bytes(typ *Type, value string) {
	if typ = w.begin(typ, prefixed, fixed); typ.encoding == prefixed {
		w.block = binary.AppendVarint(w.block, int64(len(value)))
	} else if len(value) != typ.size {
		w.err = errMistyped
	}
	w.block = append(w.block, value...)
}

// Decimal writes a big-endian two's complement number into a fixed size.
func (w *Writer) Decimal(typ *Type, unscaled []byte) {
	if typ = w.begin(typ, fixed); len(unscaled) == 0 || len(unscaled) > typ.size {
		w.err = errors.New("a decimal has more digits than its type")
		return
	}
	for range typ.size - len(unscaled) {
		w.block = append(w.block, byte(int8(unscaled[0])>>7))
	}
	w.block = append(w.block, unscaled...)
}

// Array writes an array, for which write is called with each index.
func (w *Writer) Array(typ *Type, count int, write func(item *Type, index int)) {
	if typ = w.begin(typ, array); w.err != nil {
		return
	}
	if count > 0 {
		w.block = binary.AppendVarint(w.block, int64(count))
	}
	for i := range count {
		write(typ.parts[0], i)
	}
	w.block = append(w.block, 0)
}

// Transcribe writes a value of another file. Where the two types are encoded alike, its bytes are not looked at.
func (w *Writer) Transcribe(typ *Type, value Value) {
	if value.IsNull() {
		w.Null(typ)
		return
	}
	switch typ = w.begin(typ, value.typ.encoding); {
	case w.err != nil:
	case typ.signature == value.typ.signature:
		w.block = append(w.block, value.Encoded()...)
	case typ.encoding == array:
		items := slices.Collect(value.Items())
		w.Array(typ, len(items), func(item *Type, index int) { w.Transcribe(item, items[index]) })
	case typ.encoding == record:
		for i, part := range typ.parts {
			w.Transcribe(part, value.Member(typ.names[i]))
		}
	default:
		w.err = errMistyped
	}
}
