package container

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/twmb/avro"
	"github.com/zeebo/xxh3"
)

// Named types let a short schema describe a value of any size.
const maxSignature = 1 << 20

// encoding is how a type's values lie in a file.
type encoding int8

const (
	null     encoding = iota
	varint            // int, long and enum
	fixed             // also boolean, float and double
	prefixed          // string and bytes
	record
	array // also map, whose items are a key and a value
	union
)

// Type is an Avro type, as far as it decides the encoding.
type Type struct {
	encoding encoding
	// size is that of a fixed value.
	size int
	// parts are a record's fields, a union's branches, or an array's item.
	parts []*Type
	names []string
	// varints is above zero if a value is that many varints and nothing else.
	varints int
	// signature is the same for types whose values can be copied from one to the other.
	signature string
}

// Members returns the types of a record's fields.
func (t *Type) Members() []*Type { return t.parts }

// Field is a field of a schema's records, or of a record that is directly in those.
type Field struct {
	// Name is the path, such as "data_file.file_path".
	Name  string
	Type  *Type
	index int
}

// Schema is a writer's schema.
type Schema struct {
	text   string
	leaves []*Field
	byName map[string]*Field
}

// Fields returns the fields in the order of their encoding.
func (s *Schema) Fields() []*Field { return s.leaves }

// Field returns nil for a field that the schema lacks, whose value is null in every record.
func (s *Schema) Field(name string) *Field { return s.byName[name] }

// Parsing a schema takes longer than reading a small manifest, and a table has thousands that share one.
var schemas, _ = lru.New[uint64, *Schema](64) // It fails only for a size below one.

func schemaOf(text []byte) (*Schema, error) {
	hash := xxh3.Hash(text)
	if schema, isKnown := schemas.Get(hash); isKnown && schema.text == string(text) {
		return schema, nil
	}
	parsed, err := avro.Parse(string(text))
	if err != nil {
		return nil, err
	}
	root, err := definitions{}.compile(parsed.Root(), "")
	if err != nil {
		return nil, err
	}
	if root.encoding != record {
		return nil, errors.New("it does not hold records")
	}
	schema := &Schema{text: string(text), byName: map[string]*Field{}}
	add := func(name string, typ *Type) {
		field := &Field{Name: name, Type: typ, index: len(schema.leaves)}
		schema.leaves, schema.byName[name] = append(schema.leaves, field), field
	}
	for i, outer := range root.parts {
		if outer.encoding != record {
			add(root.names[i], outer)
			continue
		}
		for j, inner := range outer.parts {
			add(root.names[i]+"."+outer.names[j], inner)
		}
	}
	schemas.Add(hash, schema)
	return schema, nil
}

// definitions are the named types that are complete, by full name. So a type that contains itself is unknown.
type definitions map[string]*Type

func (d definitions) compile(node *avro.SchemaNode, namespace string) (*Type, error) {
	typ := &Type{}
	var parts []*avro.SchemaNode
	switch node.Type {
	case "null":
	case "int", "long", "enum":
		typ.encoding = varint
	case "boolean", "float", "double", "fixed":
		typ.encoding, typ.size = fixed, map[string]int{"boolean": 1, "float": 4, "double": 8, "fixed": node.Size}[node.Type]
	case "string", "bytes":
		typ.encoding = prefixed
	case "array":
		typ.encoding, parts = array, append(parts, node.Items)
	case "map":
		pair := []avro.SchemaField{{Name: "key", Type: avro.SchemaNode{Type: "string"}}, {Name: "value", Type: *node.Values}}
		typ.encoding, parts = array, append(parts, &avro.SchemaNode{Type: "record", Namespace: namespace, Fields: pair})
	case "union":
		typ.encoding = union
		for i := range node.Branches {
			parts = append(parts, &node.Branches[i])
		}
	case "record", "error":
		name := fullName(node.Name, node.Namespace) // A name with dots holds its own namespace.
		typ.encoding, typ.names, namespace = record, namesOf(node.Fields), name[:max(0, strings.LastIndexByte(name, '.'))]
		for i := range node.Fields {
			parts = append(parts, &node.Fields[i].Type)
		}
	default:
		if defined := d[fullName(node.Type, namespace)]; defined != nil {
			return defined, nil
		}
		return nil, fmt.Errorf("its schema has a type %q, which contains itself or is not defined", node.Type)
	}
	typ.signature = fmt.Sprint("(", typ.encoding, typ.size, typ.names)
	for _, child := range parts {
		part, err := d.compile(child, namespace)
		if err != nil {
			return nil, err
		}
		if typ.parts, typ.signature = append(typ.parts, part), typ.signature+part.signature; len(typ.signature) > maxSignature {
			return nil, errors.New("its schema is too large")
		}
	}
	typ.signature, typ.varints = typ.signature+")", countVarints(typ)
	if node.Name != "" {
		d[fullName(node.Name, node.Namespace)] = typ
	}
	return typ, nil
}

func fullName(name, namespace string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return name
	}
	return namespace + "." + name
}

func countVarints(typ *Type) int {
	switch {
	case typ.encoding == varint:
		return 1
	case typ.encoding == record && !slices.ContainsFunc(typ.parts, func(part *Type) bool { return part.encoding != varint }):
		return len(typ.parts)
	default:
		return 0
	}
}
