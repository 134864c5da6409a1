package purge

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/executor/internal/sweep"
	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/ownership"
	"github.com/serac-lakehouse/serac/services/internal/lake/reach"
	"github.com/serac-lakehouse/serac/services/internal/lake/storage"
	"github.com/serac-lakehouse/serac/services/internal/plan"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

// Table purges the expired files, orphans and trash of a table that is in its catalog.
type Table struct {
	Catalog string
	// Load asks the catalog, and never a cache.
	Load   func(context.Context) (*catalog.Table, error)
	Prover *ownership.Prover
	Rules  policy.Policy
	// Walk may be that of the sweep which found the orphans.
	Walk *sweep.Walk

	// The proof: live holds all that current reaches, and all that the table reached since the proof began.
	current *catalog.Table
	roots   ownership.Roots
	live    *reach.Live
	proven  time.Time
	// unreachable has what a sweep has just found, and is nil if none was needed.
	unreachable map[uint64]listed
}

type listed struct{ size, milliseconds int64 }

func (t *Table) store() storage.Store { return t.current.Store }

func (t *Table) prepare(ctx context.Context, lot *workerv1.Lot, batch []*item) error {
	isOrphan := func(file *item) bool {
		return lot.GetReason() != seracv1.LedgerReason_LEDGER_REASON_EXPIRED && file.GetTrashLocation() == ""
	}
	needsSweep := slices.ContainsFunc(batch, isOrphan)
	if time.Since(t.proven) > ownership.Lifetime || needsSweep && t.unreachable == nil {
		if err := t.prove(ctx, needsSweep); err != nil {
			return err
		}
	}
	if err := t.judge(batch); err != nil {
		return err
	}
	return each(ctx, batch, func(file *item) error {
		switch {
		case file.outcome.GetState() != seracv1.LedgerState_LEDGER_STATE_UNSPECIFIED:
		case file.GetTrashLocation() != "":
			return t.prepareEmptying(ctx, file)
		case isOrphan(file):
			return t.prepareOrphan(ctx, file, lot.GetTrash())
		default:
			file.doom(file.GetLocation(), seracv1.LedgerState_LEDGER_STATE_DELETED)
		}
		return nil
	})
}

// prove starts from nothing but the catalog and storage as they are now.
func (t *Table) prove(ctx context.Context, withSweep bool) (err error) {
	if t.current, err = t.loadComplete(ctx); err != nil {
		return err
	}
	if err := t.checkPermitted(t.current); err != nil {
		return err
	}
	claim := ownership.Claim{Catalog: t.Catalog, Table: t.current, Reload: t.loadComplete, Rules: t.Rules.Delete}
	t.roots, t.live, t.unreachable = ownership.RootsOf(t.current), nil, nil
	if withSweep {
		err = t.sweep(ctx, &claim)
	} else if claim.MetadataFiles, err = ownership.ListMetadataFiles(ctx, t.current); err == nil {
		t.live = reach.NewLive(reach.NewReader(t.current.Store, t.current.Metadata))
		err = t.live.AddTable(ctx, t.current, func(reach.File) {})
	}
	if err != nil {
		return err
	}
	lineage, err := t.Prover.Prove(ctx, claim)
	if err == nil {
		err = lineage.KeepSuccessors(ctx, t.current, t.live)
	}
	t.proven = time.Now()
	return err
}

func (t *Table) sweep(ctx context.Context, claim *ownership.Claim) error {
	t.unreachable = map[uint64]listed{}
	pass := &sweep.Sweep{Table: t.current, Roots: sweep.RootsOf(t.current, t.Rules.Orphans), Walk: t.Walk, Unreachable: func(file sweep.File) {
		t.unreachable[reach.Parse(file.Location).Hash()] = listed{size: file.Size, milliseconds: file.ModTime.UnixMilli()}
	}}
	t.Walk = nil
	err := pass.Run(ctx)
	t.live, claim.Swept, claim.MetadataFiles = pass.Live, pass.Roots, pass.MetadataFiles
	return err
}

func (t *Table) loadComplete(ctx context.Context) (*catalog.Table, error) {
	served, err := t.Load(ctx)
	if err != nil {
		return nil, err
	}
	return served.Complete(ctx)
}

func (t *Table) checkPermitted(table *catalog.Table) error {
	floors, err := plan.FloorsOf(table.Properties(), t.Rules)
	if err != nil {
		return err
	}
	if err := floors.Held(); err != nil {
		return halt{&seracv1.Problem{Message: fault.Message(err), Remedy: fault.RemedyOf(err)}}
	}
	return ownership.Permitted(table)
}

