package simulate

import (
	"math"
	"slices"

	"github.com/serac-lakehouse/serac/pkg/sortorder"
	"github.com/serac-lakehouse/serac/services/internal/query/sortkey"
	"github.com/serac-lakehouse/serac/services/telemetry/internal/workload"
)

// coarsening is the ratio from one cut to the next. The two finest show what still smaller files would gain, so it is
// small: a column that comes late in an order skips nothing until the cuts are fine.
const coarsening, coarserCuts = 2.3, 4

// Under is what the queries would read once the table had been rewritten in an order of its sampled columns.
func (s *Simulator) Under(key sortkey.Key, set Queries) Outcome {
	if !key.Sorts() {
		return s.Today(set)
	}
	return s.rewritten(s.predict(key, set), set)
}

// Unsorted is what the queries would read if only whole partitions could be skipped.
func (s *Simulator) Unsorted(set Queries) Outcome {
	return s.rewritten(s.predict(sortkey.Key{}, set), set)
}

func (s *Simulator) rewritten(reads []amount, set Queries) Outcome {
	total := s.kept
	total.add(s.written, 1)
	// No order changes which partitions a manifest lists.
	total.manifests = min(s.total.manifests, total.files)
	for i := range reads {
		reads[i].manifests = s.replays[i].read.manifests * total.manifests / max(s.total.manifests, 1)
	}
	return s.outcome(reads, total, set)
}

// Filtered returns the sampled columns that the workload filters on, as the fields of a key.
func (s *Simulator) Filtered() (fields []sortkey.Field) {
	for _, id := range FilteredFields(workload.View{Shapes: s.shapes}) {
		if key, err := sortkey.BindIDs(sortorder.Order{Fields: make([]sortorder.Field, 1)}, []int{id}, s.table.Schema); err == nil && s.table.Has(key) {
			fields = append(fields, key.Fields...)
		}
	}
	return fields
}

func (s *Simulator) predict(key sortkey.Key, set Queries) []amount {
	ordered, reads := s.order(key), make([]amount, len(s.queries))
	inParallel(len(s.queries), func(query int) {
		if s.queries[query].set&set == 0 {
			return
		}
		reader := reader{ordering: ordered, probe: &s.probes[query]}
		reads[query] = s.replays[query].kept
		for i, admitted := range s.replays[query].admitted {
			if admitted.files > 0 {
				files, rowGroups := reader.shares(s.classes[i])
				reads[query].add(amount{files: admitted.files * files, fileBytes: admitted.bytes * files, rowGroups: admitted.rowGroups * rowGroups, bytes: admitted.bytes * rowGroups}, 1)
			}
		}
	})
	return reads
}

// ladder is one model's cuts, coarsest first.
type ladder struct {
	cuts []cut
	// rows has single rows, evenly spaced. No order lets a query read less than its share of them.
	rows cut
	// baseline is the least ratio between two cuts that a trend is taken from.
	baseline float64
}

// ordering is the sample in one order.
type ordering struct {
	// ladders has one for each model.
	ladders    []ladder
	dimensions float64
}

func (s *Simulator) order(key sortkey.Key) ordering {
	ordered := ordering{ladders: make([]ladder, len(s.models)), dimensions: 1}
	if !key.Sorts() {
		return ordered
	}
	if key.Kind.IsCurve() {
		ordered.dimensions = float64(len(key.Fields))
	}
	linear := s.linearRanks(key)
	inParallel(len(s.models), func(i int) { ordered.ladders[i] = s.ladder(s.models[i], key, linear) })
	return ordered
}

// linearRanks ranks the sampled values of each field of a linear order. A curve has none.
func (s *Simulator) linearRanks(key sortkey.Key) (ranks [][]int32) {
	if key.Kind.IsCurve() {
		return nil
	}
	for _, field := range key.Fields {
		ranks = append(ranks, s.columns[s.table.columnOf(field.ID)].ranksUnder(field))
	}
	return ranks
}

// ladder cuts a model ever finer: into its own files and row groups where the sample is dense enough, and as finely
// as it allows, for all other sizes.
func (s *Simulator) ladder(m *model, key sortkey.Key, linear [][]int32) ladder {
	var cuts []cut
	arranger := s.arranger(m, key, linear)
	rows, written := arranger.sorted(arranger.files), s.partitions[m.partition].written
	finest := len(rows) / rowsPerCell
	var sizes []int
	for step := range coarserCuts + 1 {
		sizes = append(sizes, int(float64(finest)/math.Pow(coarsening, float64(step))))
	}
	if m.complete {
		finest = len(rows)
	}
	sizes = append(sizes, min(int(written.files), finest), min(int(written.rowGroups), finest))
	for _, cells := range slices.Compact(slices.Sorted(slices.Values(sizes))) {
		part := 1 / float64(cells)
		if cells == int(written.files) {
			part = float64(s.table.Outline.GetTargetFileSize()) / written.bytes
		}
		switch {
		case cells <= 1:
		case arranger.hasGrid && cells < int(written.files): // These stand for the files of a smaller partition.
			cuts = append(cuts, s.cutInto(m, key, arranger.sorted(float64(cells)), cells, part))
		default:
			cuts = append(cuts, s.cutInto(m, key, rows, cells, part))
		}
	}
	made := ladder{cuts: cuts, rows: s.singleRows(m, key, rows), baseline: 2}
	if arranger.hasGrid { // Slabs are whole, so the sides of the cells must differ twofold.
		made.baseline = math.Exp2(float64(len(key.Fields)))
	}
	return made
}

func (s *Simulator) singleRows(m *model, key sortkey.Key, rows []int32) cut {
	const most = 256
	spaced := make([]int32, min(most, len(rows)))
	for i := range spaced {
		spaced[i] = rows[i*len(rows)/len(spaced)]
	}
	return s.cutInto(m, key, spaced, len(spaced), 1/float64(len(spaced)))
}
