package ownership

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/reach"
)

// Root is a directory that a table writes to.
type Root struct {
	// Location ends in one slash.
	Location string
	path     reach.Path
}

// RootAt returns the root at a location.
func RootAt(location string) Root {
	location = strings.TrimRight(location, "/") + "/"
	return Root{Location: location, path: reach.Parse(location)}
}

// Holds returns the rest of a location that lies under the root.
func (r Root) Holds(location string) (rest string, isHeld bool) {
	return reach.Parse(location).Below(r.path)
}

// OnDisk reports whether the root is on a local or mounted file system.
func (r Root) OnDisk() bool { return r.path.OnDisk() }

// Roots are directories of which none holds another.
type Roots []Root

// RootsOf returns a table's location, and then any write paths outside it.
func RootsOf(table *catalog.Table) Roots {
	roots, properties := Roots{RootAt(table.Metadata.Location())}, table.Properties()
	for _, key := range []string{"write.data.path", "write.metadata.path", "write.object-storage.path", "write.folder-storage.path"} {
		if properties[key] != "" {
			roots = append(roots, RootAt(properties[key]))
		}
	}
	return roots.distinct()
}

// MetadataRoots returns where a table's metadata files go, and where those of another at its location would.
func MetadataRoots(table *catalog.Table) Roots {
	standard := RootAt(table.Metadata.Location()).Location + "metadata"
	current := table.MetadataLocation[:max(0, strings.LastIndexByte(table.MetadataLocation, '/'))]
	roots := Roots{RootAt(standard), RootAt(cmp.Or(table.Properties()["write.metadata.path"], standard)), RootAt(cmp.Or(current, standard))}
	return roots.distinct()
}

// distinct drops each root that an earlier one holds. One that holds an earlier one stays, so that the first root is
// always the table's location, and a file is its first holder's.
func (roots Roots) distinct() (distinct Roots) {
	for _, root := range roots {
		if _, _, isHeld := distinct.Holding(root.Location); !isHeld {
			distinct = append(distinct, root)
		}
	}
	return distinct
}

// Holding returns the first root that a location lies under, and the rest of the location.
func (roots Roots) Holding(location string) (root Root, rest string, isHeld bool) {
	path := reach.Parse(location)
	for _, root := range roots {
		if rest, isHeld := path.Below(root.path); isHeld {
			return root, rest, true
		}
	}
	return Root{}, "", false
}

// Hold reports whether a path lies under one of the roots.
func (roots Roots) Hold(path reach.Path) bool {
	return slices.ContainsFunc(roots, func(root Root) bool {
		_, isHeld := path.Below(root.path)
		return isHeld
	})
}

// resolved follows links on disk, through which two tables can share a directory under different names.
func (roots Roots) resolved() Roots {
	resolved := slices.Clone(roots)
	for _, root := range roots {
		if !root.OnDisk() {
			continue
		}
		directory, err := filepath.Abs(strings.TrimPrefix(strings.TrimPrefix(root.path.Store, "file"), "://") + root.path.Key)
		if err == nil {
			directory, err = filepath.EvalSymlinks(directory)
		}
		// A directory that cannot be reached from here is compared by its name alone.
		if err == nil {
			resolved = append(resolved, RootAt(directory))
		}
	}
	return resolved
}

// overlap returns one of the others that holds one of the roots, or lies within one.
func (roots Roots) overlap(others Roots) (Root, bool) {
	for _, other := range others {
		for _, root := range roots {
			if other.path.MayBeBelow(root.path) || root.path.MayBeBelow(other.path) {
				return other, true
			}
		}
	}
	return Root{}, false
}

// Overlaps reports whether a root holds one of these, or lies within one.
func (roots Roots) Overlaps(other Root) bool {
	_, overlaps := roots.resolved().overlap(Roots{other}.resolved())
	return overlaps
}
