package check

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/apache/iceberg-go/table"
	"golang.org/x/sync/errgroup"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/reach"
	"github.com/serac-lakehouse/serac/services/internal/lake/storage"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// Enough to hide an object store's latency.
const concurrentRequests = 32

// fileID numbers distinct files in the order in which their damage is reported. Only a number and a hash are kept
// of a sound file, so that a million fit in memory.
type fileID int32

// survey walks snapshots to their files, and remembers which names which.
type survey struct {
	store  *measuringStore
	reader *reach.Reader
	probe  *probe
	// snapshots are newest first.
	snapshots  []*snapshot
	statistics map[int64][]reach.File
	manifests  map[string]*manifest
	ids        map[uint64]fileID
	tally      tally
}

type snapshot struct {
	*table.Snapshot
	manifests []*manifest
	listErr   error
	// list is empty for a snapshot that names its manifests itself.
	list, statistics []fileID
}

type manifest struct {
	reach.Manifest
	// files begins with the manifest itself, and is empty until it is read.
	files []fileID
}

func newSurvey(source *catalog.Table, snapshots []table.Snapshot, deep bool) *survey {
	store := &measuringStore{Store: source.Store}
	found := &survey{
		store: store, reader: reach.NewReader(store, source.Metadata), probe: newProbe(source, deep),
		manifests: map[string]*manifest{}, ids: map[uint64]fileID{}, tally: tally{damaged: map[fileID]bool{}},
	}
	for i := range snapshots {
		found.snapshots = append(found.snapshots, &snapshot{Snapshot: &snapshots[i]})
	}
	return found
}

type namedFile struct {
	reach.File
	id fileID
}

// run takes the files of first, which may be nil, before all others.
func (s *survey) run(ctx context.Context, first *table.Snapshot) error {
	if err := s.readLists(ctx); err != nil {
		return err
	}
	order := slices.Clone(s.snapshots)
	if at := slices.IndexFunc(order, func(s *snapshot) bool { return first != nil && s.SnapshotID == first.SnapshotID }); at > 0 {
		order = slices.Insert(slices.Delete(order, at, at+1), 0, s.snapshots[at])
	}
	crew, ctx := errgroup.WithContext(ctx)
	queue := make(chan namedFile, entriesAhead)
	for range concurrentRequests {
		crew.Go(func() error {
			for file := range queue {
				found, err := s.probe.examine(ctx, file.File)
				if err != nil {
					return err
				}
				s.tally.add(file.id, file.Location, found)
			}
			return nil
		})
	}
	crew.Go(func() error {
		defer close(queue)
		return s.walk(ctx, order, newReadAhead(ctx, crew, s.reader, order), func(file reach.File) fileID {
			id, isNew := s.identify(file.Location)
			if isNew {
				select {
				case queue <- namedFile{File: file, id: id}:
				case <-ctx.Done():
				}
			}
			return id
		})
	})
	return crew.Wait()
}

func (s *survey) readLists(ctx context.Context) error {
	var mutex sync.Mutex
	reading, ctx := errgroup.WithContext(ctx)
	reading.SetLimit(concurrentRequests)
	for _, snapshot := range s.snapshots {
		reading.Go(func() error {
			var listed []reach.Manifest
			snapshot.listErr = fault.Guard(func() (err error) {
				listed, err = s.reader.List(ctx, snapshot.Snapshot)
				return err
			})
			if snapshot.listErr != nil && !reach.IsDamage(snapshot.listErr) {
				return snapshot.listErr
			}
			mutex.Lock()
			defer mutex.Unlock()
			for _, entry := range listed {
				if s.manifests[entry.Location] == nil {
					s.manifests[entry.Location] = &manifest{Manifest: entry}
				}
				snapshot.manifests = append(snapshot.manifests, s.manifests[entry.Location])
			}
			return nil
		})
	}
	return reading.Wait()
}

