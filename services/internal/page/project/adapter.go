package project

import (
	"encoding/binary"

	"github.com/apache/iceberg-go"

	"github.com/serac-lakehouse/serac/services/internal/page/column"
	"github.com/serac-lakehouse/serac/services/internal/page/format"
	"github.com/serac-lakehouse/serac/services/internal/page/rle"
)

// Lineage is what the rows of a row group inherit where their lineage columns are null. The zero value is nothing.
type Lineage struct {
	Inherits       bool
	FirstRowID     int64
	SequenceNumber int64
}

// Fills reports whether the leaf's nulls are replaced.
func (l Lineage) Fills(leaf *Node) bool {
	return l.Inherits && (leaf.ID == iceberg.RowIDFieldID || leaf.ID == iceberg.LastUpdatedSequenceNumberFieldID)
}

// Adapter turns a source's batches into the target's. It keeps its buffers for the next chunk.
type Adapter struct {
	binding *Binding
	lineage Lineage

	view, filled, inherited column.Batch
	defs                    []uint8
	converted               column.Values
	// dictionary is the source's once converted, or the values of a fill.
	dictionary    column.Dictionary
	hasDictionary bool
}

// Start prepares for the batches of one chunk.
func (a *Adapter) Start(binding *Binding, lineage Lineage) {
	a.binding, a.lineage, a.hasDictionary = binding, lineage, false
	if binding.fill != nil {
		values := &binding.fill.entries.Values
		a.dictionary.Values.Reset(values.Width)
		a.dictionary.Values.AppendRange(values, 0, values.Len())
		a.dictionary.Refresh()
	}
}

// Adapt returns the target's entries for the same rows, valid until the next call. It does not change the batch.
// Before the batch, started rows of the row group had started.
func (a *Adapter) Adapt(batch *column.Batch, started int64) (adapted *column.Batch, err error) {
	switch {
	case a.binding.fill != nil:
		batch, err = a.fill(batch)
	case !a.binding.Verbatim():
		batch, err = a.reshape(batch)
	}
	if err == nil && a.lineage.Fills(a.binding.Target) && batch.Present() < batch.Entries {
		batch = a.inherit(batch, started)
	}
	return batch, err
}

func (a *Adapter) reshape(batch *column.Batch) (_ *column.Batch, err error) {
	a.view = *batch
	if a.binding.defs != nil {
		err = a.mapLevels(&a.view)
	}
	if err == nil && a.binding.convert != nil {
		err = a.convertValues(&a.view)
	}
	return &a.view, err
}

func (a *Adapter) mapLevels(view *column.Batch) error {
	table, defs := a.binding.defs, column.Resize(&a.defs, view.Entries)
	if len(view.Def) == 0 {
		rle.Fill(defs, table[0])
	}
	for i, level := range view.Def {
		defs[i] = table[level]
	}
	if view.Def, view.MaxDef = defs, a.binding.Target.Def; view.MaxDef == 0 {
		view.Def = nil
	}
	return a.checkLevels(defs)
}

func (a *Adapter) checkLevels(defs []uint8) error {
	if column.Count(defs, forbidden) > 0 {
		return format.Unsupported("it has a null where the table requires a value, at or above %q", a.binding.Target.Path)
	}
	return nil
}

func (a *Adapter) convertValues(view *column.Batch) (err error) {
	if view.Dictionary == nil {
		err = a.convert(&a.converted, &view.Values)
		view.Values = a.converted
		return err
	}
	if !a.hasDictionary {
		err = a.convert(&a.dictionary.Values, &view.Dictionary.Values)
		a.dictionary.Refresh()
	}
	view.Dictionary, a.hasDictionary = &a.dictionary, true
	return err
}

func (a *Adapter) convert(out, values *column.Values) error {
	target := a.binding.Target
	out.Reset(target.Leaf.Width)
	for i := range values.Len() {
		var ok bool
		if out.Data, ok = a.binding.convert(out.Data, values.At(i)); !ok {
			return format.Unsupported("a value of %q cannot be held exactly by the type %s", target.Path, target.Type)
		}
	}
	return nil
}

func (a *Adapter) fill(source *column.Batch) (*column.Batch, error) {
	fill, leaf, out := a.binding.fill, a.binding.Target.Leaf, &a.filled
	out.Reset(leaf)
	out.Dictionary = &a.dictionary
	for i := range source.Entries {
		def, rep := source.Levels(i)
		switch {
		case rep > fill.parentRep: // The source repeats within one parent.
		case def < fill.parentDef:
			addEntry(out, a.binding.defs[def], rep)
		default:
			for j, level := range fill.entries.Def {
				addEntry(out, level, max(rep, fill.entries.Rep[j]))
			}
			out.Codes = append(out.Codes, fill.entries.Codes...)
		}
	}
	err := a.checkLevels(out.Def)
	if leaf.MaxDef == 0 {
		out.Def = out.Def[:0]
	}
	if leaf.MaxRep == 0 {
		out.Rep = out.Rep[:0]
	}
	return out, err
}

// inherit replaces the nulls of a lineage column, which is a top-level optional long.
func (a *Adapter) inherit(batch *column.Batch, started int64) *column.Batch {
	out, present := &a.inherited, 0
	out.Reset(a.binding.Target.Leaf)
	for i, def := range batch.Def {
		value := a.lineage.SequenceNumber
		if def == batch.MaxDef {
			value = column.Int(batch.Value(present))
			present++
		} else if a.binding.Target.ID == iceberg.RowIDFieldID {
			value = a.lineage.FirstRowID + started + int64(i)
		}
		out.Def = append(out.Def, out.MaxDef)
		out.Values.Data = binary.LittleEndian.AppendUint64(out.Values.Data, uint64(value))
	}
	out.Entries = batch.Entries
	return out
}
