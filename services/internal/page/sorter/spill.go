package sorter

import (
	"cmp"
	"context"
	"slices"
)

// spill writes the buffer's rows as a run, and empties it.
func (s *Sorter) spill(ctx context.Context) error {
	if s.Spilled == 0 {
		if err := s.checkScratch(ctx); err != nil {
			return err
		}
		s.frame = s.frameWeight(2 + s.loader.expected/int64(s.loader.buffer.rows()))
	}
	step, err := s.loader.sort(ctx)
	if err != nil {
		return err
	}
	added, err := s.addRun(0, !s.fitsUncompressed)
	if err == nil {
		err = s.extend(ctx, added, step, s.frame)
		s.Spilled += added.size.Load()
		s.fitsUncompressed = float64(added.unpacked.Load())/float64(step.Rows()) <= s.scratchNeed()/float64(s.unsortedRows)
	}
	s.loader.empty()
	return err
}

func (s *Sorter) addRun(level int, isCompressed bool) (*run, error) {
	file, err := s.createScratch()
	if err != nil {
		return nil, err
	}
	s.runs = append(s.runs, &run{file: file, level: level, chains: make([]chain, len(s.shapes)), isCompressed: isCompressed})
	return s.runs[len(s.runs)-1], nil
}

// cascade keeps the number of open files to the logarithm of the input's size.
func (s *Sorter) cascade(ctx context.Context) error {
	for level := 0; ; level++ {
		peers := slices.DeleteFunc(slices.Clone(s.runs), func(r *run) bool { return r.level != level })
		if len(peers) < 2*s.maxFanIn() {
			return nil
		}
		s.loader.free()
		if err := s.mergeRuns(ctx, peers[:s.fanIn(peers, true)]); err != nil {
			return err
		}
	}
}

// reduce merges the smallest runs until one merge can take all.
func (s *Sorter) reduce(ctx context.Context) error {
	for {
		slices.SortStableFunc(s.runs, func(a, b *run) int { return cmp.Compare(a.size.Load(), b.size.Load()) })
		last := s.fanIn(s.runs, false)
		if last == len(s.runs) {
			return nil
		}
		if err := s.mergeRuns(ctx, slices.Clone(s.runs[:min(s.fanIn(s.runs, true), len(s.runs)-last+1)])); err != nil {
			return err
		}
	}
}

// fanIn returns how many of the first runs can be merged at once. Into another run, that takes their tags twice.
func (s *Sorter) fanIn(runs []*run, intoRun bool) int {
	var size int64
	for count, run := range runs {
		if intoRun {
			size += run.largestTags
		}
		if size += run.largest; count == s.maxFanIn() || count >= 2 && size > s.frames() {
			return count
		}
	}
	return len(runs)
}

func (s *Sorter) mergeRuns(ctx context.Context, runs []*run) error {
	added, err := s.addRun(runs[0].level+1, slices.ContainsFunc(runs, func(r *run) bool { return r.isCompressed }))
	if err != nil {
		return err
	}
	err = s.merge(ctx, s.sourcesOf(runs), s.stepWeight, nil, func(step *Step) error { return s.extend(ctx, added, step, s.frame) })
	s.Spilled += added.size.Load()
	for _, merged := range runs {
		merged.close()
	}
	s.runs = slices.DeleteFunc(s.runs, func(r *run) bool { return slices.Contains(runs, r) })
	return err
}

func (s *Sorter) sourcesOf(runs []*run) (sources []source) {
	for _, run := range runs {
		sources = append(sources, s.read(run))
	}
	return sources
}
