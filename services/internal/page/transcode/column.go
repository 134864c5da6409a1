// Package transcode moves one leaf column from the inputs to its writer by the cheapest path that is exact.
//
//   - Copied: a compressed page is taken as it is.
//   - Remapped: dictionary codes are translated to those of the output's dictionary.
//   - Recoded: values are decoded and encoded again, in their physical form.
//   - General: arrow-go decodes what the engine's own decoder does not.
package transcode

import (
	"context"
	"slices"

	"github.com/serac-lakehouse/serac/services/internal/page/column"
	"github.com/serac-lakehouse/serac/services/internal/page/decode"
	"github.com/serac-lakehouse/serac/services/internal/page/encode"
	"github.com/serac-lakehouse/serac/services/internal/page/format"
	"github.com/serac-lakehouse/serac/services/internal/page/input"
	"github.com/serac-lakehouse/serac/services/internal/page/project"
)

// Path is a way from input to output.
type Path int

// The paths.
const (
	Copied Path = iota
	Remapped
	Recoded
	General
	paths
)

// Segment is some consecutive rows of a row group. A group's segments come in order and leave no gap.
type Segment struct {
	input.Slice
	// Stitch says that the segment is a whole row group that will be one in the output too, dictionaries and all.
	Stitch bool
}

// Options are the same for all columns of a job.
type Options struct {
	Limits decode.Limits
	// ReaderMemory is what a column may hold between two segments on the general path.
	ReaderMemory int
	// OnlyGeneral turns the other paths off.
	OnlyGeneral bool
}

// Worker is the working memory of one goroutine. Columns keep little of their own, so that wide tables fit.
type Worker struct {
	Scratch *encode.Scratch

	walker input.Walker
	claims input.Claims
	stats  column.Stats
}

// Column feeds one writer.
type Column struct {
	// Entries counts what was taken from the inputs, for the outputs to be checked against.
	Entries int64
	// Chunks counts the input chunks by the path that most of their entries took.
	Chunks [paths]int64

	leaf    int
	writer  *encode.Writer
	options Options
	small   smallPages

	// These carry a chunk over from one segment to the next.
	mark  input.Bookmark
	taken [paths]int64
}

// NewColumn prepares to feed the writer of a leaf of the layout.
func NewColumn(leaf int, writer *encode.Writer, options Options) *Column {
	return &Column{leaf: leaf, writer: writer, options: options}
}

// Add appends a segment's kept rows.
func (c *Column) Add(ctx context.Context, worker *Worker, segment *Segment) (err error) {
	worker.walker.Limits, worker.walker.ReaderMemory = c.options.Limits, c.options.ReaderMemory
	if c.takesPages(segment) {
		err = c.addPages(ctx, worker, segment)
	} else {
		err = worker.walker.ReadGeneral(ctx, &segment.Slice, c.leaf, &c.mark, func(batch *column.Batch) error {
			c.count(General, int64(batch.Entries))
			return c.writer.Append(worker.Scratch, batch)
		})
	}
	if segment.Rows.End == segment.Group.Rows {
		if segment.Group.Binding(c.leaf).Source != project.NoSource {
			c.Chunks[slices.Index(c.taken[:], slices.Max(c.taken[:]))]++
		}
		c.mark, c.taken = input.Bookmark{}, [paths]int64{}
	}
	return err
}

func (c *Column) takesPages(segment *Segment) bool {
	return !c.options.OnlyGeneral && segment.Group.Decodes(c.leaf)
}

// Forecast returns what Add is likely to read of a segment's file, in order.
func (c *Column) Forecast(segment *Segment) []format.Range {
	if !c.takesPages(segment) {
		return nil
	}
	return c.mark.Forecast(segment.Group.Chunk(c.leaf), segment.Rows.End)
}

func (c *Column) count(path Path, entries int64) {
	c.Entries += entries
	c.taken[path] += entries
}
