package project

import (
	"slices"

	"github.com/apache/iceberg-go"

	"github.com/serac-lakehouse/serac/services/internal/page/column"
	"github.com/serac-lakehouse/serac/services/internal/page/format"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

const (
	// NoSource is the Source of a binding that needs only the number of rows.
	NoSource = -1
	// forbidden is the level that a null maps to where the table allows none.
	forbidden = 255
)

// Binding says how a leaf of the layout comes from one kind of input file.
type Binding struct {
	Target *Node
	// Source is the index of the file's leaf to read, or NoSource.
	Source int
	// defs maps the source's definition levels to the target's. It is nil if they are the same.
	defs []uint8
	// convert is nil if values stay as they are.
	convert converter
	// fill is set if the file lacks the field. The source then only tells where the field's parent exists.
	fill *fill
}

// Verbatim reports whether the source's pages hold exactly what the target's should.
func (b *Binding) Verbatim() bool { return b.defs == nil && b.convert == nil && b.fill == nil }

// IsMissing reports whether the file has no such column, not even one of Parquet's type for nulls.
func (b *Binding) IsMissing() bool { return b.fill != nil && !b.fill.isStored }

// OnlyAddsLevels reports whether the source is a required column whose pages lack nothing but the levels that say
// that every value is there. Spark stores a column so when it can tell that the query gives no null.
func (b *Binding) OnlyAddsLevels() bool {
	return len(b.defs) == 1 && b.defs[0] == b.Target.Def && b.convert == nil && b.fill == nil
}

// fill is the entries that stand for a missing field's value, wherever its parent exists.
type fill struct {
	// parentDef and parentRep are the parent's levels in the source.
	parentDef, parentRep uint8
	entries              column.Batch
	isStored             bool
}

// Bind returns a binding for each leaf. Constants are the file's identity-partition values by field id.
func (l *Layout) Bind(stored *Stored, constants map[int]iceberg.Literal) ([]Binding, error) {
	binder := binder{stored: stored, constants: constants}
	err := binder.bindStruct(l.Root, stored.root, nil)
	return binder.bindings, err
}

type binder struct {
	stored    *Stored
	constants map[int]iceberg.Literal
	bindings  []Binding
}

// bind matches a node with its field in the file. defs maps each level at which an ancestor is null or empty.
func (b *binder) bind(node *Node, field *storedField, defs []uint8) error {
	if node.Kind != field.kind || node.Kind == Struct && field.element.Logical.Kind != format.None {
		return mismatch(node, field)
	}
	if field.optional && node.Required {
		defs = extended(defs, forbidden)
	} else if field.optional {
		defs = extended(defs, node.Def-1)
	}
	switch node.Kind {
	case Primitive:
		return b.bindLeaf(node, field, extended(defs, node.Def))
	case Struct:
		return b.bindStruct(node, field, defs)
	default:
		return b.bindRepeated(node, field, extended(defs, node.Def))
	}
}

func extended(defs []uint8, level uint8) []uint8 { return append(slices.Clip(defs), level) }

func (b *binder) bindRepeated(node *Node, field *storedField, defs []uint8) error {
	for i, child := range node.Children {
		if id := field.children[i].id; id != child.ID && id != format.NoID {
			return format.Unsupported("its column %q has the field id %d, not %d", child.Path, id, child.ID)
		}
		if err := b.bind(child, field.children[i], defs); err != nil {
			return err
		}
	}
	return nil
}

func (b *binder) bindStruct(node *Node, field *storedField, defs []uint8) (err error) {
	byID := make(map[int]*storedField, len(field.children))
	for _, child := range field.children {
		byID[child.id] = child
	}
	for _, child := range node.Children {
		found := byID[child.ID]
		_, isConstant := b.constants[child.ID]
		switch {
		case found == nil && b.storesPartOf(child):
			err = format.Unsupported("it has the field %q, or part of it, under another parent", child.Path)
		case found == nil || found.mapped && isConstant: // The spec puts partition values before the name mapping.
			err = b.bindMissing(child, field, defs, child.InitialDefault)
		case found.element.Logical.Kind == format.Null && found.kind == Primitive:
			err = b.bindMissing(child, field, defs, nil)
		default:
			err = b.bind(child, found, defs)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *binder) storesPartOf(node *Node) bool {
	return b.stored.ids[node.ID] || slices.ContainsFunc(node.Children, b.storesPartOf)
}

func (b *binder) bindLeaf(node *Node, field *storedField, defs []uint8) error {
	convert, ok := newConverter(field.element, node.Type)
	if !ok {
		return mismatch(node, field)
	}
	same := field.def == node.Def
	for from, to := range defs {
		same = same && from == int(to)
	}
	if same {
		defs = nil
	}
	b.bindings = append(b.bindings, Binding{Target: node, Source: field.index, defs: defs, convert: convert})
	return nil
}

// bindMissing gives every leaf under the node its part of the value, or of a partition value.
func (b *binder) bindMissing(node *Node, parent *storedField, defs []uint8, value any) error {
	source := NoSource
	if parent.def > 0 {
		source = parent.shallowestLeaf().index
	}
	for _, path := range pathsToLeaves(node) {
		leaf := path[len(path)-1]
		filled := &fill{parentDef: parent.def, parentRep: parent.rep, isStored: b.stored.ids[node.ID]}
		filled.entries.Reset(leaf.Leaf)
		if err := b.shred(&filled.entries, path, value, 0); err != nil {
			return err
		}
		b.bindings = append(b.bindings, Binding{Target: leaf, Source: source, defs: defs, fill: filled})
	}
	return nil
}

// pathsToLeaves returns, for each leaf at or under the node, the nodes that lead to it.
func pathsToLeaves(node *Node) (paths [][]*Node) {
	if node.Kind == Primitive {
		return [][]*Node{{node}}
	}
	for _, child := range node.Children {
		for _, path := range pathsToLeaves(child) {
			paths = append(paths, slices.Concat([]*Node{node}, path))
		}
	}
	return paths
}

func mismatch(node *Node, field *storedField) error {
	return format.Unsupported("its column %q cannot be read as the table's %q of type %s", field.element.Name, node.Path, node.Type)
}

func errNoIDs(cause string, args ...any) error {
	return fault.New(fault.Unsupported, cause, args...).
		WithRemedy("Set the table property schema.name-mapping.default to map the file's columns to fields.")
}
