package inventory

import (
	"cmp"
	"slices"
	"sort"

	"github.com/serac-lakehouse/serac/services/internal/lake/partition"
)

// Deletes matches delete files to data files by the spec's scan-planning rules. Planning, rewriting and
// committing all ask it, so they cannot disagree.
type Deletes struct {
	All []*File
	// Each list is sorted by sequence number, so the deletes that are new enough for a data file are a suffix.
	byTarget map[string][]*File
	shared   map[partition.Key][]*File
	equality map[partition.Key][]*File
	global   []*File
}

// IndexDeletes indexes delete files, whose specs must all be among specs.
func IndexDeletes(specs partition.Specs, files []*File) *Deletes {
	index := &Deletes{
		All:      slices.SortedStableFunc(slices.Values(files), func(a, b *File) int { return cmp.Compare(a.Sequence, b.Sequence) }),
		byTarget: map[string][]*File{},
		shared:   map[partition.Key][]*File{},
		equality: map[partition.Key][]*File{},
	}
	for _, file := range index.All {
		switch {
		case IsGlobal(specs, file):
			index.global = append(index.global, file)
		case file.Kind == EqualityDeletes:
			index.equality[file.Partition] = append(index.equality[file.Partition], file)
		case file.Target != "":
			// As in Java, a delete that names its data file applies whatever partition it claims.
			index.byTarget[file.Target] = append(index.byTarget[file.Target], file)
		default:
			index.shared[file.Partition] = append(index.shared[file.Partition], file)
		}
	}
	return index
}

// IsGlobal reports whether a delete file applies to every partition of every spec.
func IsGlobal(specs partition.Specs, file *File) bool {
	return file.Kind == EqualityDeletes && specs[file.Partition.SpecID].Unpartitioned
}

func from(files []*File, sequence int64) []*File {
	return files[sort.Search(len(files), func(i int) bool { return files[i].Sequence >= sequence }):]
}

// HasEquality reports whether there is any equality delete.
func (d *Deletes) HasEquality() bool { return len(d.global) > 0 || len(d.equality) > 0 }

// Equality returns the equality deletes that apply to a data file of this partition and sequence number.
func (d *Deletes) Equality(key partition.Key, sequence int64) (local, global []*File) {
	return from(d.equality[key], sequence+1), from(d.global, sequence+1)
}

// Targeted returns the position deletes that are for this data file alone: its vector if it has one, which hides
// every position-delete file.
func (d *Deletes) Targeted(data *File) (files []*File, isVector bool) {
	files = slices.Clone(from(d.byTarget[data.Location], data.Sequence))
	if isVector = slices.ContainsFunc(files, func(file *File) bool { return file.Kind == Vector }); isVector {
		files = slices.DeleteFunc(files, func(file *File) bool { return file.Kind != Vector })
	}
	return files, isVector
}

// Positions returns the vector that applies to a data file or, if it has none, the position-delete files.
func (d *Deletes) Positions(data *File) []*File {
	files, isVector := d.Targeted(data)
	if isVector {
		return files
	}
	for _, file := range from(d.shared[data.Partition], data.Sequence) {
		if file.Spans(data.Location) {
			files = append(files, file)
		}
	}
	return files
}

// PositionsCovering is the union of Positions over the data files, without a look at every pair.
func (d *Deletes) PositionsCovering(data []*File) []*File {
	var covering []*File
	exposed := map[partition.Key][]*File{}
	for _, file := range data {
		targeted, isVector := d.Targeted(file)
		if covering = append(covering, targeted...); !isVector && d.shared[file.Partition] != nil {
			exposed[file.Partition] = append(exposed[file.Partition], file)
		}
	}
	for key, files := range exposed {
		slices.SortFunc(files, func(a, b *File) int { return cmp.Compare(a.Location, b.Location) })
		for _, shared := range d.shared[key] {
			first := sort.Search(len(files), func(i int) bool { return files[i].Location >= shared.LowerTarget })
			end := first + sort.Search(len(files)-first, func(i int) bool { return !shared.Spans(files[first+i].Location) })
			if slices.ContainsFunc(files[first:end], func(file *File) bool { return file.Sequence <= shared.Sequence }) {
				covering = append(covering, shared)
			}
		}
	}
	return covering
}

// Covering returns the delete files that apply to any of the data files, oldest first.
func (d *Deletes) Covering(data []*File) []*File {
	if len(d.All) == 0 {
		return nil
	}
	oldest := map[partition.Key]int64{}
	for _, file := range data {
		if sequence, found := oldest[file.Partition]; !found || file.Sequence < sequence {
			oldest[file.Partition] = file.Sequence
		}
	}
	covering := d.PositionsCovering(data)
	var global []*File
	for key, sequence := range oldest {
		local, newer := d.Equality(key, sequence)
		if covering = append(covering, local...); len(newer) > len(global) {
			global = newer
		}
	}
	covering = append(covering, global...)
	slices.SortFunc(covering, CompareAge)
	return slices.Compact(covering)
}

// Dangling returns the delete files that apply to none of the data files.
func (d *Deletes) Dangling(data []*File) []*File {
	needed := IDs(d.Covering(data))
	return slices.DeleteFunc(slices.Clone(d.All), func(file *File) bool { return needed[file.ID()] })
}

// CompareAge orders files oldest first, and the same way every time.
func CompareAge(a, b *File) int {
	if order := cmp.Compare(a.Sequence, b.Sequence); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.Location, b.Location), cmp.Compare(a.ID().Offset, b.ID().Offset))
}
