// Package partition gives each partition of a table one comparable key, whichever engine wrote it and however
// the table's schema has changed since.
package partition

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// Most file systems refuse a longer name.
const maxPathSegment = 255

// Key identifies a partition. Equal tuples of different specs are different partitions.
type Key struct {
	SpecID int
	// Tuple sorts as the values do, nulls first.
	Tuple string
}

// Compare orders partitions by spec and then by value.
func (k Key) Compare(other Key) int {
	return cmp.Or(cmp.Compare(k.SpecID, other.SpecID), strings.Compare(k.Tuple, other.Tuple))
}

// Specs are a table's partition specs by id.
type Specs map[int]*Spec

// Spec is a partition spec with its types resolved.
type Spec struct {
	ID     int
	Fields []Field
	// Unpartitioned is true when no field but a void one is left. Equality deletes of such a spec are global.
	Unpartitioned bool
	// Dropped is true when a source column is no longer in the current schema.
	Dropped bool
	// ForManifests and Schema are what to hand to iceberg-go's manifest writer, which fails on a field name that Avro
	// forbids and writes nulls for a field whose source column is gone: names are escaped, and dropped sources put back.
	ForManifests iceberg.PartitionSpec
	Schema       *iceberg.Schema
}

// Field is a partition field and the type of its values.
type Field struct {
	iceberg.PartitionField
	Type iceberg.Type
}

// AppendTransformed adds to a tuple the field's value for a value of its source column, which is nil for null.
func (f Field) AppendTransformed(tuple []byte, source iceberg.Literal) ([]byte, error) {
	transformed := f.Transform.Apply(iceberg.Optional[iceberg.Literal]{Val: source, Valid: source != nil})
	if transformed.Valid {
		return appendValue(tuple, f.Type, transformed.Val)
	}
	if _, isVoid := f.Transform.(iceberg.VoidTransform); source != nil && !isVoid {
		return nil, fault.New(fault.Unsupported, "the transform %s does not take a value of type %s", f.Transform, source.Type())
	}
	return appendValue(tuple, f.Type, nil)
}

// SpecsOf resolves a table's specs. One that Serac cannot interpret is left out, and Get says so.
func SpecsOf(metadata table.Metadata) Specs {
	specs := Specs{}
	current, history := metadata.CurrentSchema(), SchemaHistory(metadata)
	for _, declared := range metadata.PartitionSpecs() {
		if spec, known := resolve(declared, current, history); known {
			specs[spec.ID] = spec
		}
	}
	return specs
}

// SchemaHistory returns a table's schemas with the current one first and then the newest,
// so that the first to have a field has its widest type.
func SchemaHistory(metadata table.Metadata) []*iceberg.Schema {
	schemas := slices.SortedFunc(slices.Values(metadata.Schemas()), func(a, b *iceberg.Schema) int { return cmp.Compare(b.ID, a.ID) })
	return slices.Insert(schemas, 0, metadata.CurrentSchema())
}

func resolve(declared iceberg.PartitionSpec, current *iceberg.Schema, history []*iceberg.Schema) (*Spec, bool) {
	spec := &Spec{ID: declared.ID(), Unpartitioned: true, Schema: current}
	var escaped []iceberg.PartitionField
	for _, field := range declared.Fields() {
		_, isVoid := field.Transform.(iceberg.VoidTransform)
		if _, isUnknown := field.Transform.(iceberg.UnknownTransform); isUnknown || len(field.SourceIDs) != 1 {
			return nil, false
		}
		source, found := spec.Schema.FindTypeByID(field.SourceID())
		if !found {
			if source, found = lastKnownType(history, field.SourceID()); !found {
				return nil, false
			}
			restored := iceberg.NestedField{ID: field.SourceID(), Name: fmt.Sprintf("_dropped_%d", field.SourceID()), Type: source}
			spec.Schema = iceberg.NewSchemaWithIdentifiers(current.ID, current.IdentifierFieldIDs, append(spec.Schema.Fields(), restored)...)
			spec.Dropped = spec.Dropped || !isVoid
		}
		spec.Unpartitioned = spec.Unpartitioned && isVoid
		spec.Fields = append(spec.Fields, Field{PartitionField: field, Type: field.Transform.ResultType(source)})
		escaped = append(escaped, iceberg.PartitionField{SourceIDs: field.SourceIDs, FieldID: field.FieldID, Name: avroName(field.Name), Transform: field.Transform})
	}
	spec.ForManifests = iceberg.NewPartitionSpecID(spec.ID, escaped...)
	// iceberg-go gives every decimal the same Avro name, and so cannot write a manifest with two.
	decimals := slices.DeleteFunc(slices.Clone(spec.Fields), func(field Field) bool {
		_, isDecimal := field.Type.(iceberg.DecimalType)
		return !isDecimal
	})
	return spec, len(decimals) < 2
}

