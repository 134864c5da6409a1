package reach

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/apache/iceberg-go/table"
	"golang.org/x/sync/errgroup"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

const (
	// Enough to hide an object store's latency.
	concurrentReads = 16
	filesPerLock    = 128
	// A summary may be wrong, so it makes room for no more than this.
	maxExpectedFiles = 2 << 20
)

// Live is a set of files to keep, at about 60 bytes each. Matching is safe for concurrent use, but not during a walk.
type Live struct {
	reader *Reader
	mutex  sync.Mutex
	exact  map[uint64]struct{}
	// alike has, for each likeness, the index in stores of a live file that has it.
	alike  map[uint64]int32
	stores []string
	// walked has the manifest lists and manifests whose files are in the set, so that each is read once.
	walked map[string]bool
	// trustsCounts leaves unread the manifests that their list says hold only tombstones.
	trustsCounts bool
}

// NewLive returns an empty set.
func NewLive(reader *Reader) *Live {
	return &Live{reader: reader, exact: map[uint64]struct{}{}, alike: map[uint64]int32{}, walked: map[string]bool{}}
}

// Match is how a location stands to the live files.
type Match int

// The matches. A file may go only if it is Unreachable.
const (
	Unreachable Match = iota
	Exact
	Near
)

// Has reports whether the set holds the very path that has this Hash.
func (l *Live) Has(hash uint64) bool {
	_, isLive := l.exact[hash]
	return isLive
}

// Match judges a location. It fails for one that a live file in another store looks like: the two stores may be
// one, and then no comparison of this table's paths can be trusted.
func (l *Live) Match(location string) (Match, error) {
	path := Parse(location)
	if l.Has(path.Hash()) {
		return Exact, nil
	}
	store, isAlike := l.alike[path.likeness()]
	switch {
	case !isAlike:
		return Unreachable, nil
	case l.stores[store] == path.Store:
		return Near, nil
	default:
		return Near, fault.New(fault.Failed, "the table's metadata names a file like %s under %q, and Serac cannot tell whether that is the same store", location, l.stores[store]).
			WithRemedy("Rewrite the table's paths to one scheme and authority, as Spark's rewrite_table_path does, or expire the snapshots that use the other.")
	}
}

// Len counts the files in the set.
func (l *Live) Len() int { return len(l.exact) }

// Add puts one file in the set, and reports whether it is new.
func (l *Live) Add(location string) bool { return l.add(memberAt(location)) }

// member is all that the set needs of a file. It takes longer to work out than to add.
type member struct {
	store           string
	exact, likeness uint64
}

func memberAt(location string) member {
	path := Parse(location)
	return member{store: path.Store, exact: path.Hash(), likeness: path.likeness()}
}

func (l *Live) add(file member) bool {
	before := len(l.exact)
	if l.exact[file.exact] = struct{}{}; len(l.exact) == before {
		return false
	}
	store := slices.Index(l.stores, file.store)
	if store < 0 {
		store, l.stores = len(l.stores), append(l.stores, strings.Clone(file.store))
	}
	l.alike[file.likeness] = int32(store)
	return true
}

