package inventory

import (
	"github.com/apache/iceberg-go"

	"github.com/serac-lakehouse/serac/services/internal/lake/partition"
)

// Kind is what a file holds.
type Kind int8

// The kinds of file.
const (
	Data Kind = iota
	PositionDeletes
	EqualityDeletes
	Vector
)

// The field ids of a position-delete file's columns.
const (
	DeletePathField     = 2147483546
	DeletePositionField = 2147483545
)

// File is a live manifest entry without its column metrics. Inventories share it, so it must not be changed.
type File struct {
	Location  string
	Kind      Kind
	Encrypted bool
	Format    iceberg.FileFormat
	Partition partition.Key
	Rows      int64
	// Size is the whole file's, also for a vector.
	Size int64
	// Sequence is the data sequence number, which decides what deletes apply.
	Sequence int64
	// FileSequence is the sequence number of the commit that added the file.
	FileSequence int64
	SnapshotID   int64
	FirstRowID   *int64
	// Scope is nil for a data file.
	*Scope
}

// Scope says which rows a delete file can apply to.
type Scope struct {
	// Target is the one data file that a vector or a position-delete file is for, or "" if it may be for several.
	Target string
	// LowerTarget and UpperTarget bound the several; "" is no bound.
	LowerTarget, UpperTarget string
	// Offset and Length place a vector in its Puffin file.
	Offset, Length int64
	EqualityFields []int
}

// Spans reports whether a data file's location lies within the bounds.
func (s *Scope) Spans(location string) bool {
	return location >= s.LowerTarget && (s.UpperTarget == "" || location <= s.UpperTarget)
}

// ID identifies a file. Vectors need the offset, because one Puffin file holds many.
type ID struct {
	Location string
	Offset   int64
}

// ID returns the file's identity.
func (f *File) ID() ID {
	if f.Kind == Vector {
		return ID{Location: f.Location, Offset: f.Offset}
	}
	return ID{Location: f.Location}
}

// Bytes is the storage that the file alone accounts for.
func (f *File) Bytes() int64 {
	if f.Kind == Vector {
		return f.Length
	}
	return f.Size
}

// Readable reports whether Serac can read the file's content.
func (f *File) Readable() bool {
	return !f.Encrypted && (f.Format == iceberg.ParquetFile || f.Kind == Vector)
}

// TotalBytes adds up Bytes.
func TotalBytes(files []*File) int64 {
	var total int64
	for _, file := range files {
		total += file.Bytes()
	}
	return total
}

// TotalRows adds up the files' rows.
func TotalRows(files []*File) int64 {
	var total int64
	for _, file := range files {
		total += file.Rows
	}
	return total
}

// IDs returns the files' identities as a set.
func IDs(files []*File) map[ID]bool {
	ids := make(map[ID]bool, len(files))
	for _, file := range files {
		ids[file.ID()] = true
	}
	return ids
}

// ByPartition groups files, keeping their order.
func ByPartition(files []*File) map[partition.Key][]*File {
	grouped := map[partition.Key][]*File{}
	for _, file := range files {
		grouped[file.Partition] = append(grouped[file.Partition], file)
	}
	return grouped
}
