package step

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/executor/internal/gate"
	"github.com/serac-lakehouse/serac/services/executor/internal/sweep"
	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/ownership"
	"github.com/serac-lakehouse/serac/services/internal/lake/reach"
	"github.com/serac-lakehouse/serac/services/internal/plan"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

const (
	// maxOrphans bounds a sweep's memory, at about 250 bytes each. The next sweep takes the rest.
	maxOrphans = 500_000
	// So few orphans are plausible in a table of any size.
	fewOrphans = 20
)

// orphanage collects what a sweep finds.
type orphanage struct {
	held   gate.Held
	before time.Time
	// old are the candidates, and beyond counts those past the limit.
	old    []sweep.File
	beyond workerv1.Sweep
	young  int64
	// undated has the files without a time, and strays the files in the trash that the ledger does not know.
	undated plan.Skips
	strays  []*workerv1.LedgerFile
}

func (o *orphanage) unreachable(file sweep.File) {
	switch {
	case o.held.Has(file.Location):
	case file.ModTime.IsZero():
		o.undated.Add("the listing gives no time for them", file.Location)
	case !file.ModTime.Before(o.before):
		o.young++
	case len(o.old) < maxOrphans:
		o.old = append(o.old, file)
	default:
		o.beyond.Files, o.beyond.Bytes = o.beyond.GetFiles()+1, o.beyond.GetBytes()+file.Size
	}
}

// trashed takes back onto the ledger what another state directory, or a lost one, put in the trash.
func (o *orphanage) trashed(file sweep.File, original string) {
	if !o.held.Has(original) && !file.ModTime.IsZero() && len(o.strays) < maxOrphans {
		o.strays = append(o.strays, &workerv1.LedgerFile{
			Location: original, TrashLocation: file.Location, Size: file.Size, ModifyTime: timestamppb.New(file.ModTime),
		})
	}
}

// deferToStrays leaves for a later sweep each orphan that has a stray. The two would share one place in the trash,
// and emptying it of the stray would take the orphan before its time.
func (o *orphanage) deferToStrays() {
	taken := map[string]bool{}
	for _, stray := range o.strays {
		taken[stray.GetLocation()] = true
	}
	o.old = slices.DeleteFunc(o.old, func(file sweep.File) bool { return taken[file.Location] })
}

func (r *run) planSweep(ctx context.Context, served *catalog.Table, made *proposal) error {
	if !r.rules.Orphans.Enabled {
		made.Plan.Summary = "orphans.enabled is false"
		return nil
	}
	floors, err := plan.FloorsOf(served.Properties(), r.rules)
	if err != nil {
		return err
	}
	if obstacle := cmp.Or(floors.Held(), ownership.Permitted(served)); obstacle != nil {
		return r.decline(made, obstacle)
	}
	table, err := served.Complete(ctx)
	if err != nil {
		return err
	}
	ledger := r.gate(made.GetTableUuid())
	found := &orphanage{before: r.now().Add(-r.rules.Orphans.OlderThan)}
	if since := r.rules.Orphans.KeepSince; !since.IsZero() && since.Before(found.before) {
		found.before = since
	}
	if found.held, err = ledger.Held(ctx); err != nil {
		return err
	}
	pass := &sweep.Sweep{Table: table, Roots: sweep.RootsOf(table, r.rules.Orphans), Unreachable: found.unreachable, Trashed: found.trashed}
	if err := pass.Run(ctx); err != nil {
		return err
	}
	found.deferToStrays()
	if len(found.old)+len(found.strays) > 0 || r.GetStepNamed() {
		if err := r.proveSweep(ctx, pass, found); err != nil {
			return err
		}
	}
	made.Sweep = &workerv1.Sweep{Files: found.beyond.GetFiles(), Bytes: found.beyond.GetBytes()}
	for _, file := range found.old {
		made.Sweep.Files, made.Sweep.Bytes = made.Sweep.GetFiles()+1, made.Sweep.GetBytes()+file.Size
	}
	if err := r.checkShare(pass, found); err != nil {
		return err
	}
	proposal := ledger.Propose(ctx)
	slices.SortFunc(found.old, func(a, b sweep.File) int { return strings.Compare(a.Location, b.Location) })
	for _, file := range found.old {
		proposal.Add(&workerv1.LedgerFile{Location: file.Location, Size: file.Size, ModifyTime: timestamppb.New(file.ModTime)})
	}
	for _, stray := range found.strays {
		proposal.Add(stray)
	}
	made.Plan.Predicted = &seracv1.Effect{FilesFreed: proposal.Files, BytesFreed: proposal.Bytes}
	r.describeSweep(pass, found, made.Plan)
	if len(found.old) > 0 && r.rules.Delete.Delay == 0 && !r.GetDryRun() {
		r.keepForPurge(pass.Walk)
	}
	return proposal.Close()
}

