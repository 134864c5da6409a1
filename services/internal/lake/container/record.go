package container

import (
	"errors"
	"iter"
	"slices"
)

var errMistyped = errors.New("a field has a type or a value that the format does not allow")

// Record is one record, split into its fields.
type Record struct {
	schema *Schema
	block  []byte
	// starts has the position of each field in the block, and then the record's end.
	starts []int
	// mistyped says that a value was read as what it is not, which fails the whole file.
	mistyped bool
}

func (r *Record) each(count int64, visit func(*Record) error) error {
	at := 0
	for range count {
		for i, field := range r.schema.leaves {
			r.starts[i], at = at, field.Type.skip(r.block, at)
		}
		if r.starts[len(r.schema.leaves)] = at; at > len(r.block) || at == r.starts[0] {
			return errors.New("a record is cut or damaged")
		}
		err := visit(r)
		if r.mistyped {
			return errMistyped
		}
		if err != nil {
			return err
		}
	}
	if at < len(r.block) {
		return errors.New("a block holds more records than it says")
	}
	return nil
}

// Schema returns the schema that the record was written in.
func (r *Record) Schema() *Schema { return r.schema }

// Get returns the value of a field of the record's schema.
func (r *Record) Get(field *Field) Value {
	if field == nil {
		return Value{}
	}
	return r.value(field.Type, r.starts[field.index])
}

func (r *Record) value(typ *Type, at int) Value {
	if typ.encoding == union {
		typ, at = typ.branch(r.block, at)
	}
	if typ.encoding == null {
		return Value{}
	}
	return Value{record: r, typ: typ, at: at}
}

// Value is a part of a record. The zero Value is null, which reads as zero or as empty.
type Value struct {
	record *Record
	typ    *Type
	at     int
}

// IsNull also holds for a field that the schema lacks.
func (v Value) IsNull() bool { return v.typ == nil }

func (v Value) is(wanted encoding) bool {
	if v.typ != nil && v.typ.encoding != wanted {
		v.record.mistyped = true
		return false
	}
	return v.typ != nil
}

// Long reads an int or a long.
func (v Value) Long() int64 { return v.LongOr(0) }

// LongOr is Long with another value for null.
func (v Value) LongOr(otherwise int64) int64 {
	if !v.is(varint) {
		return otherwise
	}
	value, next := readVarint(v.record.block, v.at)
	v.record.mistyped = v.record.mistyped || next == damaged
	return value
}

// Bytes reads a string or bytes, and is nil only for null.
func (v Value) Bytes() []byte {
	if !v.is(prefixed) {
		return nil
	}
	size, at := readVarint(v.record.block, v.at)
	return v.record.block[at : at+int(size)]
}

// Encoded returns the value as the file has it.
func (v Value) Encoded() []byte {
	if v.IsNull() {
		return nil
	}
	return v.record.block[v.at:v.typ.skip(v.record.block, v.at)]
}

// Items reads an array.
func (v Value) Items() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		if !v.is(array) {
			return
		}
		block, item := v.record.block, v.typ.parts[0]
		for count, at := readRun(block, v.at); count > 0; count, at = readRun(block, at) {
			for range count {
				if !yield(v.record.value(item, at)) {
					return
				}
				at = item.skipMany(block, at, 1)
			}
		}
	}
}

// Member reads a field of a record.
func (v Value) Member(name string) Value {
	if !v.is(record) {
		return Value{}
	}
	index, at := slices.Index(v.typ.names, name), v.at
	if index < 0 {
		return Value{}
	}
	for _, earlier := range v.typ.parts[:index] {
		at = earlier.skip(v.record.block, at)
	}
	return v.record.value(v.typ.parts[index], at)
}

// Pairs reads a map with numbers for keys, which Iceberg writes as an array.
func (v Value) Pairs() iter.Seq2[int, Value] {
	return func(yield func(int, Value) bool) {
		for pair := range v.Items() {
			if !yield(int(pair.Member("key").LongOr(-1)), pair.Member("value")) {
				return
			}
		}
	}
}

// Lookup returns the last of Pairs that has the key.
func (v Value) Lookup(wanted int) (found Value) {
	for key, value := range v.Pairs() {
		if key == wanted {
			found = value
		}
	}
	return found
}
