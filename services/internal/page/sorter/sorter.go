package sorter

import (
	"context"
	"slices"
	"sync"

	"github.com/serac-lakehouse/serac/services/internal/page/column"
)

// Sorter is one sort: Survey, then Add for the inputs that it names, then Drain, and in any case Close and Wait.
type Sorter struct {
	// Taken has the rows read of each input, and Entries those of each leaf.
	Taken   []Taken
	Entries []int64
	// Rows is the number that Drain will give.
	Rows int64
	// Spilled is the bytes written to scratch, and Merged the inputs that needed no sorting.
	Spilled int64
	Merged  int

	*table
	keyLeaves []int
	loader    *loader
	// probe reads only keys, to find the rows in the range.
	probe   *loader
	runs    []*run
	removal sync.WaitGroup
	// frame is the weight of the runs' frames.
	frame int64
	// fitsUncompressed says that the last run would have kept to its share of scratch without the cost of compressing.
	fitsUncompressed bool
	// digests has that of each leaf's marked rows, as they were loaded.
	digests []uint64
	lanes   []*lane
	// unsortedRows and unsortedBytes are of the kept rows that Add will be given. It has seen some, and loaded some of those.
	unsortedRows, seen, loaded int64
	unsortedBytes              float64
}

// New fails if the layout lacks a field of the key.
func New(options *Options) (*Sorter, error) {
	keyLeaves, err := options.Layout.FlatLeaves(options.Key.IDs())
	if err != nil {
		return nil, err
	}
	s := &Sorter{Taken: make([]Taken, len(options.Inputs)), Entries: make([]int64, len(options.Layout.Leaves)), keyLeaves: keyLeaves}
	s.digests = make([]uint64, len(s.Entries))
	s.table = newTable(options, keyLeaves, options.Workers, options.lexiconMemory())
	s.loader = s.newLoader(s.allLeaves(), s.bufferMemory(), sortBytes)
	s.probe = s.newLoader(distinct(keyLeaves), s.probeMemory(), 0)
	return s, nil
}

func (s *Sorter) allLeaves() []int {
	leaves := make([]int, len(s.Layout.Leaves))
	for i := range leaves {
		leaves[i] = i
	}
	return leaves
}

// Survey finds the inputs that are in order already, which Drain will read itself, and returns the others.
func (s *Sorter) Survey(ctx context.Context) (unsorted []int, err error) {
	stretches, err := s.survey(ctx)
	if err != nil {
		return nil, err
	}
	for _, left := range s.arrange(slices.DeleteFunc(slices.Clone(stretches), func(s *stretch) bool { return s == nil })) {
		stretches[left.input] = nil
	}
	for i, stretch := range stretches {
		if in := &s.Inputs[i]; stretch == nil {
			unsorted, s.unsortedRows = append(unsorted, i), s.unsortedRows+in.Kept
			s.unsortedBytes += float64(in.Size) * float64(in.Kept) / float64(max(in.Rows, 1))
		} else if stretch.rows > 0 {
			s.Merged, s.Rows = s.Merged+1, s.Rows+stretch.rows
		}
	}
	return unsorted, nil
}

// Add takes the next row groups of the unsorted inputs, and reports the share of those that is done as it goes.
func (s *Sorter) Add(ctx context.Context, groups []Group, progress func(share float64)) error {
	for queue := range s.pieces(groups, everywhere) {
		var err error
		if s.hasRange() {
			err = s.probe.scan(ctx, queue, func(scanned []piece, tags *column.Values) error {
				return s.load(ctx, s.narrow(scanned, tags), rowsIn(scanned))
			})
		} else {
			err = s.load(ctx, queue, rowsIn(queue))
		}
		if err != nil {
			return err
		}
		progress(float64(s.seen) / float64(s.unsortedRows))
	}
	return nil
}

