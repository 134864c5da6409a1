package page

import (
	"context"
	"errors"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"

	"github.com/serac-lakehouse/serac/services/internal/lake/storage"
	"github.com/serac-lakehouse/serac/services/internal/page/column"
	"github.com/serac-lakehouse/serac/services/internal/page/format"
	"github.com/serac-lakehouse/serac/services/internal/page/input"
	"github.com/serac-lakehouse/serac/services/internal/page/project"
	"github.com/serac-lakehouse/serac/services/internal/page/record"
)

// The number of rows in a record follows their size, to keep it near recordBytes.
const (
	firstRecordRows = 256
	maxRecordRows   = 8192
	recordBytes     = 2 << 20
)

// errStopped ends a scan whose consumer has had enough.
var errStopped = errors.New("the scan was stopped")

// Source is where and as what files are read.
type Source struct {
	Store storage.Store
	// Schema is what to read. It may be any part of the table's, with the fields under their own parents.
	Schema *iceberg.Schema
	// Properties are the table's: schema.name-mapping.default is honoured.
	Properties iceberg.Properties
	// Memory bounds the largest page, footer and record, as Job.Memory does. Zero means the default.
	Memory int64
	// NeedsAll refuses a file that lacks a column, which would otherwise read as its default or as null.
	NeedsAll bool
}

// ArrowSchema returns the schema of the records that Scan yields and Write takes. A uuid is 16 fixed bytes, a decimal
// has 128 bits, and a timestamp with a zone is in "UTC".
func ArrowSchema(schema *iceberg.Schema) *arrow.Schema {
	root := schema.AsStruct()
	return record.Schema(&root)
}

// Scan reads a file's kept rows in order, by the rules of Rewrite and with its errors. It reads only the columns that
// it needs. The records are the caller's to keep, and need no Release.
func Scan(ctx context.Context, source Source, in Input) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		s, err := newScanner(source)
		if err == nil {
			err = blame(0, in.Location, s.records(ctx, ArrowSchema(source.Schema), &in, yield))
		}
		if err != nil && !errors.Is(err, errStopped) {
			yield(nil, err)
		}
	}
}

// scanner reads files through arrow-go.
type scanner struct {
	layout   *project.Layout
	opener   *input.Opener
	budget   budget
	needsAll bool
	// narrow, if set, leaves more of an input's rows out of its hash.
	narrow func(context.Context, *fileHasher, *input.Group, column.Selection) (column.Selection, error)
}

func newScanner(source Source) (s scanner, err error) {
	s.needsAll = source.NeedsAll
	if s.layout, err = project.NewLayout(source.Schema); err != nil {
		return s, err
	}
	if s.budget, err = newBudget(source.Memory, len(s.layout.Leaves)); err != nil {
		return s, err
	}
	s.opener, err = input.NewOpener(source.Store, s.layout, source.Properties, s.budget.footer())
	return s, err
}

// eachGroup opens a file and visits the row groups that have kept rows.
func (s *scanner) eachGroup(ctx context.Context, in *Input, visit func(*input.Group) error) error {
	file, err := s.opener.Open(ctx, in.entry(), make([]byte, min(max(in.Size, 0), input.TailSize)+1))
	if err != nil {
		return err
	}
	defer file.Close()
	for i := range file.Groups {
		group := &file.Groups[i]
		if in.keptBefore(group.FirstRow+group.Rows) == in.keptBefore(group.FirstRow) {
			continue
		}
		if err := visit(group); err != nil {
			return err
		}
	}
	return nil
}

func (s *scanner) records(ctx context.Context, schema *arrow.Schema, in *Input, yield func(arrow.RecordBatch, error) bool) error {
	leaves := make([]column.Batch, len(s.layout.Leaves))
	step := int64(firstRecordRows)
	return s.eachGroup(ctx, in, func(group *input.Group) error {
		readers := make([]*input.Reader, len(leaves))
		for rows := (column.Span{}); rows.End < group.Rows; {
			rows = column.Span{Start: rows.End, End: min(rows.End+step, group.Rows)}
			size, err := s.read(ctx, in, group, rows, readers, leaves)
			if err != nil {
				return err
			}
			step = max(min(4*step, maxRecordRows, recordBytes*rows.Len()/(size+1)), 1)
			if leaves[0].Entries == 0 {
				continue
			}
			batch, err := record.Assemble(schema, s.layout, leaves)
			if err != nil {
				return err
			}
			if !yield(batch, nil) {
				return errStopped
			}
		}
		return nil
	})
}

// read fills leaves with the kept ones of some rows, and returns their size.
func (s *scanner) read(ctx context.Context, in *Input, group *input.Group, rows column.Span, readers []*input.Reader, leaves []column.Batch) (size int64, err error) {
	keep := in.keep(group, rows)
	var held int64
	for leaf := range leaves {
		if readers[leaf] == nil {
			if readers[leaf], err = s.newReader(in, group, leaf); err != nil {
				return 0, err
			}
		}
		out := &leaves[leaf]
		out.Reset(s.layout.Leaves[leaf].Leaf)
		err = readers[leaf].Read(rows.End, keep, func(batch *column.Batch) error {
			if out.Append(batch); size+held+int64(out.Footprint()) > s.budget.total {
				return format.TooLarge("reading these columns side by side")
			}
			return ctx.Err()
		})
		if err != nil {
			return 0, err
		}
		size, held = size+int64(out.Footprint()), held+int64(readers[leaf].Footprint())
	}
	return size, ctx.Err()
}

func (s *scanner) newReader(in *Input, group *input.Group, leaf int) (*input.Reader, error) {
	if binding := group.Binding(leaf); s.needsAll && binding.IsMissing() {
		return nil, format.Unsupported("it lacks the column %q", binding.Target.Path)
	}
	limits := s.budget.limits()
	limits.ReadAhead = min(limits.ReadAhead, s.budget.reader())
	return group.NewReader(leaf, in.lineage(group), limits)
}
