package catalog

import (
	"cmp"
	"strings"

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// Limits says what a catalog cannot do, or cannot do for one table. The zero value has none.
type Limits struct {
	// Product names the catalog for people, as in "AWS Glue".
	Product string
	// ReadOnly says that the catalog takes no commits.
	ReadOnly bool
	// Branches says that the catalog has branches of its own, as Nessie does, which the metadata does not show.
	Branches bool
	// OwnsFiles says that the catalog alone lists and deletes its tables' files.
	OwnsFiles bool
	// ForbidsDeletes says that the catalog asks its clients to delete no file.
	ForbidsDeletes bool
	// Maintains says that the catalog may compact and expire tables by itself.
	Maintains bool
	// FlatNamespaces says that no namespace holds another.
	FlatNamespaces bool
}

// DeleteEnabled is the property by which a catalog, or its user, keeps clients from deleting files.
const DeleteEnabled = "s3.delete-enabled"

// Under adds the limits that a catalog's properties set.
func (l Limits) Under(properties map[string]string) Limits {
	l.ForbidsDeletes = strings.EqualFold(properties[DeleteEnabled], "false")
	return l
}

// Sentences lists the limits for plans and diagnoses, without full stops.
func (l Limits) Sentences() (sentences []string) {
	flat := l.limit(l.FlatNamespaces, "has one level of namespaces", "")
	for _, limit := range []error{l.MayCommit(), l.branches(), l.ownsFiles(), l.forbidsDeletes(), l.Rivalry(), flat} {
		if limit != nil {
			sentences = append(sentences, limit.Error())
		}
	}
	return sentences
}

// MayCommit says why Serac may not change a table, if that is so.
func (l Limits) MayCommit() error {
	return l.limit(l.ReadOnly, "takes no commits, so Serac only watches", "Point Serac at the catalog that the table's writers commit to.")
}

// MayDelete says why Serac may not expire a table's snapshots or delete its files, if that is so.
func (l Limits) MayDelete() error {
	return cmp.Or(l.MayCommit(), l.branches(), l.ownsFiles(), l.forbidsDeletes())
}

// Rivalry is a warning that the catalog may be doing the same work, or nil.
func (l Limits) Rivalry() error {
	return l.limit(l.Maintains, "may compact and expire tables by itself, which races with Serac", "Turn compaction off in one of the two.")
}

func (l Limits) branches() error {
	return l.limit(l.Branches, "has branches that a table's metadata does not show, so Serac deletes no files", "Use the catalog's own garbage collector.")
}

func (l Limits) ownsFiles() error {
	return l.limit(l.OwnsFiles, "removes unused files by itself, so Serac neither lists nor deletes any", "Set retention in the catalog's own maintenance.")
}

func (l Limits) forbidsDeletes() error {
	return l.limit(l.ForbidsDeletes, "sets s3.delete-enabled to false, so Serac deletes no files",
		"To expire snapshots and remove orphans all the same, set s3.delete-enabled to true among the catalog's properties.")
}

func (l Limits) limit(holds bool, text, remedy string) error {
	if !holds {
		return nil
	}
	return fault.New(fault.Failed, "%s %s", cmp.Or(l.Product, "the catalog"), text).WithRemedy("%s", remedy)
}
