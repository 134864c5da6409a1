package sorter

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

const (
	// SpillGrowth is about how much larger rows are in runs, with their faster codec, than in zstd pages.
	SpillGrowth = 3
	// spilledTag is about the least that a row's tag takes in a run, however well the row compresses.
	spilledTag = 8
)

func (t *table) directory() string { return cmp.Or(t.Scratch, os.TempDir()) }

func (s *Sorter) scratchNeed() float64 {
	return SpillGrowth*s.unsortedBytes + spilledTag*float64(s.unsortedRows)
}

// checkScratch refuses a job before it has written anything, so that it does not fill the disk for others.
func (s *Sorter) checkScratch(ctx context.Context) error {
	if err := os.MkdirAll(s.directory(), 0o700); err != nil {
		return s.scratchError(err)
	}
	free, err := FreeSpace(s.directory())
	if err != nil {
		return s.scratchError(err)
	}
	if s.ScratchSize > 0 {
		free = min(free, uint64(s.ScratchSize))
	}
	need := s.scratchNeed()
	if need > float64(free) && s.hasRange() {
		share, err := s.Share(ctx)
		if need *= share; err != nil {
			return err
		}
	}
	if need <= float64(free) {
		return nil
	}
	return fault.New(fault.Failed, "sorting needs about %.0f MiB of scratch space, and %s has %d MiB free", need/(1<<20), s.directory(), free>>20).
		WithRemedy(scratchRemedy)
}

const scratchRemedy = "Free space there, or give the executor a larger executor.scratch-dir or executor.scratch-size."

func (t *table) createScratch() (*os.File, error) {
	file, err := createUnnamed(t.directory())
	return file, t.scratchError(err)
}

func (t *table) scratchError(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errDamaged):
		return fault.New(fault.Failed, "read sorted rows back from %s: %w", t.directory(), err).
			WithRemedy("The table was not changed. Check the executor's disk for faults.")
	default:
		return fault.New(fault.Failed, "spill sorted rows to %s: %w", t.directory(), err).WithRemedy(scratchRemedy)
	}
}
