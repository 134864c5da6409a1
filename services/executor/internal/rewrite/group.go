// Package rewrite turns one group of data files and their deletes into new data files.
package rewrite

import (
	"context"
	"errors"
	"maps"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/iceberg-go"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/executor/internal/deletes"
	"github.com/serac-lakehouse/serac/services/executor/internal/keys"
	"github.com/serac-lakehouse/serac/services/executor/internal/payload"
	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
	"github.com/serac-lakehouse/serac/services/internal/lake/partition"
	"github.com/serac-lakehouse/serac/services/internal/lake/storage"
	"github.com/serac-lakehouse/serac/services/internal/page"
	"github.com/serac-lakehouse/serac/services/internal/plan"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// Group is one work task of the compact step.
type Group struct {
	Table *catalog.Table
	Specs partition.Specs
	// Schema is the planned one. A later one may have dropped a column that an equality delete needs.
	Schema *iceberg.Schema
	Band   plan.Band
	// Sequence is the planned snapshot's, which the outputs take.
	Sequence int64
	Data     []*inventory.File
	Deletes  *inventory.Deletes
	// MoveTo is the spec whose partitions the rows go to, or nil if they stay in theirs.
	MoveTo *partition.Spec
	// Sorting is nil when rows keep their order.
	Sorting *Sorting
	// Always keeps outputs that are no better than the inputs.
	Always        bool
	VerifyContent bool
	Memory        int64
	Scratch       string
	ScratchSize   int64
	Progress      *atomic.Int64
	// Spent, if set, may be called once Memory is needed no more.
	Spent func()
}

// Outcome is what a group wrote, and what it left alone.
type Outcome struct {
	Result       *workerv1.GroupResult
	Skips        plan.Skips
	Verification *seracv1.Verification
}

// source is a data file on its way through a rewrite.
type source struct {
	page.Input
	// record is nil for an intermediate file.
	record *workerv1.RewrittenFile
}

// rewriter is one try at a group.
type rewriter struct {
	*Group
	store  storage.Store
	result *workerv1.GroupResult
	hash   page.ContentHash
}

// Run rewrites the group. Files that turn out to be beyond the engine are skipped, and the rest go on without them.
func (g *Group) Run(ctx context.Context) (Outcome, error) {
	outcome := Outcome{Result: &workerv1.GroupResult{}}
	chosen := make([]int, len(g.Data))
	for i := range chosen {
		chosen[i] = i
	}
	for len(chosen) > 0 {
		err := g.try(ctx, chosen, &outcome)
		if !fault.Is(err, fault.Unsupported) {
			return outcome, err
		}
		if chosen, err = g.withoutUnsupported(ctx, chosen, err, &outcome.Skips); err != nil {
			return Outcome{}, err
		}
	}
	return outcome, nil
}

// withoutUnsupported checks every footer at the first refusal, so that many bad files do not cost a try each.
func (g *Group) withoutUnsupported(ctx context.Context, chosen []int, refusal error, skips *plan.Skips) ([]int, error) {
	blamed, _ := errors.AsType[*page.InputError](refusal)
	isData := blamed != nil && slices.ContainsFunc(chosen, func(i int) bool { return g.Data[i].Location == blamed.Location })
	probe := len(*skips) == 0
	var supported []int
	for _, i := range chosen {
		var err error
		if file := g.Data[i]; !isData || file.Location == blamed.Location {
			err = refusal
		} else if probe {
			err = g.OpenFooter(ctx, file)
		}
		switch cause, _ := errors.AsType[*page.InputError](err); {
		case err == nil:
			supported = append(supported, i)
		case !fault.Is(err, fault.Unsupported):
			return nil, err
		case isData && cause != nil:
			skips.Add(fault.Message(cause.Err), g.Data[i].Location)
		default:
			skips.Add(fault.Message(err), g.Data[i].Location)
		}
	}
	return supported, nil
}

// OpenFooter returns any error that a file gives before its rows are read.
func (g *Group) OpenFooter(ctx context.Context, file *inventory.File) error {
	input := keys.InputOf(file, g.Specs)
	input.Dropped = roaring64.Flip(roaring64.New(), 0, uint64(file.Rows))
	for _, err := range page.Scan(ctx, page.Source{Store: g.Table.Store, Schema: g.Schema, Properties: g.Table.Metadata.Properties(), Memory: g.Memory}, input) {
		return err
	}
	return nil
}

func (g *Group) try(ctx context.Context, chosen []int, outcome *Outcome) error {
	draft := storage.NewDraft(g.Table.Store)
	defer draft.Discard()
	g.Progress.Store(0)
	r := &rewriter{Group: g, store: draft, result: &workerv1.GroupResult{}}
	inputs := make([]*inventory.File, len(chosen))
	for i, index := range chosen {
		inputs[i] = g.Data[index]
	}
	sources, err := r.applyDeletes(ctx, chosen, inputs)
	if err != nil {
		return err
	}
	if g.MoveTo != nil {
		err = r.move(ctx, sources)
	} else {
		err = r.write(ctx, sources, inputs[0].Partition)
	}
	if err != nil {
		return err
	}
	outputs := payload.ToFiles(r.result.GetAdded())
	if kept, written := r.takenRows(sources), inventory.TotalRows(outputs); kept != written {
		return fault.New(fault.Unsafe, "verification failed: the inputs have %d live rows and the outputs %d", kept, written)
	}
	if !g.Always && g.MoveTo == nil && len(g.Deletes.Covering(inputs)) == 0 && !g.Band.Improves(inputs, outputs) {
		for _, file := range inputs {
			outcome.Skips.Add("rewriting would not bring the files closer to the target size", file.Location)
		}
		return nil
	}
	draft.Keep()
	if outcome.Result = r.result; g.VerifyContent {
		outcome.Verification = &seracv1.Verification{Rows: inventory.TotalRows(outputs), ContentHash: r.hash.String()}
	}
	return nil
}

func (r *rewriter) takenRows(sources []source) (rows int64) {
	for _, source := range sources {
		if r.Sorting.isPartial() {
			rows += source.record.GetTaken().GetRows()
		} else {
			rows += int64(source.kept().GetCardinality())
		}
	}
	return rows
}

func (s source) kept() *roaring64.Bitmap {
	kept := roaring64.Flip(roaring64.New(), 0, uint64(s.Rows))
	if s.Dropped != nil {
		kept.AndNot(s.Dropped)
	}
	return kept
}

// applyDeletes turns all three kinds of delete into one selection for each file, and records what was dropped.
func (r *rewriter) applyDeletes(ctx context.Context, indexes []int, inputs []*inventory.File) ([]source, error) {
	reader := deletes.NewPositionReader(inputs, r.Memory)
	byPosition, err := reader.Read(ctx, r.Table.Store, r.Deletes, inputs)
	if err != nil {
		return nil, err
	}
	byEquality, err := deletes.EqualityMatcher{Table: r.Table, Specs: r.Specs, Memory: r.Memory, Scratch: r.Scratch}.Match(ctx, r.Deletes, inputs)
	if err != nil {
		return nil, err
	}
	if r.Deletes.HasEquality() {
		runtime.GC() // The keys took half the budget, and the engine is about to take all of it.
	}
	sources := make([]source, len(inputs))
	for i, file := range inputs {
		record := &workerv1.RewrittenFile{Input: int32(indexes[i]), DroppedByEquality: !byEquality[i].IsEmpty()}
		if record.DroppedByPosition, err = payload.FromPositions(byPosition[i]); err != nil {
			return nil, err
		}
		sources[i] = source{Input: keys.InputOf(file, r.Specs), record: record}
		if dropped := roaring64.Or(byPosition[i], byEquality[i]); !dropped.IsEmpty() {
			sources[i].Dropped = dropped
		}
		r.result.Rewritten = append(r.result.Rewritten, record)
	}
	own := inventory.IDs(inputs)
	for _, location := range slices.Sorted(maps.Keys(reader.Targets())) {
		others := slices.DeleteFunc(reader.Targets()[location], func(target string) bool { return own[inventory.ID{Location: target}] })
		r.result.DeleteTargets = append(r.result.DeleteTargets, &workerv1.DeleteTargets{Location: location, Targets: others})
	}
	return sources, nil
}

func (r *rewriter) job(sources []source) page.Job {
	job := page.Job{
		Store: r.store, Schema: r.Schema, Properties: r.Table.Metadata.Properties(),
		TargetFileSize: r.Band.Target, MaxFileSize: r.Band.LastFileLimit(),
		Memory: r.Memory, Lineage: r.Table.Metadata.Version() >= 3, VerifyContent: r.VerifyContent,
	}
	for _, field := range r.Table.Metadata.SortOrder().Fields() {
		job.FullMetrics = append(job.FullMetrics, field.SourceID())
	}
	if r.Sorting != nil {
		job.FullMetrics = append(job.FullMetrics, r.Sorting.Key.IDs()...)
	}
	for _, source := range sources {
		job.Inputs = append(job.Inputs, source.Input)
	}
	return job
}

// write puts the sources' kept rows into files of one partition.
func (r *rewriter) write(ctx context.Context, sources []source, key partition.Key) error {
	job, directory := r.job(sources), r.Specs[key.SpecID].Path(key)
	job.NextLocation = func() string { return r.Table.NewDataLocation(directory, r.Sorting.newName()) }
	if r.MoveTo == nil {
		job.Progress, job.Spent = func(bytes int64) { r.Progress.Add(bytes) }, r.Spent
	}
	written, err := r.rewrite(ctx, job, sources)
	if err != nil {
		return err
	}
	for _, output := range written.Outputs {
		file := payload.FromOutput(output, inventory.Data, key)
		if file.Sequence = &r.Sequence; r.Sorting != nil {
			file.SortOrderId = r.Sorting.DeclaredID
		}
		if r.result.Added = append(r.result.Added, file); r.MoveTo != nil {
			r.Progress.Add(output.Size)
		}
	}
	r.hash = r.hash.Add(written.ContentHash)
	return nil
}

func (r *rewriter) rewrite(ctx context.Context, job page.Job, sources []source) (page.Result, error) {
	if r.Sorting != nil {
		return r.sort(ctx, job, sources)
	}
	written, err := page.Rewrite(ctx, job)
	if err != nil {
		return page.Result{}, err
	}
	return written, r.trace(sources, written.Placements)
}

// trace records placements by position in the input. Call it before the job's outputs join the result.
func (r *rewriter) trace(sources []source, placements []page.Placement) error {
	for _, placement := range placements {
		source := sources[placement.Input]
		if source.record == nil || placement.Rows == 0 {
			continue
		}
		positions := source.kept()
		first, firstErr := positions.Select(uint64(placement.FirstKept))
		last, lastErr := positions.Select(uint64(placement.FirstKept + placement.Rows - 1))
		if err := errors.Join(firstErr, lastErr); err != nil {
			return fault.New(fault.Unsafe, "the engine placed rows that %s does not have: %w", source.Location, err)
		}
		positions.And(roaring64.Flip(roaring64.New(), first, last+1))
		encoded, err := payload.FromPositions(positions)
		if err != nil {
			return err
		}
		source.record.Placements = append(source.record.Placements, &workerv1.Placement{
			Positions: encoded, Output: int32(len(r.result.GetAdded()) + placement.Output), OutputRow: placement.OutputRow,
		})
	}
	return nil
}
