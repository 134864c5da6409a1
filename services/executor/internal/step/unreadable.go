package step

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/serac-lakehouse/serac/services/executor/internal/rewrite"
	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
	"github.com/serac-lakehouse/serac/services/internal/plan"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

const concurrentFooters = 8

// compactReadable is plan.Compact, but merges no sorted run for the sake of files that the engine will refuse. Those
// would stay, and have the run rewritten again each time. They get groups of their own, whose tasks say why they skip them.
func (r *run) compactReadable(ctx context.Context, inv *inventory.Inventory, options policy.Compact, given plan.Circumstances) (*plan.Compaction, error) {
	if given.Clustering == nil || r.GetDryRun() {
		return plan.Compact(inv, options, given)
	}
	var apart []plan.Group
	opened, refused := map[*inventory.File]bool{}, map[*inventory.File]bool{}
	isReadable := func(file *inventory.File) bool { return !refused[file] }
	for {
		compaction, err := plan.Compact(inv, options, given)
		if err != nil {
			return nil, err
		}
		var doubtful []*inventory.File
		for _, group := range compaction.Groups {
			if group.Overlapping == 0 || !slices.ContainsFunc(group.Files, given.Clustering.Wrote) {
				continue
			}
			for _, file := range group.Files {
				if !opened[file] && !given.Clustering.Wrote(file) {
					opened[file], doubtful = true, append(doubtful, file)
				}
			}
		}
		before := len(apart)
		r.findRefused(ctx, inv, doubtful, refused)
		for _, group := range compaction.Groups {
			if files := slices.DeleteFunc(slices.Clone(group.Files), isReadable); len(files) > 0 {
				apart = append(apart, plan.Group{Label: group.Label, Files: files, Overlapping: len(files)})
			}
		}
		if len(apart) == before {
			compaction.Groups = append(compaction.Groups, apart...)
			return compaction, ctx.Err()
		}
		given.Scope = given.Scope.And(isReadable)
	}
}

// findRefused leaves any other fault of a file for its task to meet.
func (r *run) findRefused(ctx context.Context, inv *inventory.Inventory, files []*inventory.File, refused map[*inventory.File]bool) {
	reader := rewrite.Group{Table: inv.Table, Specs: inv.Specs, Schema: inv.Table.Metadata.CurrentSchema(), Memory: r.Memory}
	faults := make([]error, len(files))
	var group errgroup.Group
	group.SetLimit(concurrentFooters)
	for i, file := range files {
		group.Go(func() error {
			faults[i] = fault.Guard(func() error { return reader.OpenFooter(ctx, file) })
			return nil
		})
	}
	_ = group.Wait() // None fails.
	for i, file := range files {
		refused[file] = fault.Is(faults[i], fault.Unsupported)
	}
}