func (s *survey) walk(ctx context.Context, order []*snapshot, ahead *readAhead, examine func(reach.File) fileID) error {
	for _, snapshot := range order {
		if snapshot.ManifestList != "" {
			id, isNew := s.identify(snapshot.ManifestList)
			if snapshot.list = []fileID{id}; isNew {
				s.tally.add(id, snapshot.ManifestList, s.judgeRead(reach.File{Location: snapshot.ManifestList}, snapshot.listErr))
			}
		}
		for _, manifest := range snapshot.manifests {
			if len(manifest.files) > 0 {
				continue
			}
			id, isNew := s.identify(manifest.Location)
			manifest.files = []fileID{id}
			err := ahead.next(func(file reach.File) { manifest.files = append(manifest.files, examine(file)) })
			if err != nil && !reach.IsDamage(err) {
				return err
			}
			if isNew {
				s.tally.add(id, manifest.Location, s.judgeRead(manifest.File, err))
			}
		}
		for _, file := range s.statistics[snapshot.SnapshotID] {
			snapshot.statistics = append(snapshot.statistics, examine(file))
		}
	}
	return ctx.Err()
}

func (s *survey) identify(location string) (id fileID, isNew bool) {
	hash := reach.Parse(location).Hash()
	id, isKnown := s.ids[hash]
	if !isKnown {
		id = fileID(len(s.ids))
		s.ids[hash] = id
	}
	return id, !isKnown
}

// judgeRead judges a manifest or a list by the read that it has had anyway.
func (s *survey) judgeRead(file reach.File, err error) finding {
	if errors.Is(err, fs.ErrNotExist) {
		return finding{fault: missing}
	}
	found := judgeSize(file, s.store.sizeOf(file.Location))
	if found.fault == "" && err != nil {
		found.fault = strings.TrimPrefix(err.Error(), file.Location+" is ")
	}
	return found
}

// intact says for each snapshot whether a reader would find all its files.
func (s *survey) intact() map[int64]bool {
	isDamaged := func(id fileID) bool { return s.tally.damaged[id] }
	broken := map[*manifest]bool{}
	for _, manifest := range s.manifests {
		broken[manifest] = slices.ContainsFunc(manifest.files, isDamaged)
	}
	intact := map[int64]bool{}
	for _, snapshot := range s.snapshots {
		intact[snapshot.SnapshotID] = !slices.ContainsFunc(snapshot.list, isDamaged) &&
			!slices.ContainsFunc(snapshot.manifests, func(manifest *manifest) bool { return broken[manifest] })
	}
	return intact
}

// damage returns the damage to report, each with the newest snapshot that names the file.
func (s *survey) damage() (damage []*seracv1.Damage) {
	unplaced, passed := map[fileID]*seracv1.Damage{}, map[*manifest]bool{}
	for _, report := range s.tally.firstReports() {
		unplaced[report.id], damage = report.Damage, append(damage, report.Damage)
	}
	for _, snapshot := range s.snapshots {
		if len(unplaced) == 0 {
			break
		}
		place := func(ids []fileID) {
			for _, id := range ids {
				if report := unplaced[id]; report != nil {
					report.SnapshotId = snapshot.SnapshotID
					delete(unplaced, id)
				}
			}
		}
		place(snapshot.list)
		place(snapshot.statistics)
		for _, manifest := range snapshot.manifests {
			if !passed[manifest] {
				passed[manifest] = true
				place(manifest.files)
			}
		}
	}
	return damage
}

// measuringStore remembers the size of each file that was read whole.
type measuringStore struct {
	storage.Store
	sizes sync.Map
}

func (m *measuringStore) ReadAll(ctx context.Context, location string) ([]byte, error) {
	content, err := m.Store.ReadAll(ctx, location)
	m.sizes.Store(location, int64(len(content)))
	return content, err
}

func (m *measuringStore) sizeOf(location string) int64 {
	stored, _ := m.sizes.Load(location)
	size, _ := stored.(int64)
	return size
}
