package simulate

import (
	"cmp"
	"math"
	"slices"

	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/query/expr"
)

type file struct {
	// index is the file's place in the zones.
	index, rowGroups int32
	size             int64
	sorted, kept     bool
}

func (f file) amount() amount {
	return amount{files: 1, rowGroups: float64(f.rowGroups), fileBytes: float64(f.size), bytes: float64(f.size)}
}

type partition struct {
	label string
	files []file
	rows  int64
	// written is what a rewrite makes of the files that it does not keep, and sorted is those in the table's order now.
	written, sorted portion
}

// portion is some files of a partition that are predicted together.
type portion struct {
	amount
	class int
}

// replay is what one query finds in the real manifests.
type replay struct {
	// read includes kept, the files that no sort touches.
	read, kept amount
	// admitted has, for each class, the new files of the partitions that the query cannot rule out as a whole.
	admitted []amount
	// partitions has a bit for each of those.
	partitions []uint64
}

// survey groups the files by partition, and works out what a rewrite would make of each.
func (s *Simulator) survey(files expr.Zones) {
	for _, batch := range s.table.partitions {
		for i, label := range batch.GetLabels() {
			s.partitions = append(s.partitions, partition{label: label, written: portion{amount: amount{files: float64(batch.GetOutputs()[i])}}})
		}
	}
	s.envelopes = make(expr.Zones, len(files))
	for axis := range s.envelopes {
		s.envelopes[axis] = slices.Repeat([]expr.Span{expr.NoSpan()}, len(s.partitions))
	}
	var index int32
	for _, batch := range s.table.files {
		for i, number := range batch.GetPartitions() {
			fate := batch.GetFates()[i]
			next := file{index: index, rowGroups: batch.GetRowGroups()[i], size: batch.GetSizes()[i], sorted: batch.GetSorted()[i], kept: fate != workerv1.Fate_FATE_SORTED}
			if fate == workerv1.Fate_FATE_MOVED {
				s.movedBytes += float64(next.size)
			}
			owner := &s.partitions[number]
			owner.files, owner.rows = append(owner.files, next), owner.rows+batch.GetRows()[i]
			for axis, spans := range s.envelopes {
				spans[number] = spans[number].Union(files[axis][index])
			}
			index++
		}
	}
	for _, batch := range s.table.manifests {
		s.total.manifests += float64(batch.GetCount())
	}
	for i := range s.partitions {
		s.addUp(&s.partitions[i])
	}
}

// addUp takes each new file but the last to be of the target size.
func (s *Simulator) addUp(p *partition) {
	for _, file := range p.files {
		if s.total.add(file.amount(), 1); file.kept {
			s.kept.add(file.amount(), 1)
		} else {
			p.written.add(amount{fileBytes: float64(file.size), bytes: float64(file.size)}, 1)
		}
		if file.sorted {
			p.sorted.add(file.amount(), 1)
		}
	}
	if p.written.files > 0 {
		target, rowGroup, full := float64(s.table.Outline.GetTargetFileSize()), float64(s.table.Outline.GetRowGroupSize()), p.written.files-1
		p.written.rowGroups = full*math.Ceil(target/rowGroup) + max(1, math.Ceil((p.written.bytes-full*target)/rowGroup))
		s.written.add(p.written.amount, 1)
	}
}

func (s *Simulator) replayAll(filters []expr.Filter, files expr.Zones) {
	axes := s.table.partitionAxes
	grid, probes := expr.NewGrid(axes, filters)
	manifests, partitions := zonesOf(grid, len(axes), s.table.manifests), zonesOf(grid, len(axes), s.table.partitions)
	present := ordering{ladders: make([]ladder, len(s.models))}
	if slices.ContainsFunc(s.sortedClasses, func(c class) bool { return c.size.rowGroups > c.size.files }) {
		present = s.order(s.table.Order)
	}
	s.replays = make([]replay, len(s.queries))
	inParallel(len(s.queries), func(query int) {
		found := replay{admitted: make([]amount, len(s.classes)), partitions: make([]uint64, (len(s.partitions)+63)/64)}
		reader := reader{ordering: present, probe: &s.probes[query]}
		for manifest := range int(s.total.manifests) {
			if probes[query].MayMatch(manifests, manifest) {
				found.read.manifests++
			}
		}
		for number := range s.partitions {
			if probes[query].MayMatch(partitions, number) && s.probes[query].MayMatch(s.envelopes, number) {
				found.partitions[number/64] |= 1 << (number % 64)
				s.enter(&found, &s.partitions[number], &reader, files)
			}
		}
		s.replays[query] = found
	})
}

// enter reads a partition. Manifests say nothing of row groups, so all of a file's count as read, unless it is sorted
// by the table's order: then as many do as in the simulation of that order, and at least one.
func (s *Simulator) enter(found *replay, p *partition, reader *reader, files expr.Zones) {
	if p.written.files > 0 {
		found.admitted[p.written.class].add(p.written.amount, 1)
	}
	withinSorted := 1.0
	if p.sorted.rowGroups > p.sorted.files {
		if files, rowGroups := reader.shares(s.sortedClasses[p.sorted.class]); files > 0 {
			withinSorted = rowGroups / files
		}
	}
	for _, file := range p.files {
		if !reader.probe.MayMatch(files, int(file.index)) {
			continue
		}
		read := file.amount()
		if file.sorted {
			part := max(withinSorted, 1/read.rowGroups)
			read.rowGroups, read.bytes = read.rowGroups*part, read.bytes*part
		}
		if found.read.add(read, 1); file.kept {
			found.kept.add(read, 1)
		}
	}
}

// Today is what the queries read of the real files.
func (s *Simulator) Today(set Queries) Outcome {
	reads := make([]amount, len(s.queries))
	for i, found := range s.replays {
		reads[i] = found.read
	}
	return s.outcome(reads, s.total, set)
}

// MostRead returns the labels of at most so many partitions that could be sorted, those whose bytes are read
// most often first. The second is that of the first which would have several files, if any would.
func (s *Simulator) MostRead(limit int) (labels []string, several string) {
	heat, weights := make([]float64, len(s.partitions)), s.weights(All)
	var numbers []int
	for number, p := range s.partitions {
		for i, found := range s.replays {
			heat[number] += weights[i] * float64(found.partitions[number/64]>>(number%64)&1)
		}
		if (p.written.files > 0 || len(p.files) > 1) && p.label != "" {
			numbers = append(numbers, number)
		}
	}
	slices.SortFunc(numbers, func(a, b int) int { return cmp.Or(cmp.Compare(heat[b], heat[a]), cmp.Compare(b, a)) })
	for _, number := range numbers {
		p := s.partitions[number]
		if heat[number] > 0 && len(labels) < limit {
			labels = append(labels, p.label)
		}
		if several == "" && p.written.files > 1 {
			several = p.label
		}
	}
	if several == "" && len(numbers) > 0 {
		several = s.partitions[numbers[0]].label
	}
	return labels, several
}
