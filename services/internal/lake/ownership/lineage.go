package ownership

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/reach"
	"github.com/serac-lakehouse/serac/services/internal/lake/storage"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

// Commits that lost a race leave files like a fork's, and telling them apart takes reading them whole.
// A fork that is in use has the newest.
const contestsRead = 16

// A commit that lost a race was made about when the winner was, by a clock that may be this far off.
const clockSlack = time.Hour

// MetadataFile is one of a table's own metadata files.
type MetadataFile struct {
	Location string
	storage.Info
	version int
}

// Lineage is what a listing holds of a table's own metadata, beyond the current file and its log.
type Lineage struct {
	// Superseded are older than the whole log.
	Superseded []MetadataFile
	// Successors follow the current file and are under a day old: commits that failed, or are about to land,
	// or have landed where a stale catalog does not show it.
	Successors []MetadataFile
}

// KeepSuccessors adds what the successors name to the live set. A commit that failed may have lost its manifests.
func (l *Lineage) KeepSuccessors(ctx context.Context, table *catalog.Table, live *reach.Live) error {
	for _, file := range l.Successors {
		next, err := catalog.ReadMetadata(ctx, table.Store, table.Name, file.Location)
		if fault.Is(err, fault.Transient) {
			return err
		}
		if live.Add(file.Location); err != nil {
			continue // No catalog can serve it either.
		}
		if _, err := live.AddReadable(ctx, next.Metadata.Snapshots(), func(reach.File) {}); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (p *Prover) traceLineage(ctx context.Context, claim Claim) (*Lineage, error) {
	table := claim.Table
	own, err := p.identify(ctx, claim)
	if err != nil {
		return nil, err
	}
	isAhead := func(file MetadataFile) bool { return file.version > catalog.Version(table.MetadataLocation)+1 }
	if slices.ContainsFunc(own, isAhead) && !claim.Dropped {
		if table, err = claim.Reload(ctx); err != nil {
			return nil, err
		}
	}
	current, logged := catalog.Version(table.MetadataLocation), loggedPredecessors(table)
	if current < 0 {
		return &Lineage{}, nil // The catalog names its files in a way that gives them no order.
	}
	oldest := oldestLogged(table)
	own = slices.DeleteFunc(own, func(file MetadataFile) bool {
		_, isLogged := logged[reach.Parse(file.Location)]
		return isLogged || file.version < 0
	})
	if !claim.Rules.Ignores("", table.Metadata.TableUUID().String()) {
		if ahead := slices.IndexFunc(own, isAhead); ahead >= 0 {
			return nil, forked(table, own[ahead].Location, "is newer than what the catalog gives")
		}
		slices.SortFunc(own, func(a, b MetadataFile) int { return b.ModTime.Compare(a.ModTime) })
		if err := checkContests(ctx, table, own, logged); err != nil {
			return nil, err
		}
		if behind := slices.IndexFunc(own, func(file MetadataFile) bool { return file.version < oldest }); behind >= 0 {
			if err := checkSuperseded(ctx, table, own[behind]); err != nil {
				return nil, err
			}
		}
	}
	lineage := &Lineage{}
	for _, file := range own {
		if file.version < oldest {
			lineage.Superseded = append(lineage.Superseded, file)
		} else if file.version == current+1 && p.now().Sub(file.ModTime) < policy.MinOrphanAge {
			lineage.Successors = append(lineage.Successors, file)
		}
	}
	return lineage, nil
}

func oldestLogged(table *catalog.Table) int {
	oldest := catalog.Version(table.MetadataLocation)
	for entry := range table.Metadata.PreviousFiles() {
		oldest = min(oldest, catalog.Version(entry.MetadataFile))
	}
	return oldest
}

// MayHaveSuperseded is false while the log reaches back to the table's first metadata file.
func MayHaveSuperseded(table *catalog.Table) bool { return oldestLogged(table) > 0 }

// BeforeLog returns the listed files whose names put them before the whole log. It does not ask whose they are.
func BeforeLog(table *catalog.Table, listed []storage.Entry) []storage.Entry {
	oldest := oldestLogged(table)
	return slices.DeleteFunc(slices.Clone(listed), func(entry storage.Entry) bool {
		version := catalog.Version(entry.Location())
		return version < 0 || version >= oldest
	})
}

// loggedPredecessors maps the current file and each logged one to the one before. The oldest has none that is known.
func loggedPredecessors(table *catalog.Table) map[reach.Path]string {
	logged, previous := map[reach.Path]string{}, ""
	for entry := range table.Metadata.PreviousFiles() {
		logged[reach.Parse(entry.MetadataFile)], previous = previous, entry.MetadataFile
	}
	logged[reach.Parse(table.MetadataLocation)] = previous
	return logged
}

// identify returns the table's own files outside its log, and refuses if another table has any.
func (p *Prover) identify(ctx context.Context, claim Claim) (own []MetadataFile, err error) {
	var mutex sync.Mutex
	self, logged := claim.Table.Metadata.TableUUID(), loggedPredecessors(claim.Table)
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(concurrentReads)
	for _, entry := range claim.MetadataFiles {
		if _, isLogged := logged[reach.Parse(entry.Location())]; isLogged {
			continue
		}
		reads.Go(func() error {
			file, owner, err := p.ownerOf(ctx, claim.Table.Store, entry)
			switch {
			case errors.Is(err, fs.ErrNotExist), errors.Is(err, catalog.ErrNotMetadata):
				return nil // No table can be loaded from it.
			case err != nil:
				return err
			case owner == self:
				mutex.Lock()
				defer mutex.Unlock()
				own = append(own, file)
			case !claim.Rules.Ignores("", owner.String()):
				return fault.New(fault.Failed, "%s is the metadata of another table, %s, which shares this table's location", file.Location, owner).
					WithRemedy("Give each table a location of its own. If that one was dropped, add %s to the policy key delete.ignore-tables, and its files count as orphans.", owner)
			}
			return nil
		})
	}
	return own, reads.Wait()
}

func (p *Prover) ownerOf(ctx context.Context, store storage.Store, entry storage.Entry) (file MetadataFile, owner uuid.UUID, err error) {
	file = MetadataFile{Location: entry.Location(), version: catalog.Version(entry.Location())}
	if file.Info, err = entry.Info(); err != nil {
		return file, owner, err
	}
	key := xxh3.HashString(fmt.Sprint(file.Location, file.Size, file.ModTime.UnixNano()))
	owner, isKnown := p.owners.Get(key)
	if !isKnown {
		if owner, err = catalog.ReadUUID(ctx, store, file.Location); err == nil {
			p.owners.Add(key, owner)
		}
	}
	return file, owner, err
}

// checkContests looks at files that share a version number, and is given the newest first. A commit that lost a race
// has the same predecessor as the winner. Two different predecessors are two histories, and the other belongs to an
// entry that we cannot see.
func checkContests(ctx context.Context, table *catalog.Table, unlogged []MetadataFile, logged map[reach.Path]string) error {
	winners, contests := map[int]string{}, map[int][]MetadataFile{}
	for location, predecessor := range logged {
		winners[catalog.Version(location.Key)] = predecessor
	}
	for _, file := range unlogged {
		contests[file.version] = append(contests[file.version], file)
	}
	winners[catalog.Version(table.MetadataLocation)+1] = table.MetadataLocation
	read := 0
	for _, newest := range unlogged {
		files, expected := contests[newest.version], winners[newest.version]
		delete(contests, newest.version)
		if len(files) == 0 || len(files) == 1 && expected == "" {
			continue
		}
		if read++; read > contestsRead {
			return nil
		}
		if err := checkContest(ctx, table, files, expected); err != nil {
			return err
		}
	}
	return nil
}

func checkContest(ctx context.Context, table *catalog.Table, files []MetadataFile, expected string) error {
	for _, file := range files {
		ancestry, err := catalog.ReadAncestry(ctx, table.Store, file.Location)
		switch {
		case errors.Is(err, fs.ErrNotExist), errors.Is(err, catalog.ErrNotMetadata):
		case err != nil:
			return err
		case expected == "":
			expected = ancestry.Predecessor()
		case reach.Parse(ancestry.Predecessor()) != reach.Parse(expected):
			return forked(table, file.Location, "belongs to a history that has split from the catalog's")
		}
	}
	return nil
}

// checkSuperseded finds a fork that has fallen behind the log, where our own files of its versions may be gone:
// its number is lower than the log's first, and yet it was made later. The time is the commit's, since copying a table
// renews its files'.
func checkSuperseded(ctx context.Context, table *catalog.Table, newest MetadataFile) error {
	ancestry, err := catalog.ReadAncestry(ctx, table.Store, newest.Location)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, catalog.ErrNotMetadata) {
		return nil
	}
	logBegins := table.Metadata.LastUpdatedMillis()
	for entry := range table.Metadata.PreviousFiles() {
		logBegins = min(logBegins, entry.TimestampMs)
	}
	if ancestry.UpdatedMs > logBegins+clockSlack.Milliseconds() {
		return forked(table, newest.Location, "was committed long after the catalog had passed its version")
	}
	return err
}

func forked(table *catalog.Table, location, symptom string) error {
	return fault.New(fault.Failed, "%s has this table's UUID and %s, so an entry that Serac cannot see may share the table's files", location, symptom).
		WithRemedy("If no other catalog has the table, add its own UUID, %s, to the policy key delete.ignore-tables.", table.Metadata.TableUUID())
}

// Newest returns the last metadata file of a table that no catalog has, or "" if the listing holds none.
func (p *Prover) Newest(ctx context.Context, store storage.Store, table uuid.UUID, listed []storage.Entry) (string, error) {
	versions := make(map[string]int, len(listed))
	for _, entry := range listed {
		versions[entry.Location()] = catalog.Version(entry.Location())
	}
	listed = slices.SortedFunc(slices.Values(listed), func(a, b storage.Entry) int { return versions[b.Location()] - versions[a.Location()] })
	newest, newestTime := "", time.Time{}
	for _, entry := range listed {
		if newest != "" && versions[entry.Location()] < catalog.Version(newest) {
			break
		}
		file, owner, err := p.ownerOf(ctx, store, entry)
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, catalog.ErrNotMetadata) {
			return "", err
		}
		if err == nil && owner == table && (newest == "" || file.ModTime.After(newestTime)) {
			newest, newestTime = file.Location, file.ModTime
		}
	}
	return newest, nil
}
