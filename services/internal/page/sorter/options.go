package sorter

import (
	"bytes"
	"context"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/serac-lakehouse/serac/services/internal/page/decode"
	"github.com/serac-lakehouse/serac/services/internal/page/input"
	"github.com/serac-lakehouse/serac/services/internal/page/project"
	"github.com/serac-lakehouse/serac/services/internal/query/sortkey"
)

// Input is a file and the rows to take from it.
type Input struct {
	input.Entry
	Dropped *roaring64.Bitmap
	Kept    int64
	Lineage func(*input.Group) project.Lineage
}

// Options say what to sort, and with what.
type Options struct {
	Layout *project.Layout
	Opener *input.Opener
	Inputs []Input
	Key    sortkey.Key
	// Scales has one for each field of a curve.
	Scales []sortkey.Scale
	// From and To limit the rows to those with From <= key < To, and nil is no limit.
	From, To []byte
	Scratch  string
	// ScratchSize, unless 0, is the most that counts as free there.
	ScratchSize int64

	// Memory is the whole job's budget, of which the sorter takes the shares below.
	Memory int64
	// Output is the most that the row group being written will take.
	Output  int64
	Limits  decode.Limits
	Workers int

	// Blame attributes an error to an input.
	Blame func(input int, err error) error
	// Share guesses the part of the rows that lies in the range. It is asked only if scratch space is short.
	Share func(context.Context) (float64, error)
	// Tidy is called whenever there may be garbage, also concurrently.
	Tidy func()
}

func (o *Options) hasRange() bool { return o.From != nil || o.To != nil }

// InRange reports whether a row with the key is to be taken.
func (o *Options) InRange(key []byte) bool {
	return bytes.Compare(key, o.From) >= 0 && (o.To == nil || bytes.Compare(key, o.To) < 0)
}

// maxFanIn is the most runs that are merged at once. With the lanes, their numbers must fit in sourceBits.
func (o *Options) maxFanIn() int { return int(min(max(o.Memory/(512<<10), 2), 128)) }

// writeSize is about how much of a column goes to scratch at once.
func (o *Options) writeSize() int64 { return min(o.stepWeight()/4, 256<<10) }

// While rows are loaded nothing is written, so the buffer has the memory of the row group. Its offsets have 32 bits.
// It leaves a little for the footers of open inputs, which counts in the smallest budgets.
func (o *Options) bufferMemory() int64 { return min(o.Memory/2-512<<10, 2<<30) }

func (o *Options) probeMemory() int64   { return min(o.Memory/16, 64<<20) }
func (o *Options) lexiconMemory() int64 { return o.Memory / 16 }
func (o *Options) largestRow() int64    { return min(o.Memory/8, 256<<20) }
func (o *Options) surveyors() int       { return int(min(max(o.Memory/(16<<20), 1), 16)) }

func (o *Options) stepRows() int64 {
	rows := min(o.Memory/512, 13*usualPageRows)
	return max(rows-rows%usualPageRows, min(rows, usualPageRows))
}

// runRows is the most rows for each run, of so many in all. Taking rows is faster the better a column fits the cache,
// so runs are as small as leaves one merge of them all with blocks of a fair size.
func (o *Options) runRows(all int64) int64 {
	runs := min(int64(o.maxFanIn()), o.frames()/(int64(len(o.Layout.Leaves))<<13)) * 3 / 4
	return max(all/max(runs, 1), 8*usualPageRows)
}

// While rows are merged, the frames of the runs and the buffers of the lanes have what the row group gives up.
// Lanes make do with half if there are other sources.
func (o *Options) frames() int64     { return min(o.Memory/8, 128<<20) }
func (o *Options) laneMemory() int64 { return min(o.Memory/8, 256<<20) }

// stepWeight is the most rows that a worker holds a column of, twice over while it merges.
func (o *Options) stepWeight() int64 { return min(o.Memory/16/int64(max(o.Workers, 2)), 16<<20) }

// lineupWeight is less where that keeps a column of a step in the cache.
func (o *Options) lineupWeight() int64 {
	return min(o.stepWeight(), int64(max(len(o.Layout.Leaves), 16))<<18)
}

// frameWeight lets one merge take so many runs, as long as a block is worth a system call and stays in the cache.
func (o *Options) frameWeight(runs int64) int64 {
	leaves := int64(len(o.Layout.Leaves))
	return min(max(o.frames()/4*3/min(runs, int64(o.maxFanIn())), leaves<<11), leaves<<15, o.stepWeight())
}

// A lane with a small buffer would decode each page many times, and one for a small file would mostly wait for storage.
func (o *Options) maxLanes() int       { return int(min(max(o.Memory/(8<<20), 2), 8)) }
func (o *Options) smallestLane() int64 { return min(o.Memory/256, 1<<20) }

// largestLaneRow is a lane's share. Each holds a row however large it is, while runs are merged fewer at a time.
func (o *Options) largestLaneRow() int64 { return o.laneMemory() / int64(o.maxLanes()) }