// keepForPurge lets go of the walk before long, since the purge may fall to another executor.
func (r *Runner) keepForPurge(walk *sweep.Walk) {
	r.lastWalk.Store(walk)
	time.AfterFunc(time.Minute, func() { r.lastWalk.Store(nil) })
}

func (r *run) proveSweep(ctx context.Context, pass *sweep.Sweep, found *orphanage) error {
	claim := r.claim(pass.Table)
	claim.Swept, claim.MetadataFiles = pass.Roots, pass.MetadataFiles
	lineage, err := r.prover.Prove(ctx, claim)
	if err == nil {
		err = lineage.KeepSuccessors(ctx, pass.Table, pass.Live)
	}
	found.old = slices.DeleteFunc(found.old, func(file sweep.File) bool {
		match, mismatch := pass.Live.Match(file.Location)
		err = cmp.Or(err, mismatch)
		return match != reach.Unreachable
	})
	return err
}

// checkShare is the guard against whatever no proof thought of. Old metadata files have been proven the table's own,
// and most tables have many, so they do not count.
func (r *run) checkShare(pass *sweep.Sweep, found *orphanage) error {
	orphans := found.beyond.GetFiles()
	for _, file := range found.old {
		if !catalog.IsMetadataFile(file.Location) {
			orphans++
		}
	}
	share := float64(orphans) / float64(orphans+pass.Reached)
	if orphans <= fewOrphans || share <= r.rules.Orphans.MaxShare {
		return nil
	}
	return fault.New(fault.Failed, "%s, %.0f%% of the files, look like orphans, and orphans.max-share is %.0f%%",
		words.Count(orphans, "file"), 100*share, 100*r.rules.Orphans.MaxShare).
		WithRemedy("Review them with `serac plan %s --only orphans --set orphans.max-share=100%%`. If they are orphans, run with the same setting.",
			words.Argument(policy.NameOf(r.GetTable())))
}

func (r *run) describeSweep(pass *sweep.Sweep, found *orphanage, into *seracv1.Plan) {
	age := policy.FormatDuration(r.rules.Orphans.OlderThan)
	switch freed := into.GetPredicted(); {
	case freed.GetFilesFreed() > 0:
		into.Summary = fmt.Sprintf("free %s in %s older than %s", words.Size(freed.GetBytesFreed()), words.Count(freed.GetFilesFreed(), "orphan"), age)
	case found.young > 0:
		into.Summary = fmt.Sprintf("%s, and orphans.older-than is %s", words.Count(found.young, "younger unreachable file"), age)
	default:
		into.Summary = "no orphans among " + words.Count(pass.Reached, "file")
	}
	into.Skips = slices.Concat(pass.Skips, found.undated)
	if found.beyond.GetFiles() > 0 {
		into.Warnings = append(into.Warnings, &seracv1.Problem{
			Message: fmt.Sprintf("a sweep takes %s at most, and %d more are left", words.Count(maxOrphans, "orphan"), found.beyond.GetFiles()), Remedy: "Run again.",
		})
	}
	if unswept := ownership.RootsOf(pass.Table)[len(pass.Roots):]; len(unswept) > 0 {
		into.Warnings = append(into.Warnings, &seracv1.Problem{
			Message: fmt.Sprintf("the table also writes to %s, which is outside its location and was not swept", unswept[0].Location),
			Remedy:  "If nothing else has files there, set orphans.write-paths.",
		})
	}
}
