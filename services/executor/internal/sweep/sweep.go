// Package sweep sets a listing of a table's locations against all that the table reaches. It changes nothing.
package sweep

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/ownership"
	"github.com/serac-lakehouse/serac/services/internal/lake/reach"
	"github.com/serac-lakehouse/serac/services/internal/lake/storage"
	"github.com/serac-lakehouse/serac/services/internal/plan"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

// TrashDirectory is hidden, so that other tools' sweeps pass over it. It mirrors the root that it is in.
const TrashDirectory = "_serac-trash/"

// RootsOf returns what a sweep covers. A write path outside the table's location may be shared with tables that
// leave no metadata there to warn us, so that takes the policy's word.
func RootsOf(table *catalog.Table, rules policy.Orphans) ownership.Roots {
	roots := ownership.RootsOf(table)
	if rules.WritePaths {
		return roots
	}
	return roots[:1]
}

// File is a listed file that nothing reaches.
type File struct {
	Location string
	storage.Info
}

// Sweep is one pass. Its visitors are called one at a time.
type Sweep struct {
	// Table is complete.
	Table *catalog.Table
	Roots ownership.Roots
	// Unreachable visits a file whatever its age. Live may yet come to hold it: judge it again after Run.
	Unreachable func(File)
	// Trashed visits a file in the trash, with the location that it came from. It may be nil.
	Trashed func(file File, original string)
	// Walk, before Run, may be an earlier sweep's, which is used if it still holds. After Run it is this one's.
	Walk *Walk

	// Live is what the table reaches, and what Flink has yet to commit.
	Live *reach.Live
	// Reached counts the listed files that the table names.
	Reached       int64
	MetadataFiles []storage.Entry
	Skips         plan.Skips

	reader *reach.Reader
	mutex  sync.Mutex
	// shown has the hashes of the live files in the listing.
	shown          []uint64
	flinkManifests []string
}

// Run walks the table and then lists it, so that every live file was there before the listing began.
func (s *Sweep) Run(ctx context.Context) (err error) {
	if !s.Walk.resume(ctx, s.Table, s.Roots) {
		if s.Walk, err = walk(ctx, s.Table, s.Roots); err != nil {
			return err
		}
	}
	s.reader, s.Live = reach.NewReader(s.Table.Store, s.Table.Metadata), s.Walk.live
	partitionFields := map[string]bool{}
	for _, spec := range s.Table.Metadata.PartitionSpecs() {
		for _, field := range spec.Fields() {
			partitionFields[field.Name] = true
		}
	}
	for i, root := range s.Roots {
		err := s.Table.Store.List(ctx, root.Location, func(entry storage.Entry) error {
			if i > 0 && s.Roots[:i].Hold(reach.Parse(entry.Location())) {
				return nil
			}
			return s.judge(root, entry, partitionFields)
		})
		if err != nil {
			return err
		}
	}
	if missing := s.missing(); len(missing) > 0 {
		return s.explainMissing(ctx, missing)
	}
	return s.keepCheckpoints(ctx)
}

// missing returns the expected files that were not shown.
func (s *Sweep) missing() map[uint64]bool {
	var sorting sync.WaitGroup
	sorting.Go(func() { slices.Sort(s.shown) })
	slices.Sort(s.Walk.expected)
	sorting.Wait()
	missing, shown := map[uint64]bool{}, s.shown
	for _, hash := range s.Walk.expected {
		for len(shown) > 0 && shown[0] < hash {
			shown = shown[1:]
		}
		if len(shown) == 0 || shown[0] != hash {
			missing[hash] = true
		}
	}
	s.shown = nil
	return missing
}

func (s *Sweep) judge(root ownership.Root, entry storage.Entry, partitionFields map[string]bool) error {
	location := entry.Location()
	if hash := reach.Parse(location).Hash(); s.Live.Has(hash) {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.shown = append(s.shown, hash)
		s.Reached++
		return nil
	}
	rest := location[len(root.Location):]
	match, mismatch := s.Live.Match(location)
	original, isTrash := strings.CutPrefix(rest, TrashDirectory)
	switch _, isHeld := root.Holds(location); {
	case isTrash && s.Trashed != nil && isHeld && utf8.ValidString(location):
		return s.visit(entry, func(file File) { s.Trashed(file, root.Location+original) })
	case ownership.Hidden(rest, partitionFields), path.Base(rest) == "version-hint.text", isFolderMarker(rest):
		return root.CheckFormat(location)
	case mismatch != nil:
		return mismatch
	}
	if !s.note(entry, root, match) {
		return nil
	}
	return s.visit(entry, s.Unreachable)
}

// isFolderMarker knows the objects by which Hadoop's S3 connectors stand in for directories.
func isFolderMarker(rest string) bool { return strings.HasSuffix(rest, "_$folder$") }

// note records what is special about a file, and reports whether it is unreachable beyond doubt.
func (s *Sweep) note(entry storage.Entry, root ownership.Root, match reach.Match) bool {
	location := entry.Location()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if catalog.IsMetadataFile(location) {
		s.MetadataFiles = append(s.MetadataFiles, entry)
	}
	switch _, isHeld := root.Holds(location); {
	case match == reach.Near:
		s.Skips.Add("a live file has nearly the same path", strings.ToValidUTF8(location, "\uFFFD"))
	case !isHeld || !utf8.ValidString(location):
		s.Skips.Add("the name is not UTF-8, or has a .. in it", strings.ToValidUTF8(location, "\uFFFD"))
	default:
		if isFlinkManifest(location) {
			s.flinkManifests = append(s.flinkManifests, location)
		}
		return true
	}
	return false
}

func (s *Sweep) visit(entry storage.Entry, visitor func(File)) error {
	info, err := entry.Info()
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		visitor(File{Location: entry.Location(), Info: info})
	}
	return err
}

// explainMissing walks again, since the first walk kept only hashes.
func (s *Sweep) explainMissing(ctx context.Context, missing map[uint64]bool) error {
	example := ""
	err := reach.NewLive(s.reader).AddTable(ctx, s.Table, func(file reach.File) {
		if missing[reach.Parse(file.Location).Hash()] {
			example = max(example, file.Location)
		}
	})
	if err != nil {
		return err
	}
	return fault.New(fault.Failed, "the listing lacks %s that the table names, such as %s, so it cannot be trusted to show what is an orphan",
		words.Count(len(missing), "file"), example).
		WithRemedy("`serac check` tells whether the table is damaged. If not, the store spells paths otherwise than the metadata, or a link is in the way.")
}
