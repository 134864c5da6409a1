// Package plan decides what maintenance a table needs. A plan is a pure function of an inventory and a policy,
// with a reason for every action and every skip. Health and the executor both ask it, so they cannot disagree.
package plan

import (
	"fmt"
	"maps"
	"slices"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/lake/inventory"
	"github.com/serac-lakehouse/serac/services/internal/lake/partition"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// Skips counts the files that are left alone, by reason.
type Skips []*seracv1.Skip

// Add counts one file.
func (s *Skips) Add(reason, location string) {
	for _, skip := range *s {
		if skip.GetReason() == reason {
			skip.Files++
			return
		}
	}
	*s = append(*s, &seracv1.Skip{Reason: reason, Files: 1, Example: location})
}

// targetSize is the policy's size, else the table's, else the standard one.
func targetSize(inv *inventory.Inventory, configured int64, property string, standard int64) (int64, error) {
	text, isSet := inv.Table.Metadata.Properties()[property]
	switch {
	case configured > 0:
		return configured, nil
	case !isSet:
		return standard, nil
	}
	var size int64
	if _, err := fmt.Sscanln(text, &size); err != nil || size <= 0 {
		return 0, fault.New(fault.Failed, "the table's property %s is %q, which is not a number of bytes", property, text).
			WithRemedy("Correct the property.")
	}
	return size, nil
}

func sortedKeys[V any](byPartition map[partition.Key]V) []partition.Key {
	return slices.SortedFunc(maps.Keys(byPartition), partition.Key.Compare)
}

func label(inv *inventory.Inventory, key partition.Key) string {
	return inv.Specs[key.SpecID].Label(key)
}

// cutEvenly splits files, in order, into the fewest runs of about equal weight that stay near the limit.
// Filling each run instead would often leave a last one with too few files to qualify.
func cutEvenly(files []*inventory.File, weight func(*inventory.File) float64) [][]*inventory.File {
	var total float64
	for _, file := range files {
		total += weight(file)
	}
	share := total / float64(int(total-1e-9)+1)
	var runs [][]*inventory.File
	start, filled := 0, 0.0
	for i, file := range files {
		if i > start && filled+weight(file)/2 > share*float64(len(runs)+1) {
			runs, start = append(runs, files[start:i:i]), i
		}
		filled += weight(file)
	}
	return append(runs, files[start:])
}