// addAll may be called during a walk.
func (l *Live) addAll(files []File, visit func(File)) {
	members := make([]member, len(files))
	for i, file := range files {
		members[i] = memberAt(file.Location)
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for i, file := range files {
		if l.add(members[i]) {
			visit(file)
		}
	}
}

// AddTable adds all that a complete table's metadata reaches, and visits each file that is new, one at a time.
func (l *Live) AddTable(ctx context.Context, source *catalog.Table, visit func(File)) error {
	if head := source.Metadata.CurrentSnapshot(); head != nil && len(l.exact) == 0 {
		files := min(max(0, summaryCount(head, "total-data-files")), maxExpectedFiles)
		l.exact, l.alike = make(map[uint64]struct{}, files), make(map[uint64]int32, files)
	}
	if l.Add(source.MetadataLocation) {
		visit(File{Location: source.MetadataLocation, Kind: seracv1.FileKind_FILE_KIND_METADATA})
	}
	// A logged file may well be gone, so nobody is told to expect it.
	for logged := range source.Metadata.PreviousFiles() {
		l.Add(logged.MetadataFile)
	}
	for _, files := range Statistics(source.Metadata) {
		for _, file := range files {
			if l.Add(file.Location) {
				visit(file)
			}
		}
	}
	return l.AddSnapshots(ctx, source.Metadata.Snapshots(), visit)
}

// AddSnapshots adds the snapshots' files, and visits each that is new, one at a time. After an error the set is of no use.
func (l *Live) AddSnapshots(ctx context.Context, snapshots []table.Snapshot, visit func(File)) error {
	err := l.walk(ctx, snapshots, func(err error) error { return err }, visit)
	if IsDamage(err) {
		return fault.New(fault.Failed, "what the table needs is not known: %w", err).
			WithRemedy("`serac check` names the damaged snapshots. Restore the file, or roll back and expire them.")
	}
	return err
}

// AddReadable is AddSnapshots for those that nothing depends on: it returns the damage that it passed over.
func (l *Live) AddReadable(ctx context.Context, snapshots []table.Snapshot, visit func(File)) (damage []error, err error) {
	// A later walk must meet the damage itself.
	walked := maps.Clone(l.walked)
	defer func() {
		if len(damage) > 0 {
			l.walked = walked
		}
	}()
	err = l.walk(ctx, snapshots, func(err error) error {
		if !IsDamage(err) {
			return err
		}
		l.mutex.Lock()
		defer l.mutex.Unlock()
		damage = append(damage, err)
		return nil
	}, visit)
	return damage, err
}

// Beyond returns an empty set for finding files to free. Its walks leave out the manifests that this one has read, and
// take a list's word that a manifest has no live file: a file that is missed only becomes an orphan.
func (l *Live) Beyond() *Live {
	beyond := NewLive(l.reader)
	beyond.walked, beyond.trustsCounts = maps.Clone(l.walked), true
	return beyond
}

func (l *Live) walk(ctx context.Context, snapshots []table.Snapshot, judge func(error) error, visit func(File)) error {
	snapshots = slices.DeleteFunc(slices.Clone(snapshots), func(snapshot table.Snapshot) bool { return l.walked[snapshot.ManifestList] })
	var manifests []Manifest
	err := inParallel(ctx, snapshots, func(ctx context.Context, snapshot table.Snapshot) error {
		size, err := l.reader.eachManifest(ctx, &snapshot, func(manifest Manifest) {
			l.mutex.Lock()
			defer l.mutex.Unlock()
			if !l.walked[manifest.Location] {
				l.walked[manifest.Location], manifests = true, append(manifests, manifest)
			}
		})
		if snapshot.ManifestList != "" {
			l.addAll([]File{{Location: snapshot.ManifestList, Size: size, Kind: seracv1.FileKind_FILE_KIND_MANIFEST_LIST}}, visit)
		}
		return judge(err)
	})
	if err != nil {
		return err
	}
	for _, snapshot := range snapshots {
		l.walked[snapshot.ManifestList] = snapshot.ManifestList != ""
	}
	return inParallel(ctx, manifests, func(ctx context.Context, manifest Manifest) error {
		batch := []File{manifest.File}
		if l.trustsCounts && manifest.counts.live() == 0 && manifest.counts.deleted > 0 {
			l.addAll(batch, visit)
			return nil
		}
		err := l.reader.Entries(ctx, manifest, func(file File) {
			if batch = append(batch, file); len(batch) == filesPerLock {
				l.addAll(batch, visit)
				batch = batch[:0]
			}
		})
		l.addAll(batch, visit)
		return judge(err)
	})
}

// inParallel uses a fixed crew, since a new goroutine would grow its stack again for each small manifest.
func inParallel[T any](ctx context.Context, items []T, work func(context.Context, T) error) error {
	queue := make(chan T, len(items))
	for _, item := range items {
		queue <- item
	}
	close(queue)
	crew, ctx := errgroup.WithContext(ctx)
	for range min(concurrentReads, len(items)) {
		crew.Go(func() error {
			for item := range queue {
				if err := ctx.Err(); err != nil {
					return err
				}
				if err := fault.Guard(func() error { return work(ctx, item) }); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return crew.Wait()
}