func (t *Table) confirm(ctx context.Context, batch []*item) error {
	served, err := t.Load(ctx)
	if err == nil {
		err = t.checkPermitted(served)
	}
	if err != nil || served.MetadataLocation == t.current.MetadataLocation {
		return err
	}
	if t.current, err = served.Complete(ctx); err != nil {
		return err
	}
	if !slices.Equal(ownership.RootsOf(t.current), t.roots) {
		return fault.New(fault.Transient, "the table's locations changed during the purge")
	}
	if err := t.live.AddTable(ctx, t.current, func(reach.File) {}); err != nil {
		return err
	}
	return t.judge(batch)
}

// judge spares the files that the table reaches, and those that are not under its locations.
func (t *Table) judge(batch []*item) error {
	for _, file := range batch {
		if file.outcome.GetState() != seracv1.LedgerState_LEDGER_STATE_UNSPECIFIED {
			continue
		}
		if !t.roots.Hold(reach.Parse(file.GetLocation())) {
			file.keep("it is outside the table's locations")
			continue
		}
		match, err := t.live.Match(file.GetLocation())
		switch {
		case err != nil:
			return err
		case isNamedInTrash(t.live, file):
			file.keep(namedInTrash)
		case match == reach.Unreachable:
		case file.GetTrashLocation() == "":
			file.keep("the table has come to need it")
		case file.reached == seracv1.LedgerState_LEDGER_STATE_DELETED:
			file.doomed = "" // It stays in the trash, and the next purge brings it back.
		}
	}
	return nil
}

func (t *Table) prepareEmptying(ctx context.Context, file *item) error {
	if !isTrashOf(file.GetTrashLocation(), file.GetLocation()) {
		file.keep("it is not in the table's trash")
		return nil
	}
	if !t.roots.Hold(reach.Parse(file.GetTrashLocation())) {
		file.keep("its trash is outside the table's locations")
		return nil
	}
	if match, _ := t.live.Match(file.GetLocation()); match == reach.Unreachable { // Any error has ended the batch.
		file.doom(file.GetTrashLocation(), seracv1.LedgerState_LEDGER_STATE_DELETED)
		return nil
	}
	file.outcome.Note = "the table has come to need it"
	return prepareRestore(ctx, t.current.Store, file)
}

// prepareOrphan lets a file go only if a new sweep finds it just as the first did.
func (t *Table) prepareOrphan(ctx context.Context, file *item, toTrash bool) error {
	store := t.current.Store
	root, rest, _ := t.roots.Holding(file.GetLocation())
	trash := root.Location + sweep.TrashDirectory + rest
	found, isListed := t.unreachable[reach.Parse(file.GetLocation()).Hash()]
	if !isListed {
		return settleUnlisted(ctx, store, file, trash)
	}
	isUnchanged := found == listed{size: file.GetSize(), milliseconds: file.GetModifyTime().AsTime().UnixMilli()}
	switch {
	case isUnchanged && !toTrash:
		file.doom(file.GetLocation(), seracv1.LedgerState_LEDGER_STATE_DELETED)
		return nil
	case !isUnchanged:
		// On disk, the copy that an earlier attempt made has changed the original's time.
		if _, err := store.Stat(ctx, trash); errors.Is(err, fs.ErrNotExist) || !toTrash {
			file.keep("it has been written since the sweep")
			return nil
		} else if err != nil {
			return err
		}
	}
	err := copyVerified(ctx, store, file.GetLocation(), trash, found.size)
	if errors.Is(err, errOccupied) {
		file.keep("the trash holds another file of that name")
		return nil
	}
	if err == nil {
		file.doom(file.GetLocation(), seracv1.LedgerState_LEDGER_STATE_TRASHED)
		file.outcome.TrashLocation = trash
	}
	return err
}

// settleUnlisted tells what has become of a file that the new sweep did not find. An earlier attempt may have died
// before it could say.
func settleUnlisted(ctx context.Context, store storage.Store, file *item, trash string) error {
	if _, err := store.Stat(ctx, file.GetLocation()); err == nil {
		file.keep("a new sweep does not find it to be an orphan")
		return nil
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	_, err := store.Stat(ctx, trash)
	switch {
	case err == nil:
		file.settle(seracv1.LedgerState_LEDGER_STATE_TRASHED, "")
		file.outcome.TrashLocation = trash
	case errors.Is(err, fs.ErrNotExist):
		file.settle(seracv1.LedgerState_LEDGER_STATE_DELETED, "it was gone already")
	default:
		return err
	}
	return nil
}
