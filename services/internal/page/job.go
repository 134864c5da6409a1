package page

import (
	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/iceberg-go"

	"github.com/serac-lakehouse/serac/services/internal/lake/storage"
)

// Job is one rewrite: the inputs' rows, in order, less the dropped ones, as files of the table's current schema.
type Job struct {
	Store storage.Store
	// Schema is the outputs' schema. Input columns are projected onto it by field id.
	Schema *iceberg.Schema
	// Properties are the table's: write.parquet.*, write.metadata.metrics.* and schema.name-mapping.default are honoured.
	Properties iceberg.Properties
	// FullMetrics lists fields whose bounds are kept even where the metrics mode drops them, as Java does for sort columns.
	// Write keeps their bounds untruncated, as position delete files need.
	FullMetrics []int
	Inputs      []Input
	// TargetFileSize is the number of written bytes at which an output ends and the next begins.
	TargetFileSize int64
	// MaxFileSize is how large the last output may grow, so that no small remainder needs a file of its own.
	MaxFileSize int64
	// NextLocation names each new output.
	NextLocation func() string
	// Memory bounds the bytes that the job holds at once, however large its inputs are.
	Memory int64
	// Parallelism is the number of cores to keep busy.
	Parallelism int
	// Progress, if set, is told of each further count of input bytes done. It may be called concurrently.
	Progress func(bytes int64)
	// Spent, if set, is called when the job needs its memory and scratch space no more, and only waits for storage.
	Spent func()
	// Lineage adds _row_id and _last_updated_sequence_number to the outputs, as format version 3 requires.
	Lineage bool
	// VerifyContent reads the inputs and the outputs once more, through arrow-go, and compares hashes of their rows.
	VerifyContent bool

	// onlyGeneral lets tests hold the other paths equal to the general one.
	onlyGeneral bool
}

// Input is one Parquet file and the rows to take from it.
type Input struct {
	Location string
	// Size and Rows are what the manifest says. A file that disagrees is corrupt.
	Size int64
	Rows int64
	// Constants are the file's identity-partition values by source field id, for columns that it lacks. Nil is null.
	Constants map[int]iceberg.Literal
	// Dropped holds the positions of the rows to leave out, or is nil.
	Dropped *roaring64.Bitmap
	// FirstRowID and SequenceNumber, the file's data sequence number, are what its rows inherit where they store no
	// lineage. Without a FirstRowID they inherit nothing.
	FirstRowID     *int64
	SequenceNumber int64
}

// Result is what a job wrote.
type Result struct {
	Outputs []Output
	// Placements say where the kept rows went, in input order.
	Placements []Placement
	// Copied, Remapped, Recoded and General count the input column chunks that took each path.
	Copied, Remapped, Recoded, General int64
	// ContentHash is the hash of the rows written, if the job asked for it to be verified.
	ContentHash ContentHash
}

// Output is one durable, verified file.
type Output struct {
	Location     string
	Size         int64
	Rows         int64
	SplitOffsets []int64
	Metrics      Metrics
}

// Metrics are a file's Iceberg metrics by field id. Each entry is exact, or a valid truncated bound, or absent.
type Metrics struct {
	ColumnSizes map[int]int64
	ValueCounts map[int]int64
	NullCounts  map[int]int64
	NaNCounts   map[int]int64
	// LowerBounds and UpperBounds are in Iceberg's single-value serialization.
	LowerBounds map[int][]byte
	UpperBounds map[int][]byte
}

// Placement says that Rows consecutive kept rows of an input, starting with its FirstKept'th kept row (from 0),
// are the rows of an output that start at OutputRow.
type Placement struct {
	Input     int
	FirstKept int64
	Rows      int64
	Output    int
	OutputRow int64
}