// narrow returns the pieces with only their rows in the range.
func (s *Sorter) narrow(pieces []piece, tags *column.Values) (narrowed []piece) {
	index := 0
	for _, p := range pieces {
		var keep column.Selection
		for _, span := range p.Keep {
			for row := span.Start; row < span.End; row, index = row+1, index+1 {
				if s.InRange(keyOf(tags.At(index))) {
					keep = keep.With(row)
				}
			}
		}
		if p.Keep = keep; len(keep) > 0 {
			narrowed = append(narrowed, p)
		}
	}
	return narrowed
}

// load takes the rows that were chosen out of so many.
func (s *Sorter) load(ctx context.Context, queue []piece, outOf int64) error {
	rows := rowsIn(queue)
	s.seen, s.loaded, s.Rows = s.seen+outOf, s.loaded+rows, s.Rows+rows
	s.loader.expected = rows + int64(float64(s.unsortedRows-s.seen)*float64(s.loaded)/float64(s.seen))
	s.loader.unsorted = s.loaded - rows + s.loader.expected
	for len(queue) > 0 {
		loaded, rest, err := s.loader.step(ctx, queue)
		if err != nil {
			return err
		}
		if queue = rest; len(loaded) > 0 {
			s.count(s.loader, loaded)
			continue
		}
		if err := s.spill(ctx); err != nil {
			return err
		}
		if err := s.cascade(ctx); err != nil {
			return err
		}
	}
	return nil
}

// count records a loader's last step.
func (s *Sorter) count(l *loader, pieces []piece) {
	for leaf := range s.Entries {
		s.Entries[leaf] += l.added[leaf]
		s.digests[leaf] += l.digests[leaf]
	}
	for _, p := range pieces {
		taken := s.Taken[p.input]
		for _, span := range p.Keep {
			for row := span.Start; row < span.End; row++ {
				taken.Add(uint64(p.Group.FirstRow + row))
			}
		}
		s.Taken[p.input] = taken
	}
}

// Drain passes all rows to write, in order, in steps of about as many uncompressed bytes as size asks for each time.
// It fails with ErrMismatch unless they were exactly the rows taken.
func (s *Sorter) Drain(ctx context.Context, size func() int64, write func(*Step) error) error {
	sources, err := s.finishLoading(ctx)
	if err != nil {
		return err
	}
	for _, lane := range s.lanes {
		sources = append(sources, s.sourceOf(lane))
	}
	audit := &audit{given: make([]Taken, len(s.Inputs)), digests: make([]uint64, len(s.digests))}
	if err := s.merge(ctx, sources, size, audit, write); err != nil {
		return err
	}
	return audit.check(s.Options, s.Taken, s.digests)
}

// finishLoading keeps the last rows in memory if there is room for them beside the output.
func (s *Sorter) finishLoading(ctx context.Context) (sources []source, err error) {
	l := s.loader
	held, output := l.room.held.Load()+int64(max(l.buffer.rows(), cap(l.space.order)))*8, min(l.weight, s.Output)
	if len(s.lanes) > 0 {
		output = s.Output
	}
	switch {
	case l.buffer.rows() == 0:
	case len(s.runs) == 0 && held+output <= s.Output+s.frames():
		rows, err := l.sort(ctx)
		if err != nil {
			return nil, err
		}
		sources = append(sources, l.keep(rows))
	default:
		err = s.spill(ctx)
	}
	if s.loader, s.probe = nil, nil; len(s.lanes) == 0 {
		s.stopCoding()
	}
	if s.renewWorkers(); err == nil {
		err = s.reduce(ctx)
	}
	return append(sources, s.sourcesOf(s.runs)...), err
}

// Close closes the inputs and starts to remove the runs, which takes the system a while. Wait returns once it has.
func (s *Sorter) Close() {
	runs := s.runs
	s.removal.Go(func() {
		for _, run := range runs {
			run.close()
		}
	})
	for _, lane := range s.lanes {
		lane.close()
	}
	s.table, s.loader, s.probe, s.runs, s.lanes = nil, nil, nil, nil, nil
}

func (s *Sorter) Wait() { s.removal.Wait() }
