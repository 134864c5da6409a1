package rewrite

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/google/uuid"

	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/page"
	"github.com/serac-lakehouse/serac/services/internal/plan"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/query/sortkey"
)

// Sorting is how a group's rows are ordered.
type Sorting struct {
	Key sortkey.Key
	// Run goes into the outputs' names, and DeclaredID into their manifest entries.
	Run        string
	DeclaredID int32
	// Range is the task's share of the rows, or nil for all of them.
	Range *workerv1.KeyRange
}

func (s *Sorting) newName() string {
	if s == nil {
		return uuid.NewString() + ".parquet"
	}
	return plan.SortedName(s.Key, s.Run)
}

// isPartial reports whether other tasks take some of the inputs' rows.
func (s *Sorting) isPartial() bool { return s != nil && s.Range != nil }

// sort leaves no trace of where rows went, which would take a number for each. A late delete has the group planned again.
func (r *rewriter) sort(ctx context.Context, job page.Job, sources []source) (page.Result, error) {
	share := r.Sorting.Range
	sorting := page.SortJob{Job: job, Key: r.Sorting.Key, Scratch: r.Scratch, ScratchSize: r.ScratchSize}
	if from := share.GetFrom(); len(from) > 0 {
		sorting.From = from
	}
	if to := share.GetTo(); len(to) > 0 {
		sorting.To = to
	}
	for _, scale := range share.GetScales() {
		sorting.Scales = append(sorting.Scales, sortkey.Scale{Cuts: scale.GetCuts(), Ranks: scale.GetRanks(), Slabs: scale.GetSlabs()})
	}
	sorted, err := page.Sort(ctx, sorting)
	if err != nil {
		return page.Result{}, err
	}
	for i, source := range sources {
		taken, live := sorted.Taken[i], sumOf(source.kept())
		if share == nil && taken != live {
			return page.Result{}, fault.New(fault.Unsafe, "verification failed: the sort did not take each live row of %s once", source.Location)
		}
		if source.record != nil {
			source.record.Untraced = true
		}
		if share != nil {
			source.record.Taken, source.record.Live = rowSet(taken), rowSet(live)
		}
	}
	return sorted.Result, nil
}

func sumOf(rows *roaring64.Bitmap) (sum page.Taken) {
	positions, iterator := make([]uint64, 512), rows.ManyIterator()
	for count := iterator.NextMany(positions); count > 0; count = iterator.NextMany(positions) {
		for _, position := range positions[:count] {
			sum.Add(position)
		}
	}
	return sum
}

func rowSet(taken page.Taken) *workerv1.RowSet {
	return &workerv1.RowSet{Rows: taken.Rows, Checksum: taken.Checksum}
}