func lastKnownType(history []*iceberg.Schema, fieldID int) (iceberg.Type, bool) {
	for _, schema := range history {
		if typ, found := schema.FindTypeByID(fieldID); found {
			return typ, true
		}
	}
	return nil, false
}

// Get returns a spec, or a fault.Unsupported.
func (s Specs) Get(id int) (*Spec, error) {
	if spec, found := s[id]; found {
		return spec, nil
	}
	return nil, fault.New(fault.Unsupported, "partition spec %d has two decimal fields, or a transform or source column that Serac does not know", id)
}

// KeyOf returns the key of a manifest entry's partition values.
func (s *Spec) KeyOf(values map[int]any) (Key, error) {
	var tuple []byte
	for _, field := range s.Fields {
		value, stored := values[field.FieldID]
		if _, isVoid := field.Transform.(iceberg.VoidTransform); !stored && !isVoid {
			return Key{}, fault.New(fault.Unsupported, "the manifest has no value for partition field %q", field.Name)
		}
		var err error
		if tuple, err = appendValue(tuple, field.Type, value); err != nil {
			return Key{}, fault.New(fault.Unsupported, "%w", err)
		}
	}
	return Key{SpecID: s.ID, Tuple: string(tuple)}, nil
}

// Values decodes a key of this spec. A null is nil.
func (s *Spec) Values(key Key) []iceberg.Literal {
	values, rest := make([]iceberg.Literal, len(s.Fields)), key.Tuple
	for i, field := range s.Fields {
		values[i], rest = cutValue(rest, field.Type)
	}
	return values
}

// ValuesByID decodes a key into the form that manifest entries take.
func (s *Spec) ValuesByID(key Key) map[int]any {
	values := make(map[int]any, len(s.Fields))
	for i, value := range s.Values(key) {
		if values[s.Fields[i].FieldID] = nil; value != nil {
			values[s.Fields[i].FieldID] = value.Any()
		}
	}
	return values
}

// Constants returns the columns that every row of a partition shares, by field id.
func (s *Spec) Constants(key Key) map[int]iceberg.Literal {
	constants := map[int]iceberg.Literal{}
	for i, value := range s.Values(key) {
		if _, isIdentity := s.Fields[i].Transform.(iceberg.IdentityTransform); isIdentity {
			constants[s.Fields[i].SourceID()] = value
		}
	}
	return constants
}

// Label names a partition for people, such as "day=2026-01-05/region=eu".
func (s *Spec) Label(key Key) string {
	return s.join(key, func(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }, maxPathSegment/2)
}

// Path is a partition's directory. Nothing reads it back, so a long value is cut.
func (s *Spec) Path(key Key) string { return s.join(key, url.QueryEscape, maxPathSegment) }

func (s *Spec) join(key Key, escape func(string) string, limit int) string {
	if s.Unpartitioned {
		return ""
	}
	values := s.ValuesByID(key)
	segments := make([]string, len(s.Fields))
	for i, field := range s.Fields {
		name, text := escape(field.Name)+"=", []rune(field.Transform.ToHumanStrType(field.Type, values[field.FieldID]))
		text = text[:min(len(text), limit)]
		for len(text) > 0 && len(name)+len(escape(string(text))) > limit {
			text = text[:len(text)*3/4]
		}
		segments[i] = name + escape(string(text))
	}
	return strings.Join(segments, "/")
}

// avroName escapes a name as Java does. Readers match fields by id.
func avroName(name string) string {
	var escaped strings.Builder
	for i, r := range name {
		switch isDigit := r >= '0' && r <= '9'; {
		case isDigit && i == 0:
			escaped.WriteString("_" + string(r))
		case isDigit, r == '_', r >= 'a' && r <= 'z', r >= 'A' && r <= 'Z':
			escaped.WriteRune(r)
		default:
			fmt.Fprintf(&escaped, "_x%X", r)
		}
	}
	return escaped.String()
}
